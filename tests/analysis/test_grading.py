from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from tot_lang.analysis.grading import grade_against


class Point(BaseModel):
    x: int
    tags: tuple[str, ...]


@pytest.mark.parametrize(
    ("expected", "answer"),
    [
        (51.0, 51), (51, " 51. "), ("1,200", 1200), ("1 200,5", 1200.5), ("$5", "5.00"), ("-$5", "−5"),
        ("1/2", 0.5), (0.5, Fraction(1, 2)), (Decimal("2.50"), "2,5"), ("50%", 50), ("1e3", 1000),
        (0.33, Fraction(1, 3)), ("2/3", "0.667"), (0.3, 0.1 + 0.2), (51, 50.99999999999999),
        (" Straße", "STRASSE"), ("TRUE", True), ("café", "cafe\u0301"), (0, 0), (False, False),
        ([1, "a"], ("1.0", "A")), ("[1, 2]", [1, 2]), ([2, 1], {1, 2}), ({"1": None}, {1: None}),
        ({"x": 1, "tags": ["a"]}, Point(x=1, tags=("a",))), ("\uff11\uff0e\uff15", 1.5),
    ],
)  # fmt: skip
def test_equal_answers(expected, answer):
    assert grade_against(expected, answer).correct is True


@pytest.mark.parametrize(
    ("expected", "answer"),
    [
        (51, 51.004), (10**15, 10**15 + 1), (0.3, Fraction(1, 3)), (0.01, 0.014), ("1,200", 1.2), (5, -5),
        (1000.25, 1000.26), (1, True), ("None", None), (5, "5 or 6"), (5, "1/0"), (5, float("nan")),
        (5, "1e999999999"), (12, "1 2"), (0, ""), ([1, 2], [2, 1]), ([1], [1, 1]), ([1, 1], {1, 2}),
        ({"a": 1}, {"a": 1, "b": 2}), (["a"], "a"), ([1], "[" * 5000),
    ],
    ids=lambda value: repr(value)[:20],
)  # fmt: skip
def test_different_answers(expected, answer):
    assert grade_against(expected, answer).correct is False


def test_without_an_expected_answer_nothing_can_be_told():
    assert grade_against(None, 5).correct is None


@given(st.text("0123456789.,/-+e$% ", max_size=12) | st.text() | st.floats() | st.fractions())
def test_anything_equals_itself_and_its_text(value):
    assert grade_against(value, value).correct and grade_against(str(value), value).correct
