"""A JSON schema in the narrow form that OpenAI's and Anthropic's APIs enforce.

It has an object at its root, every key required and no others, and no bounds. An optional key may be null
in its place, so that the model need not make up a value. Replies are checked against the whole schema
afterwards.
"""

import json
import re
from contextlib import suppress
from typing import Any

from tot_lang.shapes.spans import in_standard_words, referred

WRAPPER = "value"
_WRAPPED = re.compile(rf'\s*\{{\s*"{WRAPPER}"\s*:(.*)\}}\s*', re.DOTALL)
_KEPT = ("type", "enum", "const", "description", "$ref")


def strict_schema(schema: str) -> dict[str, Any]:
    strict = _strict(json.loads(in_standard_words(schema)))
    if not _needs_wrapper(schema):
        return strict
    definitions = {key: strict.pop(key) for key in ("$defs", "definitions") if key in strict}
    return _strict({"type": "object", "properties": {WRAPPER: strict}, "required": [WRAPPER]}) | definitions


def unwrapped(schema: str, reply: str) -> str:
    reply = _out_of_wrapper(schema, reply)
    with suppress(ValueError, RecursionError):
        root, value = json.loads(schema), json.loads(reply)
        if (lean := _without_stand_ins(value, [root], root)) != value:
            return json.dumps(lean, ensure_ascii=False)
    return reply


def _without_stand_ins(value: Any, schemas: list[Any], root: Any) -> Any:
    """Without the nulls that stand for keys left out. The value is of one of `schemas`."""
    ways = [way for schema in schemas for way in _ways(schema, root)]
    if isinstance(value, list):
        return [_without_stand_ins(item, [way.get("items") for way in ways], root) for item in value]
    if not isinstance(value, dict):
        return value
    lean = {}
    for key, item in value.items():
        parts = [way["properties"][key] for way in ways if key in way.get("properties", ())]
        if item is not None or not parts or any(_takes_null(part, root) for part in parts):
            lean[key] = _without_stand_ins(item, parts, root)
    return lean


def _ways(schema: Any, root: Any) -> list[dict[str, Any]]:
    """The schema, and those behind its references and alternatives."""
    found: list[dict[str, Any]] = []
    waiting = [schema]
    while waiting:
        if isinstance(part := waiting.pop(), dict) and part not in found:
            found.append(part)
            waiting += [*part.get("anyOf", ()), *part.get("oneOf", ()), referred(root, part.get("$ref", ""))]
    return found


def _takes_null(schema: Any, root: Any) -> bool:
    return any("null" in way.get("type", ()) or None in way.get("enum", ()) for way in _ways(schema, root))


def _out_of_wrapper(schema: str, reply: str) -> str:
    if _needs_wrapper(schema):
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            value = json.loads(reply)[WRAPPER]
            # As it was written, where that can be had: a float would round a long decimal.
            inner = _WRAPPED.fullmatch(reply)
            with suppress(ValueError):
                if inner and json.loads(inner[1]) == value:
                    return inner[1].strip()
            return json.dumps(value, ensure_ascii=False)
    return reply


def _needs_wrapper(schema: str) -> bool:
    return bool(json.loads(schema).get("type") != "object")


def _strict(schema: Any) -> dict[str, Any]:
    if not isinstance(schema, dict):
        return {}
    strict = {key: schema[key] for key in _KEPT if key in schema}
    for key in ("properties", "$defs", "definitions"):
        if key in schema:
            strict[key] = {name: _strict(part) for name, part in schema[key].items()}
    if "items" in schema:
        strict["items"] = _strict(schema["items"])
    if ways := schema.get("anyOf") or schema.get("oneOf"):
        strict["anyOf"] = list(map(_strict, ways))
    if "properties" in schema:
        for name, part in strict["properties"].items():
            if name not in schema.get("required", ()) and not _takes_null(part, {}):
                strict["properties"][name] = {"anyOf": [part, {"type": "null"}]}
        strict |= {"required": list(schema["properties"]), "additionalProperties": False}
    return strict
