"""Where code lists every move and gives the answer, the lines to a right answer are found with no model."""

import heapq
import math
from collections.abc import Callable, Collection, Coroutine
from dataclasses import dataclass, field, replace
from typing import Any

from tot_lang.lang.criteria.call import Call
from tot_lang.lang.program import Deliberation, Program
from tot_lang.query import Choice
from tot_lang.search.state import SearchNode
from tot_lang.search.strategies.search import Search

MOST_NODES = 3000
SLACK = math.log(3)  # Lines of one length differ in how many moves they pass over.

IsRight = Callable[[Any], Coroutine[Any, Any, bool]]


def can_enumerate(program: Program) -> bool:
    listed = all(step.moves or isinstance(step.shape, Choice) for step in program.steps)
    plan = program.spec.reasoning.plan
    is_planned = plan.routes or plan.actions or plan.criteria
    by_code = program.world_defines("answer") and program.world_defines("judge")
    return by_code and listed and not (is_planned or program.is_two_player)


def without_model(program: Program) -> Program:
    """Moves are taken as they are listed, and only code judges."""
    return replace(
        program,
        steps=tuple(replace(step, rank=False) for step in program.steps),
        criteria={
            group: tuple(one for one in criteria if isinstance(one, Call) and group != "graded")
            for group, criteria in program.criteria.items()
        },
        deliberation=Deliberation(None, None, None, None),
    )


@dataclass
class RightLines:
    """Two strategies: `find` them with no model, and then `follow` them with one."""

    is_right: IsRight
    # For each node on a right line, the texts that go on along one. Equal moves lead to the same entry.
    onward: dict[str, dict[str, str]] = field(default_factory=dict)
    followed: set[SearchNode] = field(default_factory=set)

    async def find(self, search: Search) -> None:
        """The fewest choices first. Only the shortest are kept: longer ones are mostly right by luck."""
        queue, right, bound, seen = [(0.0, 0, search.root)], list[SearchNode](), math.inf, 0
        try:
            while queue and queue[0][0] <= bound:
                cost, _, node = heapq.heappop(queue)
                # One child shows how many there are, and so how long the others can wait.
                is_new = not node.children
                born = await search.expand([node], 1 if is_new else None)
                if is_new and node.children:
                    cost -= math.log(node.children[0].likelihood or 1)
                    born += [node] if search.has_untried(node) else []
                for one in born:
                    heapq.heappush(queue, (cost, one.order, one))
                for answer, _ in search.answers(seen):
                    if await self.is_right(answer.value):
                        right.append(answer)
                        bound = min(bound, cost + SLACK)
                seen = search.answer_count
        finally:  # The node budget may end it.
            shortest = min((answer.depth for answer in right), default=0)
            self._keep(search, {n for answer in right if answer.depth == shortest for n in answer.path()})

    def _keep(self, search: Search, good: Collection[SearchNode]) -> None:
        for node in search.root.walk():
            twin = search.twin(node)
            if node.parent and twin in good and twin.depth == node.depth:
                self.onward.setdefault(node.parent.id, {})[node.text] = twin.id

    async def follow(self, search: Search) -> None:
        """One right line, the likeliest, with all the siblings along it."""
        node, place = search.root, search.root.id
        while onward := self.onward.get(place):
            await search.expand([node])
            right = [child for child in node.children if child.text in onward]
            self.followed.update(right)
            if not (living := [child for child in right if child.stage in ("evaluated", "expanded")]):
                return
            node, place = living[0], onward[living[0].text]
