"""A compiled tree: everything that the search needs, checked and ready."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from tot_lang.code import Code
from tot_lang.errors import Diagnostic, Place
from tot_lang.events import Limits
from tot_lang.lang.inputs import Input
from tot_lang.lang.shapes import Parser
from tot_lang.lang.source import Source
from tot_lang.lang.spec import TreeSpec
from tot_lang.lang.template import Template
from tot_lang.lang.yaml_reader import KeyPath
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
    path: KeyPath = ()  # Where it is declared.
    action: str | None = None
    when: Literal["always", "first", "later"] = "always"
    concludes: bool = False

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
    """A question (`ask`), a check (`call`), a vote among siblings, or else the thought's likelihood."""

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
    vote: Template | None = None
    rounds: int = 1
    is_condition: bool = False
    key: str = ""  # Its name, if it is none of its group's items.

    @property
    def name(self) -> str:
        return self.key or f"{self.group}_{self.index}"


@dataclass(frozen=True)
class Example:
    place: Place
    text: str | None
    inputs: Mapping[str, object]
    thoughts: tuple[str, ...]
    answer: str | None
    actions: tuple[str | None, ...] = ()


@dataclass(frozen=True)
class Deliberation:
    """The model's second looks at an answer. Each is None unless the tree asks for it."""

    objection: Template | None
    refuted: Template | None
    consistent: Template | None
    match: Template | None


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
    repeats: bool  # The steps are not one for each depth, but kinds of step for any depth.
    world: Code | None
    strategy: Code | str
    criteria: Mapping[Group, tuple[Criterion, ...]]
    conclusion: Step
    conclusion_wrap: Wrap
    callback: Code | None
    reward: Code | None
    grade: Code | None
    revision: Template
    thought_revision: Template
    deliberation: Deliberation
    explanation: Step
    code: tuple[Code, ...]
    templates: tuple[Template, ...]
    warnings: tuple[Diagnostic, ...]

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def limits(self) -> Limits:
        search, budget = self.spec.reasoning.search, self.spec.reasoning.budget
        return Limits(search.max_iterations, budget.nodes, budget.tokens, budget.seconds, search.rollouts)

    @property
    def stop(self) -> Literal["first", "verified", "exhaust"]:
        """Both mcts and agreement need more than one answer."""
        collects = (
            self.strategy == "mcts" or self.spec.answer.choose == "agreement" or self.deliberation.match
        )
        return self.spec.reasoning.search.stop or ("verified" if collects else "first")

    @property
    def can_prove(self) -> bool:
        by_world = self.world_defines("judge") and (self.world_defines("answer") or self.has_opponent)
        return by_world or any(criterion.proves for criterion in self.criteria["validation"])

    @property
    def has_opponent(self) -> bool:
        """A finished state is then no answer by itself, since the other side may avoid it."""
        return self.strategy == "adversarial"

    def at_temperature(self, temperature: float) -> "Program":
        """With one temperature for all that branches, whatever the tree sets."""
        steps = tuple(replace(step, temperature=temperature) for step in self.steps)
        conclusion = self.conclusion if steps else replace(self.conclusion, temperature=temperature)
        return replace(self, steps=steps, conclusion=conclusion)

    def steps_after(self, depth: int) -> tuple[Step, ...]:
        """The ways to write the thought after `depth` others; none once the steps are done."""
        if self.repeats:
            return tuple(step for step in self.steps if step.when != ("first" if depth else "later"))
        return self.steps[depth : depth + 1]

    def step(self, depth: int, action: str | None = None) -> Step | None:
        """That action if there is one by its name, and otherwise the first way."""
        steps = self.steps_after(depth)
        return next((step for step in steps if step.action == action), steps[0] if steps else None)

    @property
    def votes(self) -> list[Criterion]:
        return [criterion for criterion in self.criteria["graded"] if criterion.vote]

    def world_defines(self, method: str) -> bool:
        return defines(self.world, method)

    def questions(self, *groups: Group) -> list[Criterion]:
        return [criterion for group in groups for criterion in self.criteria[group] if criterion.ask]


def defines(world: Code | None, method: str) -> bool:
    """Whether a world has its own `method`, in place of the default that tot_lang.World marks."""
    own = getattr(world.target, method, None) if world else None
    return own is not None and not hasattr(own, "is_default")
