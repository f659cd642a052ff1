"""What the phases of one search share."""

import hashlib
from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, Literal

from tot_lang.events import (
    NEXT_STAGES,
    Answered,
    Edited,
    Entered,
    Given,
    Phase,
    Proposed,
    Settled,
    Stage,
    Status,
    rendered,
)
from tot_lang.lang.program import Program
from tot_lang.lang.prompts import Attempt, View
from tot_lang.meaning.agreement import Alike, by_words
from tot_lang.search.budget import Budget
from tot_lang.search.calls import Calls
from tot_lang.search.journal import Journal
from tot_lang.search.rules import Rules
from tot_lang.tree import ROOT, Node
from tot_lang.worlds.runner import CodeRunner
from tot_lang.worlds.world import Outcome

UNGRADED = 0.5


@dataclass(slots=True)
class Position:
    """What the search knows about a node beyond the log: its live state, and how far it has been grown."""

    view: View
    order: int
    state: Any = None
    outcome: Outcome | None = None
    likelihood: float | None = None  # With that of the equal siblings that were merged into it.
    grade: float | None = None  # The weighted mean of its own grades.
    path_grades: tuple[float, ...] = ()
    rejected: str | None = None  # Why it failed its own evaluation, which an equal state would fail too.
    owes_answers: bool = False  # Its vital and fatal questions are still to be asked.
    concludes: bool | None = None  # The result of its review.
    # For each action, its ranked options that are not children yet.
    untried: dict[str | None, list[tuple[str, float | None]]] = field(default_factory=dict)
    samples: int = 0
    dealt: int = 0  # Branches that have been dealt among its actions.
    copies: int = 1  # How often sampling gave this very node.
    expansions: int = 0
    resamples: bool = False  # Sampling it again could give something new.
    attempts: tuple[Attempt, ...] = ()  # The rejected siblings that were in view.

    @property
    def has_untried(self) -> bool:
        return any(self.untried.values())


@dataclass(frozen=True)
class Found:
    """An answer, with the callback's own object."""

    node: Node
    value: Any
    answered: Answered


@dataclass(frozen=True)
class Offer:
    """An answer that stands on a thought, for a search that ends with no other."""

    node: Node
    value: Any
    evidence: str
    proved: bool = False


@dataclass
class Run:
    program: Program
    seed: int
    journal: Journal
    budget: Budget
    calls: Calls
    runner: CodeRunner
    rules: Rules | None
    iteration: int = 0
    positions: dict[str, Position] = field(default_factory=dict)
    twins: dict[Hashable, Node] = field(default_factory=dict)
    found: list[Found] = field(default_factory=list)
    has_proof: bool = False
    offer: Offer | None = None
    given: dict[str, list[Given]] = field(default_factory=dict)  # The next children of these nodes.
    edits: deque[Edited] = field(default_factory=deque)  # Those still to apply.
    # What has been found since the user's last edit, which opens an answered search again.
    news: set[Status] = field(default_factory=set)
    alike: Alike = by_words
    champion: Found | None = None
    # Stays true while only the world's own rules have closed lines, so that finding nothing is a proof.
    exhaustive: bool = True
    cut_short: bool = False  # The node budget has turned a proposal away.

    def seed_for(self, node: Node, *purpose: object) -> int:
        """From the run's seed and the node's path alone, so that nothing depends on the order of replies."""
        digest = hashlib.blake2b(repr((self.seed, node.id, *purpose)).encode(), digest_size=4).digest()
        return int.from_bytes(digest) >> 1

    def room(self) -> int | None:
        """How many more nodes the budget allows. The root is free."""
        limit = self.budget.limits.nodes
        return None if limit is None else max(0, limit + 1 - len(self.positions))

    async def enter(self, phase: Phase, nodes: list[Node]) -> None:
        await self.journal.checkpoint()
        self.budget.reach(self.iteration)
        self.calls.phase = phase
        self.journal.emit(Entered(self.iteration, phase, [node.id for node in nodes]))

    def add(
        self,
        parent: Node | None,
        kind: Literal["root", "thought", "conclusion"],
        text: str,
        view: View,
        likelihood: float | None = None,
        state: Any = None,
        action: str | None = None,
        attempts: tuple[Attempt, ...] = (),
    ) -> Node:
        id = f"{parent.id}.{len(parent.children) + 1}" if parent else ROOT
        seen = rendered(dict(view.state)) if state is not None and view.state else None
        line = view.reasoning[len(self.positions[parent.id].view.reasoning) :] if parent else ""
        self.positions[id] = Position(
            view, len(self.positions), state, likelihood=likelihood, attempts=attempts
        )
        self.journal.emit(
            Proposed(
                id,
                kind,
                text,
                parent.id if parent else None,
                seen if isinstance(seen, dict) else None,
                likelihood,
                action,
                None if line in ("", f"{text}\n") else line,
                attempts[-1].node if attempts else None,
            )
        )
        return self.journal.tree.nodes[id]

    def settle(
        self,
        node: Node,
        stage: Stage,
        score: float | None = None,
        same_as: Node | None = None,
        reason: str | None = None,
    ) -> None:
        assert stage in NEXT_STAGES.get(node.stage, ()), f"{node.id} cannot go from {node.stage} to {stage}"
        self.journal.emit(Settled(node.id, stage, score, reason, same_as.id if same_as else None))

    def prune(self, node: Node, reason: str, *, by_rules: bool = False) -> None:
        self.exhaustive &= by_rules
        self.settle(node, "pruned", node.score, reason=reason)

    def accept(self, node: Node, value: Any, status: Status, evidence: str, score: float | None) -> None:
        assert "final" in NEXT_STAGES[node.stage], f"{node.id} cannot go from {node.stage} to final"
        answered = Answered(node.id, status, evidence, rendered(value), score)
        self.journal.emit(answered)
        self.found.append(Found(node, value, answered))
        self.news.add(status)
        self.has_proof |= status != "unverified"


def score_of(node: Node) -> float:
    return UNGRADED if node.score is None else node.score
