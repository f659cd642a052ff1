"""Intervals and scores. Every interval is two-sided, at 95%. SciPy is slow to import, so it loads on use."""

import functools
import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import NormalDist

Interval = tuple[float, float]
LEVEL = 0.05
RESAMPLES = 2_000
BINS = 10
_Z = NormalDist().inv_cdf(1 - LEVEL / 2)


@functools.cache
def wilson(successes: int, n: int) -> Interval | None:
    from scipy.stats import binomtest

    if not n:
        return None
    low, high = binomtest(successes, n).proportion_ci(1 - LEVEL, method="wilson")
    return float(low), float(high)


def paired_difference(wins: int, losses: int, n: int) -> Interval:
    """Of two rates on the same n cases, by Agresti and Min. It has a width even if no pair differs."""
    from scipy.stats import binomtest

    more, fewer, total = wins + 0.5, losses + 0.5, n + 2
    margin = _Z * math.sqrt(more + fewer - (more - fewer) ** 2 / total) / total
    low, high = max(-1.0, (more - fewer) / total - margin), min(1.0, (more - fewer) / total + margin)
    if low * high <= 0 or sign_test(wins, losses) < LEVEL:
        return low, high
    # With few pairs that differ it would claim what the exact test does not, so it takes that test's bounds.
    shares = binomtest(wins, wins + losses).proportion_ci(1 - LEVEL)
    least, most = (float(2 * share - 1) * (wins + losses) / n for share in shares)
    return min(low, least), max(high, most)


def mean_interval(values: Sequence[float]) -> Interval | None:
    """A percentile bootstrap with a fixed seed, so that a report is the same each time."""
    import numpy
    from scipy.stats import bootstrap

    if len(values) < 2:
        return None
    found = bootstrap([values], numpy.mean, n_resamples=RESAMPLES, batch=200, method="percentile", rng=0)
    return float(found.confidence_interval.low), float(found.confidence_interval.high)


def sign_test(wins: int, losses: int) -> float:
    """The chance of a split at least this uneven, if neither side were better."""
    from scipy.stats import binomtest

    return float(binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0


def auroc(right: Sequence[float], wrong: Sequence[float]) -> float | None:
    """The chance that a right answer has the higher score of a random pair; ties count half."""
    from scipy.stats import mannwhitneyu

    if not right or not wrong:
        return None
    return float(mannwhitneyu(right, wrong, method="asymptotic").statistic) / (len(right) * len(wrong))


def ece(answers: Sequence[tuple[float, bool]]) -> float | None:
    """Of pairs (confidence, right): how far confidence is from accuracy on average, in ten equal bins."""
    gaps: dict[int, float] = defaultdict(float)
    for confidence, right in answers:
        gaps[min(int(confidence * BINS), BINS - 1)] += confidence - right
    return sum(map(abs, gaps.values())) / len(answers) if answers else None


def with_interval(value: float | None, interval: Sequence[float] | None, form: str = ".0%") -> str:
    if value is None:
        return "cannot tell"
    return f"{value:{form}}" + (f" ({interval[0]:{form}} to {interval[1]:{form}})" if interval else "")
