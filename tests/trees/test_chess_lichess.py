"""Lichess's puzzle format. The rows are made up."""

import json
import subprocess
import sys

import pytest

from tot_lang import InputError
from tot_lang.analysis import grading
from tot_lang.data import read_problems

HEADER = "PuzzleId,FEN,Moves,Rating,RatingDeviation,Popularity,NbPlays,Themes,GameUrl"
TWO_ROOKS = ("7k/5ppp/8/8/8/8/8/RR2K3 b - - 0 1", "h8g8 a1a8")
TWO_WAYS = ("1k6/8/2K5/8/8/8/8/7R b - - 0 1", "b8a8 c6b6 a8b8 h1h8")
FORK = ("r4k2/7p/8/3N4/8/8/7P/4K3 b - - 0 1", "f8e8 d5c7 e8d7 c7a8")


def write(tmp_path, *puzzles):
    path = tmp_path / "puzzles.csv"
    rows = [f"0000{n},{fen},{moves},1500,75,90,100,short," for n, (fen, moves) in enumerate(puzzles)]
    path.write_text("\n".join([HEADER, *rows]))
    return path


def read(tmp_path, *puzzles):
    return read_problems(write(tmp_path, *puzzles), ["fen", "engine"], ["fen"])


def test_the_opponents_move_is_played_first(tmp_path):
    data = read(tmp_path, FORK)
    assert data.format == "lichess"
    assert data.problems[0].inputs == {"fen": "r3k3/7p/8/3N4/8/8/7P/4K3 w - - 1 2"}
    assert data.problems[0].expected == "d5c7"


@pytest.mark.parametrize(
    ("puzzle", "answer", "correct"),
    [
        (FORK, "d5c7", True),
        (FORK, " Nc7+ ", True),
        (FORK, {"move": "d5c7"}, True),
        (FORK, "Nf6+", False),
        (FORK, {"move": "d5f6", "mate": 2}, False),
        (FORK, "0000", False),
        (FORK, "the knight", False),
        (FORK, None, False),
        (TWO_ROOKS, "b1b8", True),
        (TWO_ROOKS, "b1b7", False),
        (TWO_WAYS, "Kc7", True),
        (TWO_WAYS, "Rh2", False),
        (TWO_WAYS, {"move": "h1h2", "mate": 3}, True),
        (TWO_WAYS, {"move": "h1h7", "mate": 3}, False),  # It takes four moves.
        (TWO_WAYS, {"move": "h1b1", "mate": 1}, False),
    ],
)
def test_the_puzzles_move_or_a_forced_mate_is_right(tmp_path, puzzle, answer, correct):
    assert grading.grade(read(tmp_path, puzzle).problems[0], answer).correct is correct


def test_rows_that_cannot_be_played_are_skipped(tmp_path):
    fen = FORK[0]
    data = read(
        tmp_path, ("nonsense", "e2e4 e7e5"), (fen, "f8e8"), (fen, "0000 d5c7"), (fen, "f8e8 a1a2"), FORK
    )
    assert [problem.number for problem in data.problems] == [5]
    assert [skipped.place.line for skipped in data.skipped] == [2, 3, 4, 5]


def test_a_missing_extra_names_its_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "chess", None)
    with pytest.raises(InputError, match=r'pip install "tot_lang\[chess\]"'):
        read(tmp_path, FORK)


def test_eval(tmp_path):
    path = write(tmp_path, TWO_ROOKS, TWO_WAYS, FORK)
    command = [sys.executable, "-m", "tot_lang", "eval", "chess", str(path), "--json", "--input", "plies=4"]
    report = json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
    assert [report[key] for key in ("n", "correct", "verified", "wrong_verified")] == [3, 3, 2, 0]
