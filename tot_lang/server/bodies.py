"""What requests and replies hold. The OpenAPI document is made from these."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from tot_lang.events import Status

State = Literal["running", "paused", "finished", "failed"]


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)


class _Reply(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class ProblemContext(_Request):
    problem_statement: str = Field(pattern=r"\S")
    """The tree's first input."""


class NewSession(_Request):
    tree: str | None = None
    """An offered tree. With `problem_context`, it is `open_question` by default."""
    inputs: dict[str, Any] = {}
    """By name. Each is a value of its type, or text as a person would type it."""
    problem_context: ProblemContext | None = None
    profile: str | None = None
    """An offered model profile; the first by default."""
    run_on_create: bool = True
    max_expansions: int | None = Field(default=None, ge=1)
    """A cap below the server's."""
    seed: int = Field(default=0, ge=0, lt=2**32)

    @model_validator(mode="after")
    def _names_a_problem(self) -> Self:
        if self.tree is None and self.problem_context is None:
            raise ValueError("give tree and inputs, or problem_context.problem_statement")
        return self


class More(_Request):
    expansions: int | None = Field(default=None, ge=1)
    """Stop after this many more, or one whole iteration. The cap is raised if they would pass it."""


class Words(_Request):
    text: str = Field(pattern=r"\S")


class Result(_Reply):
    answer: Any
    status: Status
    evidence: str
    stopped_by: str
    confidence: float | None
    node: str | None
    """The answer's node; without an answer, the best line so far."""


class Summary(_Reply):
    session_id: str
    """The name of its run's folder."""
    tree: str
    profile: str
    inputs: dict[str, Any]
    created: str
    state: State
    error: str | None
    expansions: int
    """How many times a node has been selected."""
    max_expansions: int
    events: int
    """How many are in the log."""
    plain: str | None
    """The session that gives this problem to one plain chain."""
    plain_of: str | None
    result: Result | None
    """Null until it has run, and while it runs."""


class Candidate(_Reply):
    node: str
    answer: Any
    status: Status
    evidence: str
    score: float | None


class Detail(Summary):
    format: int
    nodes: list[dict[str, Any]]
    """The tree, in the JSON form that `tot view` takes."""
    frontier: list[str]
    """The open leaves, best first."""
    candidates: list[Candidate]
    """The answers that have passed: the chosen one, then the others by score."""
    usage: dict[str, Any]
    categories: dict[str, dict[str, Any]]
    """By node, from `tot resample`."""


class Addition(Summary):
    thought: dict[str, Any] | None
    """The node that it has become, with its `stage` and any `reason`; null if it was left out."""


class Moves(_Reply):
    moves: list[str]
    """Empty unless the tree has a world that lists them."""


class SessionList(_Reply):
    sessions: list[Summary]


class Review(_Reply):
    approved: bool
    chance: float | None
    reason: str


class Deletion(_Reply):
    deleted: bool
    review: Review | None
    """The review model's word; null if it was overruled."""
    session: Summary


class OfferedInput(_Reply):
    name: str
    type: str
    required: bool
    default: Any
    description: str


class OfferedTree(_Reply):
    name: str
    description: str
    inputs: list[OfferedInput]


class TreeList(_Reply):
    trees: list[OfferedTree]


class Profile(_Reply):
    name: str


class ProfileList(_Reply):
    profiles: list[Profile]


class ServerLimits(_Reply):
    max_expansions: int
    """The most that one request may ask for."""
    max_concurrent: int


class Health(_Reply):
    status: Literal["ok"] = "ok"
    running: int
    """Searches at work."""


class Refused(_Reply):
    detail: str
    """The cause."""
