"""Shapes as LMQL queries. The compiler prints these and the LMQL engine runs them.

A query's source is fixed text. All that a user or a model wrote reaches it as an argument.
"""

import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from tot_lang.errors import ModelError
from tot_lang.query import Choice, Grammar, Json, Passage, Regex, Shape, Text, unanchored
from tot_lang.shapes.matching import check
from tot_lang.shapes.numbers import DECIMAL
from tot_lang.shapes.passages import passage_regex
from tot_lang.shapes.schema_regex import LONGEST_PASSAGE_PATTERN, holding_spans, schema_regex
from tot_lang.shapes.spans import ANY_ORDER, SPAN

MOST_INTEGERS = 1000  # A range of integers is written out, value by value.
MOST_SCHEMAS = 500  # The parts of a schema, once each $ref is written out.

_REMARKS = {"title", "description", "default", "examples", "$schema", "$comment", "$defs", "definitions"}
_REMARKS |= {SPAN, ANY_ORDER}  # A finished reply is held to its spans, and any order includes the schema's.
# What a regex holds exactly, for each type. Outlines' translation drops the rest without a word.
_KEYWORDS = {
    "object": {"properties", "required", "additionalProperties"},
    "array": {"items", "minItems", "maxItems"},
    "string": {"minLength", "maxLength", "format"},
}
_BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}


class Inexpressible(Exception):
    """Its message says why LMQL cannot express a shape."""


@dataclass(frozen=True)
class LmqlQuery:
    """`body` reads `prompt` and the names in `arguments`."""

    name: str
    body: str
    arguments: Mapping[str, Any]


def lower(shape: Shape, lead: str = "", max_tokens: int = 1) -> LmqlQuery:
    """The query for a reply that opens with `lead`, a space or nothing."""
    match shape:
        case Choice():
            # `distribution` would average over an option's tokens, and `in` would choose token by token.
            body = '"{prompt}"\nreturn await context.score(options, model=context.interpreter.model)\n'
            return LmqlQuery("lmql_choice", body, {"options": [lead + option for option in shape.options]})
        case Text():
            # LMQL would stop at the space that opens the reply, so the pattern holds that stop instead.
            stops = [stop for stop in dict.fromkeys(shape.stop) if stop and stop != lead]
            return _writing(lead + _not_blank(shape, lead), stops, max_tokens)
        case Passage(text):
            # Of a long text, one free line is written, and then held to it.
            listed = passage_regex(text, LONGEST_PASSAGE_PATTERN)
            return lower(Regex(listed) if listed else Text(), lead, max_tokens)
        case Grammar():
            raise Inexpressible("LMQL has no constraint for a context-free grammar")
        case _:
            pattern = _pattern(shape)
            return _writing(f"{lead}({pattern})" if lead else pattern, [], max_tokens)


def unsupported(shape: Shape) -> str | None:
    """Why LMQL cannot express this shape, if it cannot."""
    try:
        lower(shape)
    except Inexpressible as reason:
        return str(reason)
    return None


def _writing(pattern: str, stops: list[str], max_tokens: int) -> LmqlQuery:
    named = {f"stop_{number}": stop for number, stop in enumerate(stops, 1)}
    constraints = ["REGEX(REPLY, pattern)", "len(TOKENS(REPLY)) < limit"]
    constraints += [f"STOPS_BEFORE(REPLY, {name})" for name in named]
    body = f'"{{prompt}}[REPLY]" where {" and ".join(constraints)}\nreturn REPLY\n'
    name = {0: "lmql_regex", 1: "lmql_text"}.get(len(stops), f"lmql_text_{len(stops)}")
    return LmqlQuery(name, body, {"pattern": pattern, "limit": max_tokens + 1, **named})


def _not_blank(shape: Text, lead: str) -> str:
    signs = "".join(re.escape(stop) for stop in shape.stop if len(stop) == 1 and not stop.isspace())
    indent = "".join(written for space, written in ((" ", " "), ("\t", r"\t")) if space not in shape.stop)
    first = rf"[^\s{signs}]" if signs else r"\S"
    rest = "[^ ]*" if lead and lead in shape.stop else r"[\s\S]*"
    return (f"[{indent}]*" if indent else "") + first + rest


@lru_cache(maxsize=256)
def _pattern(shape: Regex | Json) -> str:
    if isinstance(shape, Regex):
        try:
            check(shape)
        except ModelError as error:
            raise Inexpressible(f"LMQL cannot read the regex: {error}") from None
        return unanchored(shape.pattern)
    try:
        return holding_spans(
            shape,
            lambda schema: schema_regex(json.dumps(_regular(schema, schema, iter(range(MOST_SCHEMAS))))),
        )
    except Inexpressible as what:
        raise Inexpressible(f"LMQL holds JSON to its schema by a regex, which cannot say {what}") from None
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        cause = str(error).partition("\n")[0].strip()
        raise Inexpressible(f"the JSON Schema cannot be written as a regex for LMQL: {cause}") from None


def _regular(schema: Any, root: Any, allowance: Iterator[int], within: tuple[str, ...] = ()) -> Any:
    """The same schema in the keywords that a regex holds. `within` has the references being followed."""
    if next(allowance, None) is None:
        raise Inexpressible(f"a schema of over {MOST_SCHEMAS} parts")
    if isinstance(schema, bool):
        return schema

    def inner(part: Any, *reference: str) -> Any:
        return _regular(part, root, allowance, within + reference)

    schema = {key: value for key, value in schema.items() if key not in _REMARKS}
    kind = schema.get("type", "object" if "properties" in schema else None)
    if schema.keys() == {"$ref"}:
        if (reference := schema["$ref"]) in within or not reference.startswith("#/"):
            raise Inexpressible(f"the $ref {reference}, which is recursive or outside the schema")
        target = root
        for key in reference.split("/")[1:]:
            target = target[key]
        return inner(target, reference)
    if schema.keys() == {"anyOf"}:
        return {"anyOf": [inner(part) for part in schema["anyOf"]]}
    if schema.keys() - {"type"} in ({"enum"}, {"const"}):
        return {"enum": schema["enum"] if "enum" in schema else [schema["const"]]}
    if isinstance(kind, list):
        return {"anyOf": [inner(_for_type(schema, name)) for name in kind]}
    if kind == "integer" and schema.keys() - _BOUNDS == {"type"} and len(schema) > 1:
        return {"enum": _integers(schema)}
    if kind == "string" and schema.keys() == {"type", "pattern"} and schema["pattern"] == DECIMAL:
        return schema
    if others := sorted(schema.keys() - {"type"} - _KEYWORDS.get(kind, set())):
        raise Inexpressible(f"'{others[0]}'")
    for key in ("items", "additionalProperties"):
        if key in schema:
            schema[key] = inner(schema[key])
    listed, required = schema.get("properties", {}), schema.get("required", [])
    if unlisted := [key for key in required if key not in listed]:
        raise Inexpressible(f"the required key {unlisted[0]!r}, which is not among 'properties'")
    if listed:
        schema["properties"] = {_as_written(key): inner(part) for key, part in listed.items()}
        schema["required"] = [_as_written(key) for key in required]
    return schema


def _as_written(key: str) -> str:
    """Outlines writes a key with none of JSON's escapes."""
    return json.dumps(key, ensure_ascii=False)[1:-1]


def _for_type(schema: dict[str, Any], kind: str) -> dict[str, Any]:
    """One type of several, without the keywords that concern the others."""
    numeric = set() if kind in ("integer", "number") else _BOUNDS
    foreign = numeric.union(*(keywords for name, keywords in _KEYWORDS.items() if name != kind))
    return {key: value for key, value in schema.items() if key not in foreign} | {"type": kind}


def _integers(schema: dict[str, Any]) -> list[int]:
    above, below = schema.get("exclusiveMinimum", -math.inf), schema.get("exclusiveMaximum", math.inf)
    low, high = max(schema.get("minimum", above), above), min(schema.get("maximum", below), below)
    if high - low <= MOST_INTEGERS + 1:
        values = [n for n in range(math.ceil(low), math.floor(high) + 1) if above < n < below]
        if 0 < len(values) <= MOST_INTEGERS:
            return values
    raise Inexpressible(f"an integer's bounds, unless they leave 1 to {MOST_INTEGERS:,} values")
