"""What a search comes to."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tot_lang.events import Status
from tot_lang.tree import Tree, Usage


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
    """For an unverified answer: how far it can be trusted, from its likelihood and from agreement."""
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
