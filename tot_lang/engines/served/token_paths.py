"""Options as paths of tokens, scored step by step as the embedded engine scores them."""

import math
from collections.abc import Sequence

from tot_lang.engines.served.backend import Scores
from tot_lang.query import Spent

IMPOSSIBLE = -104.0  # The log of the least float32, below which servers report nothing.
_LEAST_REST = 1e-9

Tokens = tuple[int, ...]


class TokenPaths:
    def __init__(self, prompt: Sequence[int], wholes: Sequence[Sequence[int]]) -> None:
        """`wholes` are the prompt's text with each option after it, since a tokenizer may merge the two."""
        shared = min(_in_common(prompt, whole) for whole in wholes)
        self.prompt = list(prompt[:shared])
        self.paths = [tuple(whole[shared:]) for whole in wholes]
        self.steps: dict[Tokens, float] = {}  # The log-probability of each last token, after those before.
        self.followers: dict[Tokens, set[int]] = {}
        for path in self.paths:
            for at, token in enumerate(path):
                self.followers.setdefault(path[:at], set()).add(token)
        self.evaluated = 0

    def known(self, path: Tokens) -> int:
        """How many of its first tokens have been scored."""
        return next((at for at in range(len(path)) if path[: at + 1] not in self.steps), len(path))

    def record(self, before: Tokens, token: int, logprob: float | None) -> None:
        if token in self.followers.get(before, ()):
            possible = logprob is not None and logprob > IMPOSSIBLE
            self.steps.setdefault((*before, token), float(logprob or 0) if possible else IMPOSSIBLE)

    def scores(self) -> Scores:
        lengths = list(map(len, self.paths))
        spent = Spent(len(self.prompt) + sum(lengths), self.evaluated)
        return Scores(list(map(self._whole, self.paths)), lengths, spent)

    def _whole(self, path: Tokens) -> float:
        # 1 beside 10: the shorter option must also not go on.
        going_on = sum(math.exp(self.steps[*path, token]) for token in self.followers.get(path, ()))
        written = sum(self.steps[path[: at + 1]] for at in range(len(path)))
        return written + math.log(max(1 - going_on, _LEAST_REST))


def _in_common(first: Sequence[int], second: Sequence[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (one, other) in pairs if one != other), min(len(first), len(second)))
