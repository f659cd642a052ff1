"""An analysis in chess notation and in words: the answer, its evidence, and each rival's refutation."""

from collections.abc import Sequence
from dataclasses import dataclass

import chess

from tot_lang.worlds.chess.analysis import Analysis
from tot_lang.worlds.chess.deepening import Bound, Candidate, mate_in
from tot_lang.worlds.chess.fen import side_name
from tot_lang.worlds.chess.position import decode

MAX_LINE, MAX_RIVAL_LINE = 12, 6  # In plies. A proved mate is shown to its end.
_RIVALS_IN_TEXT = 3


@dataclass(frozen=True)
class Variation:
    move: str  # In UCI notation.
    san: str
    line: tuple[str, ...]  # In SAN, from the move itself.
    score: float | None  # In pawns, for the side to move; None where `mate` is given.
    mate: int | None  # In moves; negative if the side to move is mated.
    bound: Bound
    depth: int  # In plies; 0 if the time ran out before the move was searched.

    @property
    def worth(self) -> str:
        if self.mate is None:
            return f"{self.bound} {self.score:+.2f}".removeprefix("exact ")
        mate = f"mate in {self.mate}" if self.mate > 0 else f"mated in {-self.mate}"
        return mate + {"exact": "", "at most": " at best", "at least": " at worst"}[self.bound]


@dataclass(frozen=True)
class Rival(Variation):
    refutation: str


@dataclass(frozen=True)
class BestMove(Variation):
    engine: str | None  # The UCI engine that chose it.
    rivals: tuple[Rival, ...]  # Every other legal move, the strongest first.

    def __str__(self) -> str:
        lines = [f"{self.san} ({self.move}), {self.worth}: {' '.join(self.line)}"]
        lines += [f"not {rival.san}: {rival.refutation}" for rival in self.rivals[:_RIVALS_IN_TEXT]]
        more = len(self.rivals) - _RIVALS_IN_TEXT
        return "\n".join([*lines, f"and {more} more"] if more > 0 else lines)


def best_move(board: chess.Board, analysis: Analysis) -> BestMove:
    first, *others = analysis.ranking
    best = _variation(board, first, len(first.line) if analysis.proof else MAX_LINE)
    rivals = []
    for candidate in others:
        rival = _variation(board, candidate, MAX_RIVAL_LINE)
        rivals.append(
            Rival(**vars(rival), refutation=_refutation(rival, best, candidate.score - first.score))
        )
    return BestMove(**vars(best), engine=analysis.engine, rivals=tuple(rivals))


def evidence(best: BestMove, analysis: Analysis) -> str:
    if analysis.proof and best.mate == 1:
        found = f"{best.san} is checkmate"
    elif analysis.proof:
        lines = analysis.proof.lines
        found = f"{best.san} mates within {best.mate} moves: every defence was played out to checkmate"
        found += f" ({lines:,} line{'' if lines == 1 else 's'})"
    elif best.depth == 0:
        found = f"the time ran out before any search, so {best.san} is only the greediest move"
    else:
        found = f"{analysis.engine or 'a search'} at depth {best.depth} chose {best.san} ({best.worth})"
        found += "; the mate was not proved" if (best.mate or 0) > 0 else ""
    return "; ".join(filter(None, [found, analysis.note]))


def _variation(board: chess.Board, candidate: Candidate, plies: int) -> Variation:
    board = board.copy(stack=False)
    line = tuple(board.san_and_push(decode(move)) for move in candidate.line[:plies])
    mate = mate_in(candidate.score)
    score = None if mate else candidate.score / 100
    return Variation(
        decode(candidate.line[0]).uci(), line[0], line, score, mate, candidate.bound, candidate.depth
    )


def _refutation(rival: Variation, best: Variation, lead: int) -> str:
    if rival.depth == 0:
        return "the time ran out before it was searched"
    if rival.line[1:]:
        result = f"after {' '.join(rival.line[1:])}, {rival.worth}"
    else:
        result = "it mates too" if rival.mate == 1 else "it draws" if rival.score == 0 else rival.worth
    result += f" (depth {rival.depth})"
    if lead > 0:
        return f"{result}, but {best.san} was preferred by a later search"
    return f"{result}, no better than {best.san}" if lead == 0 else result


def in_words(board: chess.Board, line: Sequence[str]) -> str:
    """For a model, which reads notation badly."""
    board, sentences = board.copy(stack=False), []
    for san in line:
        move = board.parse_san(san)
        piece, victim = board.piece_type_at(move.from_square), board.piece_type_at(move.to_square)
        taken = chess.piece_name(victim or chess.PAWN)
        action = f"captures the {taken} on" if board.is_capture(move) else "moves to"
        words = f"{side_name(board.turn)}'s {chess.piece_name(piece or chess.PAWN)} {action} "
        words += chess.square_name(move.to_square)
        words += f" and becomes a {chess.piece_name(move.promotion)}" if move.promotion else ""
        sentences.append(words + {"+": ", with check.", "#": ", which is checkmate."}.get(san[-1], "."))
        board.push(move)
    return " ".join(sentences)
