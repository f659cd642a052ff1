"""The chess tree on files of Lichess puzzles, beside a random legal move. One line of JSON a file.

python benchmarks/chess_puzzles.py PUZZLES.csv... [--seconds 3 | --plies 3] [--engine stockfish]
"""

import argparse
import csv
import json
import resource
import statistics
import sys
from collections import Counter
from pathlib import Path

import chess

from tot_lang import load
from tot_lang.analysis import grading
from tot_lang.data import read_problems

SHORT_MATES = {"mateIn1", "mateIn2"}


def chance(problem):
    """How often a random legal move is the puzzle's own, or mates at once."""
    board = chess.Board(problem.inputs["fen"])
    moves = [move.uci() for move in board.legal_moves]
    right = 0
    for move in moves:
        board.push_uci(move)
        right += move == problem.expected or board.is_checkmate()
        board.pop()
    return right / len(moves)


def peak_megabytes():
    """This process, and the largest of those below it that have ended: the worker, or the engine."""
    unit = 1 if sys.platform == "darwin" else 1024
    own, child = (
        round(resource.getrusage(who).ru_maxrss * unit / 10**6)
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    return {"this_process": own, "largest_child": child, "sum": own + child}


def measure(path, flags):
    problems = read_problems(path, ["fen"], ["fen"]).problems[flags.start - 1 :][: flags.limit]
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    counts, depths, seconds, missed = Counter(), [], [], []
    budget = {"reasoning.budget.seconds": None if flags.plies else flags.seconds}
    with load("chess", runs=None, overrides=budget) as solve:
        for problem in problems:
            result = solve(**problem.inputs, engine=flags.engine, plies=flags.plies)
            row = rows[problem.number - 1]
            themes = set(row["Themes"].split())
            correct, verified = (
                bool(grading.grade(problem, result.answer).correct),
                result.status == "verified",
            )
            counts.update(
                correct=int(correct),
                verified=int(verified),
                wrong_verified=int(verified and not correct),
                mates=int("mate" in themes),
                mates_verified=int("mate" in themes and verified),
                mates_in_one_or_two=int(bool(themes & SHORT_MATES)),
                mates_in_one_or_two_verified=int(bool(themes & SHORT_MATES) and verified),
                no_answer=int(result.answer is None),
                chosen_by_the_engine=int(bool(result.answer and result.answer.engine)),
            )
            seconds.append(result.usage.seconds)
            if result.answer and not verified:
                depths.append(result.answer.depth)
            if not correct:
                missed.append(row["PuzzleId"])
    return {
        "file": path.name,
        "n": len(problems),
        **counts,
        "random_move_expected": round(sum(map(chance, problems)), 1),
        "median_depth_when_unverified": statistics.median(depths) if depths else None,
        "slowest_seconds": max(seconds),
        "peak_megabytes": peak_megabytes(),
        "missed": missed,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--seconds", type=float, default=3.0)
    parser.add_argument("--plies", type=int, help="a fixed depth, in place of the time limit")
    parser.add_argument("--engine")
    parser.add_argument("--start", type=int, default=1)
    parser.add_argument("--limit", type=int)
    flags = parser.parse_args()
    for path in flags.files:
        print(json.dumps(measure(path, flags)), flush=True)


if __name__ == "__main__":
    main()
