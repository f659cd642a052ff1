"""A tree's typed inputs, from Python values or from text as people type it."""

import ast
import json
import math
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real

from tot_lang.errors import InputError
from tot_lang.spelling import suggest
from tot_lang.yaml_reader import MAX_NESTING

MAX_INPUT_CHARACTERS = 1_000_000
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_WANTED = {"str": "text", "int": "a whole number", "float": "a number", "bool": "true or false"}
_COMMAS = "[,\uff0c、\u060c]"  # Also as Chinese, Japanese and Arabic write them.
_COMMA_INSIDE = {"int": re.compile(r"\d,\d{3}\b"), "float": re.compile(r"\d,\d")}
_GROUPED = r"[1-9]\d{0,2}(?:,\d{3})++"
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""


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
    if isinstance(value, str):
        _require_short(len(value))
        value = value.removeprefix("\ufeff")  # A shell's $(cat FILE) passes it on.
    if kind == "json":
        return _json(value)
    if kind.startswith("list["):
        items = [convert(item, kind[5:-1]) for item in _items(value, kind[5:-1])]
        _require_short(sum(len(str(item)) + 1 for item in items) - 1)
        return items
    try:
        return _scalar(value, kind)
    except (ValueError, KeyError, OverflowError):
        has_comma = kind in _COMMA_INSIDE and isinstance(value, str) and re.search(r"\d,\d", value)
        advice = ". Write one number, with no comma: 1200 or 1.5" if has_comma else ""
        raise ValueError(f"should be {_WANTED[kind]}, not {value!r:.60}{advice}") from None


def _require_short(characters: int) -> None:
    if characters > MAX_INPUT_CHARACTERS:
        raise ValueError(f"is longer than {MAX_INPUT_CHARACTERS:,} characters")


def _json(value: object) -> object:
    try:
        data = json.loads(value) if isinstance(value, str) else value
        # The log holds it, so it must be strict JSON in valid UTF-8.
        text = json.dumps(data, allow_nan=False, ensure_ascii=False, separators=(",", ":"))
        data = json.loads(text.encode())
    except (ValueError, TypeError, RecursionError) as error:
        raise ValueError(f"should be JSON: {error}") from None
    _require_short(len(text))
    level = [data]
    for _ in range(MAX_NESTING + 1):
        containers = (one for one in level if isinstance(one, dict | list))
        level = [item for one in containers for item in (one.values() if isinstance(one, dict) else one)]
    if level:
        raise ValueError(f"is nested more than {MAX_NESTING} levels deep")
    return data


def _scalar(value: object, kind: str) -> object:
    if kind == "str" and isinstance(value, os.PathLike):
        value = os.fspath(value)
    if not isinstance(value, str | Real):
        raise ValueError
    text = str(value)
    if kind == "str":
        text.encode()  # Refuses the lone surrogates that undecodable command-line bytes become.
        return text
    if kind == "bool":
        return _TRUTH[text.strip().lower()]
    text = text.replace("−", "-")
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
    if kind in _COMMA_INSIDE:
        _refuse_unclear_comma(text, kind)
    ends, inner = text[:1] + text[-1:], text[1:-1]
    if ends in ("[]", "()") or (ends == "{}" and kind != "str"):
        with suppress(ValueError, RecursionError):
            items = json.loads(text, parse_float=str if kind == "str" else float)
            return [json.dumps(item) if kind == "str" and isinstance(item, bool) else item for item in items]
        if re.fullmatch(rf"\s*(?:{_QUOTED}\s*(?:,\s*|$))++", inner):  # As Python prints a list.
            with suppress(ValueError, SyntaxError):
                return [ast.literal_eval(item) for item in re.findall(_QUOTED, inner)]
        if ends[1] not in inner.partition(ends[0])[0]:  # Not so in "(a) this, (b) that (maybe)".
            text = inner
    pieces = _texts(text) if kind == "str" else re.split(rf"[\s;]|{_COMMAS}", text)
    return [piece.strip() for piece in pieces if piece.strip()]


def _texts(text: str) -> list[str]:
    """One a line if there are lines. Else commas part them, but not inside a number, brackets or quotes."""
    if "\n" in text:
        return text.split("\n")
    if "," not in text:
        return re.split(_COMMAS, text)
    if re.fullmatch(_GROUPED, text):
        raise ValueError(
            f"has a comma that may be inside a number: {text!r:.40}. "
            f"For one item write {json.dumps([text]):.40}, and for several put a space after each comma"
        )
    is_prose = re.search(r"[^\W\d] | [^\W\d]", text)
    number = (
        r"(?<=\d),(?=\d)"
        if is_prose
        else rf"(?<![\w.:/]){_GROUPED}(?![\d:/-])|[$€£¥] ?\d+,\d|\d,\d+ ?[$€£¥%]"
    )
    item = rf' *"(?P<quoted>[^"]*)" *(?=,|\Z)|(?:{number}|\([^()]*\)|[^,])++'
    return [found[0] if found["quoted"] is None else found["quoted"] for found in re.finditer(item, text)]


def _refuse_unclear_comma(text: str, kind: str) -> None:
    """Where commas alone part the numbers, 1,200 is two of them. In "1,200 3,400" it may be one."""
    is_mixed = re.search(r"\d,?[\s;]+[-−+]?\d", text)
    if found := re.search(r"(?<=\d),0\d\d\b", text) or (is_mixed and _COMMA_INSIDE[kind].search(text)):
        near = text[max(0, found.start() - 5) : found.end() + 5]
        raise ValueError(
            f"has a comma that may be inside a number, near {near!r:.40}. "
            "Write numbers as 1200 or 1.5, with spaces between them"
        )
