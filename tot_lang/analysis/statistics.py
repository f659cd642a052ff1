"""Intervals and scores. Every interval is two-sided, at 95%."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from statistics import NormalDist

Interval = tuple[float, float]
_Z = NormalDist().inv_cdf(0.975)
RESAMPLES = 2_000


def wilson(successes: int, n: int) -> Interval | None:
    if not n:
        return None
    centre = (successes + _Z**2 / 2) / (n + _Z**2)
    margin = _Z * math.sqrt(successes * (n - successes) / n + _Z**2 / 4) / (n + _Z**2)
    return 0.0 if successes == 0 else centre - margin, 1.0 if successes == n else centre + margin


def paired_difference(wins: int, losses: int, n: int) -> Interval:
    """Of two rates on the same n cases, by Agresti and Min. It has a width even if no pair differs."""
    more, fewer, total = wins + 0.5, losses + 0.5, n + 2
    margin = _Z * math.sqrt(more + fewer - (more - fewer) ** 2 / total) / total
    return max(-1.0, (more - fewer) / total - margin), min(1.0, (more - fewer) / total + margin)


def mean_interval(values: Sequence[float]) -> Interval | None:
    """A percentile bootstrap with a fixed seed, so that a report is the same each time."""
    import numpy

    if len(values) < 2:
        return None
    means = (
        numpy.random.default_rng(0).choice(numpy.array(values, float), (RESAMPLES, len(values))).mean(axis=1)
    )
    low, high = numpy.quantile(means, [0.025, 0.975])
    return float(low), float(high)


def sign_test(wins: int, losses: int) -> float:
    """The chance of a split at least this uneven, if neither side were better."""
    n = wins + losses
    return min(1.0, 2 * sum(math.comb(n, k) for k in range(min(wins, losses) + 1)) / (1 << n))


def auroc(right: Sequence[float], wrong: Sequence[float]) -> float | None:
    """The chance that a right answer has the higher score of a random pair; ties count half."""
    if not right or not wrong:
        return None
    ordered = sorted(wrong)
    return sum(bisect_left(ordered, one) + bisect_right(ordered, one) for one in right) / (
        2 * len(right) * len(wrong)
    )


def with_interval(value: float | None, interval: Sequence[float] | None, form: str = ".0%") -> str:
    if value is None:
        return "cannot tell"
    return f"{value:{form}}" + (f" ({interval[0]:{form}} to {interval[1]:{form}})" if interval else "")
