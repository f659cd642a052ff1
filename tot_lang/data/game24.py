"""Game of 24 (Yao et al. 2023). The grader shares no code with the world whose answers it grades."""

import ast
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import partial

from tot_lang.data.problems import Format, Grade, Problem, Wanted
from tot_lang.data.rows import BadRow, Row

_USUAL_TARGET = 24
_PUZZLE = re.compile(r"\d{1,9}(\s+\d{1,9}){3}", re.ASCII)
_ANSWER = re.compile(r"(?P<expression>[0-9()+*/ -]{1,200})(= ?(?P<claimed>-?[0-9]{1,20}))?")
_SIGNS = str.maketrans("×÷−", "*/-")
_OPERATIONS: Mapping[type[ast.operator], Callable[[Fraction, Fraction], Fraction]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


def _grade(numbers: Sequence[int], answer: object, inputs: Mapping[str, object]) -> Grade:
    match = _ANSWER.fullmatch(" ".join(answer.translate(_SIGNS).split())) if isinstance(answer, str) else None
    if match is None or sorted(map(int, re.findall(r"\d+", match["expression"]))) != sorted(numbers):
        return Grade(False)
    try:
        target = Fraction(str(inputs.get("target", _USUAL_TARGET)))
        value = _value(ast.parse(match["expression"], mode="eval").body)
        return Grade(value == target == Fraction(match["claimed"] or target))
    except (SyntaxError, ValueError, ZeroDivisionError):
        return Grade(False)


def _value(node: ast.expr) -> Fraction:
    match node:
        case ast.Constant(value=int(number)):
            return Fraction(number)
        case ast.BinOp(left, operation, right) if type(operation) in _OPERATIONS:
            return _OPERATIONS[type(operation)](_value(left), _value(right))
    raise ValueError("only + - * / between two values are allowed")


def _read(number: int, row: Row, wanted: Wanted) -> Problem:
    puzzle = row.text("Puzzles")
    if not _PUZZLE.fullmatch(" ".join(puzzle.split())):
        raise BadRow(f"the puzzle {puzzle!r:.40} is not four whole numbers")
    numbers = puzzle.split()
    inputs: dict[str, object] = {wanted.names[0]: " ".join(numbers)}
    if "target" in wanted.names and (target := row.get("target")) is not None:
        inputs["target"] = target
    return Problem(number, inputs, None, partial(_grade, tuple(map(int, numbers))))


GAME24 = Format("game24", lambda row, wanted: row.has("Puzzles") and not row.has("answer"), _read)
