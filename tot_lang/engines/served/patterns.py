"""Regular expressions as a small tree that GBNF can say."""

import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

from tot_lang.shapes.regexes import Piece, bounds, pieces

LAST_CHARACTER = 0x10FFFF
LARGEST_REPEAT = 1999  # llama.cpp refuses more.

_FLAGS = {"i": re.IGNORECASE, "s": re.DOTALL, "a": re.ASCII}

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
    return _group(pieces(regex), closed=False)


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


def last_characters(pattern: Pattern) -> Ranges:
    """Those with which a text of it can end. For a rule, any."""
    match pattern:
        case Characters(ranges):
            return ranges
        case Series(parts):
            solid = max((at for at, part in enumerate(parts) if not can_be_empty(part)), default=0)
            return last_characters(Either(parts[solid:]))
        case Either(parts):
            return tuple(each for part in parts for each in last_characters(part))
        case Repeat(part, _, _):
            return last_characters(part)
        case Rule():
            return ((0, LAST_CHARACTER),)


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


def _group(rest: Iterator[Piece], *, closed: bool) -> Pattern:
    """Read up to the bracket that closes this group."""
    ways: list[list[Pattern]] = [[]]
    for kind, text, letters in rest:
        if kind == "close":
            break
        if kind == "either":
            ways.append([])
        elif kind == "flags":
            continue
        elif kind == "open":
            ways[-1].append(_group(rest, closed=True))
        elif kind == "character":
            flags = sum(_FLAGS.get(letter, 0) for letter in letters)
            plain = len(text) == 1 and text not in ".[\\\0" and not flags & re.IGNORECASE
            ways[-1].append(literal(text) if plain else _matching(text, flags))
        elif kind == "repeat" and ways[-1]:
            ways[-1].append(repeat(ways[-1].pop(), *bounds(text)))
        else:
            raise Inexpressible("it has a look-around, or repeats nothing")
    else:
        kind = "either"
    if (kind == "close") != closed:
        raise Inexpressible("its brackets do not match")
    series = tuple(way[0] if len(way) == 1 else Series(tuple(way)) for way in ways)
    return series[0] if len(series) == 1 else Either(series)


@lru_cache(maxsize=1024)
def _matching(one_character: str, flags: int) -> Characters:
    """Asking `re` itself gets classes, negation and letter case right in one way."""
    if re.search(r":\].", one_character):
        raise Inexpressible("it has a POSIX class")
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            runs = re.compile(f"{one_character}+", flags)
    except re.error as error:  # Such as a back-reference, a word boundary or a Unicode property.
        raise Inexpressible(str(error)) from None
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
