"""What a run records about its tree, and how the tree is found and recognised again."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from tot_lang.api.shared import SharedModel
from tot_lang.engines.registry import lasting_name
from tot_lang.errors import InputError
from tot_lang.events import FORMAT, Limits, Started
from tot_lang.lang.program import Program
from tot_lang.lang.source import SHIPPED, Source, read_tree
from tot_lang.search.problem import Problem
from tot_lang.store import CONFIG
from tot_lang.tree import Tree

LIMIT_KEYS = {
    "reasoning.search.max_iterations": "iterations",
    "reasoning.search.rollouts": "rollouts",
    "reasoning.budget.nodes": "nodes",
    "reasoning.budget.tokens": "tokens",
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
        tree_hash=tree_hash(program),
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


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:24]


def tree_hash(program: Program) -> str:
    """Of what the tree says, apart from its limits. Defaults are left out, since releases add keys."""
    limits = {"reasoning": {"budget": True, "search": {"max_iterations", "rollouts"}}}
    said = program.spec.model_dump(exclude_unset=True, exclude=limits)  # type: ignore[arg-type]
    return _digest(ascii(_json(_without_empty(said))).encode())


def _without_empty(data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    return {key: kept for key, value in data.items() if (kept := _without_empty(value)) != {}}


def code_hash(program: Program) -> str:
    parts = []
    for reference in dict.fromkeys(code.reference for code in program.code if code.reference):
        file = None if reference.source is not None else getattr(reference.module(), "__file__", None)
        parts.append(Path(file).read_bytes() if file else reference.source or b"")
    return _digest(*parts)


def stored_source(folder: Path, started: Started) -> Source:
    """The run's own copy of its tree, with its code where it was."""
    if started.live:
        raise InputError(
            f"{folder} was run with live Python objects, which only their own program has. "
            f"Continue it there with tree.resume({str(folder)!r})."
        )
    return copied_source(folder / CONFIG, started.tree, started.folder)


def copied_source(config: Path, name: str, code: str | None) -> Source:
    single, home = config / "tree.yaml", Path(code) if code else None
    if home is not None and not home.is_dir() and (SHIPPED / name).is_dir():
        home = SHIPPED / name
    return replace(read_tree(single if single.is_file() else config), name=name, folder=home)


def require_same_tree(program: Program, started: Started, folder: Path) -> None:
    if tree_hash(program) != started.tree_hash:
        raise InputError(f"{folder} was made by a different tree. On resuming, only the limits may change.")
    if code_hash(program) != started.code_hash:
        raise InputError(
            f"the tree's code has changed since {folder}, so its verdicts may not hold. Run it anew."
        )


def limits_on_resuming(program: Program, earlier: Tree) -> Limits:
    """The limit that stopped the run is granted once more, unless an override sets it anew."""
    limits: dict[str, Any] = asdict(earlier.limits)
    spent = earlier.finished.stopped_by if earlier.finished else None
    if spent in ("iterations", "nodes", "tokens", "rollouts"):
        limits[spent] += getattr(earlier.started.limits, spent) or limits[spent]
    for key, value in program.source.overrides.items():
        if key in LIMIT_KEYS and (key, value) not in earlier.started.overrides.items():
            limits[LIMIT_KEYS[key]] = getattr(program.limits, LIMIT_KEYS[key])
    return Limits(**limits)
