"""What users write: a World, and the Verdicts and Outcomes that it gives."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

S = TypeVar("S")
_Method = TypeVar("_Method", bound=Callable[..., Any])


@dataclass(frozen=True, slots=True)
class Verdict:
    """A check's answer, and why."""

    ok: bool
    reason: str = ""

    def __bool__(self) -> bool:
        return bool(self.ok)


@dataclass(frozen=True, slots=True)
class Outcome:
    """A world's judgement of a state. Make one with its class methods.

    Given `state`, the node goes on with that one: the same state, with what judging it found out.
    """

    kind: Literal["open", "dead", "complete", "underdetermined"]
    reason: str = ""
    proved: bool = False
    score: float | None = None
    state: Any = field(default=None, repr=False)
    goes_on: bool = False

    @classmethod
    def open(cls, reason: str = "", *, score: float | None = None, state: Any = None) -> "Outcome":
        """The search may go on from here. A score from 0 to 1 counts as one more graded criterion."""
        return cls("open", reason, score=score, state=state)

    @classmethod
    def dead(cls, reason: str) -> "Outcome":
        """No answer can follow from here."""
        return cls("dead", reason)

    @classmethod
    def complete(
        cls, reason: str = "", *, proved: bool = False, score: float | None = None, state: Any = None
    ) -> "Outcome":
        """The state holds an answer. `proved` makes it verified, with `reason` as the evidence."""
        return cls("complete", reason, proved, score, state)

    @classmethod
    def may_stop(
        cls, reason: str = "", *, proved: bool = False, score: float | None = None, state: Any = None
    ) -> "Outcome":
        """The state holds an answer, as a complete one does, and the search may also go on from it."""
        return cls("complete", reason, proved, score, state, goes_on=True)

    @classmethod
    def underdetermined(cls, reason: str) -> "Outcome":
        """Code has shown that the facts allow a range, which is the state's answer."""
        return cls("underdetermined", reason, proved=True)


def _default(method: _Method) -> _Method:
    method.is_default = True  # type: ignore[attr-defined]
    return method


class World(ABC, Generic[S]):
    """The rules of a problem, as pure functions of an immutable state."""

    timeout: float | None = None
    """If set, `moves`, `step`, `judge` and `answer` run in a worker, killed after this many seconds."""

    exhaustive: bool = False
    """True if `moves` lists every possibility, so that trying them all shows that no solution exists."""

    two_player: bool = False
    """True for a game whose sides take turns. One line of play then proves nothing."""

    @abstractmethod
    def start(self, *args: Any, **inputs: Any) -> S:
        """The first state, from the inputs that it names, and `budget`. Raise ValueError to refuse them."""

    @abstractmethod
    def step(self, state: S, move: str) -> S | Verdict:
        """The state after a move, or `Verdict(False, why)` if the move is illegal."""

    @_default
    def moves(self, state: S) -> Sequence[str] | re.Pattern[str] | Mapping[str, Any] | None:
        """The legal moves, or a pattern or JSON Schema to write in, or None for the thought's shape."""
        return None

    @_default
    def pool(self, state: S) -> Sequence[str] | None:
        """A wider set for the model to rank the moves among, so that likelihoods compare across states."""
        return None

    @_default
    def judge(self, state: S) -> Outcome:
        """Defining this replaces the tree's `stopping`."""
        return Outcome.open()

    @_default
    def answer(self, state: S) -> object:
        """Defining this replaces the model's conclusion."""
        return None

    @_default
    def partial(self, state: S) -> object:
        """An unverified answer from an unfinished state, for a search that ends with no other; or None."""
        return None

    @_default
    def view(self, state: S) -> Mapping[str, object]:
        """What templates see as `${state.NAME}`, and what the log keeps."""
        return {}

    def key(self, state: S) -> Hashable:
        """States with equal keys are one state, judged and expanded once."""
        return state
