"""The select phase. A strategy says which leaves it wants; here are the open ones, and what they cost."""

import heapq
from collections.abc import Callable, Iterable

from tot_lang.lang.spec.reasoning import SearchSpec
from tot_lang.search.run import Run
from tot_lang.search.state import SearchNode
from tot_lang.tree import score_of

_Heap = list[tuple[tuple[float, int, int], SearchNode]]


async def select(run: Run, wanted: list[SearchNode]) -> list[SearchNode]:
    """Begin an iteration on these leaves, or end the search if its budget allows none."""
    run.budget.begin_iteration(len(wanted))
    await run.enter("select", wanted)
    return wanted


def rank(node: SearchNode) -> tuple[float, int, int]:
    """Best first: by score, then the deeper, then the one that the model proposed first."""
    return -score_of(node), -node.depth, node.order


class Frontier:
    """The nodes that can still grow."""

    def __init__(self, settings: SearchSpec) -> None:
        self._settings = settings
        # Stale entries are dropped when they surface, so that selection stays logarithmic.
        self._leaves: _Heap = []
        self._unfinished: _Heap = []
        self._sampled_from: dict[SearchNode, None] = {}  # Where each stretch of sampling began.

    def note(self, grown: Iterable[SearchNode], leaves: Iterable[SearchNode]) -> None:
        for node in leaves:
            _push(self._leaves, node)
        for node in grown:
            if self.has_untried(node):
                _push(self._unfinished, node)
            if node.growth.resamples and not (node.depth and node.parent and node.parent.growth.resamples):
                self._sampled_from[node] = None

    def has_untried(self, node: SearchNode) -> bool:
        is_reasoned_conclusion = node.concludes and node.depth > 0
        has_room = self._settings.widen or len(node.children) < self._settings.branches.max
        return (
            node.stage == "expanded" and node.growth.has_untried and has_room and not is_reasoned_conclusion
        )

    def can_grow(self, node: SearchNode) -> bool:
        resamples = node.stage == "expanded" and node.growth.resamples
        return node.stage == "evaluated" or resamples or self.has_untried(node)

    def best(self, count: int) -> list[SearchNode]:
        if leaves := _top(self._leaves, count, lambda node: node.stage == "evaluated"):
            return leaves
        if leaves := _top(self._unfinished, count, self.has_untried):
            return leaves
        origins = [node for node in self._sampled_from if node.stage == "expanded" and self._settings.widen]
        return sorted(origins, key=lambda node: (node.growth.expansions, rank(node)))[:count]


def _push(heap: _Heap, node: SearchNode) -> None:
    heapq.heappush(heap, (rank(node), node))


def _top(heap: _Heap, count: int, is_current: Callable[[SearchNode], bool]) -> list[SearchNode]:
    best: dict[SearchNode, None] = {}
    while heap and len(best) < count:
        if is_current(node := heapq.heappop(heap)[-1]):
            best[node] = None
    for node in best:
        _push(heap, node)
    return list(best)
