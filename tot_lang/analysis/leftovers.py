"""The runs that an eval had begun when it stopped. Resuming goes on with them, and abandons none."""

import shutil
from collections.abc import Collection, Mapping
from pathlib import Path

from tot_lang.errors import InputError
from tot_lang.events import ENDED_FOR_GOOD, rendered
from tot_lang.store import LOG, STUDY, read_tree_of
from tot_lang.tree import Tree


class Leftovers:
    def __init__(self, runs: Path, scored: Collection[str | None]) -> None:
        self._runs = runs
        self._trees: dict[str, Tree] = {}
        for folder in sorted(runs.glob("*/")):
            if folder.name in scored or (folder / STUDY).exists():
                continue
            try:
                tree = read_tree_of(folder)
            except InputError:
                if not (folder / LOG).exists() or not (folder / LOG).stat().st_size:
                    self.discard(folder.name)
                continue
            if tree.started.fork is None:  # A trial's run is no leftover.
                self._trees[folder.name] = tree

    def take(self, inputs: Mapping[str, object], overrides: Mapping[str, object]) -> str | None:
        """The name of the run of this problem and setting that got furthest, if it can go on."""
        names = [
            name
            for name, tree in self._trees.items()
            if _has(tree.started.inputs, inputs) and _has(tree.started.overrides, overrides)
        ]
        fit = [name for name in names if _can_go_on(self._trees[name])]
        best = max(fit, key=lambda name: self._trees[name].usage.calls, default=None)
        for name in names:
            del self._trees[name]
            if name != best:
                self.discard(name)
        return best

    def __bool__(self) -> bool:
        return bool(self._trees)

    def discard(self, name: str) -> None:
        shutil.rmtree(self._runs / name, ignore_errors=True)


def _has(stored: Mapping[str, object], wanted: Mapping[str, object]) -> bool:
    return all(name in stored and stored[name] == rendered(value) for name, value in wanted.items())


def _can_go_on(tree: Tree) -> bool:
    """Resuming grants a spent limit, or the clock, anew. This problem would then get more than the others."""
    stopped_by = tree.finished.stopped_by if tree.finished else "interrupted"
    return stopped_by in ("error", *ENDED_FOR_GOOD) or (
        stopped_by == "interrupted" and tree.limits.seconds is None
    )
