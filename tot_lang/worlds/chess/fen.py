"""Reading a position, and telling whether its game is over."""

import re

import chess

from tot_lang.files import decode

MAX_LENGTH = 200
_IMPOSSIBLE = {
    chess.Status.EMPTY_BOARD: "the board is empty",
    chess.Status.MISSING_KING: "a king is missing",
    chess.Status.TOO_MANY_KINGS: "a side has more than one king",
    chess.Status.PAWNS_ON_BACKRANK: "a pawn stands on the first or last rank",
    chess.Status.TOO_MUCH_MATERIAL: "a side has more pieces than promotions could give it",
    chess.Status.INVALID_CASTLING_RIGHTS: "a castling right needs its king and rook on their first squares",
    chess.Status.INVALID_EP_SQUARE: "no pawn has just passed the en passant square",
    chess.Status.OPPOSITE_CHECK: "the side that is not to move is in check",
    chess.Status.IMPOSSIBLE_CHECK: "no move could have given this check",
}


def read_fen(fen: str) -> chess.Board:
    """Raises ValueError with the cause. The fields after the side to move may be left out."""
    if len(fen) > MAX_LENGTH:
        raise ValueError(f"the FEN has {len(fen):,} characters, and may have at most {MAX_LENGTH}")
    fen = _as_typed(fen)
    try:
        board = chess.Board(fen)
    except ValueError as error:
        raise ValueError(f"the FEN cannot be read: {error}") from None
    if len(fen.split()) < 2:
        raise ValueError("the FEN does not say whose move it is: add w or b, and put the whole FEN in quotes")
    if status := board.status():
        causes = [cause for flag, cause in _IMPOSSIBLE.items() if status & flag]
        raise ValueError(f"the position is impossible: {'; '.join(causes)}")
    return board


def _as_typed(fen: str) -> str:
    """It may be pasted from a PGN tag, from a Lichess address, or from a page that has changed its dashes."""
    fen = re.sub(r'^\[FEN\s+"(.*)"\]$', r"\1", decode(fen.encode(), "the FEN").strip())
    fields = re.sub("[–—−]", "-", fen).replace("_", " ").split()
    return " ".join(field.lower() if at == 1 else field for at, field in enumerate(fields))


def side_name(color: chess.Color) -> str:
    return "White" if color == chess.WHITE else "Black"


def ending(board: chess.Board) -> str | None:
    """How the game has ended, if it has."""
    if board.is_checkmate():
        return f"{side_name(board.turn)} is checkmated"
    if board.is_stalemate():
        return f"{side_name(board.turn)} is stalemated"
    if board.is_insufficient_material():
        return "neither side has the pieces to mate"
    return "it is drawn by the 75-move rule" if board.is_seventyfive_moves() else None
