"""Game of 24 (Yao et al. 2023). The grader shares no code with the world whose answers it grades."""

import ast
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import partial

from tot_lang.data.problems import Format, Grade, Problem, TreeInputs
from tot_lang.data.rows import BadRow, Row

_TARGET = 24
_PUZZLE = re.compile(r"\d{1,9}(\s+\d{1,9}){3}", re.ASCII)
_ANSWER = re.compile(rf"(?P<expression>[0-9()+*/ -]{{1,200}})(= ?{_TARGET})?")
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
        return Grade(_value(ast.parse(match["expression"], mode="eval").body) == _TARGET)
    except (SyntaxError, ValueError, ZeroDivisionError):
        return Grade(False)


def _value(node: ast.expr) -> Fraction:
    match node:
        case ast.Constant(value=int(number)):
            return Fraction(number)
        case ast.BinOp(left, operation, right) if type(operation) in _OPERATIONS:
            return _OPERATIONS[type(operation)](_value(left), _value(right))
    raise ValueError("only + - * / between two values are allowed")


def _read(number: int, row: Row, tree: TreeInputs) -> Problem:
    puzzle = row.text("Puzzles")
    if not _PUZZLE.fullmatch(" ".join(puzzle.split())):
        raise BadRow(f"the puzzle {puzzle!r:.40} is not four whole numbers")
    numbers = puzzle.split()
    return Problem(
        number, {tree.names[0]: " ".join(numbers)}, None, partial(_grade, tuple(map(int, numbers)))
    )


GAME24 = Format("game24", lambda row, tree: row.has("Puzzles") and not row.has("answer"), _read)
