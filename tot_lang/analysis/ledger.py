"""study.jsonl: the append-only record of an eval, and of the trials made on it or on one run."""

import functools
import json
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from tot_lang.errors import InputError
from tot_lang.events import Status
from tot_lang.store import STUDY, RunLog, read_lines

FORMAT = 1
Arm = Literal["tree", "chain", "vote", "random"]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Header(_Record):
    type: Literal["study"] = "study"
    format: int = FORMAT


class Evaluation(_Record):
    """What `tot eval` was asked, so that it can be resumed."""

    type: Literal["evaluation"] = "evaluation"
    tree: str
    folder: str | None
    code_hash: str
    data: str
    data_hash: str
    columns: list[str]
    required: list[str]
    numbers: list[int]
    common: dict[str, Any]
    options: dict[str, Any]
    settings: list[dict[str, Any]]
    baselines: bool
    concurrency: int
    last_memory: int | None = None


class Scored(_Record):
    """One problem, under one setting, in one arm."""

    type: Literal["scored"] = "scored"
    setting: int
    arm: Arm
    number: int
    expected: Any = None
    answer: Any = None
    status: Status | None = None
    correct: bool | None = None
    any_correct: bool = False
    confidence: float | None = None
    measures: dict[str, float] = {}
    refusal: str | None = None
    run: str | None = None  # Its folder's name.
    lines: int = 1  # The chains that voted.
    tokens_requested: int = 0
    tokens_evaluated: int = 0
    seconds: float = 0.0  # The wall time since the result before it, since problems overlap.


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
        return _adapter().validate_python(entries)
    except (ValidationError, ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{place}: the study is damaged: this line is not one of its records") from None
