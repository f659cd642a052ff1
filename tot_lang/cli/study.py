"""tot resample, tot ablate and tot report."""

import contextlib
import math
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from tot_lang.analysis import findings
from tot_lang.analysis.forking import Design, plan
from tot_lang.analysis.ledger import Asked, Ledger, Record, Study, Thresholds, Trial
from tot_lang.analysis.report import write_report
from tot_lang.analysis.report.overview import section
from tot_lang.analysis.selection import Selection
from tot_lang.analysis.workers import open_workers
from tot_lang.cli import options
from tot_lang.cli.counting import counted
from tot_lang.cli.flags.shared import pair
from tot_lang.cli.report import print_json
from tot_lang.cli.tables import print_trials
from tot_lang.errors import InputError, TotError
from tot_lang.narration import printable
from tot_lang.spelling import suggest
from tot_lang.store import DEFAULT_RUNS, STUDY, RunLog, find_run


class _Rejected(InputError):
    def __str__(self) -> str:
        return printable(f"the tree rejects the replacement, so nothing was measured: {self.args[0]}")


def trials(flags: Namespace) -> int:
    folder = find_run(flags.run, Path(flags.runs), or_eval=True)
    design, thresholds = _design(flags), _thresholds(getattr(flags, "threshold", []))
    with contextlib.closing(Ledger(RunLog(folder, STUDY))) as ledger:
        made = plan(ledger, design)
        model = made.recipe.options["model"]
        asked = Asked(
            kind=design.kind,
            model=model,
            overrides=dict(design.overrides),
            thresholds=thresholds,
            cells=made.cells,
        )
        earlier = findings.trials_by_key(ledger)
        if reason := next(filter(None, (findings.rejection(earlier, cell) for cell in made.cells)), None):
            raise _Rejected(reason)
        total = sum(len(series.indices) for job in made.jobs for series in job.series)
        concurrency = options.concurrency(flags, is_timed=made.is_timed)
        with (
            open_workers(made.recipe, folder / DEFAULT_RUNS, concurrency, flags.ray) as workers,
            counted(total, "trials", quiet=flags.quiet) as count,
        ):

            def emit(record: Record) -> None:
                ledger.add(record)
                if isinstance(record, Trial):
                    count.advance()
                    if record.rejection:
                        raise _Rejected(record.rejection)

            if asked != ledger.latest(design.kind):
                ledger.add(asked)
            try:
                workers.run(made.jobs, emit)
            except _Rejected:
                raise
            except (TotError, KeyboardInterrupt):
                count.say("The trials so far are kept. The same command goes on with the rest.")
                raise
        return _show(flags, ledger, asked)


def _design(flags: Namespace) -> Design:
    replacement = getattr(flags, "replace", None)
    if replacement is not None and (len(flags.node) != 1 or not replacement.strip()):
        raise InputError("--replace needs a text, and one --node whose thought it replaces")
    return Design(
        kind=flags.kind,
        selection=Selection(
            flags.depths, flags.per_problem, flags.select == "spread", flags.dead, flags.node
        ),
        temperatures=flags.temperatures,
        trials=flags.trials,
        seed=flags.seed,
        options=options.engine_options(flags) | {"allow_exec": flags.allow_exec},
        overrides=options.overrides(flags),
        limit=flags.limit,
        answer=flags.answer,
        replacement=replacement,
        keep_runs=flags.keep_runs,
        setting=flags.setting,
    )


def _thresholds(given: list[str]) -> Thresholds:
    values = {}
    for name, text in (pair(one, "--threshold") for one in given):
        if name not in Thresholds.model_fields:
            raise InputError(f"there is no threshold '{name}'. {suggest(name, Thresholds.model_fields)}")
        most = math.inf if name in ("misleading_rank", "redundant_leaves") else 1
        try:
            values[name] = float(text)
        except ValueError:
            values[name] = math.nan
        if not (0 <= values[name] <= most and math.isfinite(values[name])):
            raise InputError(f"--threshold {name} takes a number from 0{' to 1' * (most == 1)}, not '{text}'")
    return Thresholds(**values)


def _show(flags: Namespace, study: Study, asked: Asked) -> int:
    """The nodes that were just asked for. The report has the earlier ones too."""
    found, page = section(study, asked), write_report(study)
    for note in _notes(study, asked):
        print(printable(f"note: {note}"), file=sys.stderr)
    if flags.json:
        print_json(found.overview | {"nodes": found.nodes, "report": str(page.absolute())})
    else:
        print_trials(found)
        print(printable(f"report: {page}"))
    return 0


def _notes(study: Study, asked: Asked) -> Iterator[str]:
    by_key = findings.trials_by_key(study)
    cells = {key: cell for cell in asked.cells for key in (cell.baseline, cell.key)}
    made = [one for key, cell in cells.items() for one in findings.trials_of(by_key, key, cell).values()]
    undecided = [one for one in made if findings.decided_leaves(one) is None]
    for budget, count in Counter(one.stopped_by for one in undecided if findings.is_cut_short(one)).items():
        yield f"{count} of {len(made)} trials are undecided: the budget of {budget} ran out. Try --set."
    if count := sum(not findings.is_cut_short(one) for one in undecided):
        yield f"{count} of {len(made)} trials are undecided: nothing checks their answers. Try --answer."


def report(flags: Namespace) -> int:
    study = Study(find_run(flags.run, Path(flags.runs), or_eval=True))
    if not (study.evaluation or any(findings.accumulated(study, kind) for kind in ("resample", "ablate"))):
        raise InputError(
            f"{study.folder} has no results to report. Run tot resample or tot ablate on it first."
        )
    print(printable(str(write_report(study, flags.output and Path(flags.output)))))
    return 0
