"""A regex in Python's syntax, piece by piece, and as llguidance must be given it."""

import re
import unicodedata
from collections.abc import Iterator
from functools import partial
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
    |(?P<look>\(\?(?:<?[=!]|P=))
    |(?P<open>\((?:\?(?:[a-zA-Z-]*:|P?<\w+>))?)
    |(?P<close>\))
    |(?P<either>\|)
    |(?P<repeat>(?:[*+?]|\{{(?:[0-9]+|[0-9]*,[0-9]*)\}})[?+]?)
    |.""",
    re.VERBOSE | re.DOTALL,
)
_ASCII = {r"\d": "[:digit:]", r"\s": "[:space:]", r"\w": "[:word:]"}
_ASCII |= {escape.upper(): name.replace("[:", "[:^") for escape, name in _ASCII.items()}
_ONE = rf"{_POSIX}|{_ESCAPE}|."
_MEMBER = re.compile(rf"(\\[dDsSwW]|{_POSIX})|({_ONE})(?:-({_ONE}))?", re.DOTALL)


class Piece(NamedTuple):
    kind: Literal["character", "flags", "look", "open", "close", "either", "repeat"]
    text: str
    flags: str  # Those in force, such as "is".


def pieces(pattern: str) -> Iterator[Piece]:
    """Without comments, and without anchors, since a shape always matches whole."""
    groups: list[set[str]] = [set()]  # The flags of each open group.
    at = 0
    while found := _PIECE.match(pattern, at):
        kind, text, at = found.lastgroup or "character", found[0], found.end()
        if "x" in groups[-1] and text == "#":
            at = pattern.find("\n", at) + 1 or len(pattern)
            continue
        if kind == "nothing" or ("x" in groups[-1] and text.isspace()):
            continue
        if kind in ("look", "open", "flags"):
            on, off = _switches(text)
            groups[len(groups) - (kind == "flags") :] = [(groups[-1] | set(on)) - set(off)]
        elif kind == "close" and len(groups) > 1:
            groups.pop()
        yield Piece(kind, text, "".join(sorted(groups[-1])))  # type: ignore[arg-type]


def _switches(opening: str) -> tuple[str, str]:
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
    kind, text, flags = piece
    if kind in ("open", "flags") and "a" in _switches(text)[0]:
        return text.replace("a", "").replace("(?)", "")
    if kind == "repeat":
        return text.replace("{,", "{0,")
    if kind != "character":
        return text
    if text[0] == "[" and len(text) > 1:
        opening = "[^" if text[1] == "^" else "["
        return f"{opening}{_MEMBER.sub(partial(_member, flags), text[len(opening) : -1])}]"
    if "a" in flags and text in _ASCII:
        return f"[{_ASCII[text]}]"
    return text if text in (".", "[", "\\") else _character(text)


def _member(flags: str, found: re.Match[str]) -> str:
    if "a" in flags and found[0] in _ASCII:
        return _ASCII[found[0]]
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
