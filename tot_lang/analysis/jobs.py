"""Work on one problem, as a job that this process or another can run."""

import asyncio
import contextlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from tot_lang.analysis.ledger import Ranking, Record
from tot_lang.analysis.rankings import RememberingModel
from tot_lang.api.blocking import block_on
from tot_lang.api.records import code_hash, copied_source
from tot_lang.api.tree_of_thoughts import TreeOfThoughts, altered, from_source, program_of, setup_of
from tot_lang.errors import InputError
from tot_lang.search.waves import together

Emit = Callable[[Record], None]


@dataclass(frozen=True)
class Recipe:
    """How to load a tree again from a stored copy."""

    name: str
    config: Path
    folder: str | None
    code_hash: str
    options: Mapping[str, Any]
    rankings: Mapping[str, Ranking] = field(default_factory=dict)


class Bench:
    """One process's tree and engine, and the variants of it that jobs ask for."""

    def __init__(self, recipe: Recipe, runs: Path) -> None:
        source = copied_source(recipe.config, recipe.name, recipe.folder)
        self.base = from_source(source, **{**recipe.options, "runs": runs, "max_concurrent": 1_000})
        program = program_of(self.base)
        if code_hash(program) != recipe.code_hash:
            raise InputError(f"the code of {recipe.name} has changed since these results. Run it anew.")
        setup_of(self.base).require_consent(program)
        self._rankings = recipe.rankings
        self._models: dict[object, RememberingModel] = {}
        self._trees: dict[object, TreeOfThoughts] = {}

    def model(self, scope: object) -> RememberingModel:
        """Rankings are shared within a scope, so that one arm's cost is not lowered by another's."""
        if scope not in self._models:
            self._models[scope] = RememberingModel(setup_of(self.base).model, dict(self._rankings))
        return self._models[scope]

    def variant(self, key: object, make: Callable[[], TreeOfThoughts]) -> TreeOfThoughts:
        """Compiling a tree takes longer than many a trial, so each variant is made once."""
        if key not in self._trees:
            self._trees[key] = make()
        return self._trees[key]

    def tree(self, overrides: Mapping[str, Any], scope: object) -> TreeOfThoughts:
        tree = self.variant(json.dumps(overrides), lambda: self.base.using(overrides=overrides))
        return altered(tree, model=self.model(scope))

    def close(self) -> None:
        self.base.close()


class Job(Protocol):
    async def run(self, bench: Bench, emit: Emit) -> None: ...


class Workers(Protocol):
    def run(self, jobs: Sequence[Job], emit: Emit) -> None: ...

    def close(self) -> None: ...


class ThisProcess:
    """Jobs run side by side, and share the engine's batches."""

    def __init__(self, recipe: Recipe, runs: Path, concurrency: int) -> None:
        self._bench = Bench(recipe, runs)
        self._concurrency = concurrency

    def run(self, jobs: Sequence[Job], emit: Emit) -> None:
        waiting = iter(jobs)

        async def work() -> None:
            for job in waiting:
                await job.run(self._bench, emit)
                await asyncio.sleep(0)

        block_on(together(work() for _ in range(min(self._concurrency, len(jobs)))))

    def close(self) -> None:
        self._bench.close()


def open_workers(
    recipe: Recipe, runs: Path, concurrency: int, ray: str | None
) -> "contextlib.closing[Workers]":
    if ray is None:
        return contextlib.closing(ThisProcess(recipe, runs, concurrency))
    from tot_lang.analysis.cluster import Cluster

    return contextlib.closing(Cluster(ray, recipe, runs))
