"""What a data file becomes, and what a format must supply."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from tot_lang.analysis.datasets.rows import Row
from tot_lang.analysis.grading import Grade, grade_against
from tot_lang.errors import Diagnostic


@dataclass(frozen=True)
class Problem:
    number: int  # position among the data rows, from 1, counting skipped ones
    inputs: Mapping[str, object]
    expected: object | None
    grader: Callable[[object], Grade] | None = field(default=None, compare=False, repr=False)

    def grade(self, answer: object) -> Grade:
        return self.grader(answer) if self.grader else grade_against(self.expected, answer)


@dataclass(frozen=True)
class DataSet:
    format: str
    problems: tuple[Problem, ...]
    skipped: tuple[Diagnostic, ...]


@dataclass(frozen=True)
class TreeInputs:
    names: Sequence[str]
    required: Sequence[str]

    @property
    def first_is_enough(self) -> bool:
        return bool(self.names) and set(self.required) <= {self.names[0]}


@dataclass(frozen=True)
class Format:
    name: str
    recognises: Callable[[Row, TreeInputs], bool]
    read: Callable[[int, Row, TreeInputs], Problem]  # raises BadRow
    first_input_only: bool = True
