"""A tree on labelled rows, beside its baselines. Each result is stored as it comes, so an eval resumes."""

import contextlib
import hashlib
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from tot_lang.analysis.grading import Grader
from tot_lang.analysis.jobs import Recipe, Workers
from tot_lang.analysis.ledger import ARMS, Arm, Evaluation, Record, Scored
from tot_lang.analysis.leftovers import Leftovers
from tot_lang.analysis.scores import swept
from tot_lang.analysis.screening import fitted_on, is_example, require_winnable, row_digest, unoffered
from tot_lang.analysis.solving import Solve
from tot_lang.api.records import code_hash, copied_source
from tot_lang.api.tree_of_thoughts import TreeOfThoughts, program_of, setup_of
from tot_lang.api.trust import reopening_options, require_own_memory, seal_choices
from tot_lang.data import DataSet, Problem, read_problems
from tot_lang.data.problems import ANSWER
from tot_lang.engines.registry import lasting_name
from tot_lang.errors import ConfigError, Diagnostic, InputError
from tot_lang.events import rendered
from tot_lang.files import digest
from tot_lang.lang.inputs import bind
from tot_lang.lang.program import Program
from tot_lang.memory import Memory
from tot_lang.query import Choice, Regex
from tot_lang.spelling import suggest
from tot_lang.store import CONFIG

CONCURRENCY = 8
AN_EXAMPLE = "it is one of the tree's examples, so its answer is in its own prompt"
Setting = Mapping[str, Any]


@dataclass(frozen=True)
class Request:
    data: Path | Iterable[Mapping[str, object]]
    settings: Sequence[Setting] = ({},)  # Each goes over the tree's own overrides.
    common: Mapping[str, object] | None = None  # Inputs for every problem.
    grade: object = None  # A function in place of the tree's own.
    start: int = 1
    limit: int | None = None
    baselines: bool | Collection[str] = False  # All, none, or those named.
    concurrency: int | None = None


@dataclass(frozen=True)
class Plan:
    evaluation: Evaluation
    problems: Mapping[int, Problem]
    settings: Sequence[Setting]  # As they were given: the record holds only the names of live objects.
    warnings: Sequence[str] = ()
    variants: Sequence[Program] = ()  # Only where the user has just asked for it.

    def seal(self, folder: Path) -> None:
        for variant in self.variants:
            seal_choices(folder, variant, self.evaluation.options["model"], self.evaluation.common)


def plan(tree: TreeOfThoughts, request: Request) -> Plan:
    """All that can be wrong is found here, before anything is run or written."""
    setup, common = setup_of(tree), dict(request.common or {})
    variants = [program_of(tree.using(overrides=setting)) for setting in request.settings]
    program = variants[0]
    for variant in variants:
        setup.require_consent(variant)
        if variant.spec.answer.eval.columns != program.spec.answer.eval.columns:
            raise InputError("answer.eval.columns cannot be swept: every setting reads the same rows")
    bind([replace(one, required=False) for one in program.inputs], (), common)
    graders = [Grader(variant, request.grade) for variant in variants]
    reading = _reading(program, graders, common)
    data, name = _read(request.data, reading), str(request.data) if isinstance(request.data, Path) else "rows"
    problems, skipped, warnings = _chosen(data, request, variants, name)
    for variant, grader in zip(variants, graders, strict=True):
        if grader.code is None:
            require_winnable(variant, data.problems, name)
    warnings += [] if graders[0].code else unoffered(program, problems.values(), name)
    path, memory = request.data if isinstance(request.data, Path) else None, program.spec.initial.memory
    options = {"model": lasting_name(setup.model.name), "seed": setup.seed, "runtime": setup.model.runtime}
    options["memory"] = memory and str(Path(memory.file).expanduser().absolute())
    taught = fitted_on(program)
    evaluation = Evaluation(
        tree=program.name,
        folder=str(program.source.folder) if program.source.folder else None,
        code_hash=code_hash(program, with_grader=True),
        data=str(path.resolve()) if path else "",
        data_hash=data_hash(path) if path else _rows_hash(data),
        **reading,
        numbers=list(problems),
        skipped=skipped,
        taught=sum(row_digest(one) in taught for one in problems.values()) if taught else 0,
        common=rendered(common),
        options=options | asdict(setup.model.settings),
        settings=[rendered(variant.source.overrides) for variant in variants],
        arms=_arms(request.baselines),
        # Problems that ran side by side would share the seconds that each was promised.
        concurrency=request.concurrency
        or (1 if any(one.limits.seconds for one in variants) else CONCURRENCY),
        last_memory=max((entry.id for entry in Memory(memory.file).entries()), default=0) if memory else None,
        live=not path or request.grade is not None or rendered(program.source.data) != program.source.data,
    )
    return Plan(evaluation, problems, request.settings, warnings, variants)


def _arms(baselines: bool | Collection[str]) -> list[Arm]:
    if isinstance(baselines, bool):
        return list(ARMS if baselines else ARMS[:1])
    names = [baselines] if isinstance(baselines, str) else baselines
    for name in names:
        if name not in ARMS[1:]:
            raise InputError(f"there is no baseline '{name}'. {suggest(name, ARMS[1:])}")
    return [arm for arm in ARMS if arm == "tree" or arm in names]


def _reading(program: Program, graders: Sequence[Grader], common: Mapping[str, object]) -> dict[str, Any]:
    """The fields of an Evaluation that say how its rows are read."""
    inputs = [one for one in program.inputs if one.name not in common and not one.local]
    renamed = program.spec.answer.eval.columns
    wanted = [name for grader in graders if grader.code for name in grader.code.wants]
    known = [*(one.name for one in program.inputs), ANSWER, *wanted]
    for name in renamed if "**" not in wanted else ():
        if name not in known:
            place = program.source.place(("answer", "eval", "columns", name), of_key=True)
            advice = f"Write our name first, then the file's column. {suggest(name, known)}"
            message = f"answer.eval.columns: '{name}' is no input, and grading does not read it"
            raise ConfigError([Diagnostic(place, message, advice)])
    step = program.conclusion
    writes_text = step.parse is str and (
        isinstance(step.shape, Choice | Regex) or program.spec.answer.conclusion.type is not None
    )
    texts = [one.name for one in inputs if one.type in ("str", "list[str]")]
    return {
        "columns": [one.name for one in inputs],
        "required": [one.name for one in inputs if one.required],
        "renamed": {ours: theirs for ours, theirs in renamed.items() if ours not in common},
        "labels": list(dict.fromkeys(name for grader in graders for name in grader.labels)),
        "texts": [*texts, ANSWER] if writes_text and not program.callback else texts,
    }


def _read(data: Path | Iterable[Mapping[str, object]], reading: Mapping[str, Any]) -> DataSet:
    return read_problems(
        data,
        reading["columns"],
        reading["required"],
        columns=reading["renamed"],
        labels=reading["labels"],
        texts=reading["texts"],
    )


def _chosen(
    data: DataSet, request: Request, variants: Sequence[Program], name: str
) -> tuple[dict[int, Problem], dict[int, str], list[str]]:
    """The problems to run; the rows among them that are passed over, with the reasons; and warnings."""
    usable, unreadable = {one.number: one for one in data.problems}, iter(data.skipped)
    problems: dict[int, Problem] = {}
    skipped: dict[int, str] = {}
    warnings = []
    for number in range(1, len(usable) + len(data.skipped) + 1):
        fault = None if number in usable else next(unreadable)
        if number < request.start or len(problems) == request.limit:
            continue
        if fault:
            skipped[number] = fault.message.partition(" is skipped: ")[2] or fault.message
            warnings.append(str(fault))
        elif any(is_example(variant, usable[number], request.common or {}) for variant in variants):
            skipped[number] = AN_EXAMPLE
            warnings.append(f"{name}: warning: problem {number} is skipped: {AN_EXAMPLE}")
        else:
            problems[number] = usable[number]
    if not problems:
        counted = f": {len(skipped)} skipped" if skipped else ""
        cause = f"{name} has no problem to score from number {request.start} on{counted}"
        raise InputError("\n".join([cause, *warnings[:3]]))
    return problems, skipped, warnings


def data_hash(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:24]
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _rows_hash(data: DataSet) -> str:
    rows = rendered([(one.number, one.inputs, one.expected) for one in data.problems])
    return digest(ascii(rows).encode())


def problems_of(evaluation: Evaluation) -> dict[int, Problem]:
    """A stored eval's problems, read again from its file."""
    if evaluation.live:
        raise InputError("this eval used rows or functions that only its own Python program has")
    path = Path(evaluation.data)
    if data_hash(path) != evaluation.data_hash:
        raise InputError(
            f"{path} has changed since this eval, so its answers may not fit. Run the eval anew."
        )
    problems = {one.number: one for one in _read(path, dict(evaluation)).problems}
    if lost := [number for number in evaluation.numbers if number not in problems]:
        raise InputError(f"problem {lost[0]} of this eval cannot be read from {path}. Run the eval anew.")
    return {number: problems[number] for number in evaluation.numbers}


def recipe_of(evaluation: Evaluation, folder: Path, given: Mapping[str, Any]) -> Recipe:
    """For an eval that this command has made. `given` are options that go over the stored ones."""
    options = {**evaluation.options, "overrides": evaluation.settings[0], **given}
    return Recipe(evaluation.tree, folder / CONFIG, evaluation.folder, evaluation.code_hash, options)


def recipe_on_resuming(evaluation: Evaluation, folder: Path, given: Mapping[str, Any]) -> Recipe:
    """For a stored eval, which may be somebody else's."""
    model = evaluation.options["model"]
    if given.get("model") not in (None, model):
        raise InputError(
            f"this eval measures {model}, and another model's answers would be counted as its own. "
            "Resume it with that model, or run a new eval."
        )
    source = copied_source(folder / CONFIG, evaluation.tree, evaluation.folder)
    options = [
        reopening_options(
            folder, source, {**evaluation.options, "overrides": setting}, given, evaluation.common
        )
        for setting in evaluation.settings
    ]
    for each in options:
        require_own_memory(folder, source, each)
    return Recipe(evaluation.tree, folder / CONFIG, evaluation.folder, evaluation.code_hash, options[0])


def complete(
    planned: Plan,
    workers: Workers,
    keep: Callable[[Scored], None],
    earlier: Sequence[Scored] = (),
    runs: Path | None = None,
) -> None:
    """Score what `earlier` lacks. The arms run one after another, so each has its own time.

    A failure of the model, the disk or the memory is raised, and leaves its problem undone.
    """
    evaluation = planned.evaluation
    done = {(one.setting, one.arm, one.number): one for one in earlier}
    leftovers = Leftovers(runs, {one.run for one in earlier}) if runs else None
    begun: dict[tuple[int, int], str | None] = {}
    last = time.monotonic()

    def emit(record: Record) -> None:
        nonlocal last
        assert isinstance(record, Scored)
        began, last = last, time.monotonic()
        scored = record.model_copy(update={"elapsed": round(last - began, 3)})
        keep(scored)
        done[scored.setting, scored.arm, scored.number] = scored
        unused = begun.pop((scored.setting, scored.number), None)
        if leftovers is not None and unused not in (None, scored.run):
            leftovers.discard(str(unused))

    for setting, overrides in enumerate(planned.settings):
        for arm in evaluation.arms:
            jobs = []
            for number, problem in planned.problems.items():
                if (setting, arm, number) in done:
                    continue
                job = Solve(setting, overrides, arm, problem, evaluation.common, evaluation.last_memory)
                if arm == "vote":
                    own = done[setting, "tree", number]
                    job = replace(job, tokens=own.tokens_own or own.tokens_evaluated)
                elif arm == "tree" and leftovers:
                    begun[setting, number] = None
                    with contextlib.suppress(InputError):  # A refused problem has no run.
                        inputs = bind(workers.program.inputs, (), {**problem.inputs, **job.common})
                        begun[setting, number] = leftovers.take(inputs, swept(evaluation)[setting])
                    job = replace(job, begun=begun[setting, number])
                jobs.append(job)
            workers.run(jobs, emit)


def require_figures(evaluation: Evaluation, results: Sequence[Scored]) -> None:
    """An eval in which the tree or its grading function never worked has measured nothing."""
    own = [one for one in results if one.arm == "tree"]
    if all(one.refusal is not None for one in own):
        where = f" in {evaluation.data}" if evaluation.data else ""
        raise InputError(f"{evaluation.tree} refused every problem{where}, as in: {own[0].refusal}")
    answered = [one for one in own if one.answer is not None]
    failures = [one.grade_failure for one in answered if one.grade_failure]
    if failures and all(one.grade is None for one in answered):
        raise InputError(f"no answer could be graded: {failures[0]}")
