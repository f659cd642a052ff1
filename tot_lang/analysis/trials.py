"""Trials: forks of a run, each an ordinary search with a fresh seed that goes on past its first success."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tot_lang.analysis.grading import Grader
from tot_lang.analysis.jobs import Bench, Emit
from tot_lang.analysis.ledger import Trial
from tot_lang.api.tree_of_thoughts import TreeOfThoughts, altered, program_of, setup_of
from tot_lang.concurrency import together
from tot_lang.data import Problem
from tot_lang.events import Fork, Trajectory, rendered
from tot_lang.search.result import Result
from tot_lang.tree import Node, Tree

# With `widen`, a trial would try every move in the end, and so succeed wherever success is possible.
TRIAL_OVERRIDES = {
    "reasoning.search.stop": "exhaust",
    "reasoning.search.widen": False,
    "initial.memory": False,
}
TOGETHER = 10


@dataclass(frozen=True)
class Series:
    """The trials of one fork. Two series with the same `seeds` are paired."""

    key: str
    seeds: str
    fork: Fork
    indices: Sequence[int]
    replaced: str | None = None  # The id of the user's own thought.


@dataclass(frozen=True)
class Trials:
    """All that one run still lacks, so that they share one engine's cache."""

    inputs: Mapping[str, object]
    problem: Problem | None
    overrides: Mapping[str, Any]
    recalled: Sequence[Trajectory]
    series: Sequence[Series]
    keep_runs: bool

    async def run(self, bench: Bench, emit: Emit) -> None:
        bench.model("trials").on_ranking = emit
        tree = altered(bench.tree(self.overrides, "trials"), recalled=self.recalled)
        tree = tree if self.keep_runs else altered(tree, runs=None)
        at_once = 1 if program_of(tree).limits.seconds else TOGETHER
        for series in self.series:
            for start in range(0, len(series.indices), at_once):
                await together(
                    self._trial(tree, series, n, emit) for n in series.indices[start : start + at_once]
                )

    async def _trial(self, solve: TreeOfThoughts, series: Series, index: int, emit: Emit) -> None:
        seed = int.from_bytes(hashlib.blake2b(f"{series.seeds} {index}".encode(), digest_size=6).digest())
        tree = Tree()
        result = await altered(solve, fork=series.fork, seed=seed, on_event=tree.apply).acall(**self.inputs)
        right = await right_answers(solve, self.problem, self.inputs, result)
        own = tree.nodes.get(series.replaced or "")
        emit(
            Trial(
                key=series.key,
                index=index,
                seed=seed,
                leaves=successful_leaves(tree, result, right),
                stopped_by=result.stopped_by,
                rejection=(own.reason or "it was pruned") if own and own.stage == "pruned" else None,
                nodes=len(tree.nodes) - 1,
                tokens_requested=result.usage.tokens_requested,
                tokens_evaluated=result.usage.tokens_evaluated,
                run=result.run.name if result.run else None,
            )
        )


async def right_answers(
    solve: TreeOfThoughts, problem: Problem | None, inputs: Mapping[str, object], result: Result
) -> set[str] | None:
    """The keys of the answers that are graded right. None if they cannot be graded."""
    grader = Grader(program_of(solve))
    if problem is None or not grader.can_grade(problem):
        return None
    marks = [await grader.mark(setup_of(solve).runner, problem, inputs, one) for one in result.answers]
    if marks and all(mark.grade is None for mark in marks):
        return None
    return {_key(rendered(one)) for one, mark in zip(result.answers, marks, strict=True) if mark.correct}


def successful_leaves(tree: Tree, result: Result, right: set[str] | None) -> int | None:
    """How many lines end in a right answer, or else a verified one. Lines that join each count."""
    if result.status == "unverified" and right is None:
        return None
    successes = [
        node
        for node in tree.walk()
        if node.answered
        and (node.answered.status != "unverified" if right is None else _key(node.answered.answer) in right)
    ]
    joining: dict[str, list[Node]] = {}
    for node in tree.walk():
        twin = tree.nodes.get(node.same_as or "") if node.stage == "merged" else None
        # A sibling is the same step in other words, and a deeper twin could lead round in a circle.
        if twin and twin.parent is not node.parent and twin.depth == node.depth:
            joining.setdefault(twin.id, []).append(node)
    lines = {tree.root: 1}
    for node in sorted(tree.walk(), key=lambda node: node.depth):
        if node.parent:
            lines[node] = sum(lines[one.parent] for one in (node, *joining.get(node.id, ())) if one.parent)
    return sum(lines[node] for node in successes)


def _key(answer: object) -> str:
    return json.dumps(answer, sort_keys=True)
