"""A compiled tree: everything that the search needs, checked and ready."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

from tot_lang.code import Code
from tot_lang.errors import Diagnostic, Place
from tot_lang.events import Judged, Limits
from tot_lang.lang.inputs import Input
from tot_lang.lang.shape_templates import ShapeTemplate
from tot_lang.lang.shapes import Parser
from tot_lang.lang.source import Source
from tot_lang.lang.spec import TreeSpec
from tot_lang.lang.spec.reasoning import ThinkSpec
from tot_lang.lang.template import Template
from tot_lang.lang.tree_file import TreeFile
from tot_lang.query import Choice, Shape
from tot_lang.yaml_reader import KeyPath

SAMPLING_TEMPERATURE = 0.8
ROOM_WHEN_CUT = 4  # A reply that reaches max_tokens is written once more, with this many times as many.
MOST_REPEATS = 3  # Revisions that only repeat an attempt, which do not count toward `revise.max`.
MOST_TOOL_CALLS = 16  # In one thought.
ITERATIONS_WITH_EACH = 200  # The default there, since each item takes one.
Group = Literal["graded", "vital", "fatal", "stopping", "validation"]


@dataclass(frozen=True)
class Tool:
    name: str
    opens: str
    closes: str
    code: Code
    insert: Template


@dataclass(frozen=True)
class SubTree:
    program: "Program"
    inputs: Mapping[str, Template]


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
    template: ShapeTemplate | None = None  # If the shape names values; `shape` is then only of its kind.
    path: KeyPath = ()  # Where it is declared.
    action: str | None = None
    when: Literal["always", "first", "later"] = "always"
    concludes: bool = False
    think: ThinkSpec | None = None
    tools: tuple[Tool, ...] = ()
    call: Code | None = None
    timeout: float = 10.0
    tree: SubTree | None = None
    each: Template | None = None
    bound: Mapping[str, object] = field(default_factory=dict)  # The `item` of an `each`, once it is known.

    @property
    def asks_model(self) -> bool:
        return self.call is None and self.tree is None

    def shape_at(self, scope: Mapping[str, object]) -> Shape:
        return self.shape if self.template is None else self.template.filled({**scope, **self.bound})

    @property
    def lists_options(self) -> bool:
        """Whether only a run knows how many options there are."""
        return self.moves or (self.template is not None and isinstance(self.shape, Choice))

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
class Declaration:
    """A criterion as the YAML gives it."""

    spec: Any
    path: KeyPath
    names: Collection[str]  # What its templates may use beside the inputs.
    wrap: Wrap


@dataclass(frozen=True, kw_only=True)
class Criterion(ABC):
    """One way of judging a node. Its kinds are in lang/criteria."""

    key: ClassVar[str]  # The YAML key that declares this kind.
    turn: ClassVar[int]  # Kinds with an earlier turn spare the later ones the nodes that they reject.

    group: Group
    index: int
    label: str
    weight: float = 1.0
    expect: bool = True  # The answer that lets a node pass, or for `stopping`, conclude.
    proves: bool = False
    advisory: bool = False
    is_condition: bool = False
    own_name: str = ""  # For one that is none of its group's items.

    @classmethod
    def settings(cls, context: Any, item: Declaration) -> dict[str, Any] | None:
        """Its own fields; or None, once it has reported a mistake to the compiler's Context."""
        return {}

    @abstractmethod
    async def judge(self, judges: Any, nodes: Sequence[Any]) -> list[Judged]:
        """Its word on each node about which it has one. See lang/criteria/judges.py for the arguments."""

    @property
    def waits_for_others(self) -> bool:
        """False for one that rejects nothing, so that it can share a wave with others like it."""
        return True

    @property
    def name(self) -> str:
        return self.own_name or f"{self.group}_{self.index}"

    def judged(self, node: str, by: Literal["code", "model"], passed: bool, **found: Any) -> Judged:
        return Judged(node, self.name, self.label, by, passed, **found)


@dataclass(frozen=True, kw_only=True)
class Question(Criterion):
    """A criterion that is put to the model in words."""

    ask: Template
    wrap: Wrap = Wrap()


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
    example_file: TreeFile | None
    prompt: Template
    steps: tuple[Step, ...]
    repeats: bool  # The steps are not one for each depth, but kinds of step for any depth.
    world: Code | None
    strategy: Code
    criteria: Mapping[Group, tuple[Criterion, ...]]
    conclusion: Step
    conclusion_wrap: Wrap
    callback: Code | None
    reward: Code | None
    same_by: Code | None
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
        has_each = "max_iterations" not in search.model_fields_set and any(step.each for step in self.steps)
        iterations = ITERATIONS_WITH_EACH if has_each else search.max_iterations
        return Limits(
            iterations,
            budget.nodes,
            budget.tokens,
            budget.seconds,
            search.rollouts,
            budget.evaluated,
        )

    @property
    def can_prove(self) -> bool:
        by_world = self.world_defines("judge") and (self.world_defines("answer") or self.is_two_player)
        return by_world or any(criterion.proves for criterion in self.criteria["validation"])

    @property
    def sub_trees(self) -> list["Program"]:
        return [step.tree.program for step in self.steps if step.tree]

    @property
    def executes(self) -> bool:
        return self.spec.initial.executes or any(inner.executes for inner in self.sub_trees)

    @property
    def is_two_player(self) -> bool:
        return bool(self.world and getattr(self.world.target, "two_player", False))

    @property
    def conclusions_vary(self) -> bool:
        """With no steps, the conclusions are themselves the branches."""
        return not self.steps and self.spec.reasoning.search.branches.max > 1

    def at_temperature(self, temperature: float) -> "Program":
        """With one temperature for all that branches, whatever the tree sets."""
        steps = tuple(replace(step, temperature=temperature) for step in self.steps)
        conclusion = self.conclusion if steps else replace(self.conclusion, temperature=temperature)
        return replace(self, steps=steps, conclusion=conclusion)

    def world_defines(self, method: str) -> bool:
        return defines(self.world, method)

    def questions(self, *groups: Group) -> list[Question]:
        return [one for group in groups for one in self.criteria[group] if isinstance(one, Question)]


def defines(world: Code | None, method: str) -> bool:
    """Whether a world has its own `method`, in place of the default that tot_lang.World marks."""
    own = getattr(world.target, method, None) if world else None
    return own is not None and not hasattr(own, "is_default")
