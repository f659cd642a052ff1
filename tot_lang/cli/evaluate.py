"""tot eval, and resuming one."""

import contextlib
import itertools
import re
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from tot_lang.analysis import evaluation
from tot_lang.analysis.jobs import open_workers
from tot_lang.analysis.ledger import Evaluation, Ledger, Scored
from tot_lang.analysis.report import write_report
from tot_lang.analysis.scores import summaries
from tot_lang.api.records import code_hash, files_of
from tot_lang.api.tree_of_thoughts import TreeOfThoughts, load, program_of, setup_of
from tot_lang.cli import options
from tot_lang.cli.flags.shared import pair
from tot_lang.cli.report import print_json
from tot_lang.cli.tables import print_scores
from tot_lang.data import read_problems
from tot_lang.engines.registry import lasting_name
from tot_lang.errors import InputError, TotError, quoted
from tot_lang.lang.inputs import bind
from tot_lang.memory import Memory
from tot_lang.narration import printable
from tot_lang.store import DEFAULT_RUNS, STUDY, RunLog

MAX_SETTINGS = 256
_SEVERAL = re.compile(r"[\w.:/+-]+(,[\w.:/+-]+)+")


def evaluate(flags: Namespace) -> int:
    settings = _settings(flags.set)
    with load(flags.tree, **options.tree_options(flags) | {"overrides": settings[0]}) as tree:
        asked = _evaluation(flags, tree, settings)
        source = program_of(tree).source
    log = RunLog.create(Path(flags.runs), f"eval-{source.name}", files_of(source), STUDY)
    with contextlib.closing(Ledger(log)) as ledger:
        ledger.add(asked)
        return _complete(flags, ledger, {})


def resume(flags: Namespace, folder: Path) -> int:
    if flags.set:
        raise InputError("an eval's settings cannot change in mid-run")
    with contextlib.closing(Ledger(RunLog(folder, STUDY))) as ledger:
        return _complete(flags, ledger, options.engine_options(flags))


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


def _evaluation(flags: Namespace, tree: TreeOfThoughts, settings: list[dict[str, str]]) -> Evaluation:
    """All that can be wrong is found here, before anything is run or written."""
    program = program_of(tree)
    variants = [program, *(program_of(tree.using(overrides=setting)) for setting in settings[1:])]
    setup_of(tree).require_consent(program)
    options.warn(program)
    common = options.named_inputs(flags, program)
    bind([replace(one, required=False) for one in program.inputs], (), common)
    inputs = [one for one in program.inputs if one.name not in common and not one.local]
    columns, required = [one.name for one in inputs], [one.name for one in inputs if one.required]
    data = read_problems(Path(flags.data), columns, required)
    for skipped in data.skipped:
        print(printable(str(skipped), "\n"), file=sys.stderr)
    numbers = [problem.number for problem in data.problems if problem.number >= flags.start][: flags.limit]
    if not numbers:
        raise InputError(f"{flags.data} has no usable problem from number {flags.start} on")
    stored: dict[str, Any] = {
        k: v for k, v in options.tree_options(flags).items() if k not in ("runs", "overrides")
    }
    stored["model"] = lasting_name(setup_of(tree).model.name)
    memory = program.spec.initial.memory
    stored["memory"] = memory and str(Path(memory.file).expanduser().absolute())
    return Evaluation(
        tree=program.name,
        folder=str(program.source.folder),
        code_hash=code_hash(program),
        data=str(Path(flags.data).resolve()),
        data_hash=evaluation.data_hash(Path(flags.data)),
        columns=columns,
        required=required,
        numbers=numbers,
        common=common,
        options=stored,
        settings=settings,
        arms=["tree", "chain", "vote", "random"] if flags.baselines else ["tree"],
        concurrency=options.concurrency(flags, is_timed=any(one.limits.seconds for one in variants)),
        last_memory=max((entry.id for entry in Memory(memory.file).entries()), default=0) if memory else None,
    )


def _complete(flags: Namespace, ledger: Ledger, changes: dict[str, Any]) -> int:
    asked = ledger.evaluation
    if asked is None:
        raise InputError(f"{ledger.folder} was stopped before it had begun. Run the eval anew.")
    # Consent is given anew each time: a stored file must not grant it.
    recipe = evaluation.recipe_of(asked, ledger.folder, changes | {"allow_exec": flags.allow_exec})
    total = asked.total
    with (
        open_workers(recipe, ledger.folder / DEFAULT_RUNS, asked.concurrency, flags.ray) as workers,
        tqdm(
            total=total,
            initial=len(ledger.all(Scored)),
            unit="result",
            disable=flags.quiet,
            mininterval=1,
            smoothing=0.05,
        ) as bar,
    ):

        def on_scored(one: Scored) -> None:
            if one.refusal and one.arm == "tree":
                bar.write(printable(f"{asked.data}: problem {one.number}: {one.refusal}"), sys.stderr)
            bar.update()

        try:
            evaluation.evaluate(ledger, workers, on_scored)
        except (TotError, KeyboardInterrupt):
            command = f"tot resume {quoted(ledger.folder)}"
            bar.write(f"The results so far are kept. Go on with: {command}", sys.stderr)
            raise
    found = summaries(ledger)
    if all(summary["refused"] == summary["n"] for summary in found):
        raise InputError(f"{asked.tree} refused every problem in {asked.data}")
    report = write_report(ledger)
    if flags.json:
        where = {"run": str(ledger.folder.absolute()), "report": str(report.absolute())}
        print_json(found[0] | where | {"sweep": found if found[1:] else [], "problems": _problems(ledger)})
    else:
        print_scores(found)
        print(f"eval:   {ledger.folder}\nreport: {report}")
    return 0


def _problems(ledger: Ledger) -> list[dict[str, Any]]:
    keys = {"setting", "number", "expected", "answer", "status", "confidence", "correct", "refusal"}
    return [
        one.model_dump(include=keys)
        | {"run": one.run and str((ledger.folder / DEFAULT_RUNS / one.run).absolute())}
        for one in sorted(ledger.all(Scored), key=lambda one: (one.setting, one.number))
        if one.arm == "tree"
    ]
