"""A learned judge is a linear function of a text's features, a classifier of the problem, or a tagger."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tot_lang.learning.tagger import Tagger

Floats = NDArray[np.float32]
# Options share one probability among them. Each written text is right or wrong by itself.
Kind = Literal["thought_option", "thought_text", "conclusion_option", "conclusion_text"]
LEAST_CHANCE = 1e-6  # So that a judge can still choose what the model has ruled out.
UNKNOWN_LABEL = -30.0  # Against the lowest logit.


@dataclass(frozen=True)
class Origin:
    """What gave a probe its features. On anything else they mean something else."""

    model: str  # In words.
    fingerprint: str  # Of the model's weights, or else its name.
    layers: tuple[int, ...]  # Without any, the features are a sentence model's.
    prompts: str  # A digest of the tree's.


@dataclass(frozen=True, eq=False)
class Head:
    weights: Floats
    bias: float
    likelihood: float  # The weight of the log-likelihood.


@dataclass(frozen=True, eq=False)
class Probe:
    origin: Origin
    heads: Mapping[Kind, Head]


@dataclass(frozen=True, eq=False)
class Classifier:
    """Logistic regression on the problem's own text. It judges the options of a conclusion."""

    inputs: tuple[str, ...]  # Those whose values, a line each, are the text.
    labels: tuple[str, ...]
    weights: Floats  # By label and dimension.
    bias: Floats
    terms: tuple[str, ...] = ()  # Without any, the dimensions are a sentence model's.
    idf: Floats | None = None
    likelihood: float = 0.0

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.terms)}

    def vector(self, text: str) -> Floats:
        """TF-IDF of length 1, with each count taken as 1 + ln(count)."""
        assert self.idf is not None
        vector = np.zeros(len(self.terms), np.float32)
        for term, count in Counter(terms_of(text)).items():
            if (column := self._columns.get(term)) is not None:
                vector[column] = (1 + math.log(count)) * self.idf[column]
        return vector / np.float32(np.linalg.norm(vector) or 1)

    def logits(self, vector: Floats, options: Sequence[str] | None = None) -> list[float]:
        """For each option, or by default each label."""
        known = dict(zip(self.labels, (self.weights @ vector + self.bias).tolist(), strict=True))
        unknown = min(known.values()) + UNKNOWN_LABEL
        return [known.get(option, unknown) for option in options or self.labels]


Judge = Probe | Classifier | Tagger


def terms_of(text: str) -> list[str]:
    """Words and pairs of words."""
    words = re.findall(r"\w+", text.casefold())
    return [*words, *(f"{first} {second}" for first, second in pairwise(words))]


def is_option(kind: Kind) -> bool:
    return kind.endswith("_option")


def log_chance(chance: float | None) -> float:
    """The likelihood as a feature. A server that gives none leaves it at 0."""
    return 0.0 if chance is None else math.log(chance + LEAST_CHANCE)


def grades(
    kind: Kind, scores: Sequence[float], chances: Sequence[float | None], likelihood: float
) -> list[float]:
    """Options divide their joint likelihood anew; a written text gets its own chance of being right."""
    logits = np.array(scores) + likelihood * np.array([log_chance(chance) for chance in chances])
    if not is_option(kind):
        return [float(grade) for grade in np.exp(-np.logaddexp(0, -logits))]
    shares = np.exp(logits - logits.max())
    mass = min(1.0, sum(chance or 0.0 for chance in chances))
    return [float(grade) for grade in mass * shares / shares.sum()]
