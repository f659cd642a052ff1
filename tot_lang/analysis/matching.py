"""Whether an answer is the expected one. The answer's type decides how the expected value is read."""

import json
import re
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from numbers import Real

from pydantic import BaseModel

from tot_lang.analysis.quantities import read_quantity, same_quantity
from tot_lang.events import rendered
from tot_lang.lang.inputs import convert
from tot_lang.meaning.numbers import folded

# Full-width forms only: NFKC would also turn 2² into 22.
_NARROW = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_TRUTH = dict.fromkeys(("true", "yes", "y", "t", "1"), True) | dict.fromkeys(
    ("false", "no", "n", "f", "0"), False
)
_ORNAMENTS = [
    re.compile(pattern)
    for pattern in (
        r"(?:(?:so|thus|therefore),? )?(?:the )?(?:final |correct )?answer(?: is:? | ?: ?)(.+)",
        r"(.*[^.])[.。]",
        r"(.*[^\W\d])!",  # After a digit it is a factorial.
        r"\*+([^*]+)\*+",
        r"`+([^`]+)`+",
        r"\$+([^$]+)\$+",
        r"\\(?:boxed|text)\{(.+)\}",
        r"[\"“„«]([^\"“”«»]+)[\"”“»]",
        r"['\u2018]([^'\u2018’]+)['’]",
        r"\((\w+)\)",  # Round more than a word, brackets have a meaning.
        r"([a-z])\)",
    )
]
_MOST_ORNAMENTS = 8
_OPTION = re.compile(r"\(([a-z])\)")


def matches(expected: object, answer: object) -> bool:
    try:
        return answer is not None and any(_same(expected, form, "whole") for form in _forms(answer))
    except (RecursionError, ValueError):  # Nested too deep, or an integer too long to print.
        return False


def field_f1(expected: object, answer: object) -> float | None:
    """The F1 of the fields that have values, nested ones included. None unless an object is expected."""
    try:
        if not isinstance(wanted := from_json(expected), Mapping):
            return None
        if answer is None:
            return 0.0
        return max(_f1(dict(_fields(wanted)), from_json(_data(form))) for form in _forms(answer))
    except (RecursionError, ValueError):
        return 0.0


def _f1(wanted: Mapping[tuple[str, ...], object], answer: object) -> float:
    if not isinstance(answer, Mapping):
        return 0.0
    given = dict(_fields(answer))
    right = sum(_same(wanted[path], given[path], "field") for path in wanted.keys() & given.keys())
    return 2 * right / (len(wanted) + len(given)) if wanted or given else 1.0


def _fields(value: object, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], object]]:
    if isinstance(data := _data(value), Mapping):
        for key, member in data.items():
            yield from _fields(member, (*path, str(key)))
    elif data is not None:
        yield path, data


def bare(value: object) -> str:
    """A text without case, spacing, or ornament such as quotes, bold and "The answer is"."""
    text = folded(str(value).translate(_NARROW))
    for _ in range(_MOST_ORNAMENTS):
        match = next(filter(None, (ornament.fullmatch(text) for ornament in _ORNAMENTS)), None)
        if match is None or not match[1].strip():
            break
        text = match[1].strip()
    return text


def _forms(answer: object) -> list[object]:
    """Labels may name a model's fields by their aliases, or as Python does."""
    members = answer if isinstance(answer, list | tuple) else [answer]
    if not any(isinstance(member, BaseModel) for member in members):
        return [answer]
    unaliased = [one.model_dump(by_alias=False) if isinstance(one, BaseModel) else one for one in members]
    return [answer, unaliased if members is answer else unaliased[0]]


def _data(value: object) -> object:
    if isinstance(value, BaseModel):
        return value.model_dump(by_alias=True)
    if isinstance(value, Enum):
        return _data(value.value)
    if isinstance(value, tuple):
        return list(value)
    if value is None or isinstance(value, str | Real | Decimal | Mapping | list | Set):
        return value
    return rendered(value)


def _same(expected: object, answer: object, place: str) -> bool:
    """`place` is `whole`, `field` or `item`. Only a whole answer has words round its number."""
    expected, answer = _data(expected), _data(answer)
    if expected is None or answer is None:
        return expected is answer
    if isinstance(expected, str) and expected == answer:
        return True
    wanted = from_json(expected)
    given = from_json(answer) if isinstance(wanted, Mapping | list) else answer
    if isinstance(given, Mapping):
        return isinstance(wanted, Mapping) and _same_fields(wanted, given)
    if isinstance(given, list | Set):
        readings = [wanted] if isinstance(wanted, list) else _as_lists(wanted) if place != "item" else []
        return any(_same_items(items, given) for items in readings)
    if isinstance(wanted, list):
        # One value cannot be a list, so the list holds several right answers.
        return place != "item" and any(_same_value(one, given, place) for one in wanted if _is_value(one))
    return _is_value(wanted) and _same_value(wanted, given, place)


def _is_value(value: object) -> bool:
    return value is not None and not isinstance(value, Mapping | list | Set)


def _same_fields(expected: Mapping[object, object], answer: Mapping[object, object]) -> bool:
    wanted, given = ({str(key): value for key, value in one.items()} for one in (expected, answer))
    return all(_same(wanted.get(key), given.get(key), "field") for key in wanted.keys() | given.keys())


def _same_items(expected: list[object], answer: list[object] | Set[object]) -> bool:
    if len(expected) != len(answer):
        return False
    if isinstance(answer, list):
        return all(_same(wanted, given, "item") for wanted, given in zip(expected, answer, strict=True))
    pairs = [[_same(wanted, member, "item") for member in answer] for wanted in expected]
    return all(map(any, pairs)) and all(map(any, zip(*pairs, strict=True)))


def _as_lists(cell: object) -> list[list[object]]:
    """The ways to read a cell as a list: one item, or items as a list input takes them, or by semicolons."""
    if not isinstance(cell, str):
        return [[cell]] if _is_value(cell) else []
    readings: list[object] = [[cell], cell.split(";")]
    for kind in ("list[str]", "list[float]"):
        with suppress(ValueError):
            readings.append(convert(cell, kind))
    return [reading for reading in readings if isinstance(reading, list)]


def _same_value(expected: object, answer: object, place: str) -> bool:
    wanted, given = bare(expected), bare(answer)
    if isinstance(answer, bool):
        return _TRUTH.get(wanted.removesuffix(".0")) is answer
    if isinstance(expected, bool):
        return isinstance(answer, str) and _TRUTH.get(given) is expected
    if wanted == given:
        return True
    if given.startswith(f"({wanted}) ") and _OPTION.findall(given) == [wanted]:
        return True  # An option's letter, followed by its own words.
    are_texts = isinstance(expected, str) and isinstance(answer, str)
    with_words = place == "whole" or not are_texts
    first, second = read_quantity(wanted, with_words=with_words), read_quantity(given, with_words=with_words)
    return first is not None and second is not None and same_quantity(first, second, as_texts=are_texts)


def from_json(value: object) -> object:
    """A CSV cell, or a model's text, can hold a list or an object only as JSON."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError):
            return json.loads(value)
    return value
