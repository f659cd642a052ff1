"""Rows from JSON Lines, from a JSON array, or from an array under a key."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import islice

from tot_lang.data.rows import BadRow, Row, Rows, listed
from tot_lang.errors import InputError

_DEEPEST_KEY = 3


def _object(pairs: list[tuple[str, object]]) -> dict[str, object] | BadRow:
    found: dict[str, object] = {}
    for key, value in pairs:
        if key in found:
            return BadRow(f"the key {key!r} is written twice")
        if isinstance(value, BadRow):
            return value
        found[key] = value
    return found


# NaN is how pandas and Python write a missing value.
_DECODER = json.JSONDecoder(
    object_pairs_hook=_object, parse_constant=lambda name: None if name == "NaN" else name
)


def json_readings(file: str, text: str) -> list[Rows] | None:
    """The places where the rows of a text may be, or None if it is not JSON."""
    if re.match(r"\s*\[\s*[\[{\]]", text):
        # Cutting a file's last rows by hand leaves a comma.
        return readings_of(file, _document(file, re.sub(r",(\s*\])\Z", r"\1", text.rstrip())))
    if re.match(r"\s*([^\s{].*\n\s*){1,3}\[\s*\{", text[:1000]):
        raise InputError(f"{file} has text above its JSON array. Remove it.")
    first = list(islice(_lines(text), 3))
    if re.match(r"\s*\{", text) and (len(first) == 1 or _runs_on(text, first[0])):
        return readings_of(file, _document(file, text))
    if re.match(r"\s*\{", text) or any(isinstance(row.value, Mapping) for row in first):
        return [Rows(list(_lines(text)))]
    return None


def readings_of(file: str, document: object) -> list[Rows]:
    """An object is one row, or else holds them under a key."""
    if isinstance(document, list):
        return [listed(file, document)]
    return [Rows([Row(0, document)]), *_under_keys(file, document, ())]


def _under_keys(file: str, value: object, keys: tuple[str, ...]) -> Iterator[Rows]:
    if isinstance(value, Mapping) and len(keys) < _DEEPEST_KEY:
        for key, inner in value.items():
            yield from _under_keys(file, inner, (*keys, str(key)))
    elif isinstance(value, list) and any(isinstance(row, Mapping) for row in value):
        yield listed(file, value, ".".join(keys))


def _runs_on(text: str, first: Row) -> bool:
    """Whether the first line opens an object of many lines, and is not merely a damaged row."""
    if not isinstance(first.value, BadRow):
        return False
    try:
        _DECODER.decode(text)
    except (ValueError, RecursionError):
        return text.lstrip().partition("\n")[0].rstrip().endswith(("{", "["))
    return True


def _document(file: str, text: str) -> object:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        place = f"{file}:{error.lineno}:{error.colno}"
        raise InputError(f"{place}: this is not valid JSON: {error.msg}") from None
    except (ValueError, RecursionError):
        raise InputError(f"{file} is nested too deep, or has too long a number") from None


def _lines(text: str) -> Iterator[Row]:
    # Not splitlines: JSON text may hold U+2028 and its kin unescaped.
    for number, line in enumerate(text.split("\n"), start=1):
        if line.strip():
            try:
                # Files that were joined end to end each bring their own byte order mark.
                yield Row(number, _DECODER.decode(line.strip().lstrip("\ufeff")))
            except json.JSONDecodeError as error:
                yield Row(number, BadRow(f"the line is not JSON ({error.msg}: column {error.colno})"))
            except (ValueError, RecursionError):
                yield Row(number, BadRow("the line is nested too deep, or has too long a number"))
