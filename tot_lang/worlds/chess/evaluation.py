"""What a piece is worth on a square, in hundredths of a pawn.

The table is fitted once to the position asked about (its phase, its kings and its passed pawns), so that
scoring a move inside the search takes three look-ups.
"""

from tot_lang.worlds.chess.geometry import (
    BISHOP,
    BLACK,
    KIND,
    KING,
    KNIGHT,
    PAWN,
    QUEEN,
    ROOK,
    SQUARES,
    WHITE,
    distance,
)
from tot_lang.worlds.chess.position import EN_PASSANT, KING_OF, SIDE, Position

MATERIAL = (0, 100, 320, 330, 510, 960, 0)
_PAWN_ADVANCE = (0, 0, 2, 6, 14, 30, 50, 0)  # By rank, from the pawn's own side.
_PASSED_PAWN = (0, 8, 10, 20, 36, 60, 100, 0)
_CENTRE_PULL = {KNIGHT: 7, BISHOP: 4, ROOK: 1, QUEEN: 2}
_KING_PULL = {KNIGHT: 4, BISHOP: 1, ROOK: 2, QUEEN: 5}
_FULL_ARMY = 2 * (MATERIAL[KNIGHT] + MATERIAL[BISHOP] + MATERIAL[ROOK]) + MATERIAL[QUEEN]


class Evaluation:
    def __init__(self, root: Position) -> None:
        self._worth = [[0] * 64 for _ in range(BLACK + KING + 1)]
        for side in (WHITE, BLACK):
            enemies = [(at, root[at] & KIND) for at in SQUARES if root[at] and root[at] & BLACK != side]
            army = min(1.0, sum(MATERIAL[kind] for _, kind in enemies if kind != PAWN) / _FULL_ARMY)
            # Mirrored for Black, so that both sides play up the board.
            mirror = 56 if side else 0
            pawns = [at ^ mirror for at, kind in enemies if kind == PAWN]
            king = root[KING_OF[side ^ BLACK]] ^ mirror
            for kind in range(PAWN, KING + 1):
                self._worth[side + kind] = [
                    MATERIAL[kind] + round(_placement(kind, at ^ mirror, army, pawns, king)) for at in SQUARES
                ]

    def score(self, position: Position) -> int:
        """For the side to move."""
        return sum(
            self._worth[position[at]][at] * (1 if position[at] & BLACK == position[SIDE] else -1)
            for at in SQUARES
        )

    def gain(self, position: Position, move: int) -> int:
        """What the move adds to the mover's score."""
        origin, target, worth = move & 63, move >> 6 & 63, self._worth
        piece = position[origin]
        gain = worth[piece][target] - worth[piece][origin] + worth[position[target]][target]
        kind = piece & KIND
        if kind == PAWN:
            if move >= 1 << 12:
                gain += worth[piece - PAWN + (move >> 12)][target] - worth[piece][target]
            elif target == position[EN_PASSANT]:
                gain += worth[piece ^ BLACK][origin & 56 | target & 7]
        elif kind == KING and abs(target - origin) == 2:
            rook = worth[piece - KING + ROOK]
            gain += rook[(origin + target) >> 1] - rook[origin + 3 if target > origin else origin - 4]
        return gain


def _placement(kind: int, square: int, army: float, enemy_pawns: list[int], enemy_king: int) -> float:
    """`army` runs from 0, when the enemy has only pawns, to 1 when it has all its pieces."""
    file, rank = square % 8, square // 8
    central_file = min(file, 7 - file)
    centre = central_file + min(rank, 7 - rank) - 3
    if kind == PAWN:
        passed = not any(abs(at % 8 - file) <= 1 and at // 8 > rank for at in enemy_pawns)
        advance = _PAWN_ADVANCE[rank] + passed * _PASSED_PAWN[rank] * (1 - army / 2)
        return advance + army * 5 * (central_file - 1) * min(rank - 1, 2)
    if kind == KING:
        sheltered = (15, 25, 10, 0)[central_file] - 18 * min(rank, 4)
        exposure = min(1.0, max(0.0, 2 * army - 0.4))
        return exposure * sheltered + (1 - exposure) * (8 * centre + 2 * (4 - distance(square, enemy_king)))
    bonus = _CENTRE_PULL[kind] * centre + _KING_PULL[kind] * (4 - distance(square, enemy_king))
    if kind == ROOK:
        return bonus + 15 * (rank == 6) + 10 * all(at % 8 != file for at in enemy_pawns)
    return bonus - 12 * army * (rank == 0 and kind != QUEEN)
