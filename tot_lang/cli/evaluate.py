"""tot eval, and resuming one."""

import contextlib
import itertools
import re
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from tot_lang.analysis import evaluation
from tot_lang.analysis.evaluation import Plan, Request
from tot_lang.analysis.jobs import Recipe
from tot_lang.analysis.ledger import Ledger, Scored
from tot_lang.analysis.report import write_report
from tot_lang.analysis.scores import summaries
from tot_lang.analysis.workers import open_workers
from tot_lang.api.records import files_of
from tot_lang.api.tree_of_thoughts import load, program_of
from tot_lang.cli import options
from tot_lang.cli.counting import counted
from tot_lang.cli.flags.shared import pair
from tot_lang.cli.report import print_json
from tot_lang.cli.tables import print_scores
from tot_lang.errors import InputError, TotError, quoted
from tot_lang.narration import printable
from tot_lang.store import DEFAULT_RUNS, STUDY, RunLog

MAX_SETTINGS = 256
_SEVERAL = re.compile(r"[\w.:/+-]+(,[\w.:/+-]+)+")


def evaluate(flags: Namespace) -> int:
    settings = _settings(flags.set)
    with load(flags.tree, **options.tree_options(flags) | {"overrides": settings[0]}) as tree:
        program = program_of(tree)
        options.warn(program)
        request = Request(
            Path(flags.data),
            settings,
            options.named_inputs(flags, program),
            start=flags.start,
            limit=flags.limit,
            baselines=flags.baselines or flags.baseline,
            concurrency=flags.concurrency,
        )
        planned = evaluation.plan(tree, request)
    for warning in planned.warnings:
        print(printable(warning, "\n"), file=sys.stderr)
    log = RunLog.create(Path(flags.runs), f"eval-{program.name}", files_of(program.source), STUDY)
    with contextlib.closing(Ledger(log)) as ledger:
        ledger.add(planned.evaluation)
        planned.seal(ledger.folder)
        recipe = evaluation.recipe_of(planned.evaluation, ledger.folder, {"allow_exec": flags.allow_exec})
        return _complete(flags, ledger, planned, recipe)


def resume(flags: Namespace, folder: Path) -> int:
    if flags.set:
        raise InputError("an eval's settings cannot change in mid-run")
    with contextlib.closing(Ledger(RunLog(folder, STUDY))) as ledger:
        asked = ledger.evaluation
        if asked is None:
            raise InputError(f"{folder} was stopped before it had begun. Run the eval anew.")
        given = options.engine_options(flags) | {"allow_exec": flags.allow_exec}
        recipe = evaluation.recipe_on_resuming(asked, folder, given)
        return _complete(flags, ledger, Plan(asked, evaluation.problems_of(asked), asked.settings), recipe)


def _settings(given: list[str]) -> list[dict[str, str]]:
    """Every combination. A key has several values if it is given again, or as plain words with commas."""
    values: dict[str, list[str]] = {}
    for key, value in (pair(text, "--set") for text in given):
        values.setdefault(key, []).extend(value.split(",") if _SEVERAL.fullmatch(value) else [value])
    combinations = list(
        itertools.islice(itertools.product(*map(dict.fromkeys, values.values())), MAX_SETTINGS + 1)
    )
    if len(combinations) > MAX_SETTINGS:
        raise InputError(f"--set gives over {MAX_SETTINGS} combinations")
    return [dict(zip(values, combination, strict=True)) for combination in combinations]


def _complete(flags: Namespace, ledger: Ledger, planned: Plan, recipe: Recipe) -> int:
    asked, runs, earlier = planned.evaluation, ledger.folder / DEFAULT_RUNS, ledger.results()
    with (
        open_workers(recipe, runs, asked.concurrency, flags.ray) as workers,
        counted(asked.total, "results", quiet=flags.quiet, done=len(earlier)) as count,
    ):

        def keep(one: Scored) -> None:
            ledger.add(one)
            if one.grade_failure or (one.refusal and one.arm == "tree"):
                arm = "" if one.arm == "tree" else f" ({one.arm})"
                count.say(printable(f"{asked.data}: problem {one.number}{arm}: {one.cause}"))
            count.advance()

        try:
            evaluation.complete(planned, workers, keep, earlier, runs)
        except (TotError, KeyboardInterrupt):
            with contextlib.suppress(TotError):  # The first failure is the one to report.
                write_report(ledger)
            command = f"tot resume {quoted(ledger.folder)}"
            undone = f"{ledger.undone} of {asked.total} are still to do"
            count.say(f"The results so far are kept, and {undone}. Go on with: {command}")
            raise
    evaluation.require_figures(asked, ledger.results())
    found, report = summaries(ledger), write_report(ledger)
    if flags.json:
        where = {"run": str(ledger.folder.absolute()), "report": str(report.absolute())}
        print_json(found[0] | where | {"sweep": found if found[1:] else [], "problems": _problems(ledger)})
    else:
        print_scores(found, ledger.undone, asked.taught)
        print(f"eval:   {ledger.folder}\nreport: {report}")
    return 0


def _problems(ledger: Ledger) -> list[dict[str, Any]]:
    return [
        one.model_dump(exclude={"type", "arm", "lines", "elapsed"})
        | {"cause": one.cause, "run": one.run and str((ledger.folder / DEFAULT_RUNS / one.run).absolute())}
        for one in ledger.results()
        if one.arm == "tree"
    ]
