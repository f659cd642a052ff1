"""From stored runs to the trials that resample or ablate their nodes."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from tot_lang.analysis.comparison import chosen_setting
from tot_lang.analysis.evaluation import problems_of
from tot_lang.analysis.grading import Grader
from tot_lang.analysis.jobs import Recipe
from tot_lang.analysis.ledger import Cell, Ranking, Study, Trial
from tot_lang.analysis.matching import matches
from tot_lang.analysis.selection import Selection, led_to_success, ranks, select
from tot_lang.analysis.trials import TRIAL_OVERRIDES, Series, Trials
from tot_lang.api.compiling import compiled
from tot_lang.api.records import LIMIT_KEYS, copied_source, require_same_code
from tot_lang.api.trust import reopening_options
from tot_lang.data import Problem
from tot_lang.errors import InputError
from tot_lang.events import Fork, Given
from tot_lang.lang.source import Source, overridden
from tot_lang.store import CONFIG, DEFAULT_RUNS, read_tree_of
from tot_lang.tree import ROOT, Node, Tree

_ENGINE = ("model", "runtime", "threads", "context", "gpu_layers")


@dataclass(frozen=True)
class Design:
    kind: Literal["resample", "ablate"]
    selection: Selection
    temperatures: Sequence[float]
    trials: int
    seed: int
    options: Mapping[str, Any]  # Those of `load` that differ from the run's own.
    overrides: Mapping[str, Any]
    limit: int | None = None
    answer: str | None = None
    replacement: str | None = None
    keep_runs: bool = False
    setting: int | None = None  # Of a sweep, from 1.


@dataclass
class Plan:
    recipe: Recipe
    cells: list[Cell] = field(default_factory=list)
    jobs: list[Trials] = field(default_factory=list)
    is_timed: bool = False


def plan(study: Study, design: Design) -> Plan:
    """The cells asked for, and jobs for those of their trials that the study does not hold yet."""
    made: Plan | None = None
    rankings: dict[str, Ranking] = {}
    checked: set[str] = set()
    done = {(trial.key, trial.index) for trial in study.all(Trial)}
    for tree, problem, is_right in _subjects(study, design):
        _require_safe(study, design, tree, checked)
        if made is None:
            made = _begin(study, design, tree, problem, rankings)
        model = made.recipe.options["model"]
        rankings |= _rankings_in(tree) if tree.model == model else {}
        overrides = {**tree.started.overrides, **_raised_limits(tree), **TRIAL_OVERRIDES, **design.overrides}
        series: dict[str, Series] = {}
        for cell, forks in _cells(tree, problem, is_right, design, [model, overrides]):
            made.cells.append(cell)
            for key, fork in forks.items():
                missing = [index for index in range(cell.trials) if (key, index) not in done]
                if missing:
                    # The two arms of an ablation take their seeds from the first, which is the baseline.
                    seeds = _digest([tree.started.inputs, design.seed, asdict(next(iter(forks.values())))])
                    is_replaced = design.replacement is not None and key == cell.key
                    replaced = _place(tree.nodes[cell.id]) if is_replaced else None
                    series[key] = Series(key, seeds, fork, missing, replaced)
        if series:
            started = tree.started
            job = Trials(
                started.inputs,
                problem,
                overrides,
                started.recalled or (),
                # A replacement that the tree rejects is found before its baseline is paid for.
                sorted(series.values(), key=lambda one: one.replaced is None),
                design.keep_runs,
            )
            made.jobs.append(job)
    if made is None or not made.cells:
        depths = " or ".join(map(str, design.selection.depths))
        raise InputError(f"{study.folder} has no living thought at depth {depths}. Try --depths or --dead.")
    return made


def _raised_limits(tree: Tree) -> dict[str, Any]:
    """Those that a resumed run was given."""
    now, first = asdict(tree.limits), asdict(tree.started.limits)
    return {key: now[name] for key, name in LIMIT_KEYS.items() if now[name] != first[name]}


def _subjects(study: Study, design: Design) -> Iterator[tuple[Tree, Problem | None, bool | None]]:
    """Each run, its problem, and whether the answer that it returned is right, if that is known."""
    if study.evaluation is None:
        tree = read_tree_of(study.folder)
        problem = None if design.answer is None else Problem(1, tree.started.inputs, design.answer)
        answer = tree.finished and tree.finished.answer
        yield tree, problem, matches(design.answer, answer) if problem else None
        return
    if design.selection.ids or design.answer is not None:
        raise InputError(f"--node and --answer need one run. Name one in {study.folder / DEFAULT_RUNS}.")
    setting = chosen_setting(study, design.setting, "--setting N")
    problems = dict(list(problems_of(study.evaluation).items())[: design.limit])
    for scored in study.results():
        if scored.run and scored.number in problems and (scored.setting, scored.arm) == (setting, "tree"):
            tree = read_tree_of(study.folder / DEFAULT_RUNS / scored.run)
            yield tree, problems[scored.number], scored.correct


def _source(study: Study, tree: Tree) -> Source:
    home = study.evaluation.folder if study.evaluation else tree.started.folder
    return copied_source(study.folder / CONFIG, tree.started.tree, home)


def _options(study: Study, design: Design, tree: Tree) -> dict[str, Any]:
    stored = study.evaluation.options if study.evaluation else {**tree.started.settings, "model": tree.model}
    kept = {name: stored[name] for name in _ENGINE if name in stored}
    kept["overrides"] = {**tree.started.overrides, "initial.memory": False}
    return reopening_options(study.folder, _source(study, tree), kept, design.options, tree.started.inputs)


def _require_safe(study: Study, design: Design, tree: Tree, checked: set[str]) -> None:
    """The folder may be someone else's, and each run in it brings inputs and overrides of its own."""
    started = tree.started
    if started.live or (study.evaluation and study.evaluation.live):
        raise InputError(
            f"{study.folder} was run with live Python objects, so its tree cannot be loaded again"
        )
    _options(study, design, tree)
    if (version := _digest([started.tree, started.overrides, started.code_hash])) not in checked:
        require_same_code(
            overridden(_source(study, tree), started.overrides), started.code_hash, study.folder
        )
        checked.add(version)


def _begin(
    study: Study, design: Design, tree: Tree, problem: Problem | None, rankings: dict[str, Ranking]
) -> Plan:
    started = tree.started
    home = study.evaluation.folder if study.evaluation else started.folder
    program = compiled(_source(study, tree), {**started.overrides, **design.overrides})
    is_unproved = not program.can_prove or (tree.finished and tree.finished.status == "unverified")
    if is_unproved and not (problem and Grader(program).can_grade(problem)):
        raise InputError(
            f"cannot tell which trials succeed: no code proves {started.tree}'s answers, and there is no "
            "right answer to compare with. Give one with --answer, or use an eval whose data has them."
        )
    options = _options(study, design, tree)
    rankings |= {one.key: one for one in study.all(Ranking) if one.model == options["model"]}
    recipe = Recipe(started.tree, study.folder / CONFIG, home, started.code_hash, options, rankings)
    return Plan(recipe, is_timed=program.limits.seconds is not None)


def _rankings_in(tree: Tree) -> dict[str, Ranking]:
    return {
        call.key: Ranking(
            model=tree.model, key=call.key, probabilities=call.probabilities, requested=call.requested
        )
        for calls in tree.calls.values()
        for call in calls
        if call.probabilities
    }


def _cells(
    tree: Tree, problem: Problem | None, is_right: bool | None, design: Design, setup: object
) -> Iterator[tuple[Cell, dict[str, Fork]]]:
    def key_of(fork: Fork) -> str:
        return _digest([setup, tree.started.run, design.seed, design.answer, asdict(fork)])

    places, fruitful = ranks(tree), led_to_success(tree, is_right)
    for node, in_sample in select(tree, places, design.selection).items():
        for temperature in design.temperatures:
            is_ablation = design.kind == "ablate"
            fork = Fork(_changed(node, design.replacement) if is_ablation else _line(node), temperature)
            baseline = Fork(_skeleton(node), temperature) if is_ablation else None
            cell = Cell(
                run=tree.started.run or "",
                problem=problem.number if problem and design.answer is None else None,
                inputs=tree.started.inputs,
                id=node.id,
                depth=node.depth,
                rank=places[node],
                text=node.text,
                path=[one.text for one in node.path()],
                state=node.state,
                temperature=temperature,
                trials=design.trials if temperature else 1,
                key=key_of(fork),
                baseline=key_of(baseline) if baseline else None,
                replacement=design.replacement,
                led_to_success=node in fruitful,
                in_sample=in_sample,
            )
            yield cell, {key_of(one): one for one in (baseline, fork) if one}


def _digest(identity: object) -> str:
    return hashlib.blake2b(json.dumps(identity).encode(), digest_size=10).hexdigest()


def _given(node: Node) -> Given:
    return Given(node.text, node.action, node.line, node.likelihood)


def _line(node: Node) -> dict[str, list[Given]]:
    """The node's own line, with no sibling."""
    return {ROOT + ".1" * (one.depth - 1): [_given(one)] for one in node.path()}


def _thoughts_beside(node: Node) -> list[Node]:
    assert node.parent is not None
    return [sibling for sibling in node.parent.children if sibling.kind == "thought"]


def _place(node: Node) -> str:
    """Its id in a trial that is given its skeleton."""
    return ROOT + "".join(f".{_thoughts_beside(one).index(one) + 1}" for one in node.path())


def _skeleton(node: Node) -> dict[str, list[Given]]:
    """The node's line with every sibling along it, as the run had them."""
    return {_place(one).rpartition(".")[0]: [*map(_given, _thoughts_beside(one))] for one in node.path()}


def _changed(node: Node, replacement: str | None) -> dict[str, list[Given]]:
    """A blocked node keeps its place, so the other branches keep their ids, and with them their seeds."""
    given = _skeleton(node)
    siblings, place = list(given.values())[-1], _thoughts_beside(node).index(node)
    own = siblings[place]
    line = own.line and own.line.replace(own.text, replacement or "")
    siblings[place] = (
        replace(own, blocked=True) if replacement is None else replace(own, text=replacement, line=line)
    )
    return given
