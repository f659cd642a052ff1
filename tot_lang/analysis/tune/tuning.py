"""`tot tune` and `tot_lang.tune`: check, split, choose, measure, write."""

import contextlib
import json
import math
import os
import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tot_lang.analysis import evaluation
from tot_lang.analysis.cluster import Cluster
from tot_lang.analysis.grading import Grader
from tot_lang.analysis.jobs import Bench, ThisProcess, Workers
from tot_lang.analysis.ledger import Evaluation, Scored
from tot_lang.analysis.report.verdict import flattered
from tot_lang.analysis.screening import FIGURES, fitted_on, row_digest
from tot_lang.analysis.tune import figures
from tot_lang.analysis.tune.classifying import on_all_rows
from tot_lang.analysis.tune.controls import Controls
from tot_lang.analysis.tune.examples import all_examples
from tot_lang.analysis.tune.figures import Tuning
from tot_lang.analysis.tune.folder import require_free, write_tree
from tot_lang.analysis.tune.rows import Split, split
from tot_lang.analysis.tune.stages import Stages
from tot_lang.analysis.tune.state import FORMAT, Ended, Standing, State, confidences
from tot_lang.analysis.tune.tagging import tagger_on
from tot_lang.analysis.tune.tuner import Progress, Tuner
from tot_lang.analysis.tune.variants import Edit, Variant
from tot_lang.api.records import files_of
from tot_lang.api.tree_of_thoughts import TreeOfThoughts, load, program_of, setup_of
from tot_lang.errors import InputError
from tot_lang.events import rendered
from tot_lang.files import digest
from tot_lang.learning.calibration import calibrated, fit_calibration

HOLDOUT = 0.25
MINUTES = 20.0
MOST_MINUTES = 10_080
CONCURRENCY = 4  # Fewer than an eval's, since what is under way when time runs out is lost.
FEWEST_TO_CALIBRATE = 16


def tune(
    tree: TreeOfThoughts | str | os.PathLike[str],
    rows: Iterable[Mapping[str, Any]] | str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    holdout: float = HOLDOUT,
    minutes: float = MINUTES,
    inputs: Mapping[str, object] | None = None,
    concurrency: int | None = None,
    ray: str | None = None,
    on_progress: Callable[[Progress], None] | None = None,
) -> Tuning:
    """Learn from labelled rows for at most `minutes`, and write the tuned tree to the folder `output`.

    `holdout` is the share of the rows that only measures. `inputs` go to every problem.
    The same call goes on where one that was stopped left off, unless the tree has `runs=None`.
    """
    began, folder = time.monotonic(), Path(output).expanduser()
    _require_sensible(holdout, minutes)
    require_free(folder)
    with contextlib.ExitStack() as stack:
        if isinstance(tree, str | os.PathLike):
            tree = stack.enter_context(load(tree))
        _require_writable(tree)
        setup, program = setup_of(tree), program_of(tree)
        data = Path(rows).expanduser() if isinstance(rows, str | os.PathLike) else rows
        planned = evaluation.plan(tree, evaluation.Request(data, common=inputs))
        asked, grader = planned.evaluation, Grader(program)
        labelled = [row for row in planned.problems.values() if grader.can_grade(row)]
        parted = split(labelled, holdout, setup.seed, str(data) if isinstance(data, Path) else "`rows`")

        home = setup.runs and setup.runs / _state_name(tree, asked, parted)
        state = State(home, files_of(program.source), minutes, began)
        stack.callback(state.close)
        # Rows that ran side by side would share the seconds that each was promised.
        concurrency = concurrency or (1 if program.limits.seconds else CONCURRENCY)
        workers: Workers = ThisProcess(Bench(tree), concurrency)
        if ray is not None:
            if home is None:
                raise InputError("ray needs a folder for the tree's copy, so runs cannot be None")
            recipe = evaluation.recipe_of(asked, home, {"allow_exec": setup.allow_exec})
            workers = stack.enter_context(contextlib.closing(Cluster(ray, recipe, home)))
        tuner = Tuner(
            tree,
            parted,
            inputs or {},
            state,
            workers,
            minutes=minutes,
            concurrency=concurrency,
            on_progress=on_progress,
        )
        for warning in (*planned.warnings, *flattered(asked.taught)):
            tuner.tell(warning)
        tuner.tell(_opening_words(tuner))
        skipped = len(asked.skipped) + len(planned.problems) - len(labelled)
        apart = [path for path in (data, setup.runs) if isinstance(path, Path)]
        return _tune(tuner, folder, skipped, apart)


def _tune(tuner: Tuner, folder: Path, skipped: int, apart: Sequence[Path]) -> Tuning:
    tuner.enter("control", tuner.limit)
    controls = Controls(tuner)
    simple = controls.measure()
    standing = Stages(tuner, controls).run()
    results = _measure(tuner, standing.best)
    tuning = _figures(tuner, standing, results, simple, folder, skipped)

    # The figures are taken, so the held-out rows may now teach too.
    best, state = standing.best, tuner.state
    files = {name: state.content(content) for name, content in best.files.items()}
    if part := best.part("examples"):
        files |= dict.fromkeys(part.files, all_examples(tuner, best))
    if part := best.part("classifier"):
        files |= dict.fromkeys(part.files, on_all_rows(tuner, controls, part))
    if part := best.part("tagger"):
        files |= dict.fromkeys(part.files, tagger_on(tuner, controls, part, tuner.split.rows))
    slope, shift = _line([*standing.answers, *confidences(results[-1])])
    line = None if (slope, shift) == (1, 0) else {"slope": slope, "shift": shift}
    files[FIGURES] = _json(tuning, _fitted_on(tuner, best))
    write_tree(tuner.program, [*best.edits, Edit(key="answer.calibration", value=line)], files, folder, apart)
    state.add(Ended())
    return tuning


def _measure(tuner: Tuner, best: Variant) -> list[list[Scored]]:
    """For each rung of the ladder, its results on the held-out rows that all rungs have done."""
    ladder, held_out, known = best.ladder(), tuner.split.held_out, tuner.state.outcomes
    tuner.enter("held-out rows", tuner.end_of_measuring)
    tuner.run(ladder, held_out, tuner.end)
    done = [row for row in held_out if all(row.number in known[one.id] for one in ladder)]
    results = [[outcome.scored for outcome in tuner.outcomes(one, done)] for one in ladder]
    if not done:
        tuner.state.add(Ended())
        raise InputError(
            f"no held-out row was done within {tuner.limit / 60:g} minutes, so nothing was written. "
            "Give it more minutes; what the model has said so far is used again."
        )
    if all(one.refusal is not None for one in results[0]):
        raise InputError(f"{tuner.program.name} refused every held-out row, as in: {results[0][0].refusal}")
    if all(one.grade is None for one in results[-1]):
        raise InputError(f"no answer could be graded: {results[-1][0].grade_failure}")
    return results


def _figures(
    tuner: Tuner,
    standing: Standing,
    results: Sequence[Sequence[Scored]],
    simple: Mapping[str, Sequence[Scored]],
    folder: Path,
    skipped: int,
) -> Tuning:
    own, parted = tuner.program.spec.answer.calibration, tuner.split
    before = _with_line(results[0], own.slope, own.shift)
    last = _with_line(results[-1], *_line(standing.answers))
    after = figures.measured("after", last, (last, before))
    parts = [
        figures.measured(part.words, results[at], (results[at], results[at - 1]))
        for at, part in enumerate(standing.best.parts, 1)
    ]
    controls = figures.controls_on(simple, last)
    counts = {"learning": len(parted.learning), "held_out": len(parted.held_out), "measured": len(last)}
    return Tuning(
        folder=folder,
        model=setup_of(tuner.tree).model.name,
        before=figures.measured("before", before),
        after=after,
        helped=figures.has_helped(after),
        verdict=figures.verdict(after, parts, controls),
        parts=parts,
        controls=controls,
        rows=counts | {"aside": len(parted.aside), "skipped": skipped},
        seconds=round(tuner.now, 1),
        tried=list(standing.tried),
        state=tuner.state.folder,
    )


def as_data(tuning: Tuning) -> dict[str, Any]:
    paths = {"folder": str(tuning.folder.absolute()), "state": tuning.state and str(tuning.state.absolute())}
    return asdict(tuning) | paths | {"tried": [one.model_dump() for one in tuning.tried]}


def _fitted_on(tuner: Tuner, best: Variant) -> set[str]:
    """So that an eval can tell which of its rows the judge knows already."""
    if best.is_judged_by_control:
        return set(map(row_digest, tuner.split.rows))
    if best.part("judge"):
        taught = {number for own in tuner.state.taught.values() for number in own}
        return {row_digest(row) for row in tuner.split.learning if row.number in taught}
    return fitted_on(tuner.program)


def _json(tuning: Tuning, rows: Iterable[str]) -> bytes:
    """Without the paths of this machine, since the folder is for committing."""
    data = {key: value for key, value in as_data(tuning).items() if key not in ("folder", "state")}
    data["model"] = Path(tuning.model).name if Path(tuning.model).is_absolute() else tuning.model
    data["fitted_on"] = " ".join(sorted(rows))
    return json.dumps({"format": FORMAT, **data}, indent=2).encode() + b"\n"


def _line(answers: Sequence[tuple[float, bool]]) -> tuple[float, float]:
    return fit_calibration(answers) if len(answers) >= FEWEST_TO_CALIBRATE else (1.0, 0.0)


def _with_line(results: Sequence[Scored], slope: float, shift: float) -> list[Scored]:
    return [
        one
        if one.confidence is None
        else one.model_copy(update={"confidence": calibrated(one.confidence, slope, shift)})
        for one in results
    ]


def _require_sensible(holdout: object, minutes: object) -> None:
    if not (isinstance(holdout, int | float) and 0 < holdout < 1):
        raise InputError(
            f"holdout is a share of the rows, above 0 and below 1, such as 0.25; not {holdout!r}"
        )
    if not (isinstance(minutes, int | float) and math.isfinite(minutes) and 0 < minutes <= MOST_MINUTES):
        raise InputError(f"minutes should be above 0 and at most {MOST_MINUTES:,}, not {minutes!r}")


def _require_writable(tree: object) -> None:
    if not isinstance(tree, TreeOfThoughts):
        raise InputError(f"tune takes a loaded tree, or a tree's name or path, not {tree!r:.60}")
    data = program_of(tree).source.data
    if rendered(data) != json.loads(json.dumps(data, default=lambda _: None)):
        raise InputError(
            "this tree holds live Python objects, which a folder cannot. Name its code as file.py:function."
        )


def _state_name(tree: TreeOfThoughts, asked: Evaluation, parted: Split) -> str:
    """The same for the same tree, code, model, seed, inputs and rows, whatever the time and the output."""
    program = program_of(tree)
    rows = [
        [(row.number, row.inputs, row.expected, row.row) for row in side]
        for side in (parted.learning, parted.held_out)
    ]
    options = [asked.options[key] for key in ("model", "seed", "runtime", "context")]
    whole = json.dumps(rendered([program.source.data, asked.code_hash, asked.common, options, rows]))
    label = re.sub(r"[^\w-]", "_", program.name)[:40]
    return f"tune-{label}-{digest(whole.encode())[:12]}"


def _opening_words(tuner: Tuner) -> str:
    parted, state = tuner.split, tuner.state
    aside = f" {len(parted.aside)} more are set aside, as twins or as too many." if parted.aside else ""
    words = f"Learning from {len(parted.learning)} rows, with {len(parted.held_out)} held out.{aside}"
    if state.earlier_seconds:
        return f"{words} Going on after {state.earlier_seconds / 60:.1f} of {tuner.limit / 60:g} minutes."
    return f"{words} It takes at most {tuner.limit / 60:g} minutes."
