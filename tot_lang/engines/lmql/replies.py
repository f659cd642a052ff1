"""What an LMQL query's result means as a Completion or as Weights."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from lmql.runtime.output_writer import BaseOutputWriter

from tot_lang.engines.llamacpp.sampler import log_total
from tot_lang.engines.lmql.tokenizer import GgufTokenizer, Token

Tokens = tuple[int, ...]
# Log-probabilities are 32-bit, so what is left of 1 is known no better than this.
LEAST_REMAINDER = 1e-7


class Transcript(BaseOutputWriter):  # type: ignore[misc]
    """Keeps the reply's tokens, since a query returns only its text."""

    tokens: Sequence[Token] = ()

    async def add_interpreter_head_state(self, variable: str, *state: Any) -> None:
        if variable == "REPLY":
            self.tokens = state[-1].get_tokens(variable) or self.tokens


def finish_of(
    tokenizer: GgufTokenizer, pattern: str, tokens: Sequence[Token], cap: int
) -> Literal["stop", "length", "misfit"]:
    """How a reply with no stop string ended. This walks the pattern again, and takes nothing on trust."""
    # If the cap split a character, what counts is the text before it.
    text, whole = tokenizer.decode(tokens), len(tokens)
    while whole and tokenizer.decode(tokens[: whole - 1]) == text:
        whole -= 1
    fits = tokenizer.cursor(pattern, tokens[:whole]).may_end()
    cursor = tokenizer.cursor(pattern, tokens)
    if not (fits or cursor.may_end()):
        return "misfit"
    return "length" if len(tokens) >= cap and cursor.allowed().any() else "stop"


def whole_scores(logprobs: Mapping[Tokens, Sequence[float]]) -> dict[Tokens, float]:
    """Each option's log-probability from its tokens'. 1 beside 10: the shorter must also not go on."""
    followers: dict[Tokens, dict[int, float]] = {option: {} for option in logprobs}
    for option, steps in logprobs.items():
        for length, (token, logprob) in enumerate(zip(option, steps, strict=True)):
            if option[:length] in followers:
                followers[option[:length]][token] = logprob
    scores = {}
    for option in sorted(logprobs):
        going_on = log_total(np.array(list(followers[option].values()), dtype=np.float64))
        scores[option] = sum(logprobs[option]) + float(np.log(max(-np.expm1(going_on), LEAST_REMAINDER)))
    return scores
