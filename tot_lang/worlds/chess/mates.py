"""Proving a mate: a plan that answers every defence is built here, and then checked with python-chess."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import chess

from tot_lang.worlds.chess.alphabeta import FIFTY_MOVES, MAX_REMEMBERED, Line, OutOfTime
from tot_lang.worlds.chess.position import (
    NOWHERE,
    Position,
    captures,
    checker,
    clock_after,
    decode,
    encode,
    may_check,
    play,
    quiet_moves,
    successors,
)


@dataclass(frozen=True, slots=True)
class Plan:
    """The attacker's move, and what follows each defence. With no defences, the move is mate."""

    move: int
    answers: Mapping[int, "Plan"]
    length: int = 1  # The attacker's moves in its longest line.

    def longest_line(self) -> Line:
        if not self.answers:
            return (self.move,)
        defence = max(self.answers, key=lambda move: self.answers[move].length)
        return (self.move, defence, *self.answers[defence].longest_line())


class Planner:
    """Tries every attack and every defence; `hint` only chooses which to try first."""

    def __init__(self, hint: Callable[[Position], int], deadline: float) -> None:
        self.deadline = deadline
        self._hint = hint
        self._known: dict[tuple[bytes, int, int], Plan | None] = {}
        self._last_attack: dict[int, int] = {}
        self._last_defence: dict[int, int] = {}

    def attack(self, position: Position, clock: int, moves: int) -> Plan | None:
        """A mate within so many moves."""
        # The clock tells positions apart only where it could run out before the mate.
        key = (bytes(position), moves, max(clock, FIFTY_MOVES - 2 * moves))
        if key in self._known:
            return self._known[key]
        if time.monotonic() > self.deadline:
            raise OutOfTime
        plan = self.attack(position, clock, 1) if moves > 1 else None
        if plan is None:
            for move, after in self._attacks(position, moves):
                if plan := self.after_attack(move, after, clock_after(position, move, clock), moves):
                    self._last_attack[moves] = move
                    break
        if len(self._known) >= MAX_REMEMBERED // 4:
            self._known.clear()
        self._known[key] = plan
        return plan

    def after_attack(self, move: int, position: Position, clock: int, moves: int) -> Plan | None:
        """A mate within so many moves, the first of which has led to `position`."""
        if moves == 1 or clock >= FIFTY_MOVES:
            return Plan(move, {}) if checker(position) != NOWHERE and not any(successors(position)) else None
        likely = (self._last_defence.get(moves), self._hint(position))
        answers = {}
        for defence, after in sorted(successors(position), key=lambda pair: pair[0] not in likely):
            ticks = clock_after(position, defence, clock)
            plan = self.attack(after, ticks, moves - 1) if ticks < FIFTY_MOVES else None
            if plan is None:
                self._last_defence[moves] = defence
                return None
            answers[defence] = plan
        if not answers and checker(position) == NOWHERE:
            return None
        return Plan(move, answers, 1 + max((plan.length for plan in answers.values()), default=0))

    def _attacks(self, position: Position, moves: int) -> Iterator[tuple[int, Position]]:
        in_check = checker(position) != NOWHERE
        hint, last = self._hint(position), self._last_attack.get(moves)
        candidates = sorted(captures(position) + quiet_moves(position), key=lambda m: (m != hint, m != last))
        later = []
        for move in candidates:
            if (moves > 1 or may_check(position, move)) and (after := play(position, move, in_check)):
                if move == hint or checker(after) != NOWHERE:
                    yield move, after
                elif moves > 1:
                    later.append((move, after))
        yield from later


def checked_lines(board: chess.Board, plan: Plan, deadline: float) -> int:
    """How many lines the plan has, if by python-chess's rules all of them end in mate; otherwise 0.

    This is the whole proof: it takes nothing on trust from the code that made the plan.
    """
    if time.monotonic() > deadline:
        raise OutOfTime
    move = decode(plan.move)
    if not board.is_legal(move):
        return 0
    board.push(move)
    try:
        if board.is_checkmate():
            return 1
        if board.halfmove_clock >= FIFTY_MOVES:
            return 0
        lines = 0
        for defence in list(board.legal_moves):
            answer = plan.answers.get(encode(defence))
            if answer is None or answer.length >= plan.length:
                return 0
            board.push(defence)
            try:
                mates = checked_lines(board, answer, deadline) if board.halfmove_clock < FIFTY_MOVES else 0
            finally:
                board.pop()
            if not mates:
                return 0
            lines += mates
        return lines
    finally:
        board.pop()
