"""The rules of movement on plain lists, for the inner loops where python-chess is too slow.

A position is its 64 squares and then the fields named below; `bytes(position)` is an exact key for it.
A move is `origin | target << 6 | promotion << 12`. Nothing here is trusted with a proof.
"""

from collections.abc import Iterator
from itertools import compress

import chess

from tot_lang.worlds.chess.geometry import (
    ALIGNED,
    BISHOP,
    BISHOP_RAYS,
    BLACK,
    KIND,
    KING,
    KNIGHT,
    PAWN,
    QUEEN,
    RAYS,
    REACH,
    REACH_SETS,
    ROOK,
    ROOK_RAYS,
    SQUARES,
    WHITE,
    cures,
)

Position = list[int]
SIDE, CASTLING, EN_PASSANT, WHITE_KING, BLACK_KING = range(64, 69)
KING_OF = {WHITE: WHITE_KING, BLACK: BLACK_KING}
NOWHERE = -1

_CORNERS = (chess.H1, chess.A1, chess.H8, chess.A8)  # One bit of the castling rights each.
_RIGHTS_LOST = [0] * 64
_RIGHTS_LOST[chess.E1], _RIGHTS_LOST[chess.E8] = 0b0011, 0b1100
for _bit, _corner in enumerate(_CORNERS):
    _RIGHTS_LOST[_corner] = 1 << _bit


def position_of(board: chess.Board) -> Position:
    position = [0] * 69
    for square, piece in board.piece_map().items():
        side = WHITE if piece.color == chess.WHITE else BLACK
        position[square] = side + piece.piece_type
        if piece.piece_type == KING:
            position[KING_OF[side]] = square
    position[SIDE] = WHITE if board.turn == chess.WHITE else BLACK
    position[CASTLING] = sum(
        _RIGHTS_LOST[corner] for corner in chess.SquareSet(board.clean_castling_rights())
    )
    position[EN_PASSANT] = board.ep_square or 0
    return position


def encode(move: chess.Move) -> int:
    return move.from_square | move.to_square << 6 | (move.promotion or 0) << 12


def decode(move: int) -> chess.Move:
    return chess.Move(move & 63, move >> 6 & 63, move >> 12 or None)


def attacker(position: Position, square: int, side: int) -> int:
    """The square of one of `side`'s pieces that attacks `square`, or NOWHERE."""
    queen, piece = side + QUEEN, side + ROOK
    for ray in ROOK_RAYS[square]:
        for origin in ray:
            if found := position[origin]:
                if found == piece or found == queen:  # noqa: SIM109 (a tuple is slower)
                    return origin
                break
    piece = side + BISHOP
    for ray in BISHOP_RAYS[square]:
        for origin in ray:
            if found := position[origin]:
                if found == piece or found == queen:  # noqa: SIM109
                    return origin
                break
    piece = side + PAWN
    for origin in REACH[piece ^ BLACK][square]:
        if position[origin] == piece:
            return origin
    piece = side + KNIGHT
    for origin in REACH[piece][square]:
        if position[origin] == piece:
            return origin
    origin = position[KING_OF[side]]
    return origin if origin in REACH_SETS[KING][square] else NOWHERE


def checker(position: Position) -> int:
    """The square of a piece that checks the side to move, or NOWHERE."""
    side = position[SIDE]
    return attacker(position, position[KING_OF[side]], side ^ BLACK)


def may_check(position: Position, move: int) -> bool:
    """A quick test that is true of every move that gives check, and of some others."""
    origin, target = move & 63, move >> 6 & 63
    piece = position[origin]
    king = position[BLACK_KING if piece < BLACK else WHITE_KING]
    return (
        king in REACH_SETS[piece][target]
        or origin in ALIGNED[king]
        or move >= 1 << 12
        or target == position[EN_PASSANT]
        or (piece & KIND == KING and abs(target - origin) == 2)
    )


def captures(position: Position) -> list[int]:
    """Captures and promotions to a queen, the greatest victim first. Some may expose the king."""
    side, en_passant = position[SIDE], position[EN_PASSANT]
    found = []  # Each move below its rank in the order, so that sorting needs no key.
    for origin in compress(SQUARES, position):
        piece = position[origin]
        if piece & BLACK != side:
            continue
        kind = piece - side
        start = (KING - kind) << 16 | origin
        if kind == PAWN:
            ahead = origin - 8 if side else origin + 8
            if not 8 <= ahead < 56:
                start |= QUEEN << 12
                if not position[ahead]:
                    found.append(ROOK << 19 | start | ahead << 6)
            for target in REACH[piece][origin]:
                if victim := position[target]:
                    if victim & BLACK != side:
                        found.append((victim & KIND) << 19 | start | target << 6)
                elif en_passant and target == en_passant:
                    found.append(PAWN << 19 | start | target << 6)
        elif kind in RAYS:
            for ray in RAYS[kind][origin]:
                for target in ray:
                    if victim := position[target]:
                        if victim & BLACK != side:
                            found.append((victim & KIND) << 19 | start | target << 6)
                        break
        else:
            for target in REACH[piece][origin]:
                if (victim := position[target]) and victim & BLACK != side:
                    found.append((victim & KIND) << 19 | start | target << 6)
    if not found:
        return found
    found.sort(reverse=True)
    return [ranked & 0xFFFF for ranked in found]


def quiet_moves(position: Position) -> list[int]:
    """The moves that `captures` leaves out, lesser promotions among them. Some may expose the king."""
    side = position[SIDE]
    found = []
    for origin in compress(SQUARES, position):
        piece = position[origin]
        if piece & BLACK != side:
            continue
        kind = piece - side
        if kind == PAWN:
            forward = -8 if side else 8
            ahead = origin + forward
            if not 8 <= ahead < 56:
                found += _lesser_promotions(position, origin, ahead)
            elif not position[ahead]:
                found.append(origin | ahead << 6)
                if origin >> 3 == (6 if side else 1) and not position[ahead + forward]:
                    found.append(origin | (ahead + forward) << 6)
        elif kind in RAYS:
            for ray in RAYS[kind][origin]:
                for target in ray:
                    if position[target]:
                        break
                    found.append(origin | target << 6)
        else:
            for target in REACH[piece][origin]:
                if not position[target]:
                    found.append(origin | target << 6)
    if position[CASTLING]:
        found += _castlings(position)
    return found


def _lesser_promotions(position: Position, origin: int, ahead: int) -> list[int]:
    targets = [at for at in REACH[position[origin]][origin] if position[at] & BLACK != position[SIDE]]
    targets = [at for at in targets if position[at]] + ([] if position[ahead] else [ahead])
    return [origin | target << 6 | kind << 12 for target in targets for kind in (KNIGHT, ROOK, BISHOP)]


def _castlings(position: Position) -> Iterator[int]:
    side = position[SIDE]
    king = position[KING_OF[side]]
    for corner in _CORNERS[2:] if side else _CORNERS[:2]:
        way = 1 if corner > king else -1
        if (
            position[CASTLING] & _RIGHTS_LOST[corner]
            and not any(position[king + way : corner : way])
            and attacker(position, king, side ^ BLACK) == NOWHERE
            and attacker(position, king + way, side ^ BLACK) == NOWHERE
        ):
            yield king | (king + 2 * way) << 6


def evasions(position: Position, check: int) -> list[int]:
    """The moves that might answer a check from that square."""
    king = position[KING_OF[position[SIDE]]]
    targets = {*cures(king, check), position[EN_PASSANT]}
    moves = captures(position) + quiet_moves(position)
    return [move for move in moves if move >> 6 & 63 in targets or move & 63 == king]


def play(position: Position, move: int, in_check: bool) -> Position | None:
    """The position after a generated move, or None if it leaves the mover's king attacked."""
    origin, target = move & 63, move >> 6 & 63
    side, piece = position[SIDE], position[origin]
    after = position[:]
    after[origin], after[target], after[SIDE], after[EN_PASSANT] = 0, piece, side ^ BLACK, 0
    king = position[BLACK_KING if side else WHITE_KING]
    risky = in_check or origin in ALIGNED[king]
    if piece - side == PAWN:
        if move >= 1 << 12:
            after[target] = side + (move >> 12)
        elif target == position[EN_PASSANT]:
            after[origin & 56 | target & 7], risky = 0, True
        elif origin ^ target == 16:
            after[EN_PASSANT] = (origin + target) >> 1
    elif origin == king:
        after[KING_OF[side]] = king = target
        risky = True
        if abs(target - origin) == 2:
            after[origin + 3 if target > origin else origin - 4] = 0
            after[(origin + target) >> 1] = side + ROOK
    if risky and attacker(after, king, side ^ BLACK) != NOWHERE:
        return None
    if after[CASTLING]:
        after[CASTLING] &= ~(_RIGHTS_LOST[origin] | _RIGHTS_LOST[target])
    return after


def successors(position: Position) -> Iterator[tuple[int, Position]]:
    """Each legal move, and where it leads."""
    check = checker(position)
    for move in captures(position) + quiet_moves(position) if check == NOWHERE else evasions(position, check):
        if after := play(position, move, check != NOWHERE):
            yield move, after


def clock_after(position: Position, move: int, clock: int) -> int:
    """The plies since a capture or a pawn's move, for the fifty-move rule."""
    return 0 if position[move >> 6 & 63] or position[move & 63] & KIND == PAWN else clock + 1
