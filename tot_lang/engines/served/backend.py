"""One protocol's way to ask for one reply. What a back end lacks, ServedEngine emulates."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from tot_lang.engines.base import Capabilities, Traits
from tot_lang.engines.provider import ModelSpec
from tot_lang.engines.served.pacing import Gate
from tot_lang.engines.served.retrying import Retrier, Transient, Withheld
from tot_lang.errors import InputError
from tot_lang.query import Passage, Prompt, Shape, Spent

TOKENS_PER_MESSAGE = 8
TEMPLATE_TOKENS = 40  # Templates often add a system message of their own.
BYTES_PER_ENTRY = 512
ENVELOPE_BYTES = 1_000_000  # Of a reply, beside its tokens. Reasoning that ignores the cap fits too.
# A model's own settings, or its server's, may turn these on. They would punish a number for recurring.
NO_PENALTIES = {"presence_penalty": 0.0, "frequency_penalty": 0.0}
_TOKEN = re.compile(rb" ?[A-Za-z]{1,4}|.", re.DOTALL)

Finish = Literal["stop", "length", "context"]
_FINISHES: dict[str, Finish] = {
    **dict.fromkeys(("stop", "stop_sequence", "end_turn", "eos", "eos_token", "complete", "word"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "limit"), "length"),
    **dict.fromkeys(("model_length", "model_context_window_exceeded"), "context"),
}
_WITHHELD = ("content_filter", "content_filtered", "refusal", "safety", "prohibited_content", "recitation")


@dataclass(frozen=True)
class Request:
    prompt: Prompt  # Exactly as the model reads it. Its text is empty unless the back end `continues`.
    max_tokens: int
    temperature: float = 0.0
    seed: int = 0
    shape: Shape | None = None  # Only one that the back end `enforces`.
    lead: str = ""  # The space that must open an enforced reply.
    stop: tuple[str, ...] = ()
    top: int = 0  # How many candidates for the first token to report.


@dataclass(frozen=True)
class Reply:
    text: str
    finish: Finish
    spent: Spent
    logprob: float | None = None
    top: Sequence[tuple[str, float]] = ()  # Candidates for the first token, with log-probabilities.
    thought: bool = False  # The model spent tokens on reasoning that `text` leaves out.
    notices: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise TypeError("the reply is not text")


@dataclass(frozen=True)
class Scores:
    logprobs: Sequence[float]  # Of each whole text.
    lengths: Sequence[int]  # In tokens.
    spent: Spent


class ShapeRefused(Exception):
    """The server would not enforce this shape. From now on `enforces` says so."""


class Backend(ABC):
    """Making one calls nothing and reads no key. Its coroutines all run on its engine's own loop."""

    capabilities: ClassVar[Capabilities]
    concurrency: ClassVar[int] = 8
    needs_name: ClassVar[bool] = True
    caps_tokens: ClassVar[bool] = True
    reads_control_tokens: ClassVar[bool] = False  # In a prompt's text, with no way to turn that off.
    remarks: ClassVar[tuple[str, ...]] = ()

    def __init__(self, spec: ModelSpec) -> None:
        if self.needs_name and not spec.name:
            raise InputError(f"{spec.provider} needs the name of a model, as in {spec.provider}:NAME")
        self.spec = spec
        self.name = str(spec)
        self.gate = Gate(spec.concurrency or self.concurrency)
        self.retrier = Retrier()
        self.gives_probabilities = self.capabilities.probabilities
        self.least_cap = 1  # It refuses to cap a reply at fewer tokens.
        self.refused_shapes: set[Shape] = set()

    @classmethod
    def check(cls, spec: ModelSpec) -> list[str]:
        return list(cls(spec).remarks)

    @abstractmethod
    def hazard(self) -> str | None:
        """Why only the user, and never a stored run, may choose this model."""

    def destination(self) -> str | None:
        """The address that its prompts go to, if that is not where they go by default."""
        return None

    def open(self) -> None:  # noqa: B027
        """Find the key or the program, so that a missing one is reported before the search starts."""

    def continues(self, prompt: Prompt) -> bool:
        """Whether it can write on from this prompt's text, as a chat API cannot."""
        return False

    def enforces(self, shape: Shape) -> bool:
        kind = "grammar" if isinstance(shape, Passage) else kind_of(shape)
        return kind in self.capabilities.shapes and shape not in self.refused_shapes

    def scores(self, prompt: Prompt) -> bool:
        return self.capabilities.ranking

    @abstractmethod
    async def complete(self, request: Request) -> Reply: ...

    async def score(self, prompt: Prompt, texts: Sequence[str]) -> Scores:
        """How likely each text is to follow the prompt. Called only where `scores` allows."""
        raise NotImplementedError

    async def traits(self) -> Traits:
        return Traits()

    async def close(self) -> None:  # noqa: B027
        """Let go of connections."""


def finish_named(reason: object) -> Finish:
    """Only a reason that is known to mean so makes a reply whole. Any but a filter is an outage."""
    if finish := _FINISHES.get(str(reason).lower()):
        return finish
    if str(reason).lower() in _WITHHELD:
        raise Withheld
    raise Transient(f"broke off its reply ({'it gave no reason' if reason is None else f'{reason!r:.40}'})")


def finish_unsaid(spent: Spent, request: Request) -> Finish:
    """For a simple server whose replies have no field for it."""
    return "length" if spent.generated >= request.max_tokens else "stop"


def most_bytes(request: Request) -> int:
    """A generous bound on what a reply's own tokens take up, with their log-probabilities."""
    return request.max_tokens * BYTES_PER_ENTRY * (2 + request.top)


def kind_of(shape: Shape) -> str:
    return type(shape).__name__.lower()


def guess_tokens(text: str) -> int:
    """On the high side: a token for four letters, and one for every other byte."""
    return len(_TOKEN.findall(text.encode(errors="replace")))


def guess_prompt(prompt: Prompt) -> int:
    turns = sum(guess_tokens(message.content) + TOKENS_PER_MESSAGE for message in prompt.messages)
    return guess_tokens(prompt.text) + 1 + (turns + TEMPLATE_TOKENS if turns else 0)


def usage(prompt: int, generated: int, cached: int | None = 0, cost: float | None = None) -> Spent:
    total = int(prompt) + int(generated)
    return Spent(total, total - int(cached or 0), int(generated), cost)


def total(parts: Iterable[Spent]) -> Spent:
    parts = list(parts)
    costs = [part.cost for part in parts if part.cost is not None]
    return Spent(
        sum(part.requested for part in parts),
        sum(part.evaluated for part in parts),
        sum(part.generated for part in parts),
        sum(costs) if costs else None,
    )


def mean(logprobs: Iterable[float | None]) -> float | None:
    known = [float(logprob) for logprob in logprobs if logprob is not None]
    return sum(known) / len(known) if known else None


def candidates(entries: Sequence[Mapping[str, object]]) -> list[tuple[str, float]]:
    """The first token's alternatives, from log-probabilities in the form of OpenAI's chat."""
    top = entries[0].get("top_logprobs") if entries else None
    return [(str(each["token"]), float(each["logprob"])) for each in top] if isinstance(top, list) else []
