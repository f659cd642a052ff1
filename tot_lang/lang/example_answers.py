"""A label as the model would write it. People write 51.0 for 51, Yes for yes, and keys in any order."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from tot_lang.query import Choice, Json, Shape
from tot_lang.shapes.matching import fits
from tot_lang.shapes.passages import places_of
from tot_lang.shapes.spans import ANY_ORDER

_TRUTH = {"yes": "true", "1": "true", "no": "false", "0": "false"}
_ORNAMENTS = " \t\n.()\"'`*"


def as_text(label: object) -> str:
    if isinstance(label, float) and label.is_integer() and abs(label) < 2**53:
        label = int(label)
    return label.strip() if isinstance(label, str) else json.dumps(label, ensure_ascii=False, default=str)


def as_written(label: str, shape: Shape) -> str:
    """The first spelling of `label` that fits the shape, or with none the label itself."""
    return next((text for text in _spellings(label, shape) if fits(shape, text)), label)


def _spellings(label: str, shape: Shape) -> Iterator[str]:
    if isinstance(shape, Json):
        schema, text = json.loads(shape.schema), "\n".join(text for _, text in shape.texts)
        with suppress(ValueError, RecursionError):
            value = json.loads(label)
            for keeps_null in (True, False):
                yield json.dumps(_ordered(value, schema, schema, keeps_null, text), ensure_ascii=False)
        yield json.dumps(label, ensure_ascii=False)
        return
    for one in (label, *_accepted(label)):
        yield one
        yield one.removesuffix(".0")
        if isinstance(shape, Choice):
            same = [option for option in shape.options if _bare(option) == _bare(one)]
            yield from same if len(same) == 1 else ()
        elif _is_grouped(one):
            yield one.lstrip("$€£¥").replace(",", "").removesuffix(".0")
        else:
            yield from (one.removeprefix("(").removesuffix(")"), f"({one})") if _is_letter(one) else ()


def _accepted(label: str) -> list[str]:
    """To an eval, a list of labels means that any of them is right."""
    with suppress(ValueError, RecursionError):
        if label.startswith("["):
            return [as_text(item) for item in json.loads(label)]
    return []


def _is_letter(label: str) -> bool:
    return len(bare := label.strip("()")) == 1 and bare.isalpha()


def _is_grouped(label: str) -> bool:
    first, *groups = label.lstrip("$€£¥-").partition(".")[0].split(",")
    return first.isdecimal() and all(len(group) == 3 and group.isdecimal() for group in groups)


def _bare(text: str) -> str:
    bare = " ".join(text.casefold().replace("_", " ").split()).strip(_ORNAMENTS)
    return _TRUTH.get(bare, bare)


def _ordered(value: Any, schema: Any, root: Any, keeps_null: bool, text: str) -> Any:
    """With each object's keys in its schema's order, which a mask demands, or else in the text's."""
    schema = _resolved(schema, root, "properties" if isinstance(value, dict) else "items")
    if isinstance(value, list):
        return [_ordered(item, schema.get("items"), root, keeps_null, text) for item in value]
    if not isinstance(value, dict):
        return value
    properties = schema.get("properties", {})
    keys = [key for key in dict.fromkeys([*properties, *value]) if key in value]
    if schema.get(ANY_ORDER) is True:
        keys.sort(key=lambda key: _first_place(value[key], text))
    return {
        key: _ordered(value[key], properties.get(key), root, keeps_null, text)
        for key in keys
        if keeps_null or value[key] is not None
    }


def _first_place(value: Any, text: str) -> int:
    """What the text does not spell comes last."""
    if isinstance(value, dict | list):
        inner = value.values() if isinstance(value, dict) else value
        return min((_first_place(item, text) for item in inner), default=len(text))
    return next(places_of(as_text(value), text), len(text))


def _resolved(schema: Any, root: Any, wanted: str, depth: int = 0) -> dict[str, Any]:
    """The part of a schema, behind references and alternatives, that has the key `wanted`."""
    if not isinstance(schema, dict) or depth > 4:
        return {}
    if wanted in schema:
        return schema
    parts = [part for key in ("anyOf", "oneOf", "allOf") for part in schema.get(key, ())]
    if "$ref" in schema:
        target = root
        for name in schema["$ref"].split("/")[1:]:
            target = target.get(name) if isinstance(target, dict) else None
        parts.append(target)
    return next(filter(None, (_resolved(part, root, wanted, depth + 1) for part in parts)), {})
