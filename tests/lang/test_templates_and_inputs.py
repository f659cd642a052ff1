from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tot_lang import ConfigError, InputError
from tot_lang.errors import Place
from tot_lang.lang.inputs import Input, bind
from tot_lang.lang.template import Template


def render(text, **values):
    return Template.parse(text, Place("here")).render(values)


def test_names_paths_and_dollars():
    values = {"a": {"b": [SimpleNamespace(c="deep")]}, "arg": 3, "many": [1, 2]}
    assert render(" ${a.b.0.c} $arg? $$arg $5 $ ${many}\n", **values) == " deep 3? $arg $5 $ 1, 2\n"


@given(st.text())
def test_a_value_is_substituted_once_and_stays_text(value):
    assert render("<${a}>", a=value + "${b}", b="never") == f"<{value}${{b}}>"


@given(st.text(alphabet="${}a. \n1"))
def test_any_text_can_be_escaped(text):
    assert render(text.replace("$", "$$")) == text


def test_private_attributes_are_out_of_reach():
    with pytest.raises(ConfigError, match="no '__class__'"):
        render("${a.__class__}", a="x")


@pytest.mark.parametrize(
    "text", ["4 9 10 13", "4,9,10,13", "[4, 9, 10, 13]", " (4; 9; 10; 13)\n", (4, 9, 10, 13.0)]
)
def test_lists_as_people_type_them(text):
    assert bind([Input("n", "list[int]")], [text], {}) == {"n": [4, 9, 10, 13]}


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("My budget is $1,200", ["My budget is $1,200"]),
        ("It costs 2,50 euros, 1,200,000 sold,no tax", ["It costs 2,50 euros", "1,200,000 sold", "no tax"]),
        ("$1,200,€2,50,7,5%", ["$1,200", "€2,50", "7,5%"]),
        ("1,2,30", ["1", "2", "30"]),
        ("2024-01-01,2024-02-01", ["2024-01-01", "2024-02-01"]),
        ("a1,200b", ["a1", "200b"]),
        ('"Paris, Texas", Rome, 5" nails, 6" nails', ["Paris, Texas", "Rome", '5" nails', '6" nails']),
        ("(a) tea, (b) cake (plain, or iced)", ["(a) tea", "(b) cake (plain, or iced)"]),
        ("[urgent] call Bo [today]", ["[urgent] call Bo [today]"]),
        ("[tea, cake]", ["tea", "cake"]),
        ("[true, 1.50]", ["true", "1.50"]),
        ("one, two\nthree", ["one, two", "three"]),
    ],
)
def test_texts_are_parted_only_between_items(text, items):
    assert bind([Input("n", "list[str]")], [text], {}) == {"n": items}


def test_texts_that_may_be_one_number_are_not_guessed():
    with pytest.raises(InputError, match="inside a number"):
        bind([Input("n", "list[str]")], ["100,200"], {})


def test_types_and_defaults():
    inputs = [
        Input("a", "bool"),
        Input("b", "list[str]"),
        Input("c", "json"),
        Input("d", "float", False, 0.5),
    ]
    bound = bind(inputs, ["Yes"], {"b": "new york, rome", "c": '{"k": [1]}'})
    assert bound == {"a": True, "b": ["new york", "rome"], "c": {"k": [1]}, "d": 0.5}


@pytest.mark.parametrize(
    ("positional", "named", "message"),
    [
        ([], {}, r"missing input: count \(int\)"),
        (["x"], {}, "'count' should be a whole number, not 'x'"),
        ([1.5], {}, "whole number"),
        ([1, 2], {}, "got 2 inputs"),
        ([1], {"count": 2}, "given twice"),
        ([], {"cuont": 2}, "Did you mean 'count'"),
        (["1" * 1_000_001], {}, "longer than"),
    ],
    ids=range(7),
)
def test_bad_inputs_are_named(positional, named, message):
    with pytest.raises(InputError, match=message):
        bind([Input("count", "int")], positional, named)
