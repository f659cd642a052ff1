"""`span` and `x-span` in a tree."""

import enum
import json
from typing import Annotated

import pytest
from pydantic import BaseModel

from tests.scripted import Scripted, in_turn
from tot_lang import ConfigError, InputError, Span, TreeOfThoughts
from tot_lang.query import Passage

ONE = {"branches": 1, "widen": False}
TEXT = 'Ann paid 12 for "tea" in Oslo'


def tree(conclusion, steps=(), model="random", **initial):
    initial = {"inputs": {"text": "str"}, "prompt": "${text}"} | initial
    reasoning = {"steps": list(steps), "search": ONE}
    return TreeOfThoughts(initial, reasoning, {"conclusion": conclusion}, model=model, runs=None)


def test_a_span_is_of_an_input_a_derived_value_or_the_last_thought():
    engine = Scripted(in_turn("paid 12", "PAID", "PAID"))
    steps = [{"span": "${text}"}, {"span": "${loud}"}]
    solve = tree({"span": "${thought}"}, steps, engine, prepare=lambda text: {"loud": text.upper()})
    assert solve(TEXT).answer == "PAID"
    assert [query.shape for query in engine.queries] == [
        Passage(TEXT),
        Passage(TEXT.upper()),
        Passage("PAID"),
    ]


class Drink(enum.Enum):
    HOT = "hot"
    COLD = "cold"


class Place(BaseModel):
    city: Annotated[str, Span("text")]


class Order(BaseModel):
    who: Annotated[str, Span("text")]
    kind: Drink
    is_paid: bool
    items: list[Annotated[str, Span("text")]]
    note: Annotated[str | None, Span("text")]
    place: Place


@pytest.mark.parametrize("seed", range(3))
def test_the_marked_fields_of_a_pydantic_model_are_passages(seed):
    order = tree({"type": Order}).using(seed=seed)(TEXT).answer
    assert isinstance(order, Order)
    assert all(one in TEXT for one in (order.who, order.place.city, order.note or "", *order.items))


def test_a_schema_that_is_an_input_may_have_spans():
    solve = tree({"json": "${schema}"}, inputs={"text": "str", "schema": "json"})
    assert solve(text="Oslo", schema={"type": "string", "x-span": "text"}).answer == "Oslo"
    with pytest.raises(InputError, match=r"x-span names 'txet'.*Did you mean 'text'"):
        solve(text="Oslo", schema={"type": "string", "x-span": "txet"})


class Misnamed(BaseModel):
    who: Annotated[str, Span("txet")]


@pytest.mark.parametrize(
    ("conclusion", "message"),
    [
        ({"span": "${txet}"}, "nothing is named 'txet'"),
        ({"span": "${text} ${txet}"}, "nothing is named 'txet'"),
        ({"span": "text"}, "a span names the text that it is from"),
        ({"span": "${text}", "regex": "a"}, "span"),
        ({"json": {"type": "string", "x-span": "txet"}}, "a span is of 'txet'"),
        ({"json": json.dumps({"type": "string", "x-span": "txet"})}, "a span is of 'txet'"),
        ({"json": {"type": "string", "x-span": "${text}"}}, "without ${}"),
        ({"json": {"type": "string", "x-span": True}}, "takes the name of a text"),
        ({"json": {"type": "integer", "x-span": "text"}}, "marks a string"),
        ({"type": Misnamed}, "a span is of 'txet'"),
    ],
)
def test_a_span_of_nothing_is_refused_when_the_tree_is_compiled(conclusion, message):
    with pytest.raises(ConfigError) as caught:
        tree(conclusion)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("kind", "value", "message"), [("str", " \n", "its text is blank"), ("list[str]", ["a"], "needs text")]
)
def test_a_value_with_no_passage_is_refused_before_a_model_opens(kind, value, message):
    with pytest.raises(InputError, match=message):
        tree({"span": "${text}"}, model="missing.gguf", inputs={"text": kind})(value)


def test_an_example_must_quote_its_own_text():
    examples = [{"inputs": {"text": "to Oslo"}, "answer": "Paris"}]
    with pytest.raises((ConfigError, InputError), match="'Paris' is no passage"):
        tree({"span": "${text}"}, examples=examples)(TEXT)
