"""Passages, alone and in JSON: the masks of llguidance and GBNF, against the check of a finished reply."""

import asyncio
import json
import re
from contextlib import closing
from itertools import combinations, permutations
from random import Random
from string import ascii_letters

import pytest

from tests.engines.served.gbnf_reader import reader
from tot_lang.engines.base import EngineSettings
from tot_lang.engines.random_walk import walk
from tot_lang.engines.registry import open_engine
from tot_lang.engines.served.gbnf import to_gbnf
from tot_lang.engines.served.strict_schema import strict_schema, unwrapped
from tot_lang.errors import ModelError
from tot_lang.query import Json, Passage, Prompt, Query
from tot_lang.shapes.matching import check, fits, lower, misfit
from tot_lang.shapes.passages import passage_regex

AWKWARD = 'Say "hi"\\n\\ to\tZoe\u0308,\r\n\n3,400.5 ß\u00a0東京 👩‍👧 n\x01'
SPAN = {"type": "string", "x-span": "text"}


def of(schema, text="Ann met Bo in Oslo"):
    return Json(json.dumps(schema), (("text", text),))


def written(value):
    return json.dumps(value, ensure_ascii=False)


def substrings(text):
    return {text[start:end] for start, end in combinations(range(len(text) + 1), 2)}


@pytest.mark.parametrize(
    ("text", "passages", "others"),
    [
        ("Ann's cat, in Oslo.", ["Ann", "Ann's cat,", "Oslo."], ["An", "at", "cat in", " cat", "ann", ""]),
        ("It is 3,400.50 or 7, 8", ["3,400.50", "7", "8"], ["3", "400", "3,400"]),
        ("我住在東京都 iPhoneを", ["東京", "住在", "iPhone"], ["東都", "Phone"]),
        ("서울에서 नमस्ते cafe\u0301 ที่นี่", ["서울", "नमस्ते", "cafe\u0301", "ที่"], ["नम", "cafe", "ท"]),
        ("one\r\n\ntwo", ["one\r\n\ntwo"], ["one\r", "one two"]),
    ],
)
def test_a_passage_is_whole_words_where_the_script_has_them(text, passages, others):
    assert [one for one in passages + others if fits(Passage(text), one)] == passages


def test_every_mask_takes_just_the_passages_of_an_awkward_text():
    alone, quoted = Passage(AWKWARD), of(SPAN, AWKWARD)
    served = reader(to_gbnf(quoted).whole("", ()))
    for part in substrings(AWKWARD):
        is_passage = fits(alone, part)
        assert fits(quoted, written(part)) == lower(quoted).accepts(written(part)) == is_passage, part
        assert lower(alone).accepts(part.rstrip()) == fits(alone, part.rstrip()), part
        assert len(part) > 6 or served(written(part)) == is_passage, part


def test_the_regex_and_the_grammar_for_one_line_take_just_its_passages():
    text = 'a (b)  "a" b+\\ 1.5'
    pattern, served = re.compile(passage_regex(text, 10_000)), reader(to_gbnf(Passage(text)).whole("", ()))
    for part in substrings(text):
        assert bool(pattern.fullmatch(part)) == served(part) == fits(Passage(text), part), part
    assert passage_regex("word " * 500, 10_000) is None


PERSON = {"properties": {"name": SPAN, "friend": {"$ref": "#/$defs/person"}}, "type": "object"}
SCHEMAS = {
    "beside others": (
        {
            "type": "object",
            "properties": {"n": {"type": "integer"}, "who": SPAN, "mood": {"enum": ["glad"]}},
            "required": ["who"],
        },
        [{"who": "Bo"}, {"n": 2, "who": "Ann met", "mood": "glad"}],
        [{}, {"who": "Cy"}, {"who": "Bo", "mood": "Bo"}, {"who": "Bo", "more": 1}],
    ),
    "a list": (
        {"type": "array", "items": SPAN, "minItems": 2, "maxItems": 3},
        [["Ann", "Bo"], ["Ann", "Bo", "Bo"]],
        [[], ["Ann"], ["Ann", "Cy"], ["Bo"] * 4],
    ),
    "a marked list": ({"type": "array", "x-span": "text", "maxItems": 1}, [[], ["Bo"]], [["Cy"], ["Bo"] * 2]),
    "a tuple": (
        {"type": "array", "prefixItems": [SPAN, {"type": "boolean"}], "items": False, "minItems": 1},
        [["Bo"], ["Bo", True]],
        [[], ["Cy"], ["Bo", True, 1]],
    ),
    "or null": ({"type": ["string", "null"], "x-span": "text"}, [None, "Bo"], ["Cy", 1]),
    "marked ways": ({"anyOf": [{"type": "string"}, {"type": "null"}], "x-span": "text"}, [None, "Bo"], ["C"]),
    "any keys": (
        {"type": "object", "additionalProperties": SPAN},
        [{}, {"a": "Bo", "b": "in"}],
        [{"a": "C"}],
    ),
    "recursion": (
        {"$ref": "#/$defs/person", "$defs": {"person": PERSON}},
        [{"name": "Ann", "friend": {"friend": {"name": "Bo"}}}],
        [{"friend": {"name": "Cy"}}],
    ),
    "references in the rest": (
        {"properties": {"a": SPAN, "b": {"type": "array", "items": {"$ref": "#/$defs/n"}}}}
        | {"$defs": {"n": {"const": 1}}},
        [{"a": "Bo", "b": [1]}],
        [{"b": [2]}],
    ),
    "lengths": (SPAN | {"minLength": 3, "maxLength": 4}, ["Ann", "Oslo"], ["Bo", "Ann met"]),
    "a pattern": (SPAN | {"pattern": "^[A-Z][a-z]+$"}, ["Ann", "Oslo"], ["met", "Cy"]),
    "no passage fits": ({"properties": {"mail": SPAN | {"format": "email"}}}, [{}], [{"mail": "a@b.org"}]),
}


@pytest.mark.parametrize(("schema", "good", "bad"), SCHEMAS.values(), ids=SCHEMAS)
def test_spans_are_held_wherever_they_stand_in_a_schema(schema, good, bad):
    shape = of(schema)
    assert [value for value in good + bad if lower(shape).accepts(written(value))] == good
    assert all(fits(shape, written(value)) for value in good)
    assert walk(shape, Random(0), 30, 400)[1] is None
    if gbnf := to_gbnf(shape):
        served = reader(gbnf.whole("", ()))
        assert all(served(written(value)) for value in good)
        assert not any(served(written(value)) for value in bad if "Cy" in written(value))


@pytest.mark.parametrize("required", [[], ["b"], ["a", "b", "c"]])
def test_unordered_keys_come_in_any_order_and_once(required):
    properties = dict.fromkeys("abc", SPAN)
    parser = lower(of({"properties": properties, "required": required, "x-any-order": True}))
    for keys in (keys for count in range(4) for keys in permutations("abc", count)):
        assert parser.accepts(written(dict.fromkeys(keys, "Bo"))) == (set(required) <= set(keys))
    assert not parser.accepts('{"b": "Bo", "a": "Bo", "c": "Bo", "b": "Bo"}')


def test_what_no_mask_holds_is_held_in_the_finished_reply():
    shape = of({"allOf": [{"properties": {"who": SPAN}}, {"required": ["who"]}]})
    assert misfit(shape, '{"who": "Cy"}') == "who: 'Cy' is no passage of ${text}"
    assert misfit(shape, '{"who": "Osl"}') == "who: 'Osl' cuts a word of ${text}"
    assert fits(shape, '{"who": "Oslo"}')


def test_a_blank_text_leaves_only_the_optional_fields_out():
    assert lower(of({"properties": {"who": SPAN}}, " ")).accepts("{}")
    with pytest.raises(ModelError, match="no passage of the text fits a required field"):
        check(of({"properties": {"who": SPAN}, "required": ["who"]}, " "))
    with pytest.raises(ModelError, match="no passage of the text fits"):
        check(of(SPAN | {"maxLength": 1}))
    with pytest.raises(ModelError, match="no such text is given"):
        check(Json(json.dumps(SPAN)))


@pytest.mark.parametrize("text", [" ".join(map(str, range(5_000))), "a b " * 5_000], ids=["varied", "alike"])
def test_a_passage_of_20_000_characters(text):
    passage = text.strip()[text.index(" ", 18_000) + 1 :]
    for shape, reply in ((Passage(text), passage), (of(SPAN, text), written(passage))):
        matcher = lower(shape).over_bytes()
        assert all(
            matcher.compute_logit_bias()[byte] and matcher.consume_token(byte) for byte in reply.encode()
        )
        assert fits(shape, reply) and matcher.is_accepting()


def test_a_hosted_api_may_write_null_for_an_optional_key():
    maybe = {"type": ["string", "null"]}
    schema = json.dumps(
        {"type": "object", "properties": {"a": SPAN, "b": maybe, "c": SPAN}, "required": ["c"]}
    )
    said = {"type": "string", "description": "Copied word for word from the text."}
    sent = strict_schema(schema)["properties"]
    assert sent == {
        "a": {"anyOf": [said, {"type": "null"}]},
        "b": maybe,
        "c": said,
    }
    assert json.loads(unwrapped(schema, '{"a": null, "b": null, "c": "Bo"}')) == {"b": None, "c": "Bo"}


@pytest.mark.model
@pytest.mark.parametrize("runtime", [None, "lmql"])
def test_a_real_model_copies_and_stops_at_the_end_of_a_line(small_model, runtime):
    name = 'Name: Ada "Zoë" Byron\n'
    prompt = Prompt(f"{name * 3}Name:")
    engine = open_engine(str(small_model), EngineSettings(threads=1, context=512), runtime)
    try:
        line = asyncio.run(engine.generate(Query(prompt, Passage(f"{name}City: London"), 16)))
        city = asyncio.run(engine.generate(Query(Prompt('{"capital of France":'), of(SPAN, "to Oslo"), 12)))
    finally:
        engine.close()
    assert (line.text, line.finish) == ('Ada "Zoë" Byron', "stop")
    assert json.loads(city.text) in ("to", "Oslo", "to Oslo")


@pytest.mark.model
def test_a_real_vocabulary_is_masked_for_a_text_of_20_000_characters(small_model):
    rng = Random(0)
    text = " ".join("".join(rng.choices(ascii_letters, k=rng.randint(1, 6))) for _ in range(4_500))
    schema = {"properties": dict.fromkeys("abc", SPAN), "required": ["a"], "x-any-order": True}
    with closing(open_engine(str(small_model), EngineSettings(threads=1, context=512))) as engine:
        for shape in (Passage(text), of(schema, text)):
            reply = asyncio.run(engine.generate(Query(Prompt("A word:"), shape, 48)))
            assert reply.finish == "stop" and fits(shape, reply.text)
