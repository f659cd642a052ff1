"""What each phase is handed: the program, the tree, the budget, and what it may call."""

import hashlib
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from tot_lang.code import Code
from tot_lang.events import Called, Entered, Phase
from tot_lang.lang.program import Program
from tot_lang.query import Query
from tot_lang.search.budget import Budget
from tot_lang.search.calls import ModelCalls
from tot_lang.search.code_calls import CodeCalls
from tot_lang.search.problem import arguments
from tot_lang.search.state import SearchNode, SearchTree
from tot_lang.search.world_calls import WorldCalls
from tot_lang.user_code.world import Verdict


@dataclass
class Declared:
    """What the strategy has said about itself, through Search."""

    collects_answers: bool = False
    plays_game: bool = False
    selects: Literal["best", "newest"] | None = None


# Searches a tree below a node. It gives the answer's text and confidence, or Verdict(False, why).
SolveSubTree = Callable[
    ["Run", SearchNode, Program, Mapping[str, object]], Awaitable[tuple[str, float] | Verdict]
]


@dataclass(frozen=True)
class Run:
    program: Program
    tree: SearchTree
    budget: Budget
    model: ModelCalls
    code: CodeCalls
    world: WorldCalls | None
    solve_sub_tree: SolveSubTree
    declared: Declared = field(default_factory=Declared)

    @property
    def is_game(self) -> bool:
        return self.declared.plays_game or self.program.is_two_player

    @property
    def votes_on_proofs(self) -> bool:
        """Answers may all pass the same tests and still do different things."""
        return self.program.same_by is not None and self.program.spec.answer.choose == "agreement"

    @property
    def is_answered(self) -> bool:
        """Whether the search has what its `stop` asks for."""
        spec = self.program.spec
        collects = (
            self.declared.collects_answers or spec.answer.choose == "agreement" or spec.answer.tournament
        )
        stop = spec.reasoning.search.stop or ("verified" if collects else "first")
        if self.votes_on_proofs and not spec.reasoning.search.stop:
            return False
        news = self.tree.news
        return stop != "exhaust" and bool(news - {"unverified"} if stop == "verified" else news)

    def state_key(self, key: Hashable, depth: int) -> Hashable:
        """Depth matters where it says which steps are left, or whose turn it is."""
        return None if self.program.repeats and not self.is_game else depth, key

    async def enter(self, phase: Phase, nodes: Sequence[SearchNode]) -> None:
        await self.tree.journal.checkpoint()
        self.budget.keep_time()
        if self.tree.outer is None:  # All of a sub-tree is one step of the outer generate phase.
            self.model.phase = phase
            self.tree.journal.emit(Entered(self.budget.iteration, phase, [node.id for node in nodes]))

    # The rest is what lang.criteria.judges.Judges asks for.

    async def ask(self, requests: Sequence[tuple[str, Query]]) -> list[Called]:
        return await self.model.ask(requests)

    async def compute(
        self,
        purpose: str,
        code: Code,
        node: SearchNode,
        timeout: float,
        read: Callable[[Any], Any] | None = None,
        argument: str | None = None,
        more: Mapping[str, object] | None = None,
    ) -> Any:
        """Call code on the node's value, or on an `argument` in its place."""
        subject = node.value if argument is None else argument
        offered = {**node.view.values, **(more or {}), "thoughts": list(node.view.thoughts)}
        if self.world:
            offered["state"] = node.world_state
        return await self.code.call(purpose, code, node, subject, arguments(code, offered), timeout, read)

    def seed_for(self, node: str, *purpose: object) -> int:
        """From the run's seed and the node's path alone, so that nothing depends on the order of replies."""
        seed = self.tree.journal.tree.started.seed
        digest = hashlib.blake2b(repr((seed, node, *purpose)).encode(), digest_size=4).digest()
        return int.from_bytes(digest) >> 1

    def notice(self, text: str) -> None:
        self.tree.journal.notice(text)
