"""The extract tree."""

import json

import pytest

import tot_lang
from tests.scripted import Scripted, in_turn
from tot_lang import InputError
from tot_lang.shapes.matching import fits

TEXT = 'Zoë wants 2 "large" teas on May 4'
STRING = {"type": "string"}
ORDER = {
    "properties": {
        "who": {"type": ["string", "null"], "description": "The buyer."},
        "items": {"type": "array", "items": {"$ref": "#/$defs/item"}},
        "day": {"type": "string", "format": "date"},
        "summary": {"type": "string", "x-span": False},
    },
    "$defs": {
        "item": {
            "type": "object",
            "properties": {"name": STRING, "count": {"type": "integer"}, "heat": {"enum": ["hot", "cold"]}},
        }
    },
}


def asked(schema, reply="{}", text=TEXT, **options):
    engine = Scripted(in_turn(reply))
    result = tot_lang.load("extract", model=engine, runs=None, **options)(text=text, schema=schema)
    return result, engine.queries[0]


def test_only_free_strings_are_held_to_the_text():
    right = {
        "items": [{"count": 2, "name": '"large" teas', "heat": "hot"}],
        "who": "Zoë",
        "day": "2027-05-04",
        "summary": "An order.",
    }
    result, query = asked(ORDER, json.dumps(right))
    assert (result.answer, result.status) == (right, "unverified")
    assert query.temperature == 0 and fits(query.shape, json.dumps(right))
    assert not fits(query.shape, '{"who": "Zoe"}') and not fits(query.shape, '{"items": [{"name": "tea"}]}')


def test_a_field_with_no_type_is_a_passage_too():
    shape = asked({"properties": {"a": {"description": "Who."}, "b": {"type": "array"}}})[1].shape
    assert fits(shape, '{"a": "Zoë", "b": ["teas"]}')
    assert not fits(shape, '{"a": "Zoe"}') and not fits(shape, '{"b": ["tea"]}')


def test_the_model_is_shown_the_fields_only_if_some_are_described():
    shown = 'who (The buyer), items (a list; with name, count (a whole number), heat ("hot" or "cold"))'
    assert shown in asked(ORDER)[1].prompt.text
    assert "buyer" not in asked({"properties": {"buyer": STRING}})[1].prompt.text


@pytest.mark.parametrize("seed", range(3))
def test_even_a_random_model_invents_no_value(seed):
    schema = {"type": "object", "properties": dict.fromkeys("abc", STRING), "required": ["b"]}
    answer = tot_lang.load("extract", model="random", runs=None, seed=seed)(text=TEXT, schema=schema).answer
    assert "b" in answer and all(value in TEXT for value in answer.values())


def test_picked_rows_follow_their_text_and_the_fields_are_said_once(tmp_path):
    names = ["city", "day", *(f"a_field_that_stays_empty_{number}" for number in range(5))]
    rows = [
        {"text": f"{day} in Oslo", "answer": {"city": "Oslo", "day": day}} for day in ("Monday", "Friday")
    ]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)), "utf-8")
    overrides = {"initial.examples": {"from": str(tmp_path / "rows.jsonl")}}
    prompt = asked(
        {"properties": dict.fromkeys(names, STRING | {"description": "It."})}, overrides=overrides
    )[1].prompt.text
    assert 'Text: Friday in Oslo\nJSON: {"day": "Friday", "city": "Oslo"}\n' in prompt
    assert prompt.count(names[-1]) == 1


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        (["city"], "schema must list properties"),
        ({"type": "array"}, "schema must list properties"),
        ({"properties": {"city": {"type": "text"}}}, "JSON Schema cannot be enforced"),
        ({"properties": {"a": STRING | {"format": "email"}}, "required": ["a"]}, "no passage of the text"),
    ],
)
def test_a_schema_that_cannot_be_filled_is_refused_before_a_model_opens(schema, message):
    with pytest.raises(InputError, match=message):
        tot_lang.load("extract", model="missing.gguf", runs=None)(text=TEXT, schema=schema)


def test_a_result_is_graded_by_the_f1_of_its_slots():
    tree = tot_lang.load("extract", model=Scripted(in_turn('{"a": "Zoë", "b": "May"}')), runs=None)
    answers = [{"b": "May", "a": "Zoë", "c": None}, {"a": "Zoë", "b": "May 4"}, {}]
    rows = [{"text": TEXT, "answer": answer} for answer in answers]
    card = tot_lang.evaluate(tree, rows, inputs={"schema": {"properties": dict.fromkeys("abc", STRING)}})
    assert (card.correct, card.score) == (1, 0.5)
