from datetime import date
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from tot_lang.analysis.matching import field_f1, matches


class Point(BaseModel):
    x: int
    tags: tuple[str, ...]


class Visit(BaseModel):
    room_name: str = Field(alias="roomName")
    day: date | None = None


@pytest.mark.parametrize(
    ("expected", "answer"),
    [
        (51.0, 51), (51, " 51. "), ("1,200", 1200), ("1 200,5", 1200.5), ("$5", "5.00"), ("-$5", "−5"),
        ("1/2", 0.5), (0.5, Fraction(1, 2)), (Decimal("2.50"), "2,5"), ("50%", 50), ("1e3", 1000),
        (0.33, Fraction(1, 3)), ("2/3", "0.667"), (0.3, 0.1 + 0.2), (51, 50.99999999999999),
        (" Straße", "STRASSE"), ("TRUE", True), ("café", "cafe\u0301"), (0, 0), (False, False),
        ([1, "a"], ("1.0", "A")), ("[1, 2]", [1, 2]), ([2, 1], {1, 2}), ({"1": None}, {1: None}),
        ({"x": 1, "tags": ["a"]}, Point(x=1, tags=("a",))), ("\uff11\uff0e\uff15", 1.5),
        ("yes", True), ("No", False), (1, True), ("0", False), (True, "Yes."),
        ("fig, pear", ["fig", "pear"]), ("fig; pear", ["fig", "pear"]), ("['fig', 'pear']", ["fig", "pear"]),
        ("1 2.5", [1, 2.5]), (5, [5]), ("Paris, France", ["Paris, France"]), ("b, a", {"a", "b"}),
        (["grey", "gray"], "gray"), ('["grey", "gray"]', "grey"), ([3, -3], -3),
        ({"a": ["x", "y"]}, {"a": "y"}),
        ({"roomName": "blue"}, Visit(roomName="blue")), ({"room_name": "blue"}, Visit(roomName="blue")),
        ([{"roomName": "a", "day": "2020-01-02"}], [Visit(roomName="a", day=date(2020, 1, 2))]),
        ({"a": 1}, {"a": 1, "b": None}), ({"a": 1, "b": None}, {"a": 1}), ({}, {"a": None}),
        ("(B)", "B"), ("B", "(B)"), ("(B)", "B)"), ("(B)", "(B) 12/25/1937"), ("Paris", "**Paris**."),
        ("Paris", '"Paris"'), ("Paris", "The answer is Paris."), (42, "$\\boxed{42}$"), ("x", "`x`"),
        (5, "5 apples"), ("5 km", 5), ("5 km", "5 kilometres"), ("$5", "5 dollars"), ("5km", "5 km"),
        ("02134", 2134), ("51.0", "51"), ("1.10", 1.1), ("$1.10", "1.1"), ("50%", "50 percent"),
    ],
)  # fmt: skip
def test_equal_answers(expected, answer):
    assert matches(expected, answer)


@pytest.mark.parametrize(
    ("expected", "answer"),
    [
        (51, 51.004), (10**15, 10**15 + 1), (0.3, Fraction(1, 3)), (0.01, 0.014), ("1,200", 1.2), (5, -5),
        (1000.25, 1000.26), (2, True), ("None", None), (5, "5 or 6"), (5, "1/0"), (5, float("nan")),
        (5, "1e999999999"), (12, "1 2"), (0, ""), ([1, 2], [2, 1]), ([1], [1, 1]), ([1, 1], {1, 2}),
        ({"a": 1}, {"a": 1, "b": 2}), ([1], "[" * 5000), ("no", True), ("maybe", False), (True, 1.5),
        ("€5", "$5"), ("5 km", "5 m"), ("5 km", "5 miles"), ("$5", "5%"), ("£5", "5 euros"), ("20°C", "20°F"),
        ("5 apples", "5 pears"), (5, "5 million"), (5, "5k"), (5, "5m"), (2, "2x"), (5, "5!"), (5, "about 5"),
        (-5, "(5)"), ("02134", "2134"), ("0101", "101"), ("1.10", "1.1"), ("C", "C++"), ("[0,1)", "(0,1)"),
        ("(B)", "(B) or (C)"), ("(B)", "(C) B"), (["grey", "gray"], "green"), ([[1, 2]], [1]),
        (["a", "b"], ["a"]), ("fig, pear", ["fig"]), ("fig, pear", "fig"), ({"a": 0}, {}),
        ({"at": "7 pm"}, {"at": "7"}), ("Paris", "The answer is not Paris"),
    ],
    ids=lambda value: repr(value)[:20],
)  # fmt: skip
def test_different_answers(expected, answer):
    assert not matches(expected, answer)


@pytest.mark.parametrize(
    ("expected", "answer", "f1"),
    [
        ({"a": 1, "b": 2}, {"a": 1, "b": 3, "c": 4}, 0.4), ('{"a": 1}', {"a": 1, "b": None}, 1),
        ({"a": {"x": 1, "y": 2}}, {"a": {"x": 1}}, 2 / 3), ({}, {}, 1), ({"a": 1}, None, 0),
        ({"a": 1}, "a", 0),
        ({"room_name": "blue", "day": "2020-01-02"}, Visit(roomName="blue"), 2 / 3), ("a", "a", None),
    ],
)  # fmt: skip
def test_field_f1(expected, answer, f1):
    assert field_f1(expected, answer) == f1


@given(st.text("0123456789.,/-+e$% ", max_size=12) | st.text() | st.floats() | st.fractions())
def test_anything_equals_itself_and_its_text(value):
    assert matches(value, value) and matches(str(value), value)
