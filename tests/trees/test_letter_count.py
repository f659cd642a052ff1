import csv
import random
import re
import unicodedata
from pathlib import Path

import pytest

from tot_lang import InputError, load
from tot_lang.engines.random import RandomEngine
from tot_lang.query import Completion

WORDS = Path(__file__).parents[2] / "configs" / "letter_count" / "words.csv"


class Concluding(RandomEngine):
    """Guesses at each letter, then gives the last running count plus the next of `errors`."""

    def __init__(self, *errors):
        self.errors = list(errors)

    async def generate(self, query):
        problem = query.prompt.text.rpartition("Go through")[2]
        count = int([0, *re.findall(r"(\d+) so far", problem)][-1])
        return Completion(str(count + (self.errors.pop(0) if self.errors else 0)))


def count(word, letter, model):
    with load("letter_count", model=model, runs=None) as tree:
        return tree(word, letter)


def test_the_world_corrects_every_wrong_guess():
    draw = random.Random(0)
    with load("letter_count", model=Concluding(), runs=None) as tree:
        for length in [0, 1, 100, *(draw.randint(2, 12) for _ in range(20))]:
            word = "".join(draw.choices("abc", k=length))
            result = tree(word, "a")
            assert (result.answer, result.status) == (sum(one == "a" for one in word), "verified")
            assert result.path == ["yes" if one == "a" else "no" for one in word]


@pytest.mark.parametrize(
    ("word", "letter", "expected"),
    [
        ("Rare Bird", "r", 3),
        ("rare", "R", 2),
        ("e\u0301te\u0301", "é", 2),
        ("été", "e", 0),
        ("a${b}$", "$", 2),
        ("ΩΣ", "Σ", 1),
        ("ΣΟΦΟΣ", "Σ", 2),
        ("Straße", "s", 1),
        ("\ufb01ve o\ufb00", "f", 3),
        ("किताब", "क", 1),
        ("น้ำ", "น", 1),
    ],
)
def test_case_spaces_and_accents(word, letter, expected):
    assert count(word, letter, Concluding()).answer == expected


# Each row is one letter, in the ways that it can be typed. No two rows are the same letter.
ALPHABET = [
    "e E \uff45", "é É", "ẹ Ẹ", "ẹ\u0301 Ẹ\u0301 é\u0323", "\u03c3 ς Σ", "s S \u017f", "ß ẞ", "i I", "İ",
    "\u0131", "\u00b5 μ", "ǰ J\u030c", "한", "\u2764 \u2764\ufe0f", "👩", "👩\u200d🔬", "👍", "👍🏽",
    "🇺🇸", "🇸🇪", "🇪🇸", "क", "क\u093c \u0958",
]  # fmt: skip


def test_a_verified_count_is_the_count_of_the_letters_that_the_word_was_made_from():
    draw, rows = random.Random(0), [row.split() for row in ALPHABET]

    def typed(row):
        return unicodedata.normalize(draw.choice(["NFC", "NFD"]), draw.choice(row))

    with load("letter_count", model=Concluding(), runs=None) as tree:
        for at, wanted in list(enumerate(rows)) * 3:
            spelled = draw.choices(rows[max(0, at - 2) : at + 3], k=8)
            word = "".join(typed(row) + draw.choice(["", "", "", " ", "\u00ad"]) for row in spelled)
            result = tree(word, typed(wanted))
            assert (result.answer, result.status) == (spelled.count(wanted), "verified"), (word, wanted)


def test_a_wrong_count_is_revised():
    result = count("strawberry", "r", Concluding(-1, 1))
    assert (result.answer, result.status) == (3, "verified")


def test_a_count_that_stays_wrong_is_never_returned():
    model = Concluding(*[-1] * 9)
    assert count("strawberry", "r", model).status == "no_answer"
    assert len(model.errors) < 9 - 1


@pytest.mark.parametrize(
    ("word", "letter", "cause"),
    [("a", "ab", "one character"), ("a", " ", "one character"), ("a" * 101, "a", "100")],
)
def test_bad_input_is_refused(word, letter, cause):
    with pytest.raises(InputError, match=cause):
        count(word, letter, "random")


def test_the_sample_words_have_the_right_counts():
    rows = list(csv.DictReader(WORDS.read_text().splitlines()))
    assert len(rows) == 20
    assert all(row["word"].count(row["letter"]) == int(row["answer"]) for row in rows)


@pytest.mark.model
def test_a_real_model_is_right_or_gives_no_answer(small_model):
    result = count("noon", "o", str(small_model))
    assert result.path == ["no", "yes", "yes", "no"]
    assert (result.answer, result.status) in [(2, "verified"), (None, "no_answer")]
