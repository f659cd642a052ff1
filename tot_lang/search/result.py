"""What a search comes to."""

import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tot_lang.events import Finished, Status
from tot_lang.search.conclusions import UNGRADED
from tot_lang.search.run import Found, Run
from tot_lang.tree import Node, Tree, Usage

_STOPS = {
    "exhausted": "nothing was left to try",
    "interrupted": "the search was interrupted",
    "callback": "a callback stopped the search",
}


@dataclass(frozen=True)
class Result:
    answer: Any
    """The callback's own object, or None."""
    status: Status
    evidence: str
    stopped_by: str
    path: list[str]
    """The thoughts that led to the answer; without one, the best line so far."""
    usage: Usage
    answers: list[Any] = field(default_factory=list)
    """Every distinct answer that passed, best first."""
    confidence: float | None = None
    explanation: str | None = None
    """The model's own words, if they were asked for. Nothing has checked them."""
    notices: list[str] = field(default_factory=list)
    run: Path | None = None
    """The run's folder."""

    @classmethod
    def of(cls, tree: Tree, folder: Path | None, answers: list[Any] | None = None) -> "Result":
        """From a finished tree. Without the live `answers`, it has the log's rendering of the best one."""
        finished = tree.finished
        assert finished is not None
        if answers is None:
            answers = [] if finished.status == "no_answer" else [finished.answer]
        line = tree.nodes[finished.node].path() if finished.node in tree.nodes else []
        return cls(
            answer=answers[0] if answers else None,
            status=finished.status,
            evidence=finished.evidence,
            stopped_by=finished.stopped_by,
            path=[node.text for node in line if node.kind == "thought"],
            usage=tree.usage,
            answers=answers,
            explanation=finished.explanation,
            notices=tree.notices,
            run=folder,
        )


def best_answers(run: Run) -> list[Found]:
    """Distinct answers: proved before unproved, then by score, then in the order in which they came."""
    distinct: dict[str, Found] = {}
    for found in sorted(run.found, key=lambda one: (one.answered.status == "unverified", -score_of(one.node))):
        distinct.setdefault(json.dumps(found.answered.answer, sort_keys=True), found)
    return list(distinct.values())


def score_of(node: Node) -> float:
    return UNGRADED if node.score is None else node.score


def ending(run: Run, stopped_by: str, error: str = "") -> Finished:
    seconds = round(run.budget.seconds, 3)
    if answers := best_answers(run):
        best = answers[0].answered
        return Finished(best.status, best.evidence, stopped_by, seconds, best.node, best.answer)
    nodes = run.journal.tree.nodes.values()
    living = [node for node in nodes if node.kind == "thought" and node.stage in ("evaluated", "expanded")]
    line = max(living, key=lambda node: (node.stage == "evaluated", score_of(node), node.depth), default=None)
    evidence = error or _why_none(run, stopped_by)
    return Finished("no_answer", evidence, stopped_by, seconds, line.id if line else None)


def has_no_solution(run: Run, stopped_by: str) -> bool:
    """Whether the world listed every move, each was tried, and only its own rules closed lines."""
    if not (stopped_by == "exhausted" and run.rules and run.rules.exhaustive and run.exhaustive):
        return False
    nodes = run.journal.tree.nodes.values()
    return not any(node.stage in ("proposed", "evaluated") or run.positions[node.id].untried for node in nodes)


def _why_none(run: Run, stopped_by: str) -> str:
    nodes = run.journal.tree.nodes.values()
    if has_no_solution(run, stopped_by):
        root = run.journal.tree.root
        cause = root.reason or f"every legal move was tried, through {len(run.twins)} distinct states"
        return f"no solution exists: {cause}"
    why = _STOPS.get(stopped_by, f"the budget of {stopped_by} ran out")
    reasons = Counter(node.reason for node in nodes if node.stage == "pruned")
    commonest = [
        f"{reason} ({count}×)" if count > 1 else f"{reason}" for reason, count in reasons.most_common(3)
    ]
    return f"{why}; {reasons.total()} pruned, such as: {'; '.join(commonest)}" if reasons else why
