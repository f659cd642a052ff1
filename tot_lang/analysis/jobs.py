"""Work on one problem, as a job that this process or another can run."""

import asyncio
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeVar

from tot_lang.analysis.grading import Grader
from tot_lang.analysis.ledger import Ranking, Record
from tot_lang.analysis.rankings import RememberingModel
from tot_lang.api.blocking import block_on
from tot_lang.api.records import copied_source, require_same_code
from tot_lang.api.tree_of_thoughts import TreeOfThoughts, altered, from_source, program_of, setup_of
from tot_lang.concurrency import together
from tot_lang.lang.program import Program
from tot_lang.lang.source import overridden

Emit = Callable[[Record], None]
Found = TypeVar("Found", covariant=True)  # What a job hands in.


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

    def __init__(
        self, base: TreeOfThoughts, rankings: Mapping[str, Ranking] | None = None, grade: object = None
    ) -> None:
        self.base = base
        self._rankings = rankings or {}
        self._grade = grade
        self._scope: object = None
        self._models: dict[object, RememberingModel] = {}
        self._trees: dict[object, TreeOfThoughts] = {}

    @classmethod
    def load(cls, recipe: Recipe, runs: Path) -> "Bench":
        source = copied_source(recipe.config, recipe.name, recipe.folder)
        stored = overridden(source, recipe.options.get("overrides") or {})
        require_same_code(stored, recipe.code_hash, recipe.config.parent)
        base = from_source(source, **{**recipe.options, "runs": runs, "max_concurrent": 1_000})
        setup_of(base).require_consent(program_of(base))
        return cls(base, recipe.rankings)

    def enter(self, scope: object) -> None:
        """Each scope gets a new engine, so that it finds nothing of the last one's in the cache."""
        if self._scope not in (None, scope):
            setup_of(self.base).model.close()
        self._scope = scope

    def grader(self, tree: TreeOfThoughts) -> Grader:
        return Grader(program_of(tree), self._grade)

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


class Job(Protocol[Found]):
    async def run(self, bench: Bench, emit: Callable[[Found], None]) -> None: ...


class Workers(Protocol):
    program: Program

    def run(self, jobs: Sequence[Job[Found]], emit: Callable[[Found], None]) -> None: ...

    def close(self) -> None: ...


class ThisProcess:
    """Jobs run side by side, and share the engine's batches."""

    def __init__(self, bench: Bench, concurrency: int) -> None:
        self.program = program_of(bench.base)
        self._bench = bench
        self._concurrency = concurrency

    def run(self, jobs: Sequence[Job[Found]], emit: Callable[[Found], None]) -> None:
        waiting = iter(jobs)

        async def work() -> None:
            for job in waiting:
                await job.run(self._bench, emit)
                await asyncio.sleep(0)

        block_on(together(work() for _ in range(min(self._concurrency, len(jobs)))))

    def close(self) -> None:
        self._bench.close()
