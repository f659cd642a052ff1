"""Lichess's puzzles. The grader shares no code with the world whose answers it grades."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from tot_lang.data.problems import Format, Grade, Problem, Wanted
from tot_lang.data.rows import BadRow, Row
from tot_lang.errors import InputError, needs_extra

if TYPE_CHECKING:
    import chess

_MAX_POSITIONS = 300_000  # A mate that needs more than this to confirm counts as wrong.
_MAX_MATE = 20


class _MateSearch:
    def __init__(self, board: "chess.Board") -> None:
        self._board = board
        self._left = _MAX_POSITIONS

    def mates(self, move: "chess.Move", moves: int) -> bool:
        """Whether the move mates within so many moves, against every defence."""
        board = self._board
        self._left -= 1
        board.push(move)
        try:
            if moves == 1 or not any(board.legal_moves):
                return board.is_checkmate()
            return all(self._fails(defence, moves - 1) for defence in list(board.legal_moves))
        finally:
            board.pop()

    def _fails(self, defence: "chess.Move", moves: int) -> bool:
        board = self._board
        board.push(defence)
        try:
            attacks = sorted(board.legal_moves, key=board.gives_check, reverse=True)
            lengths = range(1, moves + 1)
            return any(self._left > 0 and self.mates(attack, n) for n in lengths for attack in attacks)
        finally:
            board.pop()


def _field(answer: object, name: str) -> object:
    return answer.get(name) if isinstance(answer, Mapping) else getattr(answer, name, None)


def _grade(fen: str, solution: tuple[str, ...], answer: object, inputs: Mapping[str, object]) -> Grade:
    import chess

    board, text = chess.Board(fen), answer if isinstance(answer, str) else _field(answer, "move")
    try:
        move = board.parse_san(text.strip()) if isinstance(text, str) else None
    except ValueError:
        move = None
    if not move:  # A null move parses, and is false.
        return Grade(False)
    if move.uci() == solution[0]:
        return Grade(True)
    # The answer's own claim only says how deep to look.
    claimed = _field(answer, "mate")
    moves = claimed if isinstance(claimed, int) and 0 < claimed <= _MAX_MATE else _mate_length(fen, solution)
    return Grade(_MateSearch(board).mates(move, moves))


def _mate_length(fen: str, solution: tuple[str, ...]) -> int:
    """That of the puzzle's own mate, or else 1."""
    import chess

    board = chess.Board(fen)
    try:
        for move in solution:
            board.push_uci(move)
    except ValueError:
        return 1
    return min((len(solution) + 1) // 2, _MAX_MATE) if board.is_checkmate() else 1


def _read(number: int, row: Row, wanted: Wanted) -> Problem:
    try:
        import chess
    except ImportError:
        raise InputError(needs_extra("Reading Lichess puzzles", "chess")) from None

    moves = row.text("Moves").split()
    if len(moves) < 2:
        raise BadRow("Moves needs the opponent's move and then the solution")
    try:
        board = chess.Board(row.text("FEN"))
        opening = board.push_uci(moves[0])
        first = board.parse_uci(moves[1])
    except ValueError as error:
        raise BadRow(f"the FEN or its Moves cannot be played: {error!s:.200}") from None
    if not opening or not first:
        raise BadRow("Moves holds a null move")
    fen, solution = board.fen(), (first.uci(), *moves[2:])
    return Problem(number, {wanted.names[0]: fen}, solution[0], partial(_grade, fen, solution))


LICHESS = Format("lichess", lambda row, wanted: row.has("FEN", "Moves") and not row.has("answer"), _read)
