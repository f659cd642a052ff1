"""`tot_lang.evaluate`: an eval from Python."""

import contextlib
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tot_lang.analysis import evaluation
from tot_lang.analysis.jobs import Bench, ThisProcess
from tot_lang.analysis.ledger import Ledger, Scored
from tot_lang.analysis.scores import summary
from tot_lang.api.records import files_of
from tot_lang.api.tree_of_thoughts import TreeOfThoughts, altered, program_of, setup_of
from tot_lang.errors import InputError
from tot_lang.store import DEFAULT_RUNS, STUDY, RunLog


@dataclass(frozen=True)
class Scorecard:
    """How a tree did on labelled rows."""

    n: int
    """The problems that were run."""
    graded: int
    correct: int
    """Those with a grade of 1."""
    score: float | None
    """The mean grade; None if nothing was graded."""
    interval: tuple[float, float] | None
    """Of the score, at 95%."""
    measures: dict[str, float]
    problems: list[Scored] = field(repr=False)
    """In the order of the rows."""
    skipped: dict[int, str] = field(default_factory=dict)
    """The rows that were not run, by their number from 1, each with its reason."""
    baselines: dict[str, "Scorecard"] = field(default_factory=dict)
    folder: Path | None = None
    """The eval's folder, for `tot report` and `tot compare`. A tree with `runs=None` has none."""


def evaluate(
    tree: TreeOfThoughts,
    rows: Iterable[Mapping[str, Any]] | str | os.PathLike[str],
    grade: Callable[..., Any] | None = None,
    *,
    inputs: Mapping[str, object] | None = None,
    baselines: bool | Collection[str] = False,
) -> Scorecard:
    """Run a loaded tree on dicts, or on a data file, and grade its answers.

    `grade` takes the place of the tree's `answer.eval.grade`, and `inputs` go to every problem.
    `baselines` is True for all of them, or their names, such as ["plain"].
    """
    if not isinstance(tree, TreeOfThoughts):
        raise InputError(f"evaluate takes a loaded tree, such as tot_lang.load('game24'), not {tree!r:.60}")
    data = Path(rows).expanduser() if isinstance(rows, str | os.PathLike) else rows
    planned = evaluation.plan(tree, evaluation.Request(data, common=inputs, grade=grade, baselines=baselines))
    asked, runs, source = planned.evaluation, setup_of(tree).runs, program_of(tree).source
    results: list[Scored] = []
    with contextlib.ExitStack() as stack:
        ledger = None
        if runs is not None:
            ledger = Ledger(RunLog.create(runs, f"eval-{source.name}", files_of(source), STUDY))
            stack.callback(ledger.close)
            ledger.add(asked)
            planned.seal(ledger.folder)
            tree = altered(tree, runs=ledger.folder / DEFAULT_RUNS)

        def keep(scored: Scored) -> None:
            if ledger:
                ledger.add(scored)
            results.append(scored)

        # The tree stays its caller's, so the workers are not closed.
        evaluation.complete(planned, ThisProcess(Bench(tree, grade=grade), asked.concurrency), keep)
    results.sort(key=lambda one: one.number)
    evaluation.require_figures(asked, results)
    own, *others = ([one for one in results if one.arm == arm] for arm in asked.arms)
    return _scorecard(
        own,
        skipped=dict(asked.skipped),
        baselines={scored[0].arm: _scorecard(scored) for scored in others},
        folder=ledger and ledger.folder,
    )


def _scorecard(problems: list[Scored], **more: Any) -> Scorecard:
    figures = summary(problems)
    names = ("n", "graded", "correct", "score", "measures")
    return Scorecard(
        **{name: figures[name] for name in names},
        interval=figures["score_interval"],
        problems=problems,
        **more,
    )
