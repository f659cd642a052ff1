"""What a tree may declare as a shape, and what then fits it."""

import asyncio
import json
import re
import warnings
from datetime import date, timedelta
from decimal import Decimal
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated

import pytest
from pydantic import UUID4, AfterValidator, BaseModel, TypeAdapter

from tot_lang.engines.random import RandomEngine
from tot_lang.lang.shapes import BadShape, as_released, compile_shape
from tot_lang.lang.spec.shared import ShapeSpec
from tot_lang.query import Choice, Grammar, Json, Prompt, Query, Regex
from tot_lang.shapes.matching import fits, lower, misfit


def declared(**spec):
    return compile_shape(ShapeSpec.model_validate(spec), None)[0]


def typed(kind):
    return compile_shape(ShapeSpec(), kind)


def written(shape, count=12):
    async def replies():
        return [await RandomEngine().generate(Query(Prompt("x"), shape, 64, seed=n)) for n in range(count)]

    found = asyncio.run(replies())
    assert {reply.finish for reply in found} == {"stop"}
    return [reply.text for reply in found]


TEXTS = ['{"a": 1}', "aab", "<b>", "a b", "ab", "a{x}", "a{}", *"aAb[&~-,/\bé"]
SIGNS = ['{"a": [0-9]}', "a{,3}b", r"\<b\>", "a{x}", "a{}", r"/|\/", r"\N{AMPERSAND}", r"\141", r"\é"]
CLASSES = ["[[a]", "[a&&b]", "[~~]", "[+--]", r"[\b]", r"[^\W\d]", "[]a]", "[a-]"]
FLAGS = ["(?x) a [ ] b # a comment (", r"(?x: a\ )b", "(?i)a", r"(?a)\w", r"(?a:[\W])"]


@pytest.mark.parametrize("pattern", [*SIGNS, *CLASSES, *FLAGS, "a(?#why)b", "(?P<first>a)b$"])
def test_a_regex_means_what_it_means_to_python(pattern):
    shape = declared(regex=pattern)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        expected = [text for text in TEXTS if re.fullmatch(pattern, text)]
    assert [text for text in TEXTS if fits(shape, text)] == expected != []


def test_a_regex_may_name_a_unicode_property():
    assert all(text.isupper() for text in written(declared(regex=r"\p{Lu}{2}")))


@pytest.mark.parametrize(
    "spec", [{"regex": r"(a)\1"}, {"regex": r"a\b"}, {"json": {"type": "string", "pattern": "^(?!x)[a-z]$"}}]
)
def test_what_would_fail_in_the_run_is_refused_when_compiled(spec):
    with pytest.raises(BadShape) as refused:
        declared(**spec)
    assert "Look-arounds" in refused.value.suggestion


def test_a_reference_outside_the_schema_is_refused():
    with pytest.raises(BadShape, match=r"other\.json"):
        declared(json={"$ref": "other.json"})


BOOLEAN = {"type": "boolean"}
EITHER = [{"required": ["a"]}, {"required": ["b"]}]
RANGES = [{"type": "integer", "minimum": low, "maximum": low + 2} for low in (1, 2)]


@pytest.mark.parametrize(
    ("schema", "holds"),
    [
        ({"type": "number", "exclusiveMinimum": 0, "maximum": 0.5}, lambda n: 0 < n <= 0.5),
        ({"type": "object", "properties": {"a": BOOLEAN, "b": BOOLEAN}, "anyOf": EITHER}, bool),
        ({"oneOf": RANGES}, lambda n: n in (1, 4)),
        ({"type": "string", "format": "date"}, date.fromisoformat),
        (
            {"type": "array", "items": {"enum": [1, 2]}, "minItems": 2, "maxItems": 2.0, "uniqueItems": True},
            lambda items: sorted(items) == [1, 2],
        ),
        (
            {"type": "object", "patternProperties": {"^x[0-9]$": BOOLEAN}, "additionalProperties": False},
            lambda value: all(re.fullmatch("x[0-9]", key) for key in value),
        ),
        ({"enum": [1, 2], "not": {"const": 1}}, lambda n: n == 2),
    ],
)
def test_every_reply_fits_the_whole_schema(schema, holds):
    assert all(holds(json.loads(text)) for text in written(declared(json=json.dumps(schema))))


@pytest.mark.parametrize("text", ["NaN", "1e999", '"\\ud800"', '"2023-02-29"', "[1, 1]", "1 2"])
def test_what_only_looks_right_is_a_misfit(text):
    assert misfit(Json('{"format": "date", "uniqueItems": true}'), text)


def test_a_branch_does_not_close_the_object_that_it_shares():
    branch = {"type": "object", "properties": {"b": BOOLEAN}}
    shape = Json(json.dumps({"type": "object", "properties": {"a": BOOLEAN}, "anyOf": [branch]}))
    assert any(map(lower(shape).accepts, ['{"a": true, "b": true}', '{"b": true, "a": true}']))


class Job(BaseModel):
    takes: timedelta
    name: UUID4
    host: IPv4Address
    folder: Path


def test_pydantics_formats_can_be_written():
    shape, parse = typed(Job)
    job = Job(takes=90, name="12345678-1234-4234-8234-123456789012", host="10.0.0.1", folder="a/b")
    text = json.dumps(job.model_dump(mode="json"))
    assert lower(shape).accepts(text)
    assert fits(shape, text)
    assert parse(text) == job


def test_a_decimal_is_a_number_even_in_a_string():
    shape, parse = typed(Decimal)
    assert not lower(shape).accepts('"$4.00"')
    assert lower(shape).accepts('"4.00"')
    assert all(isinstance(parse(text), Decimal) for text in written(shape))


def test_a_validators_reason_is_given_plainly():
    def refuse(value):
        raise ValueError("it is odd")

    with pytest.raises(ValueError, match=r"^it is odd$"):
        typed(Annotated[int, AfterValidator(refuse)])[1]("3")


def test_the_shapes_in_old_logs_can_be_had():
    assert as_released(typed(float)[0]) == Regex(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
    assert as_released(typed(list[Decimal])[0]) == Json(json.dumps(TypeAdapter(list[Decimal]).json_schema()))


def test_outlines_types_are_shapes():
    from outlines import grammars, types

    assert typed(types.Regex("[a-c]+"))[0] == Regex("[a-c]+")
    assert typed(types.CFG(grammars.arithmetic))[0] == Grammar(grammars.arithmetic)
    shape, parse = typed(types.Choice([1, "two"]))
    assert (shape, parse("1")) == (Choice(("1", "two")), 1)
    shape, parse = typed(types.JsonSchema({"type": "array", "items": BOOLEAN}))
    assert (fits(shape, "[1]"), parse("[true]")) == (False, [True])
    ready_made = [term for term in vars(types).values() if isinstance(term, types.Regex)]
    ready_made.remove(types.isbn)  # It has look-aheads, which Outlines cannot enforce either.
    assert len(ready_made) > 10
    for term in [*ready_made, types.either("a", "b") + types.digit.between(1, 2)]:
        assert all(map(term.matches, written(typed(term)[0], count=1))), term


def test_too_many_options_are_called_that():
    with pytest.raises(ValueError, match="too many options: 10,001"):
        declared(choice=[f"item {n}" for n in range(10_001)])
