import asyncio
import json
import re
import subprocess
import sys
from collections import Counter

import pytest

from tot_lang.engines.random import RandomEngine
from tot_lang.query import Choice, Grammar, Json, Prompt, Query, Regex, Text


def texts(shape, count=100, max_tokens=12):
    async def run():
        engine = RandomEngine()
        return [await engine.generate(Query(Prompt("x"), shape, max_tokens, seed=n)) for n in range(count)]

    replies = asyncio.run(run())
    assert {reply.finish for reply in replies} == {"stop"}
    assert all(0 < reply.spent.generated <= max_tokens for reply in replies)
    return [reply.text for reply in replies]


def test_weights_are_exactly_uniform():
    weights = asyncio.run(RandomEngine().weigh(Query(Prompt("x"), Choice(("a", "a long option", "b")))))
    assert weights.probabilities == (1 / 3,) * 3


def test_choices_are_drawn_evenly_even_at_temperature_zero():
    counts = Counter(texts(Choice(("a", "ab", "c")), count=3000))
    assert all(900 < counts[option] < 1100 for option in ("a", "ab", "c"))


def test_an_alternative_that_starts_with_an_earlier_one_can_be_written():
    assert set(texts(Regex("1|10|100"))) == {"1", "10", "100"}


@pytest.mark.parametrize(
    "pattern",
    [r"\d+", ".*;", r"[^\n]{1,200}", "é+ü", r"(a|b)*a(a|b){30}", ".{1,12}x.{1,12}", r"\w+@\w+\.com"],
)
def test_a_regex_is_brought_to_its_end(pattern):
    assert all(re.fullmatch(pattern, text) for text in texts(Regex(pattern), count=30))


def test_a_recursive_grammar_is_brought_to_its_end():
    for text in texts(Grammar('start: tree\ntree: "(" tree tree tree ")" | "x"'), count=30):
        while "(xxx)" in text:
            text = text.replace("(xxx)", "x")
        assert text == "x"


@pytest.mark.parametrize("number", [{"type": "integer"}, {"type": "integer", "minimum": 3}])
def test_json_has_the_listed_keys_and_no_others(number):
    fields = {"n": number, "words": {"type": "array", "items": {"type": "string"}}}
    schema = json.dumps({"type": "object", "properties": fields, "required": list(fields)})
    for value in map(json.loads, texts(Json(schema), count=30)):
        assert value.keys() == fields.keys()
        assert value["n"] >= number.get("minimum", value["n"])


def test_a_shape_that_cannot_end_within_the_cap_is_a_misfit():
    assert asyncio.run(RandomEngine().generate(Query(Prompt("x"), Regex("a{99}"), 1))).finish == "misfit"


def test_free_text_holds_no_stop_string():
    assert not any(re.search("[e ]", text) for text in texts(Text(stop=("e", " "))))


def test_it_imports_no_heavy_library():
    code = "import sys, tot_lang.engines.random; print({'numpy', 'llama_cpp', 'outlines'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
