"""Text to tokens, such that users' text never becomes a control token."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

# Some vocabularies file these as ordinary added tokens.
MARKUP = re.compile(
    rb"<\|.*>|<.*\|>|<\xef\xbd\x9c.*>|[<\[]/?\w*:?(think|tool|_of_turn|inst\b)\w*[>\]]", re.IGNORECASE
)
_TAG = re.compile(r"<[^<>\s]+>|\[[^\[\]\s]+\]")
WHITE_SPACE = " \t\n\r\v\f"


class TokenInfo(NamedTuple):
    piece: bytes
    control: bool = False
    added: bool = False
    strips_left: bool = False
    strips_right: bool = False


class Tokenizer:
    def __init__(
        self, tokens: Sequence[TokenInfo], tokenize: Callable[[str], list[int]], template: str | None = None
    ) -> None:
        """A tag that the chat template spells is markup, whatever the vocabulary calls it."""
        spelled = {tag.encode() for tag in _TAG.findall(template or "")}
        self._tokens = tokens
        self._tokenize = tokenize
        reserved = {
            token
            for token, info in enumerate(tokens)
            if info.control or (info.added and (info.piece in spelled or MARKUP.fullmatch(info.piece)))
        }
        # What each token writes. A reserved token writes nothing, and is never sampled.
        self.pieces = [b"" if token in reserved else info.piece for token, info in enumerate(tokens)]
        self._controls = {self.text_of(token): token for token in sorted(reserved) if tokens[token].piece}
        self.control_pattern = _any_of(self._controls)
        # llama.cpp finds added tokens even in plain text.
        self._found_anyway = _any_of(text for text, token in self._controls.items() if tokens[token].added)
        # SentencePiece puts a space before any text, which a continuation must not have.
        self.adds_space = self.spell(tokenize("a")) != b"a"
        self._anchor = "\n" * self.adds_space
        self._anchor_length = len(tokenize(self._anchor))

    def text_of(self, token: int) -> str:
        return self._tokens[token].piece.decode(errors="replace") if token >= 0 else ""

    def spell(self, tokens: Iterable[int]) -> bytes:
        return b"".join([self.pieces[token] for token in tokens])

    def plain(self, text: str) -> list[int]:
        """Text that opens a prompt or follows a control token."""
        if found := self._found_anyway.search(text):
            cut = found.start() + 1
            return self._tokenize(text[:cut]) + self.continuation(text[cut:])
        return self._tokenize(text)

    def open_ended(self, text: str) -> list[int]:
        """Like `plain`, with closing white space split as it is before a word, which is what comes next."""
        if text[-1:].isspace():
            tokens = self.plain(text + "a")
            if self.pieces[tokens[-1]] == b"a":
                return tokens[:-1]
        return self.plain(text)

    def continuation(self, text: str) -> list[int]:
        """Text that goes on from other text, spelled exactly."""
        cuts = [0, *(found.start() + 1 for found in self._found_anyway.finditer(text)), len(text)]
        tokens = []
        for start, end in pairwise(cuts):
            part = text[start:end].encode(errors="replace")
            usual = self._tokenize(self._anchor + text[start:end])[self._anchor_length :]
            tokens += usual if self.spell(usual) == part else self._longest_first(part)
        return tokens

    def rendered(self, markup: str, restore: Callable[[str], str], opening: str) -> list[int]:
        """A template's output and the opening of the reply. `restore` undoes the escaping of users' text."""
        tokens: list[int] = []
        start, strip = 0, ""
        for found in self.control_pattern.finditer(markup):
            token = self._controls[found.group()]
            info = self._tokens[token]
            text = restore(markup[start : found.start()]).lstrip(strip)
            tokens += [*self.plain(text.rstrip(WHITE_SPACE) if info.strips_left else text), token]
            start, strip = found.end(), WHITE_SPACE if info.strips_right else ""
        return tokens + self.open_ended((restore(markup[start:]) + opening).lstrip(strip))

    @cached_property
    def _by_piece(self) -> dict[bytes, int]:
        return {piece: token for token, piece in enumerate(self.pieces) if piece}

    def _longest_first(self, data: bytes) -> list[int]:
        """Like llama.cpp, this leaves out a byte for which the vocabulary has no token."""
        tokens, start = [], 0
        while start < len(data):
            ends = range(min(len(data), start + 32), start, -1)
            end = next((end for end in ends if data[start:end] in self._by_piece), None)
            if end:
                tokens.append(self._by_piece[data[start:end]])
            start = end or start + 1
        return tokens


def _any_of(texts: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)")
