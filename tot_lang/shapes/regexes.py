"""A regex in Python's syntax, piece by piece, and as llguidance must be given it."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Literal, NamedTuple

_ESCAPE = (
    r"\\(?:[pPNxu]\{[^}]*\}|[pP]\w|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}"
    r"|0[0-7]{0,2}|[1-3][0-7]{2}|.)"
)
_POSIX = r"\[:\^?[a-z]+:\]"
_PIECE = re.compile(
    rf"""(?P<nothing>\\[AZz]|[$^]|\(\?\#[^)]*\))
    |(?P<character>{_ESCAPE}|\[\^?+\]?+(?:{_POSIX}|\\.|[^\]\\])*+\])
    |(?P<flags>\(\?[a-zA-Z-]+\))
    |(?P<open>\((?:\?(?:[a-zA-Z-]*:|P?<\w+>))?)
    |(?P<close>\))
    |(?P<either>\|)
    |(?P<repeat>(?:[*+?]|\{{(?:[0-9]+|[0-9]*,[0-9]*)\}})[?+]?)
    |.""",
    re.VERBOSE | re.DOTALL,
)
_ONE = rf"{_POSIX}|{_ESCAPE}|."
_MEMBER = re.compile(rf"(\\[dDsSwW]|{_POSIX})|({_ONE})(?:-({_ONE}))?", re.DOTALL)


class Piece(NamedTuple):
    kind: Literal["character", "flags", "open", "close", "either", "repeat"]
    text: str


def pieces(pattern: str) -> Iterator[Piece]:
    """Without comments, and without anchors, since a shape always matches whole."""
    verbose, at = [False], 0
    while found := _PIECE.match(pattern, at):
        kind, text, at = found.lastgroup or "character", found[0], found.end()
        if verbose[-1] and text == "#":
            at = pattern.find("\n", at) + 1 or len(pattern)
            continue
        if kind == "nothing" or (verbose[-1] and text.isspace()):
            continue
        if kind in ("open", "flags"):
            on, off = switches(text)
            now = (verbose[-1] or "x" in on) and "x" not in off
            verbose[len(verbose) - (kind == "flags") :] = [now]
        elif kind == "close" and len(verbose) > 1:
            verbose.pop()
        yield Piece(kind, text)  # type: ignore[arg-type]


def switches(opening: str) -> tuple[str, str]:
    """The flags that `(?i-s:` or `(?i)` turns on, and those that it turns off."""
    found = re.fullmatch(r"\(\?([a-zA-Z]*)-?([a-zA-Z]*)[:)]", opening)
    return (found[1], found[2]) if found else ("", "")


def bounds(repeat: str) -> tuple[int, int | None]:
    """The least and the most times."""
    if repeat[0] != "{":
        return {"*": (0, None), "+": (1, None), "?": (0, 1)}[repeat[0]]
    counts = repeat[1 : repeat.index("}")].split(",")
    return int(counts[0] or 0), int(counts[-1]) if counts[-1] else None


def in_rust_syntax(pattern: str) -> str:
    """Rust reads a bare brace, `{,3}`, `\\<` and `[a&&b]` otherwise than Python does, or not at all."""
    return "".join(map(_piece, pieces(pattern)))


def _piece(piece: Piece) -> str:
    kind, text = piece
    if kind == "repeat":
        return text.replace("{,", "{0,")
    if kind != "character":
        return text
    if text[0] == "[" and len(text) > 1:
        opening = "[^" if text[1] == "^" else "["
        return f"{opening}{_MEMBER.sub(_member, text[len(opening) : -1])}]"
    return text if text in (".", "[", "\\") else _character(text)


def _member(found: re.Match[str]) -> str:
    ends = (r"\x08" if end == r"\b" else _character(end) for end in found.groups()[1:] if end)
    return found[1] or "-".join(ends)


def _character(text: str) -> str:
    if text.startswith(r"\N{"):
        try:
            text = unicodedata.lookup(text[3:-1])
        except KeyError:
            return text
    elif re.fullmatch(r"\\(0[0-7]*|[0-7]{3})", text):
        text = chr(int(text[1:], 8))
    elif len(text) == 2 and not (text[1].isascii() and text[1].isalnum()):
        text = text[-1]
    return text if len(text) > 1 or text.isalnum() else f"\\x{{{ord(text):x}}}"
