"""An answer's grade: by the tree's own function, by a published file's rule, or by matching."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import SupportsFloat

from tot_lang.analysis.matching import field_f1, matches
from tot_lang.code import Code
from tot_lang.data import Grade, Problem
from tot_lang.data.problems import ANSWER
from tot_lang.data.rows import column_key
from tot_lang.errors import ConfigError, Diagnostic, Place
from tot_lang.lang.linker import BadCode, wanted_names
from tot_lang.lang.program import Program
from tot_lang.user_code.runner import CodeRunner, Unknown

FIELD_F1 = "field F1"


@dataclass(frozen=True)
class Mark:
    grade: float | None  # From 0 to 1. None: there is nothing to compare with, or `failure` says why.
    measures: Mapping[str, float] = field(default_factory=dict)
    failure: str | None = None

    @property
    def correct(self) -> bool | None:
        return None if self.grade is None else self.grade == 1


class Grader:
    """How one tree's answers are graded. `function` takes the place of its `eval.grade`."""

    def __init__(self, program: Program, function: object = None) -> None:
        self._timeout = program.spec.answer.eval.timeout
        code = program.grade
        if function is not None:
            code = Code(function, getattr(function, "__qualname__", "grade"), Place("grade"))
        self.code = code and _with_wants(code)
        inputs = {one.name for one in program.inputs}
        self.labels = (ANSWER,) if self.code is None else _labels(self.code, inputs)
        """The columns that it cannot do without."""

    def can_grade(self, problem: Problem) -> bool:
        if self.code is None:
            return problem.grader is not None or problem.expected is not None
        return not self.labels or any(_cell(problem, name) is not None for name in self.labels)

    def expected(self, problem: Problem) -> object:
        """What a report shows beside the answer."""
        if problem.expected is not None or ANSWER in self.labels:
            return problem.expected
        return {name: _cell(problem, name) for name in self.labels} or None

    async def mark(
        self, runner: CodeRunner, problem: Problem, inputs: Mapping[str, object], answer: object
    ) -> Mark:
        """`inputs` are those that the tree ran with. No answer is wrong, whatever the metric."""
        if not self.can_grade(problem):
            return Mark(None)
        f1 = field_f1(problem.expected, answer)
        measures = {} if f1 is None else {FIELD_F1: f1}
        if self.code is not None:
            if answer is None:
                return Mark(0.0, measures)
            named = _arguments(self.code, self.labels, problem, inputs)
            given = await runner.call(self.code, (answer,), named, self._timeout)
            return replace(_checked(self.code, given), measures=measures)
        own = grade(problem, answer, inputs)
        return Mark(None if own.correct is None else float(own.correct), {**own.measures, **measures})


def grade(problem: Problem, answer: object, inputs: Mapping[str, object] | None = None) -> Grade:
    """By the data alone, for a tree that has no grading function."""
    if problem.grader:
        return problem.grader(answer, problem.inputs if inputs is None else inputs)
    return Grade(None if problem.expected is None else matches(problem.expected, answer))


def _with_wants(code: Code) -> Code:
    try:
        return replace(code, wants=wanted_names(code.target, None, takes_subject=True))
    except BadCode as error:
        raise ConfigError([Diagnostic(code.place, error.message, error.suggestion)]) from None


def _labels(code: Code, inputs: set[str]) -> tuple[str, ...]:
    named = [name for name in code.wants if name != "**" and name not in inputs]
    parameters = inspect.signature(code.target).parameters if named else {}
    return tuple(name for name in named if parameters[name].default is inspect.Parameter.empty)


def _cell(problem: Problem, name: str) -> object:
    return problem.expected if name == ANSWER else problem.row.get(column_key(name))


def _arguments(
    code: Code, labels: tuple[str, ...], problem: Problem, inputs: Mapping[str, object]
) -> dict[str, object]:
    named = {
        name: cell
        for name in code.wants
        if (cell := _cell(problem, name)) is not None or name in labels  # Otherwise its default stands.
    }
    if "**" not in code.wants:
        return named | {name: inputs[name] for name in code.wants if name in inputs}
    offered = {**problem.row, ANSWER: problem.expected, **named, **inputs}
    offered.pop(next(iter(inspect.signature(code.target).parameters)), None)  # The result has that name.
    return offered


def _checked(code: Code, value: object) -> Mark:
    """A function that gives no grade says nothing about the answer, so it is not wrong."""
    if isinstance(value, Unknown):
        return Mark(None, failure=f"{code.name} {value.reason}")
    try:
        if isinstance(value, SupportsFloat) and 0 <= float(value) <= 1:
            return Mark(float(value))
    except (TypeError, ValueError, OverflowError):  # An array, or a huge integer.
        return Mark(None, failure=f"{code.name} returned a {type(value).__name__} that is no grade")
    return Mark(None, failure=f"{code.name} returned {value!r:.60}, not a bool or a number from 0 to 1")
