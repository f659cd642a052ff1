"""The fast rules, the search and the mate prover, against python-chess and plain minimax."""

import math
import random
from dataclasses import replace

import chess
import pytest

from tot_lang.worlds.chess import alphabeta
from tot_lang.worlds.chess.alphabeta import MATE, AlphaBeta, OutOfTime
from tot_lang.worlds.chess.analysis import analyse
from tot_lang.worlds.chess.deepening import Candidate, Deepening, mate_in
from tot_lang.worlds.chess.evaluation import Evaluation
from tot_lang.worlds.chess.mates import Plan, Planner, checked_lines
from tot_lang.worlds.chess.position import (
    NOWHERE,
    checker,
    decode,
    encode,
    may_check,
    position_of,
    successors,
)

NEVER = math.inf
# The customary perft positions and their published counts: castling, en passant pins, promotions.
PERFT = [
    (chess.STARTING_FEN, 3, 8_902),
    ("r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq -", 3, 97_862),
    ("8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - -", 4, 43_238),
    ("r3k2r/Pppp1ppp/1b3nbN/nP6/BBP1P3/q4N2/Pp1P2PP/R2Q1RK1 w kq -", 3, 9_467),
    ("rnbq1k1r/pp1Pbppp/2p5/8/2B5/8/PPP1NnPP/RNBQK2R w KQ -", 3, 62_379),
]
SPECIAL_CHECKS = [
    "5k2/8/8/8/8/8/8/4K2R w K -",  # By castling.
    "8/8/8/R2pP2k/8/8/8/K7 w - d6",  # By en passant, along the rank.
    "6k1/8/8/3pP3/8/8/B7/K7 w - d6",  # By en passant, through the captured pawn.
    "8/8/8/2k5/3Pp3/8/8/K7 b - d3",  # En passant answers a check.
    "8/2k1P3/8/8/8/8/8/K7 w - -",  # By promoting to a knight.
]
QUIET_MATE_IN_TWO = "kbK5/pp6/1P6/8/8/8/8/R7 w - - 0 1"  # Ra6, which wins only since Black must move.


def played_boards(seed, plies):
    draw = random.Random(seed)
    board = chess.Board(PERFT[seed % len(PERFT)][0])
    while len(board.move_stack) < plies and not board.is_game_over():
        yield board.copy(stack=False)
        board.push(draw.choice(list(board.legal_moves)))


def sparse_boards(seed, pieces, count):
    draw = random.Random(seed)
    while count:
        board = chess.Board(None)
        for symbol, square in zip(pieces, draw.sample(range(64), len(pieces)), strict=True):
            board.set_piece_at(square, chess.Piece.from_symbol(symbol))
        if board.is_valid() and not board.is_game_over():
            count -= 1
            yield board.mirror() if count % 2 else board


def after(board, move):
    board = board.copy(stack=False)
    board.push(move)
    return board


def forces_mate(board, move, moves):
    board = after(board, move)
    if moves == 1 or not any(board.legal_moves):
        return board.is_checkmate()
    replies = (after(board, defence) for defence in board.legal_moves)
    return all(any(forces_mate(one, attack, moves - 1) for attack in one.legal_moves) for one in replies)


def plan_for(fen, moves):
    board = chess.Board(fen)
    return Planner(lambda _: 0, NEVER).attack(position_of(board), board.halfmove_clock, moves)


@pytest.mark.parametrize(("fen", "depth", "count"), PERFT)
def test_perft(fen, depth, count):
    def leaves(position, depth):
        return sum(leaves(one, depth - 1) for _, one in successors(position)) if depth else 1

    assert leaves(position_of(chess.Board(fen)), depth) == count


def test_moves_checks_and_gains_match_python_chess():
    boards = [*map(chess.Board, SPECIAL_CHECKS), *(b for seed in range(10) for b in played_boards(seed, 60))]
    for board in boards:
        position = position_of(board)
        evaluation, found = Evaluation(position), list(successors(position))
        score = evaluation.score(position)
        assert sorted(move for move, _ in found) == sorted(map(encode, board.legal_moves)), board.fen()
        for move, reached in found:
            expected = after(board, decode(move))
            assert reached == position_of(expected)
            assert (checker(reached) != NOWHERE) == expected.is_check()
            assert may_check(position, move) or not expected.is_check()
            assert evaluation.score(reached) == -(score + evaluation.gain(position, move))


def test_both_colours_are_scored_alike():
    for board in played_boards(1, 40):
        one, other = position_of(board), position_of(board.mirror())
        assert Evaluation(one).score(one) == Evaluation(other).score(other)


def test_alpha_beta_without_its_guesses_is_minimax():
    def minimax(board, searcher, depth, ply):
        if depth == 0:
            position = position_of(board)
            static = searcher.evaluation.score(position)
            return searcher.settle(position, static, checker(position), ply, -MATE, MATE)
        if board.is_insufficient_material():
            return 0
        scores = [-minimax(after(board, move), searcher, depth - 1, ply + 1) for move in board.legal_moves]
        return max(scores, default=ply - MATE if board.is_check() else 0)

    for board in [*sparse_boards(0, "KRPkrp", 6), *sparse_boards(1, "KNPPknpp", 6)]:
        position = position_of(board)
        searcher = AlphaBeta(position_of(chess.Board()), NEVER, selective=False)
        static = searcher.evaluation.score(position)
        score = searcher.search(position, static, checker(position), 0, 3, 0, -MATE, MATE)
        assert score == minimax(board, searcher, 3, 0), board.fen()


def test_exactly_the_mates_in_one_or_two_are_proved_at_their_length():
    lengths = []
    for board in [*sparse_boards(2, "KQRkp", 25), *sparse_boards(3, "KRRkn", 15)]:
        length = next((n for n in (1, 2) if any(forces_mate(board, m, n) for m in board.legal_moves)), None)
        analysis = analyse(board, 60, 2, None)
        proved = analysis.proof.plan.length if analysis.proof else None
        assert proved == length or (length is None and proved > 2), board.fen()
        if proved and proved <= 3:
            assert forces_mate(board, decode(analysis.ranking[0].line[0]), proved)
        lengths.append(length)
    assert {1, 2, None} == set(lengths)


def test_a_plan_passes_only_if_it_meets_every_defence():
    board, plan = chess.Board(QUIET_MATE_IN_TWO), plan_for(QUIET_MATE_IN_TWO, 2)
    assert decode(plan.move).uci() == "a1a6"
    assert checked_lines(board, plan, NEVER) == after(board, decode(plan.move)).legal_moves.count()
    harmless = Plan(encode(chess.Move.from_uci("c8d8")), {})
    for defence in plan.answers:
        rest = {move: answer for move, answer in plan.answers.items() if move != defence}
        for answers in (rest, rest | {defence: harmless}, rest | {defence: Plan(0, {})}):
            assert checked_lines(board, replace(plan, answers=answers), NEVER) == 0
    assert checked_lines(board, replace(plan, length=1), NEVER) == 0
    assert board.fen() == QUIET_MATE_IN_TWO


def test_stalemate_is_no_mate():
    fen = "k7/8/1K6/8/8/8/8/6B1 w"
    assert plan_for(fen, 2) is None
    assert checked_lines(chess.Board(fen), Plan(encode(chess.Move.from_uci("g1h2")), {}), NEVER) == 0


@pytest.mark.parametrize(("clock", "mates"), [(97, True), (98, False), (99, False)])
def test_a_defender_may_claim_the_fifty_move_draw(clock, mates):
    fen = "k7/8/2K5/8/8/8/8/7R w - - {} 80"
    assert (plan_for(fen.format(clock), 2) is not None) == mates
    assert bool(checked_lines(chess.Board(fen.format(clock)), plan_for(fen.format(0), 2), NEVER)) == mates


def test_a_mate_that_the_search_only_claims_is_not_proved(monkeypatch):
    boast = Candidate((encode(chess.Move.from_uci("e2e4")),), MATE - 3, 3)
    monkeypatch.setattr(Deepening, "best", boast)
    analysis = analyse(chess.Board(), 60, 3, None)
    assert mate_in(analysis.ranking[0].score) == 2
    assert analysis.proof is None


def test_with_no_time_at_all_every_move_is_still_ranked():
    board = chess.Board(PERFT[1][0])
    ranking = analyse(board, 0, None, None).ranking
    assert sorted(one.line[0] for one in ranking) == sorted(map(encode, board.legal_moves))


def test_a_search_cut_off_anywhere_keeps_legal_lines(monkeypatch):
    board = chess.Board(PERFT[3][0])
    for ticks in range(0, 60, 3):
        clock = iter(range(10**6))
        monkeypatch.setattr(alphabeta, "time", type("Clock", (), {"monotonic": clock.__next__}))
        deepening = Deepening(position_of(board), 0, ticks)
        with pytest.raises(OutOfTime):
            while True:
                deepening.deepen()
        assert len(deepening.ranking()) == board.legal_moves.count()
        for candidate in deepening.ranking():
            assert board.variation_san(map(decode, candidate.line))


def test_the_table_of_positions_is_bounded(monkeypatch):
    monkeypatch.setattr(alphabeta, "MAX_REMEMBERED", 50)
    deepening = Deepening(position_of(chess.Board("r3k3/7p/8/3N4/8/8/7P/4K3 w")), 0, NEVER)
    while deepening.depth < 6:
        deepening.deepen()
        assert len(deepening.searcher._known) <= 50
    assert decode(deepening.best.line[0]).uci() == "d5c7"
