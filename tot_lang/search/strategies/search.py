"""Search: all that a strategy may touch. The built-in ones have nothing more."""

import asyncio
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from tot_lang.errors import ConfigError, Diagnostic
from tot_lang.events import Entered, Event, Resumed, Started, Status, Visited
from tot_lang.search.answers.agreeing import is_decided
from tot_lang.search.evaluate.deferred import ask_deferred, deferred_questions
from tot_lang.search.journal import Halt
from tot_lang.search.loop import iterate
from tot_lang.search.run import Run
from tot_lang.search.select import Frontier, rank
from tot_lang.search.state import GameLine, SearchNode
from tot_lang.search.steering import Steering
from tot_lang.search.strategies.advice import unfit_for_a_game
from tot_lang.user_code.world import Outcome


def _rollout_limits(events: Iterable[Event]) -> dict[int, int | None]:
    """The limit under which each logged iteration was selected. Under another, a replay would go astray."""
    limits, limit = {}, None
    for event in events:
        if isinstance(event, Started | Resumed):
            limit = event.limits.rollouts
        elif isinstance(event, Entered) and event.phase == "select":
            limits[event.iteration] = limit
    return limits


class Search:
    """A strategy chooses leaves and hands them to `expand`. The search minds the budgets."""

    def __init__(self, run: Run, frontier: Frontier, steering: Steering) -> None:
        self._run, self._frontier, self._steering = run, frontier, steering
        self.root = run.tree.root
        self.settings = run.program.spec.reasoning.search
        self.width = self.settings.width
        self.failure: Exception | None = None  # What `expand` last raised.
        self._rollouts_then = {} if run.tree.outer else _rollout_limits(run.tree.journal.earlier)

    # Reading the tree.

    def state(self, node: SearchNode) -> Any:
        """The world's state at a node. A move that was refused leaves it as it was."""
        is_refused = node.world_state is None and node.stage == "pruned"
        return node.parent.world_state if is_refused and node.parent else node.world_state

    def outcome(self, node: SearchNode) -> Outcome | None:
        """What the world's judge said of it."""
        return node.outcome

    def twin(self, node: SearchNode) -> SearchNode:
        """The node that stands for this one: itself, unless it was merged."""
        return self._run.tree.twin_of(node)

    def answers(self, skip: int = 0) -> list[tuple[SearchNode, Status]]:
        """The conclusions that have passed, oldest first."""
        return [(answer.node, answer.answered.status) for answer in self._run.tree.answers[skip:]]

    @property
    def answer_count(self) -> int:
        return len(self._run.tree.answers)

    def ranked(self, nodes: Iterable[SearchNode]) -> list[SearchNode]:
        """Best first: by score, then the deeper, then the one that the model proposed first."""
        return sorted(nodes, key=rank)

    def has_untried(self, node: SearchNode) -> bool:
        """Whether expanding it again would give more of its legal moves or choices."""
        return self._frontier.has_untried(node)

    def can_grow(self, node: SearchNode) -> bool:
        """Whether it is a new leaf, has untried moves, or could be sampled again."""
        return self._frontier.can_grow(node)

    def best_leaves(self, count: int | None = None) -> list[SearchNode]:
        """The best open leaves of the whole tree, `width` of them by default.

        With none left, it gives nodes with untried moves, and then those from which sampling began.
        An empty list means that the search is exhausted.
        """
        return self._frontier.best(count or self.width)

    # Saying what kind of search it is.

    def collect_answers(self) -> None:
        """Go on past unproved answers, unless the tree sets `stop`."""
        self._run.declared.collects_answers = True

    def selects_only(self, among: Literal["best", "newest"]) -> None:
        """Promise to expand only the best `width` leaves, so that the others' questions can wait."""
        self._run.declared.selects = among

    def play_game(self) -> None:
        """The sides take turns, so a finished state is no answer: the other side may avoid it."""
        run = self._run
        for key, message, suggestion, _ in unfit_for_a_game(run.program):
            raise ConfigError(
                [Diagnostic(run.program.source.place(("reasoning", "search", key)), message, suggestion)]
            )
        run.declared.plays_game = True
        run.tree.remove([answer.node for answer in run.tree.answers], "one line of play proves no game")

    # Growing it.

    async def expand(self, nodes: Iterable[SearchNode], branches: int | None = None) -> list[SearchNode]:
        """Review, generate and evaluate, in one iteration for each `width` nodes. Returns the new leaves.

        `branches` asks for fewer children than the tree does.
        """
        waiting = [node for node in dict.fromkeys(nodes) if self.can_grow(node)]
        await asyncio.sleep(0)  # With an engine that never waits, this is where others get their turn.
        try:
            born = await self._expand(waiting, branches and min(branches, self.settings.branches.max))
        except Exception as error:
            self.failure = error
            raise
        # What an edit has added joins the new leaves, so that any strategy takes it up.
        born, self._steering.added = born + self._steering.added, []
        return [node for node in born if node.stage == "evaluated"]

    @property
    def rollouts_left(self) -> int | None:
        budget = self._run.budget
        limit = self._rollouts_then.get(budget.iteration + 1, budget.limits.rollouts)
        return None if limit is None else max(0, limit - self.root.visits)

    def visit(self, node: SearchNode, reward: float) -> None:
        """End a rollout here. It counts in the `visits` and `rewards` of each node up to the root."""
        if self.rollouts_left != 0:
            self._run.tree.journal.emit(Visited(node.id, reward))

    def propose_line(self, moves: Sequence[SearchNode], value: float, plies: int) -> None:
        """In a game: the best play so far. It is `verified` only if the tree itself bears it out."""
        self._run.tree.game_line = GameLine(tuple(moves), value, plies) if moves else None

    async def _expand(self, waiting: list[SearchNode], branches: int | None) -> list[SearchNode]:
        run, born = self._run, list[SearchNode]()
        self._stop_if_answered()
        for start in range(0, len(waiting), self.width):
            if wanted := [node for node in waiting[start : start + self.width] if self.can_grow(node)]:
                born += (leaves := await iterate(run, wanted, branches))
                self._frontier.note(wanted, leaves)
                await self._question_contenders(born)
                await self._steering.apply_due(run)
                self._stop_if_answered(polls=True)
                await self._question_contenders(born + self._steering.added)
                run.budget.end_iteration()
        return born

    def _stop_if_answered(self, *, polls: bool = False) -> None:
        if self._run.is_answered or (polls and is_decided(self._run)):
            raise Halt("answer")

    async def _question_contenders(self, born: list[SearchNode]) -> None:
        """Ask the deferred questions until those that the strategy will select next have passed them."""
        run = self._run
        if not deferred_questions(run) or run.is_answered:
            return
        layer = self.ranked(born) if run.declared.selects == "newest" else []
        while True:
            contenders = [node for node in layer if node.stage == "evaluated"][: self.width]
            if not await ask_deferred(run, contenders or self.best_leaves()):
                return
