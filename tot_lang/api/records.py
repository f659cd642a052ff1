"""What a run records about its tree, and how the tree is found and recognised again."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from tot_lang.api import tree_files
from tot_lang.api.shared import SharedModel
from tot_lang.api.tree_files import Named
from tot_lang.engines.registry import lasting_name
from tot_lang.errors import ConfigError, InputError
from tot_lang.events import FORMAT, Limits, Started
from tot_lang.files import digest
from tot_lang.lang.program import Program
from tot_lang.lang.source import SHIPPED, Source, overridden, read_tree
from tot_lang.lang.spec import TreeSpec
from tot_lang.lang.validate import validate
from tot_lang.search.problem import Problem
from tot_lang.store import CONFIG
from tot_lang.tree import Tree

LIMIT_KEYS = {
    "reasoning.search.max_iterations": "iterations",
    "reasoning.search.rollouts": "rollouts",
    "reasoning.budget.nodes": "nodes",
    "reasoning.budget.tokens": "tokens",
    "reasoning.budget.evaluated": "evaluated",
    "reasoning.budget.seconds": "seconds",
}


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


def start_of(program: Program, problem: Problem, model: SharedModel, seed: int) -> Started:
    source, settings = program.source, asdict(model.settings) | {"runtime": model.runtime}
    return Started(
        format=FORMAT,
        tree=program.name,
        inputs=dict(problem.inputs),
        model=lasting_name(model.name),
        seed=seed,
        limits=program.limits,
        time=now(),
        prompt=problem.view.opening.flat(),
        tree_hash=tree_hash(program.spec),
        code_hash=code_hash(program),
        settings={name: value for name, value in settings.items() if value is not None},
        overrides=json.loads(_json(source.overrides)),
        folder=str(source.folder) if source.folder else None,
        live=_is_live(source.data),
        problem=program.prompt.render(problem.view.values),
        recalled=list(problem.recalled) or None,
    )


def files_of(source: Source) -> Mapping[str, bytes]:
    return source.files or {"tree.yaml": _json(source.data, indent=2).encode("utf-8", "backslashreplace")}


def _json(data: object, indent: int | None = None) -> str:
    def named(live: Any) -> str:
        return f"<{getattr(live, '__qualname__', type(live).__name__)}>"

    return json.dumps(data, default=named, indent=indent, ensure_ascii=False)


def _is_live(data: object) -> bool:
    try:
        json.dumps(data)
    except TypeError:
        return True
    return False


def tree_hash(spec: TreeSpec) -> str:
    """Of what the tree says, but for limits and grading. Defaults are left out, since releases add keys."""
    apart = {"reasoning": {"budget": True, "search": {"max_iterations", "rollouts"}}, "answer": {"eval"}}
    said = spec.model_dump(exclude_unset=True, exclude=apart)  # type: ignore[arg-type]
    return digest(ascii(_json(_without_empty(said))).encode())


def _without_empty(data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    return {key: kept for key, value in data.items() if (kept := _without_empty(value)) != {}}


def code_hash(program: Program, *, with_grader: bool = False) -> str:
    """Of the code as it was loaded. An eval's results also depend on `answer.eval.grade`."""
    return tree_files.hash_of(tree_files.named_by(program), with_grader)


def stored_source(folder: Path, started: Started) -> Source:
    """The run's own copy of its tree, with its code where it was. A change is refused before it runs."""
    if started.live:
        raise InputError(
            f"{folder} was run with live Python objects, which only their own program has. "
            f"Continue it there with tree.resume({str(folder)!r})."
        )
    source = copied_source(folder / CONFIG, started.tree, started.folder)
    require_same_source(overridden(source, started.overrides), started, folder)
    return source


def copied_source(config: Path, name: str, code: str | None) -> Source:
    single, home = config / "tree.yaml", Path(code) if code else None
    if home is not None and name in tree_files.SHIPPED_VERSIONS and _stands_for_shipped(home, name):
        home = SHIPPED / name
    return replace(read_tree(single if single.is_file() else config), name=name, folder=home)


def _stands_for_shipped(home: Path, name: str) -> bool:
    """The run may come from another machine, or from another installation of this package."""
    if not home.is_dir():
        return True
    around = home.parent.parent
    packages = (around / "tot_lang", around.parent / "tot_lang")
    return home.parts[-2:] == ("configs", name) and any((one / "__init__.py").is_file() for one in packages)


def code_names(source: Source) -> list[str]:
    """Each `file.py:object`, `module:object` or other tree that a source names. It imports nothing."""
    return [one.name for one in tree_files.named_code(_spec_of(source), source.folder)]


def file_names(source: Source) -> list[str]:
    """Each file that it names and that is not code, such as its examples."""
    return [one.name for one in tree_files.named_files(_spec_of(source), source.folder)]


def memory_file(source: Source) -> str | None:
    memory = _spec_of(source).initial.memory
    return memory.file if memory else None


def require_same_source(source: Source, started: Started, folder: Path) -> None:
    """For a source with its overrides applied. It imports nothing."""
    _require_same(spec := _spec_of(source), _named_on_disk(spec, source), started, folder)


def require_same_tree(program: Program, started: Started, folder: Path) -> None:
    _require_same(program.spec, tree_files.named_by(program), started, folder)


def require_same_code(source: Source, stored_hash: str, folder: Path) -> None:
    """For a source with its overrides applied, and the `code_hash` stored in `folder`. It imports nothing."""
    _require_code(_named_on_disk(_spec_of(source), source), stored_hash, folder)


def _named_on_disk(spec: TreeSpec, source: Source) -> list[Named]:
    return tree_files.named_code(spec, source.folder) + tree_files.named_files(spec, source.folder)


def _spec_of(source: Source) -> TreeSpec:
    validated = validate(replace(source, keys=dict(source.keys), values=dict(source.values)))
    if any(found.severity == "error" for found in validated.mistakes):
        raise ConfigError(validated.mistakes)
    return validated.spec


def _require_same(spec: TreeSpec, named: Sequence[Named], started: Started, folder: Path) -> None:
    if tree_hash(spec) != started.tree_hash:
        raise InputError(f"{folder} was made by a different tree. On resuming, only the limits may change.")
    _require_code(named, started.code_hash, folder)


def _require_code(named: Sequence[Named], stored: str, folder: Path) -> None:
    if not tree_files.matches(named, stored):
        lost = next((f" ({one.fault})" for one in named if one.fault), "")
        what = " or ".join(["code", *(one.name for one in named if one.file or one.tree)])
        raise InputError(
            f"the tree's {what} has changed since {folder}{lost}, so its verdicts may not hold. Run it anew."
        )


def limits_on_resuming(program: Program, earlier: Tree) -> Limits:
    """The limit that stopped the run is granted once more, unless an override sets it anew."""
    limits: dict[str, Any] = asdict(earlier.limits)
    spent = earlier.finished.stopped_by if earlier.finished else None
    if spent in ("iterations", "nodes", "tokens", "evaluated", "rollouts"):
        limits[spent] += getattr(earlier.started.limits, spent) or limits[spent]
    for key, value in program.source.overrides.items():
        if key in LIMIT_KEYS and (key, value) not in earlier.started.overrides.items():
            limits[LIMIT_KEYS[key]] = getattr(program.limits, LIMIT_KEYS[key])
    return Limits(**limits)
