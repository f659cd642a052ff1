import pytest

from tot_lang.meaning.agreement import groups
from tot_lang.meaning.words import restates


@pytest.mark.parametrize(
    ("text", "earlier"),
    [
        ("So we add 3+5.", "Add 3 + 5"),
        ("The total is 1,200", "Therefore the total is 1200."),
        ("Light scatters.", "Blue light scatters in the air."),
        ("It isn't prime", "it is not prime"),
    ],
)
def test_restatements(text, earlier):
    assert restates(text, earlier)


@pytest.mark.parametrize(
    ("text", "earlier"),
    [
        ("3 + 4", "3 + 5"),
        ("3 - 5", "3 + 5"),
        ("5 - 3", "3 - 5"),
        ("3 + 5 = 8", "3 + 5"),
        ("x = 1", "x = 12"),
        ("It is not prime", "It is prime"),
        ("It is prime", "It is not prime"),
        ("The fox chases the dog", "The dog chases the fox"),
        ("The price of bread rises in winter", "The price of bread falls in winter"),
        ("天气很好", "天气不好"),
        ("?", "!"),
    ],
)
def test_new_steps(text, earlier):
    assert not restates(text, earlier)


def test_equal_answers_are_grouped_however_they_are_written():
    answers = [
        0.5,
        "1/2",
        "Paris.",
        "$1,200",
        "paris",
        1200,
        [1, "2"],
        [1.0, 2],
        True,
        1,
        None,
        {"a": "0.5"},
        {"a": 0.5},
    ]
    assert groups(answers) == [[0, 1], [2, 4], [3, 5], [6, 7], [8], [9], [10], [11, 12]]


def test_prose_with_another_number_or_a_negation_never_agrees():
    answers = [
        "It takes 3 hours by train.",
        "It takes 4 hours by train.",
        "It does not take 3 hours by train.",
    ]
    assert groups(answers, lambda first, second: True) == [[0], [1], [2]]
