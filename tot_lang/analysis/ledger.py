"""study.jsonl: the append-only record of an eval, and of the trials made on it or on one run."""

import functools
import json
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from tot_lang.errors import InputError
from tot_lang.events import Status
from tot_lang.store import STUDY, RunLog, read_lines

FORMAT = 2
Arm = Literal["tree", "plain", "chain", "vote", "random"]
ARMS: tuple[Arm, ...] = get_args(Arm)


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Header(_Record):
    type: Literal["study"] = "study"
    format: int = FORMAT


class Evaluation(_Record):
    """What an eval was asked, so that it can be resumed."""

    type: Literal["evaluation"] = "evaluation"
    tree: str
    folder: str | None
    code_hash: str
    data: str  # The file's path; empty for rows that a program handed over.
    data_hash: str
    columns: list[str]  # The inputs that the rows give.
    required: list[str]
    renamed: dict[str, str] = {}  # Our name: the file's column.
    labels: list[str] = ["answer"]  # The columns that grading needs.
    texts: list[str] = []  # Those that are read as text, though they may look like numbers.
    numbers: list[int]
    common: dict[str, Any]
    options: dict[str, Any]
    settings: list[dict[str, Any]]
    arms: list[Arm]
    concurrency: int
    last_memory: int | None = None
    skipped: dict[int, str] = {}  # The rows that are not run, each with its reason.
    taught: int = 0  # How many of the problems the tree's judge was fitted on.
    live: bool = False  # It used rows or objects that only its own program has.

    @property
    def total(self) -> int:
        """How many results the finished eval has."""
        return len(self.numbers) * len(self.settings) * len(self.arms)


class Scored(_Record):
    """One problem, under one setting, in one arm."""

    type: Literal["scored"] = "scored"
    setting: int
    arm: Arm
    number: int
    inputs: dict[str, Any] = {}  # The row's own.
    expected: Any = None
    answer: Any = None
    status: Status | None = None
    grade: float | None = None  # From 0 to 1. None: it is ungraded.
    correct: bool | None = None  # Whether the grade is 1.
    any_correct: bool = False
    confidence: float | None = None
    measures: dict[str, float] = {}
    refusal: str | None = None
    grade_failure: str | None = None  # Why the grading function gave no grade.
    stopped_by: str | None = None
    evidence: str | None = None
    run: str | None = None  # Its folder's name.
    models: list[str] = []  # Those that replied.
    lines: int = 1  # The chains that voted.
    tokens_requested: int = 0
    tokens_evaluated: int = 0
    tokens_own: int | None = None  # What it would evaluate alone. Format 1 did not count them.
    cost: float | None = None  # In money, where the model has a price.
    seconds: float = 0.0  # The run's own.
    elapsed: float = 0.0  # The wall time since the result before it, since problems overlap.

    @property
    def cause(self) -> str:
        """Why it is not right, in words; empty if it is."""
        if self.correct:
            return ""
        if self.refusal is not None:
            return f"refused: {self.refusal}"
        if self.grade is None:
            return f"ungraded: {self.grade_failure or 'the row has no answer to compare with'}"
        if self.status == "no_answer":
            return f"no answer: {self.evidence}" if self.evidence else "no answer"
        if self.status == "verified":
            return "wrong, though the tree verified it"
        if self.any_correct:
            return "a right answer was found, but another was chosen"
        return f"partly right: {self.grade:.2f}" if self.grade else "wrong answer"


class Thresholds(_Record):
    dead_end: float = 0.05
    misleading: float = 0.25
    misleading_rank: float = 2
    viable: float = 0.75
    redundant_leaves: float = 1.5


class Cell(_Record):
    """A node at one temperature, and the keys of its trials."""

    run: str
    problem: int | None
    inputs: dict[str, Any]
    id: str
    depth: int
    rank: int
    text: str
    path: list[str]
    state: dict[str, Any] | None
    temperature: float
    trials: int
    key: str
    baseline: str | None = None  # In an ablation, the trials with the node left as it was.
    replacement: str | None = None
    led_to_success: bool = False  # The run itself found a verified or right answer below it.
    in_sample: bool = True  # False: it was taken only for being on the winning line.


class Asked(_Record):
    """What `tot resample` or `tot ablate` was asked."""

    type: Literal["asked"] = "asked"
    kind: Literal["resample", "ablate"]
    model: str
    overrides: dict[str, Any]
    thresholds: Thresholds
    cells: list[Cell]


class Trial(_Record):
    type: Literal["trial"] = "trial"
    key: str
    index: int
    seed: int
    leaves: int | None  # The successful ones. None: it gave answers that nothing could check.
    stopped_by: str
    rejection: str | None = None  # Why the user's own thought was pruned.
    nodes: int
    tokens_requested: int
    tokens_evaluated: int
    run: str | None = None


class Ranking(_Record):
    """The model's probabilities for the options of one query."""

    type: Literal["ranking"] = "ranking"
    model: str
    key: str
    probabilities: list[float]
    requested: int


Record = Header | Evaluation | Scored | Asked | Trial | Ranking
R = TypeVar("R", bound=_Record)


@functools.cache
def _adapter() -> TypeAdapter[Record]:
    return TypeAdapter(Annotated[Record, Field(discriminator="type")])


class Study:
    """A ledger as it was read. It grows with what is added."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        path = folder / STUDY
        self.records = [_parse(line, place) for line, place in read_lines(path)] if path.exists() else []

    def all(self, kind: type[R]) -> list[R]:
        return [record for record in self.records if isinstance(record, kind)]

    @property
    def evaluation(self) -> Evaluation | None:
        return next(iter(self.all(Evaluation)), None)

    def results(self) -> list[Scored]:
        """Each result once, however often its line is repeated, by setting and problem."""
        first = {(one.setting, one.number, ARMS.index(one.arm)): one for one in reversed(self.all(Scored))}
        return [first[key] for key in sorted(first)]

    @property
    def undone(self) -> int:
        """How many of the eval's results are still missing."""
        return self.evaluation.total - len(self.results()) if self.evaluation else 0

    def latest(self, kind: str, model: str | None = None) -> Asked | None:
        asked = [one for one in self.all(Asked) if one.kind == kind and model in (None, one.model)]
        return asked[-1] if asked else None


class Ledger(Study):
    """A study that this process alone may add to."""

    def __init__(self, log: RunLog) -> None:
        self._log = log
        try:
            super().__init__(log.folder)
            if not self.records:
                self.add(Header())
        except BaseException:
            log.close()
            raise

    def add(self, record: Record) -> None:
        self._log.append(json.dumps(record.model_dump(), separators=(",", ":")))
        self.records.append(record)

    def close(self) -> None:
        self._log.close()


def _parse(line: bytes, place: str) -> Record:
    try:
        entries = json.loads(line)
        if entries["type"] == "study" and entries["format"] > FORMAT:
            raise InputError(
                f"{place}: this study has format {entries['format']}; upgrade tot_lang to read it"
            )
        return _adapter().validate_python(_upgraded(entries))
    except (ValidationError, ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{place}: the study is damaged: this line is not one of its records") from None


def _upgraded(entries: dict[str, Any]) -> dict[str, Any]:
    """A line of format 1, with what format 2 says in its place."""
    if entries["type"] == "evaluation" and "arms" not in entries:
        return entries | {"arms": ["tree", "chain", "vote", "random"] if entries["baselines"] else ["tree"]}
    if entries["type"] == "scored" and "grade" not in entries:
        return entries | {"grade": entries.get("correct"), "elapsed": entries.get("seconds", 0.0)}
    return entries
