"""Values of the problem inside a shape."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.scripted import Scripted, in_turn, search, write_tree
from tot_lang import ConfigError, InputError, World
from tot_lang.api.compiling import compiled
from tot_lang.lang.source import from_dicts
from tot_lang.shapes.matching import misfit


def program(shape, *names):
    initial = {
        "inputs": dict.fromkeys(names or "a", "json"),
        "prompt": "".join(f"${n}" for n in names or "a"),
    }
    return compiled(from_dicts({"initial": initial, "answer": {"conclusion": shape}}))


def filled(shape, **values):
    return program(shape, *values).conclusion.shape_at(values)


def fitting(shape, *texts):
    return [text for text in texts if misfit(shape, text) is None]


def test_options_take_values_and_lists_and_keep_other_dollars():
    shape = filled(
        {"choice": ["${a}", "$5", "$${n}", "$a", "${more}", "not ${a}"]}, a="${n}", n=7, more=["x", "$5"]
    )
    assert shape.options == ("${n}", "$5", "$7", "$a", "x", "not ${n}")


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.text('ab\\"/$^.|?*+()[]{},5#&~- \né', min_size=1, max_size=8))
def test_a_value_is_a_literal_wherever_it_stands(value):
    for shape in (
        {"regex": "<${a}>$"},
        {"grammar": 'start: "<" ${a} ">" // ${a}'},
        {"grammar": 'start: "<${a}>"'},
        {"grammar": "start: /<${a}>/"},
    ):
        assert fitting(filled(shape, a=value), f"<{value}>", f"<{value}a>", "<c>") == [f"<{value}>"]
    assert re.fullmatch(filled({"regex": "[${a}]+"}, a=value).pattern, value)
    for schema in ({"enum": ["${a}"]}, {"type": "string", "pattern": "^${a}$"}):
        texts = json.dumps(value, ensure_ascii=False), '"c"'
        assert fitting(filled({"json": schema}, a=value), *texts) == [texts[0]]


def test_an_empty_value_adds_nothing():
    for shape in ({"regex": "<${a}>"}, {"grammar": 'start: "<" ${a} ">"'}):
        assert fitting(filled(shape, a=""), "<>", "<a>") == ["<>"]


def test_a_regex_repeats_a_value_whole_and_takes_lists_and_counts():
    shape = filled({"regex": r"${a}+ ${b} \$[0-9]{${n},${m}}"}, a="ab", b=["x", "y."], n=2, m=3)
    assert fitting(shape, "abab y. $12", "abb x $12", "ab yz $12", "ab x $1", "ab x $1234") == ["abab y. $12"]


@pytest.mark.parametrize("as_text", [False, True])
def test_a_schema_keeps_its_refs_and_takes_typed_values(as_text):
    schema = {
        "$defs": {"n": {"type": "integer", "maximum": "${most}", "description": "${most}"}},
        "properties": {"${key}": {"$ref": "#/$defs/n"}, "b": {"enum": ["${labels}", "$5"]}, "c": "${part}"},
        "required": ["${key}"],
    }
    written = json.dumps(schema).replace('"maximum": "${most}"', '"maximum": ${most}') if as_text else schema
    shape = filled({"json": written}, most=3, key="k", labels=["p", "q"], part={"type": "null"})
    assert json.loads(shape.schema) == {
        "$defs": {"n": {"type": "integer", "maximum": 3, "description": "3"}},
        "properties": {"k": {"$ref": "#/$defs/n"}, "b": {"enum": ["p", "q", "$5"]}, "c": {"type": "null"}},
        "required": ["k"],
    }


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("choice", [1, 2]),
        ("regex", "[0-9]"),
        ("grammar", "start: /[0-9]/"),
        ("json", {"type": "integer"}),
        ("json", '{"type": "integer"}'),
    ],
)
def test_a_name_alone_is_the_whole_shape(kind, value):
    assert fitting(filled({kind: "${a}"}, a=value), "1", "x") == ["1"]


@pytest.mark.parametrize(
    ("shape", "value", "cause"),
    [
        ({"regex": "${a}"}, "(", "the regex is invalid"),
        ({"regex": "x${a}"}, [], "at least one item"),
        ({"regex": "x{${a}}"}, "1}|.{1", "whole number"),
        ({"regex": "[${a}]x]"}, "", "no characters"),
        ({"choice": "${a}"}, 3, "needs a list"),
        ({"json": "${a}"}, {"type": "strin"}, "Schema"),
    ],
)
def test_a_value_that_makes_no_shape_is_refused_before_the_model_is_asked(shape, value, cause):
    engine = Scripted(in_turn("x"))
    initial = {"inputs": {"a": "json"}}
    with pytest.raises(InputError, match=f"with a = .*{cause}"):
        search(engine, {"steps": [{}]}, {"conclusion": shape}, initial, argument=json.dumps(value))
    assert not engine.queries


def test_mistakes_around_a_value_are_found_without_it():
    with pytest.raises(ConfigError, match="regex is invalid"):
        program({"regex": "(${a}"})
    with pytest.raises(ConfigError, match="nothing is named 'b'"):
        program({"json": "${b}"})


def test_an_unknown_name_stays_and_is_pointed_out():
    tree = program({"choice": ["${HOME}", "${labl}", "${label}"]}, "label")
    assert tree.conclusion.shape_at({"label": "x"}).options == ("${HOME}", "${labl}", "x")
    assert tree.warnings[1].suggestion == "Did you mean 'label'?"


class Counting(World):
    def start(self):
        return 0

    def step(self, state, thought):
        return state + 1

    def view(self, state):
        return {"n": state}


def test_a_search_fills_in_derived_values_the_state_and_the_last_thought():
    engine = Scripted(in_turn("P0", "P0 1"))
    steps = [{"regex": "${loud}${state.n}"}, {"regex": "${thought} ${state.n}"}]
    reasoning = {"steps": steps, "world": Counting, "search": {"branches": 1}}
    initial = {"prepare": lambda arg: {"loud": arg.upper()}}
    search(engine, reasoning, {"conclusion": {"choice": ["${thought}", "none"]}}, initial, argument="p")
    first, second, last = (query.shape for query in engine.queries)
    assert (fitting(first, "P0", "P1"), fitting(second, "P0 1", "P0 0")) == (["P0"], ["P0 1"])
    assert last.options == ("P0 1", "none")


def test_compile_shows_a_shape_open_or_filled(tot):
    tree = write_tree(
        reasoning="steps: [{regex: 'x${arg}'}]", answer="conclusion: {choice: ['${thought}', b]}"
    )
    assert "regex x${arg}" in tot("compile", tree)[1]
    output = tot("compile", tree, "a.")[1]
    assert r"regex x(?:a\.)" in output
    assert "weighs ${thought} | b" in output
