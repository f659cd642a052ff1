"""One position within one time limit: the search, the UCI engine if one is named, and the proof of a mate."""

import contextlib
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import chess

from tot_lang.worlds.chess.alphabeta import MATE, OutOfTime
from tot_lang.worlds.chess.deepening import MAX_DEPTH, Candidate, Deepening, mate_in
from tot_lang.worlds.chess.mates import Plan, Planner, checked_lines
from tot_lang.worlds.chess.position import NOWHERE, Position, checker, clock_after, decode, play, position_of

SHORT_MATE = 2  # Mates this short are looked for exhaustively, before any search that prunes.
_REFUTING_DEPTH = 3  # Once a mate is proved, the search goes on only to give each rival a line.
# Shares of the time: when each stage must end. What is left at the end is for proving a mate.
_SEARCH_ENDS, _SEARCH_BEFORE_ENGINE_ENDS, _ENGINE_ENDS = 0.97, 0.15, 0.85


@dataclass(frozen=True)
class Proof:
    plan: Plan
    lines: int


@dataclass(frozen=True)
class Analysis:
    ranking: Sequence[Candidate]
    proof: Proof | None  # Of the first in the ranking.
    engine: str | None  # The engine whose ranking this is.
    note: str  # How the engine and the search compare, or why the engine was set aside.


def analyse(board: chess.Board, seconds: float, depth: int | None, engine: str | None) -> Analysis:
    return _Analyst(board, seconds, depth).analyse(engine)


class _Analyst:
    def __init__(self, board: chess.Board, seconds: float, depth: int | None) -> None:
        self._began, self._seconds = time.monotonic(), seconds
        self._board, self._depth = board, depth
        self._root, self._clock = position_of(board), board.halfmove_clock
        self._deepening = Deepening(self._root, self._clock, self._at(1))
        self._planner = Planner(self._hint, self._at(1))
        self._engine_moves: dict[bytes, int] = {}
        self._tried: set[tuple[int, int]] = set()
        self._proof: Proof | None = None

    def analyse(self, engine: str | None) -> Analysis:
        with contextlib.suppress(OutOfTime):
            self._accept(self._planner.attack(self._root, self._clock, SHORT_MATE))
        self._search(_SEARCH_BEFORE_ENGINE_ENDS if engine else _SEARCH_ENDS)
        if not engine or self._proof:
            return self._result(self._deepening.ranking())
        from tot_lang.worlds.chess import uci  # It loads asyncio, which nothing else in the worker needs.

        name = Path(engine).name
        try:
            ranking = uci.rank(engine, self._board, self._at(_ENGINE_ENDS), self._depth)
        except uci.EngineFailed as failure:
            self._search(_SEARCH_ENDS)
            return self._result(self._deepening.ranking(), note=f"{name} {failure}, so it was not used")
        candidates = [*ranking.candidates, *self._deepening.ranking()]
        chosen = next(one for one in candidates if one.line[0] == ranking.choice)
        self._follow(chosen)
        self._prove(chosen, self._at(1))
        own = self._deepening.best.line[0]
        note = "agrees" if own == ranking.choice else f"preferred {self._board.san(decode(own))}"
        if chosen not in ranking.candidates:
            note += f", and gave the depth, score and line, as {name} showed none for its move"
        return self._result([chosen, *candidates], name, f"the built-in search {note}")

    def _at(self, share: float) -> float:
        return self._began + share * self._seconds

    def _search(self, share: float) -> None:
        deepening, deadline = self._deepening, self._at(share)
        deepening.searcher.deadline = deadline
        with contextlib.suppress(OutOfTime):
            while deepening.depth < (self._depth or MAX_DEPTH) and not self._is_settled():
                deepening.deepen()
                # Only half the time left: a deeper search may find a shorter mate, easier to prove.
                self._prove(deepening.best, (time.monotonic() + deadline) / 2)
        if share == _SEARCH_ENDS:
            self._tried.clear()
            self._prove(deepening.best, self._at(1))

    def _is_settled(self) -> bool:
        depth, mate = self._deepening.depth, mate_in(self._deepening.best.score)
        if self._proof:
            return depth >= _REFUTING_DEPTH
        return mate is not None and depth > 2 * abs(mate) + 2

    def _prove(self, candidate: Candidate, deadline: float) -> None:
        move, moves = candidate.line[0], mate_in(candidate.score) or 0
        if self._proof or moves <= 0 or (move, moves) in self._tried:
            return
        self._tried.add((move, moves))
        after = play(self._root, move, checker(self._root) != NOWHERE)
        assert after is not None
        self._planner.deadline = deadline
        with contextlib.suppress(OutOfTime):
            self._accept(
                self._planner.after_attack(move, after, clock_after(self._root, move, self._clock), moves)
            )

    def _accept(self, plan: Plan | None) -> None:
        if plan and (lines := checked_lines(self._board.copy(), plan, self._at(1))):
            self._proof = Proof(plan, lines)

    def _follow(self, candidate: Candidate) -> None:
        position: Position | None = self._root
        for move in candidate.line:
            assert position is not None
            self._engine_moves[bytes(position)] = move
            position = play(position, move, checker(position) != NOWHERE)

    def _hint(self, position: Position) -> int:
        return self._engine_moves.get(bytes(position)) or self._deepening.searcher.best_move(position)

    def _result(self, ranking: Sequence[Candidate], engine: str | None = None, note: str = "") -> Analysis:
        if self._proof:
            line = self._proof.plan.longest_line()
            ranking = [Candidate(line, MATE - len(line), len(line)), *ranking]
        firsts: dict[int, Candidate] = {}
        for candidate in ranking:
            firsts.setdefault(candidate.line[0], candidate)
        return Analysis(list(firsts.values()), self._proof, engine, note)
