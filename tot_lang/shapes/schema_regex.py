"""A JSON Schema as a regex, for the runtimes and servers that take nothing else."""

import json
from collections.abc import Callable
from typing import Any

from tot_lang.query import Json
from tot_lang.shapes.passages import escaped, passage_regex
from tot_lang.shapes.spans import SPAN, parts_of

LONGEST_PASSAGE_PATTERN = 10_000
LONGEST_WITH_SPANS = 500_000  # An optional field is written out once for each of the others.
_STANDS_FOR = "\ue000{}\ue001"  # Private characters, which Outlines leaves as they are.


def schema_regex(schema: str) -> str:
    """It may hold less than the schema. Raises ValueError or TypeError where Outlines has no translation."""
    from outlines_core.json_schema import build_regex_from_schema

    # Outlines demands a sign in an exponent, which makes 6.02e-23 of 6.02e23.
    return str(build_regex_from_schema(schema)).replace("[eE][+-][0-9]", "[eE][+-]?[0-9]")


def holding_spans(shape: Json, to_regex: Callable[[Any], str]) -> str:
    """The regex of the parsed schema, in which a plain span is a passage if its text is short enough."""
    listed = {name: passage_regex(text, LONGEST_PASSAGE_PATTERN, escaped) for name, text in shape.texts}
    marks = {name: _STANDS_FOR.format(at) for at, name in enumerate(listed) if listed[name]}
    schema = json.loads(shape.schema)
    for part in parts_of(schema):
        if part.get(SPAN) in marks and part.keys() <= {SPAN, "type", "title", "description", "default"}:
            mark = {"const": marks[part[SPAN]]}
            if part.get("type") in ("string", ["string", "null"]):
                ways = [mark] if part.pop("type") == "string" else [mark, {"type": "null"}]
                part["anyOf"] = ways
    pattern = to_regex(schema)
    for name, stand_in in marks.items():
        pattern = pattern.replace(stand_in, f"(?:{listed[name]})")
    return pattern if len(pattern) <= LONGEST_WITH_SPANS or not marks else to_regex(json.loads(shape.schema))
