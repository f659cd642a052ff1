"""The GGUF's own tokenizer, as LMQL wants one. LMQL's loaders, which download, are never reached."""

import uuid
from collections.abc import Iterable, Sequence
from typing import Any

from lmql.ops.token_set import VocabularyMatcher
from lmql.runtime.tokenizer import LMQLTokenizer

from tot_lang.engines.llamacpp.masks import Cursor, Masks
from tot_lang.engines.llamacpp.prompts import Encoded
from tot_lang.errors import ModelError
from tot_lang.query import Prompt, Regex

# Unicode keeps these characters for programs' own use. They tell the prompt from an option or a reply.
PROMPT_MARK = "\ufdd2\ufdd3"

Token = int | bytes  # LMQL also holds an id as its decimal digits.


class Vocabulary:
    """What all the queries on one model share."""

    def __init__(self, masks: Masks) -> None:
        self.masks = masks
        self.name = f"tot_lang-{uuid.uuid4().hex}"
        pieces = enumerate(masks.tokenizer.pieces)
        self.ids = {piece.decode(errors="replace"): token for token, piece in pieces if piece}
        # Left to itself, LMQL would pickle its matcher into the home folder at exit.
        VocabularyMatcher._instances[self.name] = VocabularyMatcher(GgufTokenizer(self), self.name)

    def close(self) -> None:
        VocabularyMatcher._instances.pop(self.name, None)


class GgufTokenizer(LMQLTokenizer):  # type: ignore[misc]
    """The tokenizer of one query. Unlike LMQL's, it finds no tags or control tokens in text."""

    bos_token_id = None  # A prompt's tokens already have it.

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._tokenizer = vocabulary.masks.tokenizer
        self.model_identifier = vocabulary.name
        self.vocab_range = vocabulary.masks.end + 1
        self._prompts: dict[str, Sequence[int]] = {}
        self._cursors: dict[str, tuple[Cursor, list[int]]] = {}

    @property
    def name(self) -> str:
        return self._vocabulary.name

    @property
    def vocab(self) -> dict[str, int]:
        return self._vocabulary.ids

    @property
    def eos_token_id(self) -> int:
        return self._vocabulary.masks.end

    def backend(self) -> str:
        return "llama.cpp"

    def argument_for(self, prompt: Prompt, encoded: Encoded) -> str:
        """Text that passes through LMQL unchanged, and comes back as the embedded engine's tokens.

        LMQL knows no chat templates, and would rewrite its own tags even in an argument.
        """
        text = PROMPT_MARK + prompt.flat().replace("<lmql:", "<\ufdd2lmql:")
        self._prompts[text] = encoded.tokens
        return text

    def cursor(self, pattern: str, tokens: Iterable[Token]) -> Cursor:
        """The place in a pattern after these tokens. The next call may move it on."""
        ids = self.convert_bytes_to_ids(tokens)
        cursor, passed = self._cursors.get(pattern, (None, []))
        if cursor is None or ids[: len(passed)] != passed:
            cursor, passed = self._vocabulary.masks.start(Regex(pattern), ""), []
        for token in ids[len(passed) :]:
            cursor.advance(token)
        self._cursors[pattern] = cursor, ids
        return cursor

    def __call__(self, text: str, add_special_tokens: bool = False) -> dict[str, list[int]]:
        if text in self._prompts:
            return {"input_ids": list(self._prompts[text])}
        if text.startswith(PROMPT_MARK):
            raise ModelError("LMQL changed the prompt on its way to the model")
        return {"input_ids": self._tokenizer.continuation(text)}

    def tokenize(self, text: str, asbytes: bool = False) -> list[Any]:
        ids = self(text)["input_ids"]
        return self.decode_bytes(ids) if asbytes else [self.decode([token]) for token in ids]

    def decode_bytes(self, tokens: Iterable[Token]) -> list[bytes]:
        return [b"%d" % int(token) for token in tokens]

    def convert_bytes_to_ids(self, tokens: Iterable[Token]) -> list[int]:
        return [int(token) for token in tokens]

    def decode(self, tokens: Iterable[Token]) -> str:
        """The whole characters that these tokens write."""
        ids = (token for token in map(int, tokens) if token != self.eos_token_id)
        return self._tokenizer.spell(ids).decode(errors="ignore")

    def convert_tokens_to_string(self, texts: Iterable[str]) -> str:
        return "".join(texts)
