"""The `chess` tree as a user calls it."""

import json
import subprocess
import sys

import chess
import pytest

from tot_lang import InputError, Verdict, load
from tot_lang.events import Limits, Proposed, Settled
from tot_lang.worlds.chess import Chess

FORK = "r3k3/7p/8/3N4/8/8/7P/4K3 w"
BACK_RANK = "6k1/5ppp/8/8/8/8/8/R3K3 w"
KING_HUNT = "r1b1kb1r/pppp1ppp/5q2/4n3/3KP3/2N3PN/PPP4P/R1BQ1B1R b kq"
BUSY = "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq -"


@pytest.fixture(scope="module")
def solve():
    # The model's file does not exist, so any attempt to load it fails the test.
    with load("chess", model="absent.gguf", runs=None, overrides={"reasoning.budget.seconds": 60}) as tree:
        yield tree


def tot(*arguments):
    command = [sys.executable, "-m", "tot_lang", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_the_answer_has_the_move_its_line_and_every_rival(solve):
    events = []
    result = solve.using(on_event=events.append)(FORK, plies=5)
    best, board = result.answer, chess.Board(FORK)
    assert (best.move, best.san, best.mate, result.status) == ("d5c7", "Nc7+", None, "unverified")
    assert best.line[2] == "Nxa8" and best.score > 2
    assert result.path == list(best.line)
    assert sorted(one.move for one in (best, *best.rivals)) == sorted(m.uci() for m in board.legal_moves)
    texts = {event.node: event.text for event in events if isinstance(event, Proposed)}
    pruned = {texts[e.node]: e.reason for e in events if isinstance(e, Settled) and e.stage == "pruned"}
    assert pruned == {rival.san: rival.refutation for rival in best.rivals}
    for rival in best.rivals:
        line = chess.Board(FORK)
        for san in rival.line:
            line.push_san(san)
        assert f"after {rival.line[1]}" in rival.refutation
        assert rival.score < best.score


def test_a_fixed_depth_repeats(solve):
    assert solve(BUSY, plies=3).answer == solve(BUSY, plies=3).answer


@pytest.mark.parametrize(
    ("fen", "san", "mate"),
    [
        (BACK_RANK, "Ra8#", 1),
        ("6k1/5ppp/8/8/8/8/8/R3K3 w - - 99 80", "Ra8#", 1),
        ("6nb/5Ppk/7p/8/8/8/8/K5R1 w", "f8=N#", 1),
        ("kbK5/pp6/1P6/8/8/8/8/R7 w", "Ra6", 2),
        (KING_HUNT, "Bc5+", 3),
        ("4r2k/6pp/8/6N1/2Q5/8/8/6K1 w", "Nf7+", 4),
    ],
)
def test_mates_are_verified(solve, fen, san, mate):
    result = solve(fen)
    assert (result.status, result.answer.san, result.answer.mate) == ("verified", san, mate)
    board = chess.Board(fen)
    for move in result.answer.line:
        board.push_san(move)
    assert board.is_checkmate() and len(board.move_stack) == 2 * mate - 1


def test_a_second_mate_is_not_called_refuted(solve):
    rival = solve("6k1/5ppp/8/8/8/8/8/RR2K3 w").answer.rivals[0]
    assert rival.mate == 1 and "mates too" in rival.refutation


def test_a_lost_position_has_an_unverified_answer(solve):
    result = solve("k7/2K5/8/8/8/8/8/7R b")
    assert (result.status, result.answer.san, result.answer.mate) == ("unverified", "Ka7", -1)
    assert result.answer.rivals == ()


def test_perpetual_check_saves_a_lost_game(solve):
    best = solve("6k1/6p1/8/7Q/8/7K/q7/rr6 w", plies=6).answer
    assert (best.san, best.score) == ("Qe8+", 0)


@pytest.mark.parametrize("nodes", [1, 2, 3, 10])
def test_a_few_nodes_have_the_whole_answer(solve, nodes):
    events = []
    result = solve.using(on_event=events.append, overrides={"reasoning.budget.nodes": nodes})(KING_HUNT)
    assert (result.status, result.answer) == ("verified", solve(KING_HUNT).answer)
    assert sum(isinstance(event, Proposed) for event in events) <= nodes + 1


def test_one_iteration_has_an_answer(solve):
    result = solve.using(overrides={"reasoning.search.max_iterations": 1})(KING_HUNT)
    assert (result.status, result.path) == ("verified", ["Bc5+"])


@pytest.mark.parametrize("seconds", [1e-6, 0.02, 0.3])
def test_any_budget_has_an_answer(solve, seconds):
    result = solve.using(overrides={"reasoning.budget.seconds": seconds})(BUSY)
    assert chess.Move.from_uci(result.answer.move) in chess.Board(BUSY).legal_moves


def test_an_analysis_that_was_cut_off_still_gives_a_move():
    world, limits = Chess(), Limits(seconds=3)
    glance = world.partial(world.start(BUSY, None, None, limits))
    assert chess.Move.from_uci(glance.move) in chess.Board(BUSY).legal_moves
    assert world.partial(world.start("R5k1/5ppp/8/8/8/8/8/4K3 b", None, None, limits)) is None


def test_a_search_with_no_end_is_refused(solve):
    with pytest.raises(InputError, match="would never end"):
        solve.using(overrides={"reasoning.budget.seconds": None})(FORK)
    with pytest.raises(InputError, match="plies must be from 2"):
        solve(FORK, plies=0)


@pytest.mark.parametrize(
    ("fen", "cause"),
    [
        ("", "cannot be read"),
        ("e4 e5", "cannot be read"),
        ("4k3/8/8/8/8/8/4K3 w", "8 rows"),
        ("4k3/8/8/8/8/8/8/R3K3", "whose move"),
        ("4k3/8/8/8/8/8/8/R3K3 w - - x", "half-move clock"),
        ("8/" * 5000, "at most 200"),
        ("8/8/8/8/8/8/8/R3K3 w", "a king is missing"),
        ("4k3/8/8/8/8/8/8/K3K3 w", "more than one king"),
        ("P3k3/8/8/8/8/8/8/4K3 w", "first or last rank"),
        ("4k3/8/8/8/8/P7/PPPPPPPP/4K3 w", "more pieces"),
        ("4k3/8/8/8/8/8/8/R3K3 w K", "castling right"),
        ("4k3/8/8/8/8/8/8/R3K3 w - e6", "en passant"),
        ("R3k3/8/8/8/8/8/8/4K3 w", "not to move is in check"),
        ("4k3/8/3N1N2/8/8/8/8/4K3 b", "given this check"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_fen_is_refused_with_its_cause(solve, fen, cause):
    with pytest.raises(InputError, match=cause):
        solve(fen)


@pytest.mark.parametrize(
    ("fen", "how"),
    [
        ("R5k1/5ppp/8/8/8/8/8/4K3 b", "Black is checkmated"),
        ("k7/2Q5/8/8/8/8/8/4K3 b", "Black is stalemated"),
        ("k7/8/8/8/8/8/8/3BK3 w", "neither side has the pieces"),
        ("k7/8/8/8/8/8/8/3RK3 w - - 150 200", "it is drawn by the 75-move rule"),
    ],
)
def test_a_finished_game_says_so(solve, fen, how):
    result = solve(fen)
    assert result.status == "no_answer"
    assert f"the game is over: {how}" in result.evidence


@pytest.mark.parametrize(
    ("move", "why"),
    [("--", "null move"), ("0000", "null move"), ("Z0", "null move"), ("Qa1", "illegal"), ("?", "invalid")],
)
def test_null_and_illegal_moves_are_rejected(move, why):
    world = Chess()
    state = world.judge(world.start(FORK, None, 2, Limits())).state
    verdict = world.step(state, move)
    assert isinstance(verdict, Verdict) and not verdict.ok and why in verdict.reason
    assert world.step(state, "d5c7").played == ("Nc7+",)


def test_the_command_line_prints_a_summary_and_whole_json():
    plain = tot("run", "chess", BACK_RANK, "-q")
    assert plain.returncode == 0 and "Ra8# (a1a8), mate in 1" in plain.stdout
    answer = json.loads(tot("run", "chess", BACK_RANK, "-q", "--json").stdout)["answer"]
    assert (
        answer["move"] == "a1a8" and len(answer["rivals"]) == chess.Board(BACK_RANK).legal_moves.count() - 1
    )


def test_a_missing_extra_names_its_install_command(tmp_path):
    program = "import sys; sys.modules['chess'] = None; from tot_lang.cli.main import main; sys.exit(main())"
    command = [sys.executable, "-c", program, "run", "chess", FORK]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2
    assert 'pip install "tot_lang[chess]"' in done.stderr and "Traceback" not in done.stderr


@pytest.mark.model
def test_explain_asks_the_model_once(small_model):
    with load("chess", model=small_model, runs=None, explain=True) as solve:
        result = solve(BACK_RANK)
    assert result.explanation.strip() and result.usage.calls == 1
    assert (result.status, result.answer.san) == ("verified", "Ra8#")
