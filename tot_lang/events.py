"""What happens in a run. The log, callbacks, displays and analyses all read these same events."""

import contextlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, ClassVar, Literal

from tot_lang.errors import ContextOverflow
from tot_lang.query import Role

FORMAT = 2

Phase = Literal["select", "review", "generate", "evaluate"]
Stage = Literal[
    "proposed", "calculated", "evaluated", "reflected", "expanded", "merged", "soft_pruned", "pruned", "final"
]
EditKind = Literal["prune", "note", "thought", "resample"]
Status = Literal["verified", "unverified", "underdetermined", "no_answer"]

# A node's life. The stages that are not listed here are its last.
NEXT_STAGES: dict[Stage, tuple[Stage, ...]] = {
    "proposed": ("calculated", "evaluated", "reflected", "merged", "soft_pruned", "pruned"),
    "calculated": ("evaluated", "reflected", "pruned"),
    "evaluated": ("evaluated", "expanded", "reflected", "merged", "pruned", "final"),
    "reflected": ("soft_pruned", "pruned", "final"),
    "expanded": ("evaluated", "pruned", "final"),
    "final": ("pruned",),  # By the user.
}


ENDED_FOR_GOOD = ("answer", "exhausted")  # After any other `stopped_by`, a run can go on.


@dataclass(frozen=True, slots=True)
class Limits:
    iterations: int | None = None
    nodes: int | None = None
    tokens: int | None = None
    seconds: float | None = None
    rollouts: int | None = None
    evaluated: int | None = None


@dataclass(frozen=True, slots=True)
class Trajectory:
    """A line of thoughts to an answer, as memory keeps it."""

    inputs: dict[str, Any]
    thoughts: list[str]
    actions: list[str | None]
    answer: str
    row: int | None = None  # Its number, if it is a row of the tree's file of examples.


@dataclass(frozen=True, slots=True)
class Given:
    """A thought that is handed to the search, and not asked of the model."""

    text: str
    action: str | None = None
    line: str | None = None
    likelihood: float | None = None
    blocked: bool = False


@dataclass(frozen=True, slots=True)
class Fork:
    """How a run departs from its tree's own way: the children of some nodes, and one temperature for all."""

    given: dict[str, list[Given]]
    temperature: float


@dataclass(frozen=True, slots=True)
class ModelFile:
    description: str
    fingerprint: str  # Of its weights as they are quantised, wherever they are kept.


@dataclass(frozen=True, slots=True)
class Event:
    type: ClassVar[str]
    # The name of the run's folder, or with none a random id. The log has it on its first line only.
    run: str | None = field(default=None, kw_only=True, compare=False)

    def to_json(self, shorten: Callable[[dict[str, Any]], dict[str, Any]] | None = None) -> str:
        """One line. Fields that are null are left out."""
        names, values = _FIELDS[self.type]
        entries = {name: value for name, value in zip(names, values(self), strict=True) if value is not None}
        return _ENCODER.encode(shorten(entries) if shorten else entries)


@dataclass(frozen=True, slots=True)
class Started(Event):
    type = "started"
    format: int
    tree: str
    inputs: dict[str, Any]
    model: str
    seed: int
    limits: Limits
    time: str
    prompt: str  # The root's, which later prompts refer to.
    tree_hash: str
    code_hash: str
    settings: dict[str, Any] = field(default_factory=dict)
    overrides: dict[str, Any] = field(default_factory=dict)
    folder: str | None = None  # Where the tree's code is; None if it was given as dicts.
    live: bool = False  # It holds Python objects, so only the program that has them can resume it.
    problem: str | None = None  # The prompt without its examples.
    recalled: list[Trajectory] | None = None  # The examples that came from a file or from memory.
    fork: Fork | None = None


@dataclass(frozen=True, slots=True)
class Resumed(Event):
    type = "resumed"
    model: str
    limits: Limits
    time: str


@dataclass(frozen=True, slots=True)
class Loaded(Event):
    """The calls from here on are answered with these weights."""

    type = "loaded"
    weights: list[ModelFile]


@dataclass(frozen=True, slots=True)
class Planned(Event):
    """What the planning model proposed for this problem."""

    type = "planned"
    routes: list[str]
    actions: list[str]
    criteria: list[str]


@dataclass(frozen=True, slots=True)
class Entered(Event):
    """A phase begins, on these nodes."""

    type = "entered"
    iteration: int
    phase: Phase
    nodes: list[str]


@dataclass(frozen=True, slots=True)
class Called(Event):
    """A model call has finished. Its prompt is the first `shared` characters of the root's, then `prompt`."""

    type = "called"
    key: str
    node: str
    role: Role
    phase: Phase
    shared: int
    prompt: str
    requested: int = 0
    evaluated: int = 0
    generated: int = 0
    cost: float | None = None
    model: str | None = None
    text: str | None = None
    finish: Literal["stop", "length", "misfit", "context"] | None = None
    logprob: float | None = None
    options: list[str] | None = None
    probabilities: list[float] | None = None
    overflow: list[int] | None = None  # The tokens needed and available, if the prompt did not fit.
    own: int | None = None  # The tokens that no earlier call of this run had.
    misfit: str | None = None  # Why the text does not fit its shape, where the engine can say.
    scores: list[float] | None = None  # A learned judge's for the options, as logits.
    rejected: int | None = None  # Drafted tokens that were run in vain.

    @property
    def too_long(self) -> str | None:
        return str(ContextOverflow(*self.overflow)) if self.overflow else None


@dataclass(frozen=True, slots=True)
class Computed(Event):
    """A function of the tree's has finished. A resumed run takes its result from here."""

    type = "computed"
    key: str
    node: str
    code: str
    kind: Literal["value", "verdict", "unknown", "object"]  # JSON cannot hold an object, so it is made again.
    value: Any = None
    reason: str | None = None
    argument: str | None = None  # What the model wrote, if this is a tool that it called.


@dataclass(frozen=True, slots=True)
class Proposed(Event):
    """A new node. Its id is its path: the root is 0, and the root's second child is 0.2."""

    type = "proposed"
    node: str
    kind: Literal["root", "thought", "conclusion"]
    text: str
    parent: str | None = None
    state: dict[str, Any] | None = None
    likelihood: float | None = None
    action: str | None = None
    line: str | None = None  # What it adds to the reasoning, if that is more than its text and a line break.
    revises: str | None = None  # The rejected sibling that was in view.
    thinking: str | None = None  # What the model thought before it. Nothing has checked that.


@dataclass(frozen=True, slots=True)
class Judged(Event):
    """One criterion's word on a node. Code gives a `verdict`; a model gives only a `value`."""

    type = "judged"
    node: str
    criterion: str
    label: str
    by: Literal["code", "model"]
    passed: bool
    verdict: Literal["yes", "no", "unknown"] | None = None
    value: float | None = None  # The probability of yes, or a grade from 0 to 1.
    weight: float | None = None
    reason: str | None = None


@dataclass(frozen=True, slots=True)
class Settled(Event):
    """A node has moved to another stage of its life."""

    type = "settled"
    node: str
    stage: Stage
    score: float | None = None
    reason: str | None = None
    same_as: str | None = None


@dataclass(frozen=True, slots=True)
class Answered(Event):
    """A conclusion has passed every check."""

    type = "answered"
    node: str
    status: Status
    evidence: str
    answer: Any = None
    score: float | None = None


@dataclass(frozen=True, slots=True)
class Visited(Event):
    """A rollout has ended at this node. It counts for every node from there up to the root."""

    type = "visited"
    node: str
    reward: float


@dataclass(frozen=True, slots=True)
class Edited(Event):
    """The user has changed the tree. It takes effect once this iteration is whole."""

    type = "edited"
    iteration: int
    kind: EditKind
    node: str
    text: str | None = None
    reason: str | None = None


@dataclass(frozen=True, slots=True)
class Reviewed(Event):
    """The review model's word on removing a node, which the user may overrule."""

    type = "reviewed"
    node: str
    approved: bool
    reason: str
    chance: float | None = None


@dataclass(frozen=True, slots=True)
class Noticed(Event):
    """Something fell short of what the tree asked for, and the user should know."""

    type = "noticed"
    text: str


@dataclass(frozen=True, slots=True)
class Finished(Event):
    type = "finished"
    status: Status
    evidence: str
    stopped_by: str
    seconds: float
    node: str | None = None  # The answer, or without one, the best line so far.
    answer: Any = None
    explanation: str | None = None
    confidence: float | None = None
    words: str | None = None  # The answer as it prints, where its JSON does not show that.


EVENTS: dict[str, type[Event]] = {
    kind.type: kind
    for kind in (
        Started,
        Resumed,
        Loaded,
        Planned,
        Entered,
        Called,
        Computed,
        Proposed,
        Judged,
        Settled,
        Answered,
        Visited,
        Edited,
        Reviewed,
        Noticed,
        Finished,
    )
}
_NAMES = {name: ("type", *(one.name for one in fields(kind))) for name, kind in EVENTS.items()}
_FIELDS = {name: (names, attrgetter(*names)) for name, names in _NAMES.items()}
_ENCODER = json.JSONEncoder(
    ensure_ascii=False,
    check_circular=False,
    separators=(",", ":"),
    default=lambda value: {one.name: getattr(value, one.name) for one in fields(value)},
)


def rendered(value: object) -> Any:
    """Any object as JSON data, for the log. What JSON cannot hold becomes text."""
    from pydantic_core import to_jsonable_python

    try:
        data = to_jsonable_python(value, fallback=_plain, inf_nan_mode="strings", bytes_mode="hex")
        return json.loads(json.dumps(data), parse_constant=str)
    except (ValueError, TypeError, RecursionError):
        return f"<{type(value).__name__}>"


def _plain(value: object) -> object:
    """An object that has no words of its own would print as its address, and equal no other."""
    kind = type(value)
    if kind.__str__ is object.__str__ and kind.__repr__ is object.__repr__:
        return getattr(value, "__dict__", None) or f"<{kind.__name__}>"
    return str(value)


def worded(value: object) -> str:
    """A result in a prompt or a terminal: in its own words if its class has any, and otherwise as JSON."""
    if type(value).__str__ is not object.__str__ and not hasattr(value, "model_dump"):
        with contextlib.suppress(Exception):
            return str(value)
    data = rendered(value)
    return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
