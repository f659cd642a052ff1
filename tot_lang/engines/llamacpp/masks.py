"""Which tokens may come next in a shape."""

from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from tot_lang.engines.llamacpp.tokenizer import Tokenizer
from tot_lang.errors import ModelError
from tot_lang.query import Grammar, Json, Passage, Regex, Text
from tot_lang.shapes.matching import Parser, lower, parser_tokenizer

if TYPE_CHECKING:
    from llguidance import LLMatcher, LLTokenizer

Mask = NDArray[np.bool_]
ANY_TEXT = Regex("(?s:.*)")  # All that it rules out is broken UTF-8.


class Masks:
    """The shapes compiled for one vocabulary."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self.lengths = np.array([len(piece) for piece in tokenizer.pieces], dtype=np.int32)
        self.written = self.lengths > 0
        # The end gets an id beyond the vocabulary, since a model can have several end tokens, or none.
        self.end = len(tokenizer.pieces)
        self._matcher = lru_cache(maxsize=32)(self._build_matcher)

    def start(
        self, shape: Text | Regex | Json | Grammar | Passage, lead: str, *, bounded: bool = True
    ) -> "Cursor":
        parser = lower(ANY_TEXT if isinstance(shape, Text) else shape, lead, bounded=bounded)
        return Cursor(self, self._matcher(parser).deep_copy())

    @cached_property
    def digits(self) -> Mask:
        """The tokens that open with a digit."""
        return np.array([piece[:1].isdigit() for piece in self.tokenizer.pieces])

    def _build_matcher(self, parser: Parser) -> "LLMatcher":
        return parser.start(self._parser_tokenizer)

    @cached_property
    def _parser_tokenizer(self) -> "LLTokenizer":
        # 0xFF is llguidance's own marker, and no part of UTF-8.
        pieces = [b"" if b"\xff" in piece else piece for piece in self.tokenizer.pieces]
        encode = self.tokenizer.continuation
        return parser_tokenizer([*pieces, b""], self.end, lambda text: encode(text.decode(errors="replace")))


class Cursor:
    """A place in a shape."""

    def __init__(self, masks: Masks, matcher: "LLMatcher") -> None:
        self._masks = masks
        self._matcher = matcher

    def allowed(self) -> Mask:
        """The tokens that continue the text."""
        bits = np.frombuffer(self._matcher.compute_bitmask(), dtype=np.uint8)
        if self._matcher.is_error():
            raise ModelError(f"the shape cannot be enforced: {self._matcher.get_error().splitlines()[0]}")
        mask = np.unpackbits(bits, count=self._masks.end, bitorder="little").view(np.bool_)
        return mask & self._masks.written

    def takes(self, text: str) -> bool:
        """Whether the text may come next."""
        tokens = self._masks.tokenizer.continuation(text)
        return not self._matcher.is_stopped() and self._matcher.validate_tokens(tokens) == len(tokens)

    def may_end(self) -> bool:
        return self._matcher.is_accepting()

    def forced(self) -> bytes:
        """The text that must come next."""
        return b"" if self.may_end() else self._matcher.compute_ff_bytes()

    def advance(self, token: int) -> None:
        self._matcher.consume_token(token)
