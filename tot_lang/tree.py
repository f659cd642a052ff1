"""A run's tree, folded from its events. A live search and a stored log give the same one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from tot_lang.events import (
    Answered,
    Called,
    Event,
    Finished,
    Judged,
    Limits,
    Noticed,
    Proposed,
    Resumed,
    Settled,
    Stage,
    Started,
    Visited,
)

ROOT = "0"
UNGRADED = 0.5


@dataclass(slots=True, eq=False)
class Node:
    id: str
    kind: str
    text: str
    parent: Self | None = field(default=None, repr=False)
    depth: int = 0
    state: dict[str, Any] | None = None
    likelihood: float | None = None
    action: str | None = None
    line: str | None = field(default=None, repr=False)
    revises: str | None = None
    thinking: str | None = field(default=None, repr=False)
    stage: Stage = "proposed"
    score: float | None = None
    reason: str | None = None
    same_as: str | None = None
    answered: Answered | None = None
    visits: int = 0
    rewards: float = 0.0  # Their sum over its visits.
    judgements: dict[str, Judged] = field(default_factory=dict, repr=False)
    children: list[Self] = field(default_factory=list, repr=False)
    sub_trees: tuple[Self, ...] = field(
        default=(), repr=False
    )  # The roots of the trees that a step ran here.

    @property
    def root(self) -> Self:
        """Of the tree or sub-tree that it is in."""
        return line[0].parent or self if (line := self.path()) else self

    def path(self) -> list[Self]:
        """The nodes from the root's child down to this one."""
        nodes, node = [], self
        while node.parent is not None and node.kind != "root":
            nodes.append(node)
            node = node.parent
        return nodes[::-1]

    def written(self) -> str:
        """What it adds to the reasoning."""
        return f"Answer: {self.text}\n" if self.kind == "conclusion" else self.line or f"{self.text}\n"

    def walk(self) -> Iterator[Self]:
        """This node and all below it, each before its children."""
        stack = [self]
        while stack:
            yield (node := stack.pop())
            stack += reversed(node.children)


def score_of(node: Node) -> float:
    return UNGRADED if node.score is None else node.score


@dataclass(slots=True)
class Tally:
    calls: int = 0
    tokens_requested: int = 0
    tokens_evaluated: int = 0
    tokens_generated: int = 0
    cost: float | None = None
    tokens_own: int = 0  # Evaluated on an empty cache: each of the run's distinct tokens once.
    tokens_rejected: int = 0  # Drafted and run in vain, beside the evaluated.

    def add(self, call: Called) -> None:
        self.calls += 1
        self.tokens_requested += call.requested
        self.tokens_evaluated += call.evaluated
        self.tokens_generated += call.generated
        self.tokens_rejected += call.rejected or 0
        self.tokens_own += call.evaluated if call.own is None else call.own
        if call.cost is not None:
            self.cost = (self.cost or 0.0) + call.cost


@dataclass(slots=True)
class Usage(Tally):
    """What a run cost, in all and in parts."""

    seconds: float = 0.0
    by_role: dict[str, Tally] = field(default_factory=dict, repr=False)
    by_phase: dict[str, Tally] = field(default_factory=dict, repr=False)
    by_model: dict[str, Tally] = field(default_factory=dict, repr=False)


class Tree:
    started: Started

    def __init__(self, events: Iterable[Event] = (), node_type: type[Node] = Node) -> None:
        self._node_type = node_type
        self.nodes: dict[str, Node] = {}
        self.usage = Usage()
        self.notices: list[str] = []
        self.calls: defaultdict[str, list[Called]] = defaultdict(list)
        self.finished: Finished | None = None
        self.limits = Limits()
        self.model = ""
        for event in events:
            self.apply(event)

    @property
    def root(self) -> Node:
        return self.nodes[ROOT]

    def walk(self) -> Iterator[Node]:
        """Every node but those of sub-trees, each before its children."""
        return self.root.walk() if self.nodes else iter(())

    def prompt(self, call: Called) -> str:
        return self.started.prompt[: call.shared] + call.prompt

    def apply(self, event: Event) -> None:
        match event:
            case Proposed():
                self._add(event)
            case Settled():
                node = self.nodes[event.node]
                node.stage, node.score = event.stage, event.score
                node.reason, node.same_as, node.answered = event.reason, event.same_as, None
            case Judged():
                self.nodes[event.node].judgements[event.criterion] = event
            case Called():
                self._count(event)
            case Answered():
                node = self.nodes[event.node]
                node.stage, node.score, node.answered = "final", event.score, event
            case Visited():
                for node in (self.nodes[event.node].root, *self.nodes[event.node].path()):
                    node.visits += 1
                    node.rewards += event.reward
            case Noticed():
                self.notices.append(event.text)
            case Finished():
                self.finished = event
                self.usage.seconds += event.seconds
            case Started():
                self.started, self.limits, self.model = event, event.limits, event.model
            case Resumed():
                self._withdraw_last_resort()
                self.finished, self.limits, self.model = None, event.limits, event.model

    def _withdraw_last_resort(self) -> None:
        """An answer that stood on a thought held only for as long as the search had stopped."""
        node = self.nodes.get(self.finished.node or "") if self.finished else None
        if node and node.answered and node.kind != "conclusion":
            node.answered, node.stage = None, "expanded" if node.children else "evaluated"

    def _add(self, event: Proposed) -> None:
        parent = None if event.parent is None else self.nodes[event.parent]
        node = self._node_type(event.node, event.kind, event.text, parent, 0, event.state, event.likelihood)
        node.action, node.line, node.revises = event.action, event.line, event.revises
        node.thinking = event.thinking
        if parent is not None and node.kind == "root":
            parent.sub_trees = (*(one for one in parent.sub_trees if one.id != node.id), node)
        elif parent is not None:
            node.depth = parent.depth + 1
            # A run resumed under other limits may put another node at a path that it had used.
            if (old := self.nodes.get(node.id)) and old in parent.children:
                parent.children.remove(old)
            parent.children.append(node)
        self.nodes[node.id] = node

    def _count(self, call: Called) -> None:
        self.calls[call.node].append(call)
        usage = self.usage
        usage.add(call)
        for parts, name in (
            (usage.by_role, call.role),
            (usage.by_phase, call.phase),
            (usage.by_model, call.model or self.model),
        ):
            (parts.get(name) or parts.setdefault(name, Tally())).add(call)
