"""Fitting a probe: the nodes that led to a right answer against their siblings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from tot_lang.learning.judge import Floats, Head, Kind, Origin, Probe, is_option, log_chance
from tot_lang.learning.judge_file import pack, unpack

# For each dimension, strongest first. The first leaves the likelihood alone.
DECAYS = (math.inf, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.003)
FOLDS = 5
LEAST_GAIN = 3.0  # In held-out log-likelihood. With few labels, a smaller one is mostly luck.
LIKELIHOOD_DECAY = 2.0  # Toward a weight of 1.
BIAS_DECAY = 0.1  # Only so that it stays finite where every text is right, or none.

Doubles = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Siblings:
    kind: Kind
    features: Floats  # A row for each.
    chances: tuple[float | None, ...]
    right: tuple[bool, ...]


@dataclass(frozen=True, eq=False)
class Lesson:
    """What one labelled problem teaches."""

    origin: Origin
    groups: tuple[Siblings, ...]
    right_line: tuple[str, ...] = ()  # The thoughts of the best line that led to a right answer.

    def to_bytes(self) -> bytes:
        groups = [[group.kind, group.chances, group.right] for group in self.groups]
        arrays = {str(index): group.features for index, group in enumerate(self.groups)}
        return pack({"origin": vars(self.origin), "groups": groups, "right_line": self.right_line}, arrays)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Raises ValueError."""
        fields, arrays = unpack(content)
        groups = (
            Siblings(kind, arrays[str(index)], tuple(chances), tuple(right))
            for index, (kind, chances, right) in enumerate(fields["groups"])
        )
        origin = Origin(**fields["origin"] | {"layers": tuple(fields["origin"]["layers"])})
        return cls(origin, tuple(groups), tuple(fields["right_line"]))


@dataclass(frozen=True)
class Fitted:
    judge: Probe
    groups: int  # Those with a right node beside a wrong one.
    first_picks: float  # The share of them whose best node is right, in cross-validation.
    first_picks_by_likelihood: float


def fit(lessons: Sequence[Lesson]) -> Fitted | None:
    """None if no lesson has a right node beside a wrong one."""
    if len({lesson.origin for lesson in lessons}) > 1:
        raise ValueError("the lessons come from different models or prompts")
    by_kind: dict[Kind, list[tuple[int, Siblings]]] = {}
    for problem, lesson in enumerate(lessons):
        for group in lesson.groups:
            if _is_contest(group) or not is_option(group.kind):
                by_kind.setdefault(group.kind, []).append((problem, group))
    heads, contests, picked, picked_by_likelihood = {}, 0, 0, 0
    for kind, numbered in sorted(by_kind.items()):
        table = _Table([group for _, group in numbered])
        if table.right.all() or not table.right.any():
            continue
        decay, held_out = _cross_validate(numbered)
        heads[kind] = table.head(table.solve(decay))
        contests += int(table.contests.sum())
        picked += table.first_picks(held_out)
        picked_by_likelihood += table.first_picks(table.log_chances)
    if not contests:
        return None
    probe = Probe(lessons[0].origin, heads)
    return Fitted(probe, contests, picked / contests, picked_by_likelihood / contests)


def _is_contest(group: Siblings) -> bool:
    return any(group.right) and not all(group.right)


def _cross_validate(numbered: Sequence[tuple[int, Siblings]]) -> tuple[float, Doubles]:
    """The decay with the least held-out loss, and its held-out logits. A problem stays in one fold."""
    groups = [group for _, group in numbered]
    whole = _Table(groups)
    folds = np.unique([problem for problem, _ in numbered], return_inverse=True)[1] % FOLDS
    if not folds.any():
        return math.inf, whole.log_chances
    splits = []
    for fold in np.unique(folds):
        table = _Table([group for group, own in zip(groups, folds, strict=True) if own != fold])
        splits.append((table, np.repeat(folds == fold, whole.sizes)))
    starts: list[Doubles | None] = [None] * len(splits)
    tried: list[tuple[float, float, Doubles]] = []
    for decay in DECAYS:
        logits = np.empty(len(whole.right))
        for index, (table, rows) in enumerate(splits):
            starts[index] = solution = table.solve(decay, starts[index])
            head = table.head(solution)
            logits[rows] = whole.raw[rows] @ head.weights + head.bias
            logits[rows] += head.likelihood * whole.log_chances[rows]
        loss = whole.loss(logits)[0]
        if tried and loss >= tried[-1][0]:
            break
        tried.append((loss, decay, logits))
    return tried[-1 if tried[0][0] - tried[-1][0] >= LEAST_GAIN else 0][1:]


class _Table:
    """Groups of one kind, a row for each node. A solution is: likelihood's weight, bias, then the weights."""

    def __init__(self, groups: Sequence[Siblings]) -> None:
        self._are_options = is_option(groups[0].kind)
        self.sizes = np.array([len(group.right) for group in groups])
        self._starts = np.cumsum(self.sizes) - self.sizes
        self.contests = np.array([_is_contest(group) for group in groups])
        self.right = np.concatenate([group.right for group in groups])
        self.log_chances = np.array([log_chance(chance) for group in groups for chance in group.chances])
        self.raw = np.concatenate([group.features for group in groups])
        self._centre = self.raw.mean(axis=0)
        if self._are_options:  # What siblings share cannot matter among them.
            centred = np.concatenate([group.features - group.features.mean(axis=0) for group in groups])
        else:
            centred = self.raw - self._centre
        spread = centred.std(axis=0)
        self._scale = spread + 0.01 * spread.mean() + 1e-12
        self._features = centred / self._scale

    def head(self, solution: Doubles) -> Head:
        weights = (solution[2:] / self._scale).astype(np.float32)
        return Head(weights, float(solution[1] - self._centre @ weights), float(solution[0]))

    def solve(self, decay: float, start: Doubles | None = None) -> Doubles:
        width = self._features.shape[1]
        prior = np.zeros(2 + width)
        prior[0] = 1.0
        # In units of each parameter's prior spread, the problem is well conditioned.
        unit = 1 / np.sqrt([LIKELIHOOD_DECAY, BIAS_DECAY, *[decay * width] * width])

        def objective(steps: Doubles) -> tuple[float, Doubles]:
            solution = prior + unit * steps
            learned = self._features @ solution[2:].astype(np.float32)
            loss, slope = self.loss(solution[0] * self.log_chances + solution[1] + learned)
            by_weight = slope.astype(np.float32) @ self._features
            gradient = np.concatenate([[slope @ self.log_chances, slope.sum()], by_weight])
            return loss + float(steps @ steps) / 2, unit * gradient + steps

        first = np.zeros_like(prior) if start is None else (start - prior) / unit
        found = minimize(objective, first, jac=True, method="L-BFGS-B", options={"ftol": 1e-6})
        solution: Doubles = prior + unit * found.x
        return solution

    def loss(self, logits: Doubles) -> tuple[float, Doubles]:
        """With its gradient: the right siblings' share of a softmax; for texts, also each by itself."""
        in_contest = np.repeat(self.contests, self.sizes)
        of_all, shares = self._softmax(logits)
        of_right, right_shares = self._softmax(np.where(self.right | ~in_contest, logits, -np.inf))
        loss, slope = float((of_all - of_right).sum()), shares - right_shares
        if not self._are_options:
            weight = np.repeat(1 / self.sizes, self.sizes)  # Siblings are far from independent.
            loss += float(weight @ (np.logaddexp(0, logits) - self.right * logits))
            slope += weight * (expit(logits) - self.right)
        return loss, slope

    def first_picks(self, logits: Doubles) -> int:
        groups = zip(self._starts[self.contests], self.sizes[self.contests], strict=True)
        return sum(bool(self.right[start + logits[start : start + size].argmax()]) for start, size in groups)

    def _softmax(self, logits: Doubles) -> tuple[Doubles, Doubles]:
        totals = np.logaddexp.reduceat(logits, self._starts)
        return totals, np.exp(logits - np.repeat(totals, self.sizes))
