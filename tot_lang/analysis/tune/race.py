"""Successive halving: challengers run beside the best tree so far, and the worse half goes each round.

Rows are few and slow, so each challenger's gain starts from a prior, which the rows then move.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from tot_lang.analysis.tune.state import Tried
from tot_lang.analysis.tune.tuner import Tuner
from tot_lang.analysis.tune.variants import Variant
from tot_lang.data import Problem

WORTHWHILE = 0.015  # The least expected gain for which a tree is changed.
NO_TIME = "there was no time"
FIRST_ROUND = 8
MOST_ROWS = 256
ROWS_TO_ENTER = 24  # A challenger is admitted only if there is time for so many runs.
ROWS_TO_TELL = 24  # From here on, what usually helps must also show it.
# Rows that all tie do not show that no row differs. They are counted with a few of the usual variance.
USUAL_VARIANCE, USUAL_ROWS = 0.2, 4


@dataclass(frozen=True)
class Prior:
    gain: float
    spread: float
    is_measured: bool = False  # By cross-validation on this tuning's rows, and not only expected.


@dataclass(frozen=True)
class Challenger:
    variant: Variant
    prior: Prior

    @property
    def words(self) -> str:
        return self.variant.parts[-1].words


@dataclass(frozen=True)
class Finding:
    challenger: Challenger
    gains: Sequence[float]  # Row by row.

    @property
    def gain(self) -> float:
        return fmean(self.gains) if self.gains else 0.0

    @property
    def error(self) -> float:
        if not self.gains:
            return math.inf
        mean = self.gain
        squares = sum((gain - mean) ** 2 for gain in self.gains) + USUAL_VARIANCE * USUAL_ROWS
        return math.sqrt(squares / (len(self.gains) + USUAL_ROWS) / len(self.gains))

    @property
    def spread(self) -> float:
        return 1 / math.hypot(1 / self.challenger.prior.spread, 1 / self.error)

    @property
    def expected(self) -> float:
        prior = self.challenger.prior
        return (prior.gain / prior.spread**2 + self.gain / self.error**2) * self.spread**2

    @property
    def helps(self) -> bool:
        prior, rows = self.challenger.prior, len(self.gains)
        is_presumed = prior.is_measured or (prior.gain > WORTHWHILE and rows < ROWS_TO_TELL)
        return self.expected > WORTHWHILE and (is_presumed or self.is_shown)

    @property
    def is_shown(self) -> bool:
        return len(self.gains) >= FIRST_ROUND and self.gain > self.error

    @property
    def is_hopeless(self) -> bool:
        return self.expected + 1.3 * self.spread < WORTHWHILE

    @property
    def is_certain(self) -> bool:
        return self.helps and self.expected - 2 * self.spread > WORTHWHILE

    def tried(self, *, kept: bool) -> Tried:
        note = NO_TIME if len(self.gains) < FIRST_ROUND else ""
        if kept:
            note = "" if self.is_shown else "they cannot tell, but it is likely to help"
        gain = self.gain if self.gains else None
        return Tried(words=self.challenger.words, rows=len(self.gains), gain=gain, kept=kept, note=note)


def race(
    tuner: Tuner,
    holder: Variant,
    challengers: Sequence[Challenger],
    rows: Sequence[Problem],
    until: float,
) -> tuple[Variant, list[Tried]]:
    """The winner, which is `holder` unless a challenger helps. `challengers` are the likeliest first."""
    rows, size = rows[:MOST_ROWS], FIRST_ROUND
    running = list(challengers)
    if pace := tuner.seconds_a_row(holder):
        runs = (until - tuner.now) / pace
        # Where not even one round fits, only a challenger that would be kept unseen is worth a look.
        least = sum(one.prior.gain > WORTHWHILE for one in running[:1])
        running = running[: max(least, int(runs / ROWS_TO_ENTER))]
        if len(running) > 1:
            rounds = math.ceil(math.log2(len(running))) + 1
            size = max(size, min(len(rows) // 2 ** (rounds - 1), int(runs / rounds / (len(running) + 1))))
    findings = {one.variant.id: Finding(one, ()) for one in challengers}
    while running:
        tuner.run([holder, *(one.variant for one in running)], rows[:size], until)
        latest = [Finding(one, _gains(tuner, holder, one.variant, rows)) for one in running]
        latest.sort(key=lambda finding: -finding.expected)
        findings |= {one.challenger.variant.id: one for one in latest}
        is_cut = any(len(tuner.outcomes(one.variant, rows[:size])) < len(rows[:size]) for one in running)
        if size >= len(rows) or is_cut or (len(latest) == 1 and latest[0].is_certain):
            break
        running = [one.challenger for one in latest[: math.ceil(len(latest) / 2)] if not one.is_hopeless]
        size *= 2
    finalists = [findings[one.variant.id] for one in running]
    winner = max((one for one in finalists if one.helps), key=lambda one: one.expected, default=None)
    tried = [one.tried(kept=one is winner) for one in findings.values()]
    return winner.challenger.variant if winner else holder, tried


def _gains(tuner: Tuner, holder: Variant, other: Variant, rows: Sequence[Problem]) -> list[float]:
    theirs = {one.scored.number: one.merit for one in tuner.outcomes(holder, rows)}
    pairs = ((one.merit, theirs.get(one.scored.number)) for one in tuner.outcomes(other, rows))
    return [own - rival for own, rival in pairs if own is not None and rival is not None]
