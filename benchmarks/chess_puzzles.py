"""The `chess` tree on files of Lichess puzzles, beside a random legal move.

python benchmarks/chess_puzzles.py PUZZLES.csv... [--seconds 3] [--engine stockfish]
"""

import argparse
import csv
import statistics
import sys
from collections import Counter
from pathlib import Path

import chess

from tot_lang import load
from tot_lang.analysis.datasets import Problem, read_problems

SHORT_MATES = {"mateIn1", "mateIn2"}


def chance(problem: Problem) -> float:
    """How often a random legal move is the puzzle's own, or mates at once."""
    board = chess.Board(str(problem.inputs["fen"]))
    moves = [move.uci() for move in board.legal_moves]
    right = 0
    for move in moves:
        board.push_uci(move)
        right += move == problem.expected or board.is_checkmate()
        board.pop()
    return right / len(moves)


def worker_megabytes() -> str:
    """The peak of the largest child process that has ended, and of this one."""
    if sys.platform == "win32":
        return "not measured"
    import resource

    unit = 2**20 if sys.platform == "darwin" else 2**10
    own, child = (
        resource.getrusage(who).ru_maxrss // unit for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    return f"{own} MB in this process, {child} MB in its largest child"


def measure(path: Path, flags: argparse.Namespace) -> None:
    problems = read_problems(path, ["fen"], ["fen"]).problems[flags.start - 1 :][: flags.limit]
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    counts, depths, seconds = Counter[str](), [], []
    settings = {"reasoning.budget.seconds": flags.seconds}
    with load("chess", runs=None, overrides=settings) as solve:
        for problem in problems:
            result = solve(**problem.inputs, engine=flags.engine)
            row = rows[problem.number - 1]
            themes = set(row["Themes"].split())
            correct, verified = bool(problem.grade(result.answer).correct), result.status == "verified"
            counts.update(
                {
                    "correct": correct,
                    "verified": verified,
                    "wrong and verified": verified and not correct,
                    "mates": "mate" in themes,
                    "mates verified": "mate" in themes and verified,
                    "mates in one or two": bool(themes & SHORT_MATES),
                    "mates in one or two verified": bool(themes & SHORT_MATES) and verified,
                    "no answer": result.answer is None,
                    "chosen by the engine": bool(result.answer and result.answer.engine),
                }
            )
            seconds.append(result.usage.seconds)
            if result.answer and not verified:
                depths.append(result.answer.depth)
            if not correct:
                print(f"  missed {row['PuzzleId']} ({problem.expected}): {result.evidence}", flush=True)
    print(f"{path.name}: n {len(problems)}, " + ", ".join(f"{name} {int(n)}" for name, n in counts.items()))
    print(
        f"  a random legal move {sum(map(chance, problems)):.1f}, "
        f"median depth when unverified {statistics.median(depths or [0])}, longest {max(seconds):.2f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--seconds", type=float, default=3.0)
    parser.add_argument("--engine")
    parser.add_argument("--start", type=int, default=1)
    parser.add_argument("--limit", type=int)
    flags = parser.parse_args()
    for path in flags.files:
        measure(path, flags)
    print(f"peak memory: {worker_megabytes()}")


if __name__ == "__main__":
    main()
