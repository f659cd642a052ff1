"""Where pieces reach on an empty board. Squares run from a1 = 0 to h8 = 63, as in python-chess."""

from collections.abc import Sequence

# A piece is its side plus its kind, and an empty square is 0.
WHITE, BLACK = 0, 8
PAWN, KNIGHT, BISHOP, ROOK, QUEEN, KING = range(1, 7)
KIND = 7  # The mask that takes the side off a piece.
SQUARES = range(64)

Step = tuple[int, int]
Ray = tuple[int, ...]

_STRAIGHT = ((0, 1), (0, -1), (1, 0), (-1, 0))
_DIAGONAL = ((1, 1), (1, -1), (-1, 1), (-1, -1))
_JUMPS = ((1, 2), (2, 1), (2, -1), (1, -2), (-1, -2), (-2, -1), (-2, 1), (-1, 2))


def _ray(square: int, step: Step) -> Ray:
    places = ((square % 8 + n * step[0], square // 8 + n * step[1]) for n in range(1, 8))
    return tuple(8 * rank + file for file, rank in places if 0 <= file < 8 and 0 <= rank < 8)


def _rays(steps: Sequence[Step], length: int = 7) -> list[tuple[Ray, ...]]:
    return [tuple(ray[:length] for step in steps if (ray := _ray(square, step))) for square in SQUARES]


def _flat(rays: list[tuple[Ray, ...]]) -> list[Ray]:
    return [sum(from_square, ()) for from_square in rays]


ROOK_RAYS, BISHOP_RAYS, QUEEN_RAYS = _rays(_STRAIGHT), _rays(_DIAGONAL), _rays(_STRAIGHT + _DIAGONAL)
RAYS = {BISHOP: BISHOP_RAYS, ROOK: ROOK_RAYS, QUEEN: QUEEN_RAYS}

REACH: list[list[Ray]] = [[] for _ in range(BLACK + KING + 1)]
"""By piece and square: the squares that it attacks."""
for _side, _forward in ((WHITE, 1), (BLACK, -1)):
    REACH[_side + PAWN] = _flat(_rays(((-1, _forward), (1, _forward)), 1))
    REACH[_side + KNIGHT] = _flat(_rays(_JUMPS, 1))
    REACH[_side + KING] = _flat(_rays(_STRAIGHT + _DIAGONAL, 1))
    for _kind, _lines in RAYS.items():
        REACH[_side + _kind] = _flat(_lines)

REACH_SETS = [[frozenset(targets) for targets in by_square] for by_square in REACH]
ALIGNED = REACH_SETS[QUEEN]


def cures(king: int, checker: int) -> Ray:
    """Where a piece other than the king must land to end a check."""
    for ray in QUEEN_RAYS[king]:
        if checker in ray:
            return ray[: ray.index(checker) + 1]
    return (checker,)


def distance(one: int, other: int) -> int:
    """In king's moves."""
    return max(abs(one % 8 - other % 8), abs(one // 8 - other // 8))
