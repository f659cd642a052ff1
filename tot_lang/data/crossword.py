"""Minis (Yao et al. 2023), and ipuz objects with solutions. The grader shares no code with the world."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import partial

from tot_lang.data.problems import Format, Grade, Problem, Wanted
from tot_lang.data.rows import BadRow, Row

_SIDE = 5
_BLOCK = "#"
# Only these reach the tree, so that no tree can read the answers.
_QUESTION_KEYS = ("version", "kind", "dimensions", "block", "empty", "styles", "puzzle")
_CLUE_KEYS = ("number", "numbers", "clue", "see", "continued")


def _grade(solution: Sequence[str], answer: object, inputs: Mapping[str, object]) -> Grade:
    """The answer is the grid's rows, as a list or as text. Anything of another size scores nothing."""
    rows = answer.split() if isinstance(answer, str) else answer if isinstance(answer, list | tuple) else ()
    given = [str(row).upper() for row in rows]
    if list(map(len, given)) != list(map(len, solution)):
        given = [" " * len(row) for row in solution]
    marks = [
        "".join(
            _BLOCK if right == _BLOCK else str(int(right == got)) for right, got in zip(*pair, strict=True)
        )
        for pair in zip(solution, given, strict=True)
    ]
    lines = [*marks, *map("".join, zip(*marks, strict=True))]
    words = [run for line in lines for run in line.split(_BLOCK) if len(run) > 1]
    letters = "".join(marks).replace(_BLOCK, "")
    solved = "0" not in letters
    measures = {
        "letters": letters.count("1") / len(letters),
        "words": sum("0" not in word for word in words) / len(words),
        "games": float(solved),
    }
    return Grade(solved, measures)


def _is_ipuz(row: Row) -> bool:
    return row.has("dimensions", "puzzle", "clues")


def _recognises(row: Row, wanted: Wanted) -> bool:
    match row.value:
        case [[str(), *_], [str(), *_]]:
            return True
    return _is_ipuz(row)


def _mini(clues: Sequence[object], letters: Sequence[object]) -> tuple[str, list[str]]:
    lines = [" ".join(clue.split()) if isinstance(clue, str) else "" for clue in clues]
    if len(lines) != 2 * _SIDE or not all(lines) or len(letters) != _SIDE**2:
        raise BadRow(f"a mini has {2 * _SIDE} clues and {_SIDE**2} letters")
    rows = [letters[at : at + _SIDE] for at in range(0, _SIDE**2, _SIDE)]
    return "\n".join(lines), _solution(rows, _BLOCK)


def _ipuz(row: Row) -> tuple[str, list[str]]:
    question = {key: row.get(key) for key in _QUESTION_KEYS if row.get(key) is not None}
    clues = row.require("clues")
    if not isinstance(clues, Mapping) or not all(isinstance(listed, list) for listed in clues.values()):
        raise BadRow("'clues' is not a list for each direction")
    question["clues"] = {direction: list(map(_bare, listed)) for direction, listed in clues.items()}
    try:
        text = json.dumps(question)
    except TypeError:
        raise BadRow("the puzzle has a key that is written twice") from None
    return text, _solution(row.require("solution"), question.get("block", _BLOCK))


def _bare(clue: object) -> object:
    if not isinstance(clue, Mapping):
        return clue
    kept = {key: clue[key] for key in _CLUE_KEYS if key in clue}
    return [kept["number"], kept["clue"]] if kept.keys() == {"number", "clue"} else kept


def _solution(rows: object, block: object) -> list[str]:
    def letter(cell: object) -> str:
        value = cell.get("value") if isinstance(cell, Mapping) else cell
        if value is None or value == block:
            return _BLOCK
        if not isinstance(value, str) or not re.fullmatch("[A-Za-z]", value):
            raise BadRow(f"the solution holds {value!r:.20}, not one letter from A to Z")
        return value.upper()

    if not isinstance(rows, list) or not all(
        isinstance(row, list) and len(row) == len(rows[0]) for row in rows
    ):
        raise BadRow("the solution is not rows of one length")
    solution = ["".join(map(letter, row)) for row in rows]
    if not re.search("[A-Z]{2}", " ".join([*solution, *map("".join, zip(*solution, strict=True))])):
        raise BadRow("the solution has no word")
    return solution


def _read(number: int, row: Row, wanted: Wanted) -> Problem:
    match row.value:
        case [list(clues), list(letters)]:
            puzzle, solution = _mini(clues, letters)
        case _:
            puzzle, solution = _ipuz(row)
    return Problem(number, {wanted.names[0]: puzzle}, "\n".join(solution), partial(_grade, solution))


CROSSWORD = Format("crossword", _recognises, _read)
