"""What a passage of a text is: whole pieces of it, in a row, with no white space at either end."""

import json
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import accumulate

import regex

# These scripts do not space their words, so each character is a piece.
_UNSPACED = (
    r"\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
)
_LETTER = rf"(?:[\p{{Latin}}\d]|(?![{_UNSPACED}])[\p{{L}}\p{{N}}_])[\p{{M}}\p{{Cf}}]*"
# A word, of which 3,400.50 is one; a character of white space; or a sign with its marks.
_PIECE = regex.compile(rf"(?:{_LETTER}|(?<=\d)[.,](?=\d))+|\s|\X")


@lru_cache(maxsize=64)
def pieces_of(text: str) -> tuple[str, ...]:
    return tuple(_PIECE.findall(text))


@lru_cache(maxsize=64)
def _boundaries(text: str) -> frozenset[int]:
    return frozenset(accumulate(map(len, pieces_of(text)), initial=0))


def places_of(passage: str, text: str) -> Iterator[int]:
    """Where in the text it starts as a passage."""
    boundaries, start = _boundaries(text), -1
    while passage and passage == passage.strip() and (start := text.find(passage, start + 1)) >= 0:
        if start in boundaries and start + len(passage) in boundaries:
            yield start


def why_no_passage(passage: str, text: str, called: str = "the text") -> str | None:
    if next(places_of(passage, text), None) is not None:
        return None
    if passage.strip() and passage == passage.strip() and passage in text:
        return f"{passage!r:.80} cuts a word of {called}"
    return f"{passage!r:.80} is no passage of {called}"


def passages_of(text: str, most_pieces: int) -> Iterator[str]:
    """Those of up to so many pieces. One that the text repeats comes more than once."""
    pieces = pieces_of(text)
    for start, first in enumerate(pieces):
        if not first.isspace():
            grown = accumulate(pieces[start : start + most_pieces])
            yield from (passage for passage in grown if not passage[-1].isspace())


def passage_regex(text: str, most_characters: int, spell: Callable[[str], str] = str) -> str | None:
    """For the passages within a line. It grows with the square of a line's length, so there may be none."""
    ways: dict[str, None] = {}
    size = 0
    for line in text.splitlines():
        rest = ""
        for piece in reversed(pieces_of(line.strip())):
            spelt = re.escape(spell(piece))
            rest = spelt + (rest if piece.isspace() or not rest else f"(?:{rest})?")
            if not piece.isspace():
                ways[rest] = None
                if (size := size + len(rest)) > most_characters:
                    return None
    return "|".join(ways) or None


def escaped(text: str) -> str:
    """As it stands inside a JSON string."""
    return json.dumps(text, ensure_ascii=False)[1:-1]


def lark_terminal(name: str, text: str, *, in_json: bool) -> str:
    """llguidance's rules for a passage.

    Outside JSON it may end in white space, which the engine trims: a model ends its reply with a line break,
    and would otherwise be made to copy the text's next line.
    """
    chunks = list(map(escaped, pieces_of(text)) if in_json else pieces_of(text))
    ends = r'/([^\s\\]|\\["\\bu])((?s:.*)([^\s\\]|\\["\\]))?/' if in_json else r"/\S(?s:.*)/"
    # After an even run of backslashes, n is a letter and no line break.
    no_break = r" & ~/((?s:.*)[^\\])?(\\\\)*\\[nrtf]/" if in_json else ""
    rows = json.dumps({"substring_chunks": chunks})
    return f"{name}: {name}_PIECES & {ends}{no_break}\n{name}_PIECES: %regex {rows}"
