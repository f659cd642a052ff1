"""What a search comes to."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tot_lang.events import Finished, Status, worded
from tot_lang.search.choosing import choose
from tot_lang.search.run import Run, score_of
from tot_lang.tree import Tree, Usage

_STOPS = {
    "exhausted": "nothing was left to try",
    "interrupted": "the search was interrupted",
    "paused": "the search is paused",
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
    """For an unverified answer from several lines: the share of their scores that agrees with it."""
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
            confidence=finished.confidence,
            explanation=finished.explanation,
            notices=tree.notices,
            run=folder,
        )


def ending(run: Run, stopped_by: str, error: str = "") -> Finished:
    seconds = round(run.budget.seconds, 3)
    answers, confidence = choose(run)
    if answers:
        best, words = answers[0].answered, worded(answers[0].value)
        return Finished(
            best.status,
            best.evidence,
            stopped_by,
            seconds,
            best.node,
            best.answer,
            confidence=confidence,
            words=None if words == worded(best.answer) else words,
        )
    nodes = [node for node in run.journal.tree.nodes.values() if not run.positions[node.id].owes_answers]
    living = [node for node in nodes if node.kind == "thought" and node.stage in ("evaluated", "expanded")]
    line = max(living, key=lambda node: (node.stage == "evaluated", score_of(node), node.depth), default=None)
    evidence = error or _why_none(run, stopped_by)
    return Finished(
        "no_answer",
        evidence,
        stopped_by,
        seconds,
        line.id if line and not has_no_solution(run, stopped_by) else None,
    )


def has_no_solution(run: Run, stopped_by: str) -> bool:
    """Whether the world listed every move, each was tried, and only its own rules closed lines."""
    if not (stopped_by == "exhausted" and run.rules and run.rules.exhaustive and run.exhaustive):
        return False
    nodes = run.journal.tree.nodes.values()
    return not any(
        node.stage in ("proposed", "calculated", "evaluated") or run.positions[node.id].has_untried
        for node in nodes
    )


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
