"""From a user's schema to what the model is shown and what it may write."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

NAMED_PARTS = ("properties", "patternProperties", "$defs", "definitions")
PARTS = ("items", "prefixItems", "additionalProperties")
WAYS = ("anyOf", "oneOf", "allOf")
REMARKS = {"title", "description", "default", "examples"}
# A text seldom spells these as the schema wants them, so the model may write them anew.
RESPELT = ("date", "time", "date-time", "duration")
KINDS = {"integer": "a whole number", "number": "a number", "boolean": "true or false", "array": "a list"}
DEEPEST = 5  # References that are followed to describe a field.


def prepare(schema: Any) -> dict[str, object]:
    if not isinstance(schema, dict) or not isinstance(schema.get("properties"), dict):
        raise ValueError('schema must list properties, as in {"properties": {"city": {"type": "string"}}}')
    # A small model fills every field of a list in turn, so bare names are left to the mask.
    is_described = '"description": "' in json.dumps(schema)
    guide = f"The last text below is read for these fields: {_fields(schema, schema, ('#',))}.\n"
    return {"guide": guide if is_described else "", "shape": _marked({"type": "object", **schema})}


def _marked(schema: Any, is_way: bool = False) -> Any:
    """Free strings become passages of the text, and keys may follow the text's order."""
    if isinstance(schema, list):
        return [_marked(part, is_way) for part in schema]
    if not is_way and (schema is True or (isinstance(schema, dict) and schema.keys() <= REMARKS)):
        return {"type": "string", "x-span": "text"}  # Left open, it could hold any invention.
    if not isinstance(schema, dict):
        return schema
    marked = schema | {key: _marked(schema[key], key in WAYS) for key in (*PARTS, *WAYS) if key in schema}
    for key in NAMED_PARTS:
        if isinstance(schema.get(key), dict):
            marked[key] = {name: _marked(part) for name, part in schema[key].items()}
    if "array" in _kinds(schema):
        marked.setdefault("items", _marked(True))
    if "properties" in schema:
        return {"x-any-order": True, **marked}
    is_free = not schema.keys() & {"enum", "const", "pattern"} and schema.get("format") not in RESPELT
    return {"x-span": "text", **marked} if is_free and "string" in _kinds(schema) else marked


def _kinds(schema: dict[str, Any]) -> list[str]:
    kinds = schema.get("type", [])
    return list(map(str, kinds if isinstance(kinds, list) else [kinds]))


def _fields(schema: dict[str, Any], root: Any, within: tuple[str, ...]) -> str:
    described = []
    for name, part in schema["properties"].items():
        notes = "; ".join(dict.fromkeys(filter(None, _notes(part, root, within))))
        described.append(f"{name} ({notes})" if notes else name)
    return ", ".join(described)


def _notes(part: Any, root: Any, within: tuple[str, ...]) -> Iterator[str]:
    """What a field holds, unless that is just a string. `within` has the references being followed."""
    if not isinstance(part, dict):
        return
    yield " ".join(str(part.get("description", "")).split()).removesuffix(".")
    if isinstance(part.get("enum"), list):
        yield " or ".join(json.dumps(option, ensure_ascii=False) for option in part["enum"])
    else:
        yield from (KINDS.get(kind, "") for kind in _kinds(part))
    yield str(part.get("format", ""))
    if isinstance(part.get("properties"), dict):
        yield f"with {_fields(part, root, within)}"
    for key in ("items", *WAYS):
        for inner in part[key] if isinstance(part.get(key), list) else [part.get(key)]:
            yield from _notes(inner, root, within)
    if isinstance(reference := part.get("$ref"), str) and reference not in within and len(within) < DEEPEST:
        target = root
        for name in reference.split("/")[1:]:
            target = target.get(name) if isinstance(target, dict) else None
        yield from _notes(target, root, (*within, reference))


def slot_f1(result: object, answer: object) -> float:
    """The F1 of the result's values, each under its field, against the right ones."""
    given, wanted = slots(result), slots(json.loads(answer) if isinstance(answer, str) else answer)
    return 2 * (given & wanted).total() / (given.total() + wanted.total()) if given or wanted else 1.0


def slots(value: object, path: tuple[str, ...] = ()) -> Counter[tuple[tuple[str, ...], object]]:
    """A list's order does not count, and null is the same as a field left out."""
    if isinstance(value, dict):
        return sum((slots(item, (*path, key)) for key, item in value.items()), Counter())
    if isinstance(value, list):
        return sum((slots(item, path) for item in value), Counter())
    return Counter() if value is None else Counter([(path, value)])
