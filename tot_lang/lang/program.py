"""A compiled tree: everything that the search needs, checked and ready."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from tot_lang.code import Code
from tot_lang.errors import Diagnostic, Place
from tot_lang.events import Limits
from tot_lang.lang.inputs import Input
from tot_lang.lang.shapes import Parser
from tot_lang.lang.source import Source
from tot_lang.lang.spec import TreeSpec
from tot_lang.lang.template import Template
from tot_lang.query import Choice, Shape

SAMPLING_TEMPERATURE = 0.8
Group = Literal["graded", "vital", "fatal", "stopping", "validation"]


@dataclass(frozen=True)
class Step:
    """How a thought or a conclusion is written."""

    shape: Shape
    parse: Parser
    max_tokens: int
    temperature: float | None
    prompt: Template
    after: Template
    history: bool = True
    rank: bool = True
    moves: bool = False
    options: Template | None = None  # Names the list that a `choice` is taken from.

    def shape_at(self, scope: Mapping[str, object]) -> Shape:
        return self.shape if self.options is None else Choice(self.options.listed(scope))

    def temperature_for(self, shape: Shape, *, varied: bool) -> float:
        """`varied` says that siblings should differ. Ranked options do so at any temperature."""
        if self.temperature is not None:
            return self.temperature
        return SAMPLING_TEMPERATURE if varied and not isinstance(shape, Choice) else 0.0


@dataclass(frozen=True)
class Wrap:
    prefix: Template | None = None
    suffix: Template | None = None


@dataclass(frozen=True)
class Criterion:
    """A question if it has `ask`, a check if it has `call`, and otherwise the thought's likelihood."""

    group: Group
    index: int
    label: str
    wrap: Wrap
    ask: Template | None = None
    call: Code | None = None
    timeout: float = 10.0
    weight: float = 1.0
    expect: bool = True  # The answer that lets a node pass, or for `stopping`, conclude.
    proves: bool = False
    advisory: bool = False

    @property
    def name(self) -> str:
        return f"{self.group}_{self.index}"


@dataclass(frozen=True)
class Example:
    place: Place
    text: str | None
    inputs: Mapping[str, object]
    thoughts: tuple[str, ...]
    answer: str | None


@dataclass(frozen=True)
class Program:
    source: Source
    spec: TreeSpec
    inputs: tuple[Input, ...]
    prepare: Code | None
    preamble: Template
    examples: tuple[Example, ...]
    prompt: Template
    steps: tuple[Step, ...]
    repeats: bool  # The one step serves at every depth.
    world: Code | None
    strategy: Code | str
    criteria: Mapping[Group, tuple[Criterion, ...]]
    conclusion: Step
    conclusion_wrap: Wrap
    callback: Code | None
    revision: Template
    explanation: Step
    code: tuple[Code, ...]
    templates: tuple[Template, ...]
    warnings: tuple[Diagnostic, ...]

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def limits(self) -> Limits:
        budget = self.spec.reasoning.budget
        return Limits(self.spec.reasoning.search.max_iterations, budget.nodes, budget.tokens, budget.seconds)

    def step(self, depth: int) -> Step | None:
        """How the thought after `depth` others is written; None once the steps are done."""
        if self.repeats:
            return self.steps[0]
        return self.steps[depth] if depth < len(self.steps) else None

    def world_defines(self, method: str) -> bool:
        return defines(self.world, method)

    def questions(self, *groups: Group) -> list[Criterion]:
        return [criterion for group in groups for criterion in self.criteria[group] if criterion.ask]


def defines(world: Code | None, method: str) -> bool:
    """Whether a world has its own `method`, in place of the default that tot_lang.World marks."""
    own = getattr(world.target, method, None) if world else None
    return own is not None and not hasattr(own, "is_default")
