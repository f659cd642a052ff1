"""A few hundred tokens of calls that show how a model will do, on any engine."""

import json
import secrets
import time
from collections.abc import Awaitable, Iterable
from dataclasses import dataclass
from typing import Literal, TypeVar

from tot_lang.concurrency import together
from tot_lang.engines.base import Engine, Traits
from tot_lang.engines.provider import Unreachable
from tot_lang.errors import ModelError
from tot_lang.events import ModelFile
from tot_lang.lang.prompts import YES_NO
from tot_lang.query import (
    Choice,
    Completion,
    Grammar,
    Json,
    Message,
    Prompt,
    Query,
    Regex,
    Shape,
    Text,
    Weights,
)

# Each true statement has a false twin, so that the wording tells nothing.
STATEMENTS = (
    ("Ice is cold.", "Ice is hot."),
    ("Paris is in France.", "Paris is in Japan."),
    ("A cow eats grass.", "A cow eats iron."),
    ("Monday comes after Sunday.", "Monday comes after Tuesday."),
    ("3 + 4 = 7.", "3 + 4 = 9."),
    ("12 is more than 5.", "5 is more than 12."),
)
TELLS_APART = 10  # Of the 12. Guessing gets as many once in 50 tries.
BRANCHES = ("First", "Next", "Later", "Finally")
_STORY = (
    "The ferry left the harbour at dawn with forty sheep, two bicycles and a piano on board. By noon the "
    "wind had turned, and the captain, who disliked music, steered for the nearest island.\n"
)
_SCHEMA = {"type": "object", "properties": {"q": {"enum": ["x", "z"]}}, "required": ["q"]}
# No model would write these by itself.
_SHAPES: dict[str, Shape] = {
    "regex": Regex("q[x-z]"),
    "choice": Choice(("qx", "zq")),
    "json": Json(json.dumps(_SCHEMA | {"additionalProperties": False})),
    "grammar": Grammar('start: "q" ("x" | "z")'),
}

Keeping = Literal["enforced", "kept when asked", "not kept", "refused"]
Reply = TypeVar("Reply", Completion, Weights)


@dataclass(frozen=True)
class Judging:
    true: tuple[float | None, ...]  # The chance of yes for each statement. None is no usable reply.
    false: tuple[float | None, ...]
    right: int
    pairs_in_order: int  # Of every true statement with every false one.
    tells_apart: bool


@dataclass(frozen=True)
class Findings:
    weights: tuple[ModelFile, ...]
    traits: Traits
    shapes: dict[str, Keeping]
    probabilities: bool
    branches_requested: int  # Tokens, for the branches of one prompt.
    branches_evaluated: int
    read_per_second: float
    written_per_second: float  # By all the branches together.
    judging: Judging
    notices: tuple[str, ...]


class Probe:
    def __init__(self, engine: Engine, *, chat: bool) -> None:
        """With `chat`, it asks as a chat tree would."""
        self._engine = engine
        self._chat = chat
        self._notices: dict[str, None] = {}

    async def findings(self) -> Findings:
        # A model that cannot answer at all fails here, and a server's loading is not timed.
        await self._write(Query(self._prompt("Name a letter.", "Letter:"), Text(), 1))
        shapes = {kind: await self._keeping(kind, shape) for kind, shape in _SHAPES.items()}
        story = f"Log {secrets.randbelow(10**4)}. {_STORY}"  # No server has it in its cache.
        [reading], reading_seconds = await self._timed([Query(self._prompt(story, ""), Text(), 1)])
        branches, writing_seconds = await self._timed(
            Query(self._prompt(story, f"{word},"), Text(stop=()), 12) for word in BRANCHES
        )
        answers = await together(self._weigh(statement) for pair in STATEMENTS for statement in pair)
        # Some servers turn out to give none.
        voted = all(any("no probabilities" in notice for notice in one.notices) for one in answers)
        return Findings(
            self._engine.files,
            await self._engine.traits(),
            shapes,
            self._engine.capabilities.probabilities and not voted,
            sum(reply.spent.requested for reply in branches),
            sum(reply.spent.evaluated for reply in branches),
            round(reading.spent.evaluated / reading_seconds, 1),
            round(sum(reply.spent.generated for reply in branches) / writing_seconds, 1),
            _judging([_chance_of_yes(answer) for answer in answers]),
            tuple(self._notices),
        )

    async def _keeping(self, kind: str, shape: Shape) -> Keeping:
        try:
            reply = await self._engine.generate(Query(self._prompt("Name a letter.", "Letter:"), shape, 24))
        except Unreachable:
            raise
        except ModelError as refusal:
            self._notices[str(refusal)] = None
            return "refused"
        if reply.finish == "misfit":
            return "not kept"
        was_told = any("cannot enforce" in notice for notice in reply.notices)
        return "enforced" if kind in self._engine.capabilities.shapes and not was_told else "kept when asked"

    async def _timed(self, queries: Iterable[Query]) -> tuple[list[Completion], float]:
        start = time.perf_counter()
        replies = await together(map(self._write, queries))
        return replies, time.perf_counter() - start

    async def _write(self, query: Query) -> Completion:
        return await self._noted(self._engine.generate(query))

    async def _weigh(self, statement: str) -> Weights:
        question = f"Question: Is this true? {statement}"
        prompt = Prompt(f"{question}\nYes or no:")
        if self._chat:
            prompt = Prompt("", (Message("user", f"{question}\nAnswer yes or no."),))
        return await self._noted(self._engine.weigh(Query(prompt, YES_NO, role="evaluate")))

    async def _noted(self, call: Awaitable[Reply]) -> Reply:
        reply = await call
        self._notices |= dict.fromkeys(reply.notices)
        return reply

    def _prompt(self, text: str, cue: str) -> Prompt:
        return Prompt(cue, (Message("user", text),)) if self._chat else Prompt(f"{text.rstrip()}\n{cue}")


def _chance_of_yes(answer: Weights) -> float | None:
    if not answer.probabilities:
        return None
    weighed = zip(YES_NO.options, answer.probabilities, strict=True)
    return round(sum(chance for option, chance in weighed if option.lower() == "yes"), 4)


def _judging(chances: list[float | None]) -> Judging:
    true, false = ([chance for chance in chances[side::2] if chance is not None] for side in (0, 1))
    right = sum(chance > 0.5 for chance in true) + sum(chance < 0.5 for chance in false)
    in_order = sum(higher > lower for higher in true for lower in false)
    return Judging(tuple(chances[::2]), tuple(chances[1::2]), right, in_order, right >= TELLS_APART)
