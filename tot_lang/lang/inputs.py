"""A tree's typed inputs, from Python values or from text as people type it."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

from tot_lang.errors import InputError
from tot_lang.lang.source import suggest

MAX_INPUT_CHARACTERS = 1_000_000
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_WANTED = {"str": "text", "int": "a whole number", "float": "a number", "bool": "true or false"}


@dataclass(frozen=True)
class Input:
    name: str
    type: str = "str"
    required: bool = True
    default: object = None
    description: str = ""
    local: bool = False


def bind(
    inputs: Sequence[Input], positional: Sequence[object], named: Mapping[str, object]
) -> dict[str, object]:
    """Match a call's arguments to the inputs, and give each its declared type."""
    names = [declared.name for declared in inputs]
    if len(positional) > len(names):
        raise InputError(f"got {len(positional)} inputs, but the tree takes {', '.join(names) or 'none'}")
    given = dict(zip(names, positional, strict=False))
    for name, value in named.items():
        if name not in names:
            raise InputError(f"the tree has no input '{name}'. {suggest(name, names)}".strip())
        if name in given:
            raise InputError(f"the input '{name}' is given twice")
        given[name] = value
    if missing := [f"{one.name} ({one.type})" for one in inputs if one.required and one.name not in given]:
        raise InputError(f"missing input: {', '.join(missing)}")
    bound = {}
    for declared in inputs:
        value = given.get(declared.name, declared.default)
        try:
            bound[declared.name] = (
                None if value is None and not declared.required else convert(value, declared.type)
            )
        except ValueError as error:
            raise InputError(f"the input '{declared.name}' {error}") from None
    return bound


def convert(value: object, kind: str) -> object:
    """Raises ValueError with a phrase that follows the input's name."""
    if isinstance(value, str) and len(value) > MAX_INPUT_CHARACTERS:
        raise ValueError(f"is longer than {MAX_INPUT_CHARACTERS:,} characters")
    if kind == "json":
        try:
            return json.loads(value if isinstance(value, str) else json.dumps(value))
        except (ValueError, TypeError, RecursionError) as error:
            raise ValueError(f"should be JSON: {error}") from None
    if kind.startswith("list["):
        return [convert(item, kind[5:-1]) for item in _items(value, kind[5:-1])]
    try:
        return _scalar(value, kind)
    except (ValueError, KeyError, OverflowError):
        raise ValueError(f"should be {_WANTED[kind]}, not {value!r:.60}") from None


def _scalar(value: object, kind: str) -> object:
    if not isinstance(value, str | Real):
        raise ValueError
    text = str(value)
    if kind == "str":
        text.encode()  # Refuses the lone surrogates that undecodable command-line bytes become.
        return text
    if kind == "bool":
        return _TRUTH[text.strip().lower()]
    if kind == "int":
        return int(text.strip().removesuffix(".0"))
    number = float(text) if isinstance(value, str) else float(value)
    if not math.isfinite(number):
        raise ValueError
    return number


def _items(value: object, kind: str) -> Sequence[object]:
    if isinstance(value, list | tuple):
        return value
    if not isinstance(value, str):
        return [value]
    text = value.strip()
    if text[:1] + text[-1:] in ("[]", "()"):
        try:
            return list(json.loads(text))
        except (ValueError, RecursionError):
            text = text[1:-1]
    # Text may hold spaces, so it is split by line if it has lines, and otherwise by comma.
    separator = r"[\s,;]+" if kind != "str" else r"\n" if "\n" in text else ","
    return [item.strip() for item in re.split(separator, text) if item.strip()]
