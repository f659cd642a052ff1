"""What the phases of one search share."""

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, Literal

from tot_lang.events import Answered, Entered, Phase, Proposed, Settled, Stage, rendered
from tot_lang.lang.program import Program
from tot_lang.lang.prompts import Attempt, View
from tot_lang.search.budget import Budget
from tot_lang.search.calls import Calls
from tot_lang.search.journal import Journal
from tot_lang.search.rules import Rules
from tot_lang.tree import ROOT, Node
from tot_lang.worlds.runner import CodeRunner
from tot_lang.worlds.world import Outcome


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
    concludes: bool | None = None  # The result of its review.
    untried: list[tuple[str, float | None]] | None = None  # Ranked options that are not children yet.
    samples: int = 0
    expansions: int = 0
    resamples: bool = False  # Sampling it again could give something new.
    attempts: tuple[Attempt, ...] = ()  # For a conclusion: the rejected ones that were in view.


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
    offer: Offer | None = None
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
    ) -> Node:
        id = f"{parent.id}.{len(parent.children) + 1}" if parent else ROOT
        seen = rendered(dict(view.state)) if state is not None and view.state else None
        self.positions[id] = Position(view, len(self.positions), state, likelihood=likelihood)
        self.journal.emit(
            Proposed(
                id,
                kind,
                text,
                parent.id if parent else None,
                seen if isinstance(seen, dict) else None,
                likelihood,
            )
        )
        return self.journal.tree.nodes[id]

    def settle(
        self, node: Node, stage: Stage, score: float | None = None, same_as: Node | None = None
    ) -> None:
        self.journal.emit(Settled(node.id, stage, score, same_as=same_as.id if same_as else None))

    def prune(self, node: Node, reason: str, *, by_rules: bool = False) -> None:
        self.exhaustive &= by_rules
        self.journal.emit(Settled(node.id, "pruned", node.score, reason))
