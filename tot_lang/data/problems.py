"""What a data file becomes, and what a format must supply."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from tot_lang.data.rows import Row
from tot_lang.errors import Diagnostic

ANSWER = "answer"


@dataclass(frozen=True)
class Grade:
    correct: bool | None  # None: there is nothing to compare with
    measures: Mapping[str, float] = field(default_factory=dict)


# A published file's own rule. It takes an answer, and the inputs that the tree ran with.
Grader = Callable[[object, Mapping[str, object]], Grade]


@dataclass(frozen=True)
class Problem:
    number: int  # position among the data rows, from 1, counting skipped ones
    inputs: Mapping[str, object]
    expected: object | None
    grader: Grader | None = field(default=None, compare=False, repr=False)
    row: Mapping[str, object] = field(default_factory=dict, compare=False, repr=False)  # by `column_key`
    working: str = field(default="", compare=False, repr=False)  # a published file's own lines of reasoning
    line: int = field(default=0, compare=False)  # 0 where rows have no lines of their own


@dataclass(frozen=True)
class DataSet:
    format: str
    problems: tuple[Problem, ...]
    skipped: tuple[Diagnostic, ...]


@dataclass(frozen=True)
class Wanted:
    """What a tree and its grading read from each row."""

    names: Sequence[str]  # of the inputs
    required: Sequence[str]
    labels: Sequence[str]
    columns: Mapping[str, str]  # our name: the file's

    def column(self, name: str) -> str:
        return self.columns.get(name, name)

    @property
    def first_is_enough(self) -> bool:
        return bool(self.names) and set(self.required) <= {self.names[0]}


@dataclass(frozen=True)
class Format:
    name: str
    recognises: Callable[[Row, Wanted], bool]
    read: Callable[[int, Row, Wanted], Problem]  # raises BadRow
    first_input_only: bool = True
