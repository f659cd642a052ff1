"""A JSON schema in the narrow form that OpenAI's and Anthropic's APIs enforce.

It has an object at its root, every key required and no others, and no bounds. Replies are checked against
the whole schema afterwards.
"""

import json
import re
from contextlib import suppress
from typing import Any

WRAPPER = "value"
_WRAPPED = re.compile(rf'\s*\{{\s*"{WRAPPER}"\s*:(.*)\}}\s*', re.DOTALL)
_KEPT = ("type", "enum", "const", "description", "$ref")


def strict_schema(schema: str) -> dict[str, Any]:
    strict = _strict(json.loads(schema))
    if not _needs_wrapper(schema):
        return strict
    definitions = {key: strict.pop(key) for key in ("$defs", "definitions") if key in strict}
    return _strict({"type": "object", "properties": {WRAPPER: strict}}) | definitions


def unwrapped(schema: str, reply: str) -> str:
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
        strict |= {"required": list(schema["properties"]), "additionalProperties": False}
    return strict
