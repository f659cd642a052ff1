"""A JSON Schema in two forms: all of it, to validate a reply; and what a mask can hold, to write one."""

import json
import math
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from tot_lang.errors import ModelError
from tot_lang.shapes.spans import SPAN, check_marks, span_keyword

Schema = dict[str, Any]
Texts = tuple[tuple[str, str], ...]

_BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
_COUNTS = {f"{end}{what}" for end in ("min", "max") for what in ("Items", "Length", "Properties")}
_PARTS = {"items", "prefixItems", "additionalItems", "additionalProperties"}
_NAMED_PARTS = {"properties", "patternProperties", "$defs", "definitions"}
_COMBINED = {"allOf", "anyOf", "oneOf"}
_OPENING = {*_COMBINED, "$ref", "if", "patternProperties", "minProperties", "dependentRequired"}
_HEX = "[0-9a-fA-F]"
# Pydantic's names for them.
_FORMATS = {
    f"uuid{version}": f"^{_HEX}{{8}}-{_HEX}{{4}}-{version}{_HEX}{{3}}-[89abAB]{_HEX}{{3}}-{_HEX}{{12}}$"
    for version in range(1, 9)
}


def violation(schema: str, text: str, texts: Texts = ()) -> str | None:
    """How the text breaks the schema, formats included, if it does."""
    check = validator(schema, texts)
    try:
        value = json.loads(text, parse_constant=_finite, parse_float=_finite)
        json.dumps(value, ensure_ascii=False).encode()  # An escape can spell half a character.
        error = next(check.iter_errors(value), None)
    except (ValueError, RecursionError) as cause:
        return f"it is not JSON: {cause}"
    if error is None:
        return None
    place = ".".join(map(str, error.instance_path))
    return f"{place}: {error.message}" if place else str(error.message)


@lru_cache(maxsize=256)
def validator(schema: str, texts: Texts = ()) -> Any:
    import jsonschema_rs

    try:
        parsed, keywords = _parsed(schema), {SPAN: span_keyword(dict(texts))}
        check = jsonschema_rs.validator_for(parsed, validate_formats=True, offline=True, keywords=keywords)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        cause = str(error).splitlines()[0]
        if outside := re.match("Resource '(.*?)' is not present", cause):
            cause = f"it refers to {outside[1].removeprefix('json-schema:///')}, which is not part of it"
        raise ModelError(f"the JSON schema is invalid: {cause}") from None
    check_marks(parsed, dict(texts))
    return check


def for_mask(schema: str, *, bounded: bool, patterned_keys: bool = True) -> Schema:
    """What llguidance is given. It knows no exponents in a bounded number, nor overlapping key patterns."""
    closes = '"allOf"' not in schema

    def masked(part: Schema, shared: bool) -> Schema:
        part = {
            key: int(value) if key in _COUNTS and _is_whole(value) else value for key, value in part.items()
        }
        kinds = part.get("type", "number")
        if not bounded and (kinds == "number" or (isinstance(kinds, list) and "number" in kinds)):
            part = {key: value for key, value in part.items() if key not in _BOUNDS}
        if not patterned_keys and part.pop("patternProperties", None):
            part["additionalProperties"] = True
        if part.get("format") in _FORMATS:
            part.setdefault("pattern", _FORMATS[part.pop("format")])
        part = _closed(part) if closes and not shared else part
        if part.get("properties") and part.get("required") and not shared:
            part.setdefault("type", "object")  # Strictly, any string would fit too, but nobody means that.
        return part

    root: Schema = _rewritten(_parsed(schema), masked)
    return root


def _closed(schema: Schema) -> Schema:
    """An object gets only the keys that it lists, unless it says otherwise."""
    listed = schema.get("properties")
    if schema.get("type") != "object" or not listed or schema.keys() & _OPENING:
        return schema
    if any(key not in listed for key in schema.get("required", ())):
        return schema
    return {"additionalProperties": False, **schema}


def _rewritten(schema: Any, change: Callable[[Schema, bool], Schema], shared: bool = False) -> Any:
    """`change` is also told whether the part shares its object with the schema around it."""
    if isinstance(schema, list):
        return [_rewritten(part, change, shared) for part in schema]
    if not isinstance(schema, dict):
        return schema
    shares = shared or bool(schema.keys() & {"properties", "required"})
    whole = dict(schema)
    for key, value in schema.items():
        if key in _NAMED_PARTS and isinstance(value, dict):
            whole[key] = {name: _rewritten(part, change) for name, part in value.items()}
        elif key in _PARTS or key in _COMBINED:
            whole[key] = _rewritten(value, change, shares and key in _COMBINED)
    return change(whole, shared)


def _parsed(schema: str) -> Schema:
    try:
        parsed = json.loads(schema)
    except (ValueError, RecursionError) as error:
        raise ModelError(f"the JSON schema is not JSON: {error}") from None
    if not isinstance(parsed, dict):
        raise ModelError("the JSON schema must be an object")
    return parsed


def _is_whole(value: object) -> bool:
    return isinstance(value, float) and value.is_integer()


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return number
