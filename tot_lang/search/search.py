"""Search: all that a strategy may touch."""

import asyncio
import heapq
from collections.abc import Iterable
from typing import Any

from tot_lang.errors import InputError
from tot_lang.search.deferring import ask_deferred, deferred_questions
from tot_lang.search.editing import apply_edit
from tot_lang.search.iteration import is_answered, iterate
from tot_lang.search.journal import Halt
from tot_lang.search.judging import Case, Judges
from tot_lang.search.problem import Problem
from tot_lang.search.run import Run, score_of
from tot_lang.search.world_judging import judge_by_world, state_key
from tot_lang.tree import Node
from tot_lang.worlds.runner import Unknown

_Rank = tuple[float, int, int]


class Search:
    """A strategy chooses leaves and hands them to `expand`. The search minds the budgets."""

    def __init__(self, run: Run, problem: Problem) -> None:
        self._run = run
        self.root = run.add(None, "root", "", problem.view, state=problem.state)
        self._judges = Judges(run)
        self._settings = run.program.spec.reasoning.search
        self.width = self._settings.width
        # Heaps whose stale entries are dropped when they surface, so that selection stays logarithmic.
        self._leaves: list[tuple[_Rank, str]] = []
        self._unfinished: list[tuple[_Rank, str]] = []
        self._origins: dict[str, Node] = {}
        self._added: list[Node] = []

    async def _judge_root(self) -> None:
        run = self._run
        case = Case(self.root, "")
        if run.rules:
            arrival = run.rules.arrival(self.state(self.root))
            if isinstance(arrival, Unknown):
                raise InputError(arrival.reason)
            run.twins[state_key(run, arrival, 0)] = self.root
        refuted = await judge_by_world(run, [case])
        if case.failure:
            run.prune(self.root, case.failure, by_rules=bool(refuted))
        else:
            run.settle(self.root, "evaluated")
            self._push(self._leaves, self.root)

    def state(self, node: Node) -> Any:
        """The world's state at a node."""
        return self._run.positions[node.id].state

    def ranked(self, nodes: Iterable[Node]) -> list[Node]:
        """Best first: by score, then the deeper, then the one that the model proposed first."""
        return sorted(nodes, key=self._rank)

    def has_untried(self, node: Node) -> bool:
        """Whether expanding it again would give more of its legal moves or choices."""
        position = self._run.positions[node.id]
        is_reasoned_conclusion = position.concludes and node.depth > 0
        has_room = self._settings.widen or len(node.children) < self._settings.branches.max
        return node.stage == "expanded" and position.has_untried and has_room and not is_reasoned_conclusion

    def best_leaves(self, count: int | None = None) -> list[Node]:
        """The best open leaves of the whole tree, `width` of them by default.

        With none left, it gives nodes with untried moves, and then those from which sampling began.
        An empty list means that the search is exhausted.
        """
        count = count or self.width
        if leaves := self._top(self._leaves, count, lambda node: node.stage == "evaluated"):
            return leaves
        if leaves := self._top(self._unfinished, count, self.has_untried):
            return leaves
        origins = [
            node for node in self._origins.values() if node.stage == "expanded" and self._settings.widen
        ]
        return sorted(self.ranked(origins), key=lambda node: self._run.positions[node.id].expansions)[:count]

    async def expand(self, nodes: Iterable[Node], branches: int | None = None) -> list[Node]:
        """Review, generate and evaluate, in one iteration for each `width` nodes. Returns the new leaves.

        `branches` asks for fewer children than the tree does.
        """
        run, born = self._run, []
        branches = branches and min(branches, self._settings.branches.max)
        waiting = [node for node in dict.fromkeys(nodes) if self._can_grow(node)]
        await asyncio.sleep(0)  # With an engine that never waits, this is where others get their turn.
        for start in range(0, len(waiting), self.width):
            if not (
                selected := [node for node in waiting[start : start + self.width] if self._can_grow(node)]
            ):
                continue
            run.budget.admit(run.iteration + 1, len(selected))
            if run.iteration == run.budget.limits.iterations:
                raise Halt("iterations")
            if run.room() == 0:
                raise Halt("nodes")
            run.iteration += 1
            await run.enter("select", selected)
            born += (leaves := await iterate(run, self._judges, selected, branches))
            self._file(selected, leaves)
            await self._judge_contenders(born)
            await self._apply_edits()
            await self._judge_contenders(born + self._added)
            if run.cut_short:
                raise Halt("nodes")
        # What an edit has added joins the new leaves, so that any strategy takes it up.
        born, self._added = born + self._added, []
        return [node for node in born if node.stage == "evaluated"]

    async def _judge_contenders(self, born: list[Node]) -> None:
        """Ask the deferred questions until those that the strategy will select next have passed them."""
        run = self._run
        if not deferred_questions(run.program) or is_answered(run):
            return
        layer = self.ranked(born) if run.program.strategy == "beam" else []
        while True:
            contenders = [node for node in layer if node.stage == "evaluated"][: self.width]
            if not await ask_deferred(run, self._judges, contenders or self.best_leaves()):
                return

    async def _apply_edits(self) -> None:
        run = self._run
        while run.edits and run.edits[0].iteration <= run.iteration:
            edit = run.edits.popleft()
            self._added += (leaves := await apply_edit(run, self._judges, edit))
            self._file([run.journal.tree.nodes[edit.node]] if leaves else [], leaves)
        if is_answered(run):
            raise Halt("answer")

    def _can_grow(self, node: Node) -> bool:
        return node.stage == "evaluated" or self._regrows(node)

    def _regrows(self, node: Node) -> bool:
        return self.has_untried(node) or (node.stage == "expanded" and self._run.positions[node.id].resamples)

    def _file(self, selected: list[Node], leaves: list[Node]) -> None:
        positions = self._run.positions
        for node in leaves:
            self._push(self._leaves, node)
        for node in selected:
            if self.has_untried(node):
                self._push(self._unfinished, node)
            if positions[node.id].resamples and not (node.parent and positions[node.parent.id].resamples):
                self._origins[node.id] = node

    def _rank(self, node: Node) -> _Rank:
        return -score_of(node), -node.depth, self._run.positions[node.id].order

    def _push(self, heap: list[tuple[_Rank, str]], node: Node) -> None:
        heapq.heappush(heap, (self._rank(node), node.id))

    def _top(self, heap: list[tuple[_Rank, str]], count: int, is_current: Any) -> list[Node]:
        nodes, best = self._run.journal.tree.nodes, dict[str, Node]()
        while heap and len(best) < count:
            if is_current(node := nodes[heapq.heappop(heap)[1]]):
                best[node.id] = node
        for node in best.values():
            self._push(heap, node)
        return list(best.values())
