"""Rows from JSON Lines or a JSON array, each with the line where it starts."""

import json
import re
from collections.abc import Iterator

from tot_lang.data.rows import BadRow, Row

_SPACE = re.compile(r"\s*")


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


def line_rows(text: str) -> Iterator[Row]:
    # Not splitlines: JSON text may hold U+2028 and its kin unescaped.
    for number, line in enumerate(text.split("\n"), start=1):
        if line.strip():
            try:
                yield Row(number, _DECODER.decode(line.strip().removeprefix("\ufeff")))
            except json.JSONDecodeError as error:
                yield Row(number, BadRow(f"the line is not JSON ({error.msg}: column {error.colno})"))
            except (ValueError, RecursionError):
                yield Row(number, BadRow("the line is nested too deep, or has too long a number"))


def array_rows(text: str) -> Iterator[Row]:
    """Raises JSONDecodeError: after a syntax error, nobody can tell where the next row starts."""

    def skip_space(at: int) -> int:
        match = _SPACE.match(text, at)
        return match.end() if match else at

    at, line, counted = skip_space(text.index("[") + 1), 1, 0
    while not text.startswith("]", at):
        line, counted = line + text.count("\n", counted, at), at
        try:
            value, end = _DECODER.raw_decode(text, at)
        except json.JSONDecodeError:
            raise
        except (ValueError, RecursionError):
            raise json.JSONDecodeError("Nested too deep, or too long a number", text, at) from None
        yield Row(line, value)
        at = skip_space(end)
        if text.startswith(",", at):
            at = skip_space(at + 1)
        elif not text.startswith("]", at):
            raise json.JSONDecodeError("Expecting ',' or ']'", text, at)
    if (end := skip_space(at + 1)) < len(text):
        raise json.JSONDecodeError("Text after the array", text, end)
