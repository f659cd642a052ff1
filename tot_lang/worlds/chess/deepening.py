"""Iterative deepening over the root moves. It has a ranking from the start, so any deadline has an answer."""

from dataclasses import dataclass
from typing import Literal

from tot_lang.worlds.chess.alphabeta import MATE, MATING, AlphaBeta, Line
from tot_lang.worlds.chess.position import NOWHERE, Position, checker, clock_after, successors

MIN_DEPTH, MAX_DEPTH = 2, 60
# Until the search has seen this many positions, each rival gets its own best line. Later it is only shown
# to be no better than the best move, which is far cheaper.
_FULL_LINES_NODES = 12_000

Bound = Literal["exact", "at most", "at least"]


@dataclass(frozen=True)
class Candidate:
    """A root move, as the first of its line. At depth 0 it has not been searched."""

    line: Line
    score: int
    depth: int
    bound: Bound = "exact"


def mate_in(score: int) -> int | None:
    """In moves; negative for the side that is mated."""
    if abs(score) <= MATING:
        return None
    moves = (MATE - abs(score) + 1) // 2
    return moves if score > 0 else -moves


class Deepening:
    def __init__(self, root: Position, clock: int, deadline: float) -> None:
        self.searcher = searcher = AlphaBeta(root, deadline)
        self.depth = 1  # In plies: the deepest search that was finished.
        self._root, self._clock = root, clock
        self._after = dict(successors(root))
        static = searcher.evaluation.score(root)
        self._static = {move: static + searcher.evaluation.gain(root, move) for move in self._after}
        self._candidates = {move: Candidate((move,), score, 0) for move, score in self._static.items()}
        self._order = sorted(self._static, key=lambda move: -self._static[move])
        self._effort = dict.fromkeys(self._order, 0)

    @property
    def best(self) -> Candidate:
        return self._candidates[self._order[0]]

    def ranking(self) -> list[Candidate]:
        rivals = [self._candidates[move] for move in self._order[1:]]
        return [self.best, *sorted(rivals, key=lambda rival: (rival.depth == 0, -rival.score))]

    def deepen(self) -> None:
        """One ply deeper. If it raises OutOfTime, the ranking holds what was learned until then."""
        self.searcher.extend_until = 2 * self.depth + 2
        leader, *rivals = self._order
        self._search_in_full(leader)
        for move in rivals:
            began = self.searcher.nodes
            if self.searcher.nodes < _FULL_LINES_NODES:
                self._search_in_full(move)
                if self._candidates[move].score > self.best.score:
                    self._promote(move)
            else:
                self._challenge(move)
            self._effort[move] = self.searcher.nodes - began
        # A move that was hard to refute is the likeliest to win next time.
        self._effort[leader] = self.searcher.nodes
        self._order[1:] = sorted(self._order[1:], key=lambda move: -self._effort[move])
        self.depth += 1

    def _challenge(self, move: int) -> None:
        leader, earlier = self._order[0], self._candidates[move]
        bar = self.best.score
        score = self._search(move, bar, bar + 1)
        if score > bar:
            reply = self.searcher.best_move(self._after[move])
            self._candidates[move] = Candidate(
                (move, reply) if reply else (move,), score, self.depth + 1, "at least"
            )
            self._promote(move)
            self._search_in_full(move)
            if self.best.score <= bar:
                self._promote(leader)
            return
        line = (move, *self.searcher.lines[1][:1])
        # A full line that this deeper search bears out says more than a bound does.
        if earlier.bound != "exact" or earlier.line[:2] != line or earlier.score > score:
            self._candidates[move] = Candidate(line, score, self.depth + 1, "at most")

    def _search_in_full(self, move: int) -> None:
        score = self._search(move, -MATE, MATE)
        self._candidates[move] = Candidate((move, *self.searcher.lines[1]), score, self.depth + 1)

    def _search(self, move: int, alpha: int, beta: int) -> int:
        after = self._after[move]
        check, clock = checker(after), clock_after(self._root, move, self._clock)
        depth = self.depth + (check != NOWHERE)
        return -self.searcher.search(after, -self._static[move], check, clock, depth, 1, -beta, -alpha)

    def _promote(self, move: int) -> None:
        self._order.remove(move)
        self._order.insert(0, move)
