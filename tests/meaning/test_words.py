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
        [1, 2],
        [1.0, 2],
        True,
        1,
        None,
        {"a": 0.5, "b": 1},
        {"b": 1.0, "a": 0.5},
    ]
    assert groups(answers) == [[0, 1], [2, 4], [3, 5], [6, 7], [8], [9], [10], [11, 12]]


def test_prose_with_another_number_or_a_negation_never_agrees():
    answers = [
        "It takes 3 hours by train.",
        "It takes 4 hours by train.",
        "It does not take 3 hours by train.",
    ]
    assert groups(answers, lambda first, second: True) == [[0], [1], [2]]


@pytest.mark.parametrize(
    "pair",
    [
        ("The owl is leftmost", "The owl is rightmost"),
        ("The owl is second from the left", "The owl is in the middle"),
        ("The leftmost of the three birds is the owl", "On that branch an owl sits rightmost"),
        ("The dose is safe for adults", "The dose is rarely safe for adults"),
        ("Such a plan would be possible next year", "By next year it is impossible to carry out"),
        ("The big dog chases the cat", "The cat chases the big dog"),
        ("SELECT id FROM t ORDER BY id ASC", "SELECT id FROM t ORDER BY id DESC"),
        ("select id from t where name like 'Bob'", "select id from t where name like 'bob'"),
        ("return max(a, B)", "return max(a, b)"),
        ({"zip": "01234"}, {"zip": "1234"}),
        ({"name": "May"}, {"name": "may"}),
        ([True], [1]),
        ("$5", "€5"),
        ("5%", "5"),
    ],
    ids=str,
)
def test_near_opposites_never_agree_however_alike_they_seem(pair):
    assert groups(pair, lambda first, second: True) == [[0], [1]]
