"""Running the study commands, and an exact solver that shares no code with the game24 world."""

import csv
import itertools
import json
from fractions import Fraction
from pathlib import Path

from tot_lang.cli.main import main

PUZZLES = ["1 2 3 4", "4 9 10 13", "1 1 1 1", "2 2 6 8", "3 3 8 8", "1 5 5 5"]
NARROW = ["--set", "reasoning.search.widen=false", "--set", "reasoning.search.stop=exhaust"]


def tot(capsys, *arguments):
    capsys.readouterr()
    assert main([*map(str, arguments), "--json", "-q"]) == 0, capsys.readouterr().err
    return json.loads(capsys.readouterr().out)


def puzzles(texts=PUZZLES):
    Path("24.csv").write_text("Rank,Puzzles\n" + "".join(f"{n},{text}\n" for n, text in enumerate(texts, 1)))
    return "24.csv"


def records(folder, kind):
    lines = map(json.loads, Path(folder, "study.jsonl").read_text("utf-8").splitlines())
    return [line for line in lines if line["type"] == kind]


def table(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def makes_24(numbers):
    if len(numbers) == 1:
        return numbers[0] == 24
    for i, j in itertools.permutations(range(len(numbers)), 2):
        a, b, rest = numbers[i], numbers[j], [n for k, n in enumerate(numbers) if k not in (i, j)]
        if any(makes_24([*rest, value]) for value in [a + b, a - b, a * b, *([a / b] if b else [])]):
            return True
    return False


def is_solvable(state):
    return makes_24([Fraction(word.strip("()")) for word in state["left"].split()])
