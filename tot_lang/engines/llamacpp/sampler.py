"""Seeded sampling by the Gumbel trick.

Each token keeps its own noise, so a small drift in the logits rarely changes the choice, as it would
with one draw against the cumulative sum.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

# A token this far below the best, in nats, is drawn once in a billion times: its noise is not worth taking.
OUT_OF_REACH = 21.0


class Sampler:
    def __init__(self, seed: int, temperature: float) -> None:
        self._rng = np.random.default_rng(seed % 2**64)
        self._temperature = temperature

    def draws(self, logprobs: NDArray[Any]) -> Iterator[int]:
        """A sample, then a sample of the rest, and so on. It consumes `logprobs`; -inf is never drawn."""
        uniform = self._rng.random(len(logprobs)) if self._temperature > 0 else None
        while logprobs[best := int(logprobs.argmax())] > -np.inf:
            if uniform is not None:
                near = np.flatnonzero(logprobs >= logprobs[best] - OUT_OF_REACH * self._temperature)
                scores = (logprobs[near] - logprobs[best]).astype(np.float64) / self._temperature
                best = int(near[(scores - np.log(-np.log(uniform[near]))).argmax()])
            yield best
            logprobs[best] = -np.inf


def log_total(logprobs: NDArray[Any]) -> float:
    """The log of the summed probabilities."""
    top = float(logprobs.max(initial=-np.inf))
    return top + float(np.log(np.exp(logprobs - top).sum())) if top > -np.inf else top
