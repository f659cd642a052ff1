"""Regular expressions as a small tree that GBNF can say."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

LAST_CHARACTER = 0x10FFFF
LARGEST_REPEAT = 1999  # llama.cpp refuses more.

# The standard library's own parser, so that a pattern means here what it means to `re`.
_parser = import_module("re._parser")
_CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w"}
_CATEGORIES |= {f"NOT_{name}": escape.upper() for name, escape in _CATEGORIES.items()}

Ranges = tuple[tuple[int, int], ...]


class Inexpressible(Exception):
    """GBNF cannot say this."""


@dataclass(frozen=True)
class Characters:
    ranges: Ranges


@dataclass(frozen=True)
class Series:
    parts: tuple["Pattern", ...]


@dataclass(frozen=True)
class Either:
    parts: tuple["Pattern", ...]


@dataclass(frozen=True)
class Repeat:
    part: "Pattern"
    least: int
    most: int | None


@dataclass(frozen=True)
class Rule:
    name: str


Pattern = Characters | Series | Either | Repeat | Rule
EMPTY = Series(())


def literal(text: str) -> Series:
    return Series(tuple(Characters(((ord(sign), ord(sign)),)) for sign in text))


def parse_regex(regex: str) -> Pattern:
    try:
        parsed = _parser.parse(regex)
    except (re.error, OverflowError) as error:
        raise Inexpressible(str(error)) from None
    return _series(parsed, parsed.state.flags)


def can_be_empty(pattern: Pattern, rule: Callable[[str], bool] = lambda name: False) -> bool:
    match pattern:
        case Characters():
            return False
        case Series(parts):
            return all(can_be_empty(part, rule) for part in parts)
        case Either(parts):
            return any(can_be_empty(part, rule) for part in parts)
        case Repeat(part, least, _):
            return least == 0 or can_be_empty(part, rule)
        case Rule(name):
            return rule(name)


def repeat(part: Pattern, least: int, most: int | None) -> Pattern:
    """To llama.cpp, repeating what can be empty is left recursion, so the empty case is taken out."""
    if max(least, most or 0) > LARGEST_REPEAT:
        raise Inexpressible(f"it repeats over {LARGEST_REPEAT} times")
    filled = _filled(part)
    if filled is None or most == 0:
        return EMPTY
    return Repeat(filled, 0 if can_be_empty(part) else least, most)


def _filled(pattern: Pattern) -> Pattern | None:
    """The pattern without the empty text, or None if that is all it has."""
    if not can_be_empty(pattern):
        return pattern
    ways: list[Pattern] = []
    match pattern:
        case Repeat(part, _, most):
            return Repeat(part, 1, most)
        case Either(parts):
            ways = [filled for part in parts if (filled := _filled(part))]
        case Series(parts):
            starts = ((_filled(part), parts[index + 1 :]) for index, part in enumerate(parts))
            ways = [Series((first, *rest)) for first, rest in starts if first]
    return Either(tuple(ways)) if ways else None


def _series(items: Iterable[tuple[Any, Any]], flags: int) -> Pattern:
    parts = tuple(_item(str(operator), value, flags) for operator, value in items)
    return parts[0] if len(parts) == 1 else Series(parts)


def _item(operator: str, value: Any, flags: int) -> Pattern:
    match operator:
        case "LITERAL" if not flags & re.IGNORECASE and 0 < value < 0xD800:
            return literal(chr(value))
        case "LITERAL" | "NOT_LITERAL":
            return _matching(f"[{'^' * (operator == 'NOT_LITERAL')}\\U{value:08x}]", flags)
        case "ANY":
            return _matching(".", flags)
        case "IN":
            return _matching(f"[{''.join(_member(str(kind), member) for kind, member in value)}]", flags)
        case "BRANCH":
            return Either(tuple(_series(branch, flags) for branch in value[1]))
        case "SUBPATTERN":
            return _series(value[3], (flags | value[1]) & ~value[2])
        case "MAX_REPEAT" | "MIN_REPEAT":
            least, most, body = value
            return repeat(_series(body, flags), least, None if most == _parser.MAXREPEAT else most)
    raise Inexpressible("it has a look-around, a back-reference or an anchor")


def _member(kind: str, value: Any) -> str:
    if kind == "CATEGORY":
        return _CATEGORIES[str(value).removeprefix("CATEGORY_")]
    if kind == "RANGE":
        return "-".join(f"\\U{end:08x}" for end in value)
    return "^" if kind == "NEGATE" else f"\\U{value:08x}"


@lru_cache(maxsize=1024)
def _matching(one_character: str, flags: int) -> Characters:
    """Asking `re` itself gets classes, negation and letter case right in one way."""
    runs = re.compile(f"{one_character}+", flags & (re.IGNORECASE | re.DOTALL | re.ASCII))
    ranges = tuple(
        (first + run.start(), first + run.end() - 1)
        for first, characters in _all_characters()
        for run in runs.finditer(characters)
    )
    if not ranges:
        raise Inexpressible("one of its classes matches no character")
    return Characters(ranges)


@cache
def _all_characters() -> list[tuple[int, str]]:
    """But for NUL and the surrogates, which no model can write."""
    spans = (range(1, 0xD800), range(0xE000, LAST_CHARACTER + 1))
    return [(span.start, "".join(map(chr, span))) for span in spans]
