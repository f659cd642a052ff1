"""LMQL's REGEX constraint, with exact masks for our models. Importing this registers it.

LMQL's own prints a line for each token, fails on `[^x]` and on `(?:yes|no) (?:1|10)`, and cannot write a
character that spans tokens. Other models in the process still get that one.
"""

from typing import Any

import numpy as np
from lmql.ops.follow_map import fmap
from lmql.ops.node import PredeterminedFinal
from lmql.ops.ops import LMQLOp, RegexOp
from lmql.ops.token_set import TokenSet
from lmql.runtime.context import get_tokenizer

from tot_lang.engines.lmql.tokenizer import GgufTokenizer


class ExactRegex(RegexOp):  # type: ignore[misc]
    def __init__(self, predecessors: list[Any]) -> None:
        super().__init__(predecessors)
        self.depends_on_context = True

    def forward(self, text: str | None, pattern: str, context: Any, **hints: Any) -> Any:
        tokenizer = get_tokenizer()
        if not isinstance(tokenizer, GgufTokenizer) or text is None:
            return super().forward(text, pattern, **hints)
        return tokenizer.cursor(pattern, self._tokens(context)).may_end()

    def follow(self, text: str | None, pattern: str, context: Any, **hints: Any) -> Any:
        tokenizer = get_tokenizer()
        if not isinstance(tokenizer, GgufTokenizer) or text is None:
            return super().follow(text, pattern, context=context, **hints)
        cursor = tokenizer.cursor(pattern, self._tokens(context))
        mask = np.zeros(tokenizer.vocab_size, dtype=np.bool_)
        mask[: tokenizer.eos_token_id] = cursor.allowed()
        mask[tokenizer.eos_token_id] = cursor.may_end()
        return fmap((TokenSet(mask=mask), True), ("*", PredeterminedFinal(False, "fin")))

    def final(self, finals: list[str], context: Any, **hints: Any) -> Any:
        return super().final(finals, **hints)

    def _tokens(self, context: Any) -> Any:
        return context.get_tokens(self.predecessors[0].name)


LMQLOp("REGEX")(ExactRegex)
