"""The tree as a search holds it: each node with what the log does not keep, and the answers so far."""

import hashlib
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, cast

from tot_lang.events import NEXT_STAGES, Answered, Given, Proposed, Settled, Stage, Status, rendered
from tot_lang.lang.prompts import View
from tot_lang.query import Prompt
from tot_lang.search.budget import Budget
from tot_lang.search.journal import Journal
from tot_lang.tree import ROOT, Node
from tot_lang.user_code.world import Outcome

Kind = Literal["root", "thought", "conclusion"]


@dataclass(slots=True)
class Growth:
    """How far a node has been grown."""

    moves: tuple[str, ...] | None = None  # All that its world has listed.
    # For each kind of child and action, the ranked options that are not children yet.
    untried: dict[tuple[Kind, str | None], list[tuple[str, float]]] = field(default_factory=dict)
    samples: int = 0
    dealt: int = 0  # Branches that have been dealt among its actions.
    expansions: int = 0
    resamples: bool = False  # Sampling it again could give something new.

    @property
    def has_untried(self) -> bool:
        return any(self.untried.values())


@dataclass(slots=True, eq=False, repr=False)
class SearchNode(Node):
    view: View = field(init=False)
    order: int = 0  # Among all nodes, by when they were made.
    digest: bytes = b""  # Of its line's ids and texts, by which results of code are found again.
    value: Any = None  # What its checks are given: the thought, or a conclusion's result.
    world_state: Any = None
    outcome: Outcome | None = None
    chance: float | None = None  # Its likelihood, with that of the equal options that were merged into it.
    prompt: Prompt | None = None  # What the model wrote it after.
    is_ranked: bool = False  # It was drawn from options, so `chance` is its probability among them.
    is_by_code: bool = False  # A `call:` or `tree:` step made it, so the model had no say.
    copies: int = 1  # How often sampling gave this very node.
    grade: float | None = None  # The weighted mean of its own grades.
    path_grades: tuple[float, ...] = ()
    rejected: str | None = None  # Why it failed its own evaluation, which an equal state would fail too.
    is_removed: bool = False  # The user has pruned it, or a node above it.
    is_illegal: bool = False  # Its world refused the move.
    owes_answers: bool = False  # Its vital and fatal questions are still to be asked.
    concludes: bool | None = None  # The result of its review.
    sameness: str | None = None  # What `same_by` made of its result.
    growth: Growth = field(default_factory=Growth)

    @property
    def is_complete(self) -> bool:
        return self.outcome is not None and self.outcome.kind not in ("open", "dead")

    @property
    def may_go_on(self) -> bool:
        """It holds an answer, but need not be the end of its line."""
        return self.outcome is not None and self.outcome.goes_on

    @property
    def was_selected(self) -> bool:
        return self.concludes is not None

    @property
    def is_dead(self) -> bool:
        return self.outcome is not None and self.outcome.kind == "dead"


@dataclass(frozen=True)
class Answer:
    """A node that was accepted. `value` is the callback's own object, and `answered` has its rendering."""

    node: SearchNode
    value: Any
    answered: Answered


@dataclass(frozen=True)
class GameLine:
    """What a strategy holds to be best play. It is a claim, which answers/games.py checks."""

    moves: tuple[SearchNode, ...]
    value: float
    plies: int


def line_digest(parent: bytes, id: str, text: str) -> bytes:
    rank = id.rpartition(".")[2]
    return hashlib.blake2b(parent + f"{rank} {text}".encode(errors="surrogatepass"), digest_size=12).digest()


class SearchTree:
    """Every change that the log keeps is made here, as an event."""

    root: SearchNode

    def __init__(self, journal: Journal, budget: Budget, outer: SearchNode | None = None) -> None:
        """A sub-tree hangs from its `outer` node, in the same log."""
        self.journal = journal
        self.outer = outer
        self.nodes = cast("dict[str, SearchNode]", journal.tree.nodes)
        self.twins: dict[Hashable, SearchNode] = {}  # The node that stands for each distinct state or text.
        self.answers: list[Answer] = []
        # What has been found since the user last opened the search again.
        self.news: set[Status] = set()
        self.given: dict[str, list[Given]] = {}  # The next children of these nodes.
        self.game_line: GameLine | None = None
        self._budget = budget
        self._own: list[SearchNode] = []

    @property
    def has_proof(self) -> bool:
        return any(answer.answered.status != "unverified" for answer in self.answers)

    def own_nodes(self) -> list[SearchNode]:
        """In the order in which they were made."""
        return self._own

    def twin_of(self, node: SearchNode) -> SearchNode:
        """The node that stands for this one: itself, unless it was merged."""
        while node.stage == "merged" and node.same_as:
            node = self.nodes[node.same_as]
        return node

    def add(
        self,
        parent: SearchNode | None,
        kind: Kind,
        text: str,
        view: View,
        world_state: Any = None,
        **logged: Any,
    ) -> SearchNode:
        """`logged` are further fields of the Proposed event."""
        id = f"{parent.id}.{len(parent.children) + 1}" if parent else ROOT
        if parent and kind == "root":
            id = f"{parent.id}.0{len(parent.sub_trees) + 1}"
        seen = rendered(dict(view.state)) if kind != "conclusion" and world_state is not None else None
        line = view.reasoning[len(parent.view.reasoning) :] if parent and kind != "root" else ""
        line_if_unusual = None if line in ("", f"{text}\n") else line
        self.journal.emit(
            Proposed(
                id,
                kind,
                text,
                parent.id if parent else None,
                seen if isinstance(seen, dict) and seen else None,
                line=line_if_unusual,
                **logged,
            )
        )
        node = self.nodes[id]
        node.view, node.world_state, node.value, node.chance = view, world_state, text, node.likelihood
        node.order, node.digest = len(self.nodes), line_digest(parent.digest if parent else b"", id, text)
        self._own.append(node)
        if kind == "root":
            self.root = node
        else:
            self._budget.count_node()
        return node

    def settle(
        self,
        node: SearchNode,
        stage: Stage,
        score: float | None = None,
        same_as: SearchNode | None = None,
        reason: str | None = None,
    ) -> None:
        assert stage in NEXT_STAGES.get(node.stage, ()), f"{node.id} cannot go from {node.stage} to {stage}"
        self.journal.emit(Settled(node.id, stage, score, reason, same_as.id if same_as else None))

    def prune(self, node: SearchNode, reason: str) -> None:
        self.settle(node, "pruned", node.score, reason=reason)

    def accept(self, node: SearchNode, value: Any, status: Status, evidence: str) -> None:
        """Only answers/ calls this."""
        assert "final" in NEXT_STAGES[node.stage], f"{node.id} cannot go from {node.stage} to final"
        answered = Answered(node.id, status, evidence, rendered(value), node.score)
        # A sub-tree's answer is none of the run's, and its proof says nothing about the run's problem.
        self.journal.emit(
            Settled(node.id, "final", node.score, f"{status}: {evidence}") if self.outer else answered
        )
        self.answers.append(Answer(node, value, answered))
        self.news.add(status)

    def remove(self, nodes: Iterable[SearchNode], reason: str) -> None:
        """Prune them whatever their stage, and withdraw the answers that stand on them."""
        gone = dict.fromkeys(nodes)
        for node in gone:
            if node.stage in NEXT_STAGES:
                self.prune(node, reason)
        self.answers = [answer for answer in self.answers if answer.node not in gone]
        self.news &= {answer.answered.status for answer in self.answers}
        if self.game_line and any(move in gone for move in self.game_line.moves):
            self.game_line = None
