"""A JSON schema taken apart as far as its spans and its unordered objects, which no library can mask.

The rest stays JSON Schema. So does what this cannot take apart, which the finished reply is held to.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from tot_lang.errors import ModelError
from tot_lang.query import Json
from tot_lang.shapes.passages import passages_of, pieces_of
from tot_lang.shapes.schemas import Schema, validator
from tot_lang.shapes.spans import ANY_ORDER, SPAN, parts_of, referred

MOST_UNORDERED = 64  # llguidance keeps a bit for each key that has been written.
MOST_LISTED = 2_000
LONGEST_LISTED = 64  # Pieces.
_NARROWING = ("pattern", "format", "enum", "const")
_REMARKS = {"title", "description", "default", "examples", "$comment"}
_STRUCTURE = {"properties", "items", "prefixItems", "additionalProperties"}


@dataclass(frozen=True)
class Plain:
    schema: Any


@dataclass(frozen=True)
class Quoted:
    """A passage of the text with that name, of `least` to `most` characters."""

    name: str
    least: int = 0
    most: int | None = None


@dataclass(frozen=True)
class Ways:
    ways: tuple["Part", ...]


@dataclass(frozen=True)
class Items:
    first: tuple["Part", ...]
    rest: "Part | None"
    least: int
    most: int | None


@dataclass(frozen=True)
class Members:
    listed: Mapping[str, "Part"]
    required: frozenset[str]
    others: "Part | None"  # The value under any further key.
    any_order: bool


@dataclass(frozen=True)
class Named:
    """A key of the outline, which may so refer to itself."""

    name: str


Part = Plain | Quoted | Ways | Items | Members | Named
ROOT = "root"


def needs_outline(shape: Json) -> bool:
    return bool(shape.texts) or f'"{ANY_ORDER}": true' in shape.schema


def outline(schema: Schema, texts: Mapping[str, str]) -> dict[str, Part]:
    """Its parts by name, from ROOT on. Raises ModelError if the texts leave nothing to write."""
    reader = _Reader(schema, texts)
    if (root := reader.part(schema, None)) is None:
        raise ModelError("the JSON schema cannot be enforced: no passage of the text fits a required field")
    return {ROOT: root, **{name: part for name, part in reader.named.items() if part}}


class _Reader:
    """Its methods give None for a part that nothing fits."""

    def __init__(self, root: Schema, texts: Mapping[str, str]) -> None:
        self._root, self._texts = root, texts
        self.named: dict[str, Part | None] = {}

    def part(self, schema: Any, span: str | None) -> Part | None:
        """`span` is the mark of the list or the alternatives around it."""
        if schema is False:
            return None
        schema = schema if isinstance(schema, dict) else {}
        span = schema.get(SPAN, span) or None
        if not span and schema.keys() - _REMARKS != {"$ref"} and not self._is_marked(schema, set()):
            return self._plain(schema)
        if not schema.keys() & _STRUCTURE:
            if "$ref" in schema:
                return self._reference(schema, span)
            if len(schema.get("allOf", ())) == 1:
                return self._ways(schema, "allOf", span)
            if key := next((key for key in ("anyOf", "oneOf") if key in schema), None):
                return self._ways(schema, key, span)
        if "allOf" in schema or "$ref" in schema or "patternProperties" in schema:
            return self._plain(schema)
        implied = "object" if "properties" in schema else "array" if "items" in schema else "string"
        kinds = schema.get("type", implied)
        return _any_of([self._of_kind(schema, kind, span) for kind in _listed(kinds)])

    def _of_kind(self, schema: Schema, kind: str, span: str | None) -> Part | None:
        if kind == "string" and span:
            return self._string(schema, span)
        if kind not in ("object", "array") or "enum" in schema or "const" in schema:
            return self._plain({**schema, "type": kind})
        return self._object(schema) if kind == "object" else self._array(schema, span)

    def _ways(self, schema: Schema, key: str, span: str | None) -> Part | None:
        shared = {name: value for name, value in schema.items() if name not in (key, SPAN)}
        ways = ({**shared, **way} if isinstance(way, dict) else way for way in schema[key])
        return _any_of([self.part(way, span) for way in ways])

    def _reference(self, schema: Schema, span: str | None) -> Part | None:
        if (target := referred(self._root, schema["$ref"])) is None:
            return self._plain(schema)
        if (name := f"{schema['$ref']} {span}") not in self.named:
            self.named[name] = Named(name)
            self.named[name] = self.part(target, span)
        return self.named[name] and Named(name)

    def _string(self, schema: Schema, span: str) -> Part | None:
        text, least, most = self._texts[span], schema.get("minLength", 0), schema.get("maxLength")
        if not (demands := {key: schema[key] for key in _NARROWING if key in schema}):
            lengths = [len(piece) for piece in pieces_of(text) if not piece.isspace()]
            is_possible = lengths and len(text.strip()) >= least and (most is None or min(lengths) <= most)
            return Quoted(span, least, most) if is_possible else None
        demands |= {key: schema[key] for key in ("minLength", "maxLength") if key in schema}
        if (fitting := _fitting(json.dumps(demands), text)) is None:
            return Quoted(span, least, most)
        return Plain({"enum": list(fitting)}) if fitting else None

    def _array(self, schema: Schema, span: str | None) -> Part | None:
        is_draft_7 = isinstance(schema.get("items"), list)
        leading = schema.get("items" if is_draft_7 else "prefixItems", ())
        rest = self.part(schema.get("additionalItems" if is_draft_7 else "items", True), span)
        first: list[Part] = []
        for item in leading:
            if (part := self.part(item, span)) is None:
                rest = None
                break
            first.append(part)
        least, most = schema.get("minItems", 0), schema.get("maxItems")
        if rest is None and least > len(first):
            return None
        return Items(tuple(first[:most]), rest, least, most)

    def _object(self, schema: Schema) -> Part | None:
        required, properties = schema.get("required", ()), schema.get("properties", {})
        others = self.part(schema.get("additionalProperties", not properties), None)
        listed = {key: self.part(value, None) for key, value in properties.items()}
        for key in required:
            listed.setdefault(key, self.part(schema.get("additionalProperties", True), None))
        if any(listed[key] is None for key in required):
            return None
        possible = {key: part for key, part in listed.items() if part}
        any_order = schema.get(ANY_ORDER) is True and len(possible) <= MOST_UNORDERED
        return Members(possible, frozenset(required), others, any_order)

    def _plain(self, schema: Schema) -> Plain:
        """It is compiled alone, so its references need the whole beside them."""
        if not any("$ref" in part for part in parts_of(schema)):
            return Plain(schema)
        alone = json.loads(json.dumps({"allOf": [schema], "$defs": {ROOT: self._root}}))
        for part in parts_of(alone):
            part.pop("$id", None)
            if isinstance(reference := part.get("$ref"), str) and reference[:2] in ("#", "#/"):
                part["$ref"] = f"#/$defs/{ROOT}{reference[1:]}"
        return Plain(alone)

    def _is_marked(self, schema: Any, seen: set[str]) -> bool:
        for part in parts_of(schema):
            if part.get(SPAN) or part.get(ANY_ORDER) is True:
                return True
            if isinstance(reference := part.get("$ref"), str) and reference not in seen:
                seen.add(reference)
                if self._is_marked(referred(self._root, reference), seen):
                    return True
        return False


@lru_cache(maxsize=64)
def _fitting(demands: str, text: str) -> tuple[str, ...] | None:
    """The passages that meet a pattern, a format or an enum; None if they are too many to list."""
    found: dict[str, None] = {}
    for passage in filter(validator(demands).is_valid, passages_of(text, LONGEST_LISTED)):
        found[passage] = None
        if len(found) > MOST_LISTED:
            return None
    return tuple(found)


def _listed(kinds: str | list[str]) -> list[str]:
    return [kinds] if isinstance(kinds, str) else kinds


def _any_of(ways: list[Part | None]) -> Part | None:
    possible = tuple(filter(None, ways))
    return Ways(possible) if possible[1:] else next(iter(possible), None)
