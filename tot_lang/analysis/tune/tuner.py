"""Running variants on rows, against the clock."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from tot_lang.analysis.jobs import Workers
from tot_lang.analysis.tune.row_work import NoJudge, RowWork, load_variant
from tot_lang.analysis.tune.rows import Split
from tot_lang.analysis.tune.state import Entry, Outcome, Replied, State
from tot_lang.analysis.tune.variants import Variant
from tot_lang.api.tree_of_thoughts import TreeOfThoughts, program_of
from tot_lang.data import Problem
from tot_lang.errors import InputError
from tot_lang.lang.program import Program

FOR_MEASURING = 0.4  # The most of the time that is kept for the held-out rows.
FOR_WRITING = 0.01
ROWS_A_WAVE = 64  # Jobs carry their files, so not all of them are made at once.
COLD_ROWS = 4  # A variant's first rows wait for its opening to be evaluated and its workers to start.
ROWS_TO_ESTIMATE = 6
ALWAYS_REFUSED = 8  # After this many rows without one that works, the fault is not the rows'.


@dataclass(frozen=True)
class Progress:
    seconds: float
    """Spent so far."""
    limit: float
    stage: str
    runs: int
    """Done in this stage."""
    note: str = ""
    """Something that has just been found, in words."""


class Tuner:
    def __init__(
        self,
        tree: TreeOfThoughts,
        split: Split,
        common: Mapping[str, object],
        state: State,
        workers: Workers,
        *,
        minutes: float,
        concurrency: int,
        on_progress: Callable[[Progress], None] | None,
    ) -> None:
        self.tree, self.split, self.common, self.state = tree, split, common, state
        self.program = program_of(tree)
        self.limit = 60 * minutes
        self._stage, self._runs = "", 0
        self.end = self.limit  # When all work under way is cut off.
        self.writing_seconds = 0.0
        self.no_judge = ""  # Why none can be fitted.
        self._workers, self._on_progress = workers, on_progress
        self._side_by_side = float(concurrency)  # How many rows are really under way at once.
        self._has_estimated = False

    @property
    def now(self) -> float:
        return self.state.seconds

    def enter(self, stage: str, end: float) -> None:
        self._stage, self._runs, self.end = stage, 0, end
        self.tell()

    def tell(self, note: str = "") -> None:
        if self._on_progress:
            self._on_progress(Progress(self.now, self.limit, self._stage, self._runs, note))

    def compiled(self, variant: Variant) -> Program:
        """Raises ConfigError."""
        return program_of(load_variant(self.tree, variant, self._contents([variant])))

    def outcomes(self, variant: Variant, rows: Sequence[Problem]) -> list[Outcome]:
        known = self.state.outcomes[variant.id]
        return [known[row.number] for row in rows if row.number in known]

    def seconds_a_row(self, variant: Variant) -> float | None:
        """By the clock, with rows side by side. None until it has run."""
        seconds = [one.scored.seconds for one in self.state.outcomes[variant.id].values()]
        seconds = seconds[COLD_ROWS:] or seconds
        return max(fmean(seconds), 0.001) / self._side_by_side if seconds else None

    def seconds_to_measure(self, best: Variant) -> float:
        """On all the held-out rows, with room for one more part."""
        paces = [self.seconds_a_row(one) for one in best.ladder()]
        if (slowest := max(filter(None, paces), default=None)) is None:
            return self.limit
        return 1.2 * len(self.split.held_out) * (sum(pace or slowest for pace in paces) + slowest)

    def end_of_choosing(self, best: Variant) -> float:
        """Held-out rows get the time that they need, up to their share."""
        needed = self.seconds_to_measure(best) + 0.05 * self.limit
        return self.end_of_measuring - min(needed, FOR_MEASURING * self.limit)

    @property
    def end_of_measuring(self) -> float:
        return self.limit * (1 - FOR_WRITING) - min(4 + self.writing_seconds, 0.2 * self.limit)

    def run(
        self,
        solving: Sequence[Variant],
        rows: Sequence[Problem],
        until: float,
        teaching: Sequence[Variant] = (),
    ) -> None:
        """Do what is not known yet. No row is begun that is likely to end long after `until`."""
        contents = self._contents([*solving, *teaching])
        for start in range(0, len(rows), ROWS_A_WAVE):
            lasts = self._side_by_side * sum(self.seconds_a_row(one) or 0 for one in (*solving, *teaching))
            start_by = min(until - lasts / 2, self.end - lasts)
            if start == 0 and until >= self.end:  # The last stage has nothing to save its time for.
                start_by = max(start_by, self.now + (self.end - self.now) / 2)
            if self.now >= start_by:
                return
            jobs = [
                job
                for row in rows[start : start + ROWS_A_WAVE]
                if (job := self._job(row, solving, teaching, contents, start_by)).solving or job.teaching
            ]
            self._run(jobs, counts_rows=not teaching)

    def _job(
        self,
        row: Problem,
        solving: Sequence[Variant],
        teaching: Sequence[Variant],
        contents: Mapping[str, bytes],
        start_by: float,
    ) -> RowWork:
        state, epoch = self.state, time.time() - self.now
        return RowWork(
            row,
            self.common,
            [one for one in solving if row.number not in state.outcomes[one.id]],
            [one for one in teaching if row.number not in state.taught[one.id]],
            contents,
            state.replies[row.number],
            epoch + start_by,
            epoch + self.end,
        )

    def _run(self, jobs: Sequence[RowWork], *, counts_rows: bool) -> None:
        began, seconds = self.now, list[float]()

        def keep(entry: Entry | NoJudge) -> None:
            if isinstance(entry, NoJudge):
                self.no_judge = entry.reason
                return
            self.state.add(entry)
            if isinstance(entry, Outcome):
                seconds.append(entry.scored.seconds)
                self._require_working()
                self._estimate()
            if not isinstance(entry, Replied):
                self._runs += 1
                self.tell()

        if jobs:
            self._workers.run(jobs, keep)
        if counts_rows and len(seconds) > 16:
            self._side_by_side = max(1.0, sum(seconds) / (self.now - began))

    def _estimate(self) -> None:
        """Once, as soon as a few rows are done."""
        is_due = not self._has_estimated and len(self.state.outcomes[Variant().id]) >= ROWS_TO_ESTIMATE
        if is_due and (pace := self.seconds_a_row(Variant())):
            self._has_estimated = True
            left = max(0.0, self.limit - self.now)
            self.tell(
                f"The tree takes about {pace:.2g} s a row, so the {left / 60:.1f} minutes that are left "
                f"allow about {float(f'{left / pace:.2g}'):,.0f} such runs."
            )

    def _require_working(self) -> None:
        own = [one.scored for one in self.state.outcomes[Variant().id].values()]
        if len(own) != ALWAYS_REFUSED:
            return
        if all(one.refusal is not None for one in own):
            raise InputError(f"{self.program.name} refused each of its first rows, as in: {own[0].refusal}")
        if all(one.grade_failure for one in own):
            raise InputError(f"no answer could be graded: {own[0].grade_failure}")

    def _contents(self, variants: Sequence[Variant]) -> dict[str, bytes]:
        return {name: self.state.content(name) for one in variants for name in one.files.values()}
