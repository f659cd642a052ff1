"""Monte Carlo tree search. Rollouts are ordinary nodes, so no model call is thrown away."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tot_lang.lang.program import Program
from tot_lang.search.strategies.advice import Advice, advised
from tot_lang.tree import score_of

if TYPE_CHECKING:
    from tot_lang.search.state import SearchNode
    from tot_lang.search.strategies.search import Search


def _advice(program: Program) -> Advice:
    search = program.spec.reasoning.search
    if search.stop == "first":
        yield "stop", "mcts would end at the first rollout that passes", "Leave stop out.", "warning"
    if search.branches.max == 1:
        yield "branches", "with one branch, mcts has nothing to choose between", "Give at least 2.", "warning"


@advised(_advice)
async def mcts(search: Search) -> None:
    """Waves of `width` rollouts: select by UCB1, expand, roll out, and pass the rewards back up."""
    search.collect_answers()
    tree = _Statistics(search)
    while picks := tree.select():
        # A new leaf is rolled out as it is. One that has been visited first gets its other branches.
        starts = [node for node in picks if node.depth and node.stage == "evaluated"]
        widening = [node for node in picks if node not in starts]
        branches = None if search.root in widening else max(1, search.settings.branches.max - 1)
        tree.widened.update(widening)
        for leaves in (await tree.grow(widening, branches)).values():
            starts += search.ranked(leaves)[:1]
        await _roll_out(search, tree, starts[: tree.rollouts_left()])


async def _roll_out(search: Search, tree: _Statistics, nodes: Sequence[SearchNode]) -> None:
    """All the lines take each step together, so that the engine batches them."""
    while nodes:
        grown, going_on = await tree.grow(nodes, 1), []
        for node, leaves in grown.items():
            if leaves or search.has_untried(node):
                going_on.append(search.ranked(leaves)[0] if leaves else node)
            else:
                search.visit(node, _reward_of_twin(search, node))
        nodes = going_on


def _reward_of_twin(search: Search, node: SearchNode) -> float:
    """A line that joins another is worth what that one has been; a line that dies is worth nothing."""
    twin = search.twin(node.children[-1]) if node.children and node.children[-1].stage == "merged" else None
    return twin.rewards / twin.visits if twin and twin.visits else 0.0


class _Statistics:
    def __init__(self, search: Search) -> None:
        self._search = search
        self.widened: set[SearchNode] = set()
        self._closed: set[SearchNode] = set()  # Nothing below these is left to learn.
        self._open: dict[
            SearchNode, tuple[list[SearchNode], int]
        ] = {}  # With how many children were looked at.

    def rollouts_left(self) -> int:
        left = self._search.rollouts_left
        return self._search.width if left is None else left

    async def grow(
        self, nodes: Sequence[SearchNode], branches: int | None
    ) -> dict[SearchNode, list[SearchNode]]:
        """Expand them, and count each answer as a visit. Returns the new leaves of those that gave none."""
        search, known = self._search, self._search.answer_count
        grown: dict[SearchNode, list[SearchNode]] = {node: [] for node in nodes}
        try:
            leaves = await search.expand(nodes, branches)
        finally:
            for node, status in search.answers(skip=known):
                is_bare_proof = node.score is None and status != "unverified"
                search.visit(node, 1.0 if is_bare_proof else score_of(node))
        for leaf in leaves:
            if leaf in self._closed or leaf.parent in self._closed:  # Sampled once more, or added by an edit.
                self._reopen(leaf)
            if leaf.parent in grown:
                grown[leaf.parent].append(leaf)
        for node, _ in search.answers(skip=known):
            # A world's answer hangs under the new thought, and a model's under the expanded one.
            if (parent := node.parent) is not None:
                grown.pop(parent if parent in grown else parent.parent or parent, None)
        return grown

    def select(self) -> list[SearchNode]:
        search = self._search
        if not self.rollouts_left():
            return []
        picks: list[SearchNode] = []
        taken: set[SearchNode] = set()
        pending: Counter[SearchNode] = Counter()
        while len(picks) < min(search.width, self.rollouts_left()) and (
            node := self._descend(taken, pending)
        ):
            picks.append(node)
            taken.add(node)
            # Virtual loss: until its reward is known, a rollout counts as a visit that earned nothing.
            pending.update([search.root, *node.path()])
        if not picks:
            picks = search.best_leaves(1)
            for pick in picks:
                self._reopen(pick)
        return picks

    def _descend(self, taken: set[SearchNode], pending: Counter[SearchNode]) -> SearchNode | None:
        search = self._search
        node: SearchNode | None = search.root
        while node is not None and search.root not in taken and search.root not in self._closed:
            if self._wants_children(node):
                return node
            alive = self._open_children(node)
            if free := [child for child in alive if child not in taken]:
                node = self._most_promising(node, free, pending)
            elif not alive and search.has_untried(node):
                return node
            else:
                (taken if alive else self._closed).add(node)
                node = node.parent
        return None

    def _wants_children(self, node: SearchNode) -> bool:
        search = self._search
        if node.stage == "evaluated" or (node not in self.widened and search.can_grow(node)):
            return True
        # Further moves join as its visits grow, so that a low place in the ranking is no life sentence.
        return search.has_untried(node) and len(node.children) ** 2 <= node.visits

    def _open_children(self, node: SearchNode) -> list[SearchNode]:
        """Closed children are dropped, since a root that is sampled again and again has thousands."""
        earlier, seen = self._open.get(node, ([], 0))
        alive = [child for child in dict.fromkeys([*earlier, *node.children[seen:]]) if self._is_open(child)]
        self._open[node] = alive, len(node.children)
        return alive

    def _reopen(self, leaf: SearchNode) -> None:
        for node in (self._search.root, *leaf.path()):
            if node in self._closed:
                self._closed.remove(node)
                if node.parent in self._open:
                    self._open[node.parent][0].append(node)

    def _is_open(self, node: SearchNode) -> bool:
        return node.kind == "thought" and node.stage in ("evaluated", "expanded") and node not in self._closed

    def _most_promising(
        self, parent: SearchNode, children: Sequence[SearchNode], pending: Counter[SearchNode]
    ) -> SearchNode:
        exploration = self._search.settings.exploration
        spread = math.log(max(1, parent.visits + pending[parent]))

        def ucb1(child: SearchNode) -> tuple[float, float]:
            visits = child.visits + pending[child]
            bound = child.rewards / visits + exploration * math.sqrt(spread / visits) if visits else math.inf
            return bound, score_of(child)

        return max(children, key=ucb1)
