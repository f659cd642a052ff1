"""Alpha-beta below one root move. It prunes by guesses, so its word never proves a mate."""

import time
from collections.abc import Iterator

from tot_lang.worlds.chess.evaluation import MATERIAL, Evaluation
from tot_lang.worlds.chess.geometry import BISHOP, BLACK, KIND, KING, KNIGHT, PAWN, WHITE
from tot_lang.worlds.chess.position import (
    EN_PASSANT,
    NOWHERE,
    SIDE,
    Position,
    attacker,
    captures,
    checker,
    clock_after,
    evasions,
    may_check,
    play,
    quiet_moves,
)

MATE = 100_000  # Less the plies that it takes.
MAX_PLY = 120
MATING = MATE - 2 * MAX_PLY  # Scores beyond this are mates.
FIFTY_MOVES = 100
MAX_REMEMBERED = 750_000  # Positions, at about 300 bytes each.
_ALL_BUT_OFFICERS = {
    side: bytes(piece for piece in range(16) if not side + PAWN < piece < side + KING)
    for side in (WHITE, BLACK)
}
_EMPTY_OR_KING = bytes([0, WHITE + KING, BLACK + KING])
_CANNOT_MATE = {b"", *(bytes([side + kind]) for side in (WHITE, BLACK) for kind in (KNIGHT, BISHOP))}

Line = tuple[int, ...]


class OutOfTime(Exception):
    pass


class AlphaBeta:
    """Scores are for the side to move. One outside the window is a bound on the true score."""

    def __init__(self, root: Position, deadline: float, *, selective: bool = True) -> None:
        """Without `selective`, every line is searched to one depth, and scores are those of minimax."""
        self.deadline = deadline
        self.nodes = 0
        self.extend_until = 0  # The ply from which a check no longer earns an extra ply.
        self.evaluation = Evaluation(root)
        self.lines: list[Line] = [()] * (MAX_PLY + 2)  # By ply: the best line from the node just left.
        self._selective = selective
        self._gain = self.evaluation.gain
        self._known: dict[bytes, tuple[int, int, int, int]] = {}  # Depth, least and most score, best move.
        self._path = {bytes(root)}
        self._killers = [0] * (MAX_PLY + 2)
        self._history = {side: [0] * (KING << 12) for side in (WHITE, BLACK)}

    def best_move(self, position: Position) -> int:
        """The move that did best when the position was last searched, or 0."""
        known = self._known.get(bytes(position))
        return known[3] if known else 0

    def search(
        self,
        position: Position,
        static: int,
        check: int,
        clock: int,
        depth: int,
        ply: int,
        alpha: int,
        beta: int,
    ) -> int:
        """`static` is the position's own score, and `check` the square of a checking piece."""
        if depth <= 0 or ply >= MAX_PLY:
            return self.settle(position, static, check, ply, alpha, beta)
        self.nodes += 1
        if not self.nodes & 63 and time.monotonic() > self.deadline:
            raise OutOfTime
        self.lines[ply] = ()
        key = bytes(position)
        if key in self._path or (not clock and key[:64].translate(None, _EMPTY_OR_KING) in _CANNOT_MATE):
            return 0
        if clock >= FIFTY_MOVES:
            is_mated = check != NOWHERE and not any(
                play(position, m, True) for m in evasions(position, check)
            )
            return ply - MATE if is_mated else 0
        # The reply to a root move is its refutation, so that one is always looked for.
        may_cut = beta - alpha == 1 and ply > 1
        first = 0
        if known := self._known.get(key):
            known_depth, least, most, first = known
            if may_cut and known_depth >= depth:
                if (least := _from_root(least, ply)) >= beta:
                    return least
                if (most := _from_root(most, ply)) <= alpha:
                    return most
        if may_cut and self._selective:
            if alpha >= MATE - ply - 1 or beta <= ply - MATE:
                return alpha if alpha > 0 else beta  # A quicker mate is known.
            if static >= beta > -MATING and check == NOWHERE and _has_officer(key):
                score = self._pass(position, static, depth, ply, beta)
                if score >= beta:
                    return min(score, static)
        if not first and depth >= 4 and self._selective:
            self.search(position, static, check, clock, depth - 2, ply, alpha, beta)
            first = self.best_move(position)
        self._path.add(key)
        try:
            score, move = self._try_moves(position, static, check, clock, depth, ply, alpha, beta, first)
        finally:
            self._path.remove(key)
        if len(self._known) >= MAX_REMEMBERED:
            self._known.clear()
        stored = _from_root(score, -ply)
        self._known[key] = (depth, stored if score > alpha else -MATE, stored if score < beta else MATE, move)
        return score

    def _pass(self, position: Position, static: int, depth: int, ply: int, beta: int) -> int:
        """The score if the side to move gave up its turn: if even that is good enough, any move should be."""
        after = position[:]
        after[SIDE] ^= BLACK
        after[EN_PASSANT] = 0
        # One ply is kept where it can be afforded, since only a full ply sees a threat of mate.
        left = max(depth - 3 - depth // 6, 1) if depth > 2 else 0
        return -self.search(after, -static, NOWHERE, 0, left, ply + 1, -beta, 1 - beta)

    def _try_moves(
        self,
        position: Position,
        static: int,
        check: int,
        clock: int,
        depth: int,
        ply: int,
        alpha: int,
        beta: int,
        first: int,
    ) -> tuple[int, int]:
        in_check, search, gain, below = check != NOWHERE, self.search, self._gain, ply + 1
        best, best_move, tried = -MATE, first, 0
        self.lines[ply] = ()
        for move in self._ordered(position, check, ply, first):
            score = static + gain(position, move)
            suspect = may_check(position, move)
            # On the last ply the opponent may stand still, so without a check the move scores no more.
            is_futile = depth == 1 and score <= alpha and tried
            after = None if is_futile and not suspect else play(position, move, in_check)
            gives = checker(after) if after and suspect else NOWHERE
            if is_futile and gives == NOWHERE:
                if score > best:
                    best = score
                continue
            if after is None:
                continue
            tried += 1
            left = depth if gives != NOWHERE and ply < self.extend_until else depth - 1
            ticks, standing = clock_after(position, move, clock), -score
            if tried == 1:
                score = -search(after, standing, gives, ticks, left, below, -beta, -alpha)
            else:
                cut = 0
                if depth >= 3 and tried > 3 and gives == NOWHERE and not in_check and self._selective:
                    cut = _reduction(position, move, depth, tried)
                score = -search(after, standing, gives, ticks, left - cut, below, -alpha - 1, -alpha)
                if score > alpha and (cut or score < beta):
                    score = -search(after, standing, gives, ticks, left, below, -beta, -alpha)
            if score > best:
                best = score
                if score > alpha:
                    alpha, best_move = score, move
                    if score >= beta:
                        if not position[move >> 6 & 63] and not in_check:
                            self._killers[ply] = move
                            self._history[position[SIDE]][move] += depth * depth
                        self.lines[ply] = (move,)
                        break
                    self.lines[ply] = (move, *self.lines[below])
        if not tried:
            return (ply - MATE if in_check else 0), 0
        return best, best_move

    def _ordered(self, position: Position, check: int, ply: int, first: int) -> Iterator[int]:
        """The likeliest moves first, generated only when those before them have not ended the node."""
        if first:
            yield first
        if check != NOWHERE:
            yield from (move for move in evasions(position, check) if move != first)
            return
        sacrifices = []
        for move in captures(position):
            if move == first:
                continue
            if _loses_material(position, move):
                sacrifices.append(move)
            else:
                yield move
        quiet = quiet_moves(position)
        if first in quiet:
            quiet.remove(first)
        if (killer := self._killers[ply]) in quiet:
            quiet.remove(killer)
            yield killer
        yield from sacrifices
        quiet.sort(key=self._history[position[SIDE]].__getitem__, reverse=True)
        yield from quiet

    def settle(self, position: Position, static: int, check: int, ply: int, alpha: int, beta: int) -> int:
        """Play out captures, and answers to check, until the static score can be believed."""
        self.nodes += 1
        if not self.nodes & 63 and time.monotonic() > self.deadline:
            raise OutOfTime
        self.lines[ply] = ()
        in_check = check != NOWHERE
        if ply >= MAX_PLY or (static >= beta and not in_check):
            return static
        best = ply - MATE if in_check else static
        if best > alpha:
            alpha = best
        for move in evasions(position, check) if in_check else captures(position):
            score = static + self._gain(position, move)
            suspect = may_check(position, move)
            if score <= alpha and not suspect and not in_check:
                if score > best:
                    best = score
                continue
            after = play(position, move, in_check)
            if after is None:
                continue
            gives = checker(after) if suspect else NOWHERE
            if in_check:
                if not position[move >> 6 & 63]:
                    gives = NOWHERE  # Quiet checks in answer to checks could go on for ever.
            elif _loses_material(position, move):
                continue
            score = -self.settle(after, -score, gives, ply + 1, -beta, -alpha)
            if score > best:
                best = score
                if score >= beta:
                    break
                if score > alpha:
                    alpha = score
                    self.lines[ply] = (move, *self.lines[ply + 1])
        return best


def _from_root(score: int, ply: int) -> int:
    """A mate is stored by its distance from its own position, and used by its distance from the root."""
    return score - ply if score > MATING else score + ply if score < -MATING else score


def _has_officer(key: bytes) -> bool:
    """With only pawns, having to move is often the whole trouble, so passing says nothing."""
    return bool(key[:64].translate(None, _ALL_BUT_OFFICERS[key[SIDE]]))


def _loses_material(position: Position, move: int) -> bool:
    """Whether the capture takes a lesser piece that is defended."""
    target = move >> 6 & 63
    return (
        MATERIAL[position[move & 63] & KIND] > MATERIAL[position[target] & KIND] + MATERIAL[PAWN]
        and attacker(position, target, position[SIDE] ^ BLACK) != NOWHERE
    )


def _reduction(position: Position, move: int, depth: int, tried: int) -> int:
    """The plies taken off a quiet move that comes late in the order, unless it then surprises."""
    target, piece = move >> 6 & 63, position[move & 63]
    if (
        position[target]
        or (piece == WHITE + PAWN and target >= 40)
        or (piece == BLACK + PAWN and target < 24)
    ):
        return 0
    return 2 if tried > 8 and depth >= 5 else 1
