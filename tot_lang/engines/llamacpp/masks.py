"""Which tokens may come next in a shape."""

from abc import ABC, abstractmethod
from collections import defaultdict
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from outlines_core import Guide, Index, Vocabulary

from tot_lang.engines.automata import Automaton, lower, parser_tokenizer
from tot_lang.engines.llamacpp.tokenizer import Tokenizer
from tot_lang.errors import ModelError
from tot_lang.query import Grammar, Json, Regex, Text

if TYPE_CHECKING:
    from llguidance import LLMatcher, LLTokenizer

Mask = NDArray[np.bool_]
ANY_TEXT = Regex("(?s:.*)")  # All that it rules out is broken UTF-8.


class Cursor(ABC):
    """A place in a shape."""

    @abstractmethod
    def allowed(self) -> Mask:
        """The tokens that continue the text."""

    @abstractmethod
    def may_end(self) -> bool: ...

    @abstractmethod
    def forced(self) -> bytes:
        """The text that must come next."""

    @abstractmethod
    def advance(self, token: int) -> None: ...


class Masks:
    """The shapes compiled for one vocabulary."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self.lengths = np.array([len(piece) for piece in tokenizer.pieces], dtype=np.int32)
        # The end gets an id beyond the vocabulary, since a model can have several end tokens, or none.
        self.end = len(tokenizer.pieces)
        self._index = lru_cache(maxsize=32)(self._build_index)

    def start(self, shape: Text | Regex | Json | Grammar, lead: str) -> Cursor:
        lowered = lower(ANY_TEXT if isinstance(shape, Text) else shape, lead)
        if isinstance(lowered, Automaton):
            return _AutomatonCursor(self, lowered, self._index(lowered.pattern))
        return _ParserCursor(self, lowered.start(self._parser_tokenizer))

    def unpack(self, bits: NDArray[np.uint8]) -> Mask:
        return np.unpackbits(bits, count=self.end, bitorder="little").view(np.bool_)

    def _build_index(self, pattern: str) -> Index:
        try:
            return Index(pattern, self._vocabulary)
        except ValueError as error:
            raise ModelError(f"the model's vocabulary cannot write the shape: {error}") from error

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        tokens = defaultdict(list)
        for token, piece in enumerate(self.tokenizer.pieces):
            if piece:
                tokens[piece].append(token)
        return Vocabulary(self.end, dict(tokens))

    @cached_property
    def _parser_tokenizer(self) -> "LLTokenizer":
        # 0xFF is llguidance's own marker, and no part of UTF-8.
        pieces = [b"" if b"\xff" in piece else piece for piece in self.tokenizer.pieces]
        encode = self.tokenizer.continuation
        return parser_tokenizer([*pieces, b""], self.end, lambda text: encode(text.decode(errors="replace")))


class _AutomatonCursor(Cursor):
    def __init__(self, masks: Masks, automaton: Automaton, index: Index) -> None:
        self._masks = masks
        self._automaton = automaton
        self._state = automaton.start
        self._guide = Guide(index, max_rollback=0)
        self._words = np.zeros(masks.end // 32 + 1, dtype="<u4")

    def allowed(self) -> Mask:
        self._guide.write_mask_into(self._words.ctypes.data, self._words.size, self._words.itemsize)
        return self._masks.unpack(self._words.view(np.uint8))

    def may_end(self) -> bool:
        return self._state in self._automaton.finals

    def forced(self) -> bytes:
        state, text = self._state, bytearray()
        edges = self._automaton.edges
        while (
            state not in self._automaton.finals and len(edges.get(state, ())) == 1 and len(text) < len(edges)
        ):
            [(byte, state)] = edges[state].items()
            text.append(byte)
        return bytes(text)

    def advance(self, token: int) -> None:
        self._guide.advance(token, return_tokens=False)
        for byte in self._masks.tokenizer.pieces[token]:
            self._state = self._automaton.edges[self._state][byte]


class _ParserCursor(Cursor):
    def __init__(self, masks: Masks, matcher: "LLMatcher") -> None:
        self._masks = masks
        self._matcher = matcher

    def allowed(self) -> Mask:
        bits = np.frombuffer(self._matcher.compute_bitmask(), dtype=np.uint8)
        if self._matcher.is_error():
            raise ModelError(f"the shape cannot be enforced: {self._matcher.get_error().splitlines()[0]}")
        return self._masks.unpack(bits) & (self._masks.lengths > 0)

    def may_end(self) -> bool:
        return self._matcher.is_accepting()

    def forced(self) -> bytes:
        return b"" if self.may_end() else self._matcher.compute_ff_bytes()

    def advance(self, token: int) -> None:
        self._matcher.consume_token(token)
