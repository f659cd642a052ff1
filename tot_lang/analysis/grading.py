"""Whether an answer is the expected one."""

import dataclasses
import json
from collections.abc import Mapping, Set
from enum import Enum
from fractions import Fraction

from pydantic import BaseModel

from tot_lang.data import Grade, Problem
from tot_lang.meaning.numbers import folded, read_number

_FLOAT_NOISE = Fraction(1, 10**12)
_MAX_ROUNDING = Fraction(1, 100)
# Full-width forms only: NFKC would also turn 2² into 22.
_NARROW = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}


def grade(problem: Problem, answer: object, inputs: Mapping[str, object] | None = None) -> Grade:
    if problem.grader:
        return problem.grader(answer, problem.inputs if inputs is None else inputs)
    return grade_against(problem.expected, answer)


def grade_against(expected: object, answer: object) -> Grade:
    if expected is None:
        return Grade(None)
    try:
        return Grade(answer is not None and _same(expected, answer))
    except (RecursionError, ValueError):  # Nested too deep, or an integer too long to print.
        return Grade(False)


def _same(expected: object, answer: object) -> bool:
    expected, answer = _plain(expected), _plain(answer)
    if isinstance(expected, Mapping | list) or isinstance(answer, Mapping | list | Set):
        return _same_structure(_from_json(expected), _from_json(answer))
    if expected is None or answer is None:
        return expected is answer
    wanted, given = read_number(expected), read_number(answer)
    if wanted is not None and given is not None:
        return wanted == given or _rounds_to(wanted, given) or _rounds_to(given, wanted)
    return folded(expected) == folded(answer)


def _same_structure(expected: object, answer: object) -> bool:
    if isinstance(expected, Mapping) and isinstance(answer, Mapping):
        given = {str(key): value for key, value in answer.items()}
        return given.keys() == expected.keys() and all(_same(expected[key], given[key]) for key in given)
    if not isinstance(expected, list) or not isinstance(answer, list | Set) or len(expected) != len(answer):
        return False
    if isinstance(answer, list):
        return all(map(_same, expected, answer))
    matches = [[_same(wanted, member) for member in answer] for wanted in expected]
    return all(map(any, matches)) and all(map(any, zip(*matches, strict=True)))


def _rounds_to(exact: Fraction, rounded: Fraction) -> bool:
    """Whether `rounded` is a decimal of two places or more that stands for `exact`."""
    if rounded.denominator == 1:
        return False
    error = abs(exact - rounded)
    if error <= _FLOAT_NOISE * abs(exact):
        return True
    places = next((places for places in range(20) if 10**places % rounded.denominator == 0), 0)
    return places >= 2 and error <= min(Fraction(1, 2 * 10**places), _MAX_ROUNDING * abs(exact))


def _plain(value: object) -> object:
    if isinstance(value, BaseModel):
        return value.model_dump()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if isinstance(value, Enum):
        return _plain(value.value)
    if isinstance(value, str):
        return value.translate(_NARROW)
    return list(value) if isinstance(value, tuple) else value


def _from_json(value: object) -> object:
    """A CSV cell, or a model's text, can hold a list or a dict only as JSON."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        return value
