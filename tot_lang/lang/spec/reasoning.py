"""reasoning.yaml: how thoughts are made, judged and selected."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from tot_lang.lang.spec.base import (
    MAX_BRANCHES,
    CodeName,
    Count,
    Option,
    Positive,
    Section,
    Switch,
    Temperature,
    Tokens,
    mistake,
)
from tot_lang.lang.spec.shared import CriterionSpec, ReviseSpec, ShapeSpec, WrapSpec
from tot_lang.lang.tree_file import FileName

SHAPES = {*ShapeSpec.model_fields, "moves"} - {"max_tokens", "temperature"}


class ToolSpec(Section):
    """Code that the model calls in the middle of a thought."""

    between: Annotated[list[Option], Field(min_length=2, max_length=2)]
    """The marks that the model writes before and after the argument."""
    call: CodeName
    """From the argument's text to a value, or to `Verdict(False, why)`."""
    insert: str = "${value}"
    """What is written after the closing mark."""


class ThinkSpec(Section):
    """Free thinking before the shape is enforced."""

    max_tokens: Tokens = 512
    """The thinking is closed there."""
    shared: bool = False
    """Siblings follow one greedy thinking, in place of each sampling its own."""


class WritingSpec(ShapeSpec):
    """How the model writes a thought or a conclusion."""

    think: Annotated[ThinkSpec | None, Switch] = None


class ThoughtSpec(WritingSpec):
    """One step of reasoning."""

    moves: bool = False
    """The world's legal moves are the shape. A world that lists moves implies it."""
    prompt: str = ""
    """Text before the thought."""
    after: str = "\n"
    """Text after the thought. Here `${state}` is the state that it led to."""
    history: bool = True
    """False hides the earlier thoughts while this one is written."""
    rank: bool = True
    """False takes moves or choices in the order given, without asking the model."""
    tools: dict[str, ToolSpec] = {}
    """By name: code that the model calls in mid-line. They need free text."""
    call: CodeName = None
    """In place of the model: a function from the last thought to this one."""
    timeout: Annotated[Positive, Field(le=86_400)] = 10.0
    """Seconds that a `call` or a tool may take."""
    tree: str | None = None
    """In place of the model: another tree, whose answer is this thought. A path, or a shipped name."""
    inputs: dict[str, str] = {}
    """That tree's inputs, as templates."""
    each: Annotated[str, Field(pattern=r"^\$\{[\w.]+\}$")] | None = None
    """`${name}` of a list: this step is taken once for each `${item}` of it."""

    @model_validator(mode="after")
    def _one_writer(self) -> Self:
        shapes = [name for name in type(self).model_fields if name in SHAPES and name != "stop"]
        self.at_most_one("call", "tree", "stop", *shapes)
        if self.tools and (given := self.at_most_one("call", "tree", *shapes)):
            raise mistake(f"tools need free text, not {given[0]}", "Keep one of them.")
        self.at_most_one("call", "tree", "think")
        if self.inputs and self.tree is None:
            raise mistake("inputs are those of another tree", "Name it under tree.")
        return self


class ActionSpec(ThoughtSpec):
    """A kind of step. A built-in name brings its own prompt and shape, and may be written alone."""

    short_form = {"type": "string"}

    name: Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,39}$")]
    """A built-in one brings its own prompt and shape, and may be written alone."""
    when: Literal["always", "first", "later"] = "always"
    """`first` is only at the root, and `later` only below it."""
    concludes: bool = False
    """The reasoning ends with this step, so `stopping` is not asked."""

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value


class PlanSpec(Section):
    """What the planning model proposes for the problem at hand, before the search."""

    routes: Annotated[int, Field(ge=0, le=20)] = 0
    """Distinct approaches, which become the root's children."""
    actions: Annotated[int, Field(ge=0, le=20)] = 0
    """Further kinds of step."""
    criteria: Annotated[int, Field(ge=0, le=20)] = 0
    """Further graded statements."""
    max_tokens: Tokens = 32
    """For each of them."""


class GradedSpec(CriterionSpec):
    """A statement that the model grades from 1 to 9, or a function that gives 0 to 1."""

    kinds = (*CriterionSpec.kinds, "likelihood", "vote", "learned")

    likelihood: bool = False
    """The model's own probability, which costs no call: an option's share, or the geometric mean over a
    text's tokens."""
    vote: str | None = None
    """A question that has the model pick one of the siblings."""
    learned: FileName = None
    """A judge that `tot tune` has fitted. It grades conclusions too."""
    rounds: Annotated[int, Field(ge=1, le=8)] = 3
    """How many orders of the siblings a `vote` is asked in."""
    weight: Positive = 1.0
    """In the mean."""


class CriteriaSpec(WrapSpec):
    items: list[CriterionSpec] = []


class GradesSpec(WrapSpec):
    items: list[GradedSpec] = []
    along_path: Literal["last", "mean", "product"] = "last"
    """How a node's score comes from the grades on its line. An ungraded node ranks as 0.5."""


class BranchesSpec(Section):
    """Children of a node: a number, `all` legal moves, or a range that follows the model's doubt."""

    short_form = {"anyOf": [{"type": "integer", "minimum": 1}, {"const": "all"}]}

    min: Annotated[Count, Field(le=MAX_BRANCHES)]
    """The fewest."""
    max: Annotated[Count, Field(le=MAX_BRANCHES)]
    """The most."""
    all: SkipJsonSchema[bool] = Field(default=False, exclude=True)

    @classmethod
    def expand(cls, value: Any) -> Any:
        if value == "all":
            return {"min": MAX_BRANCHES, "max": MAX_BRANCHES, "all": True}
        if not (str(value).isdecimal() and len(str(value)) < 9 and 1 <= int(value) <= MAX_BRANCHES):
            advice = f"Write a number from 1 to {MAX_BRANCHES}, all, or {{min: 2, max: 6}}."
            raise mistake(f"'{value}' is no number of branches", advice)
        return {"min": value, "max": value}

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min > self.max:
            raise mistake(f"min ({self.min}) is above max ({self.max})", "Swap them.")
        return self


class SearchSpec(Section):
    strategy: CodeName = "best_first"
    """`best_first`, `beam`, `dfs`, `doubling`, `mcts`, `adversarial`, a plug-in or `file.py:function`."""
    width: Count = 2
    """Leaves selected in each iteration."""
    branches: BranchesSpec = Field(default_factory=lambda: BranchesSpec(min=3, max=3))
    """Children of a node: a number, `all` options, or a range. A range takes options until they hold 90% of
    the probability, and more samples the more the first ones differ."""
    widen: bool = True
    """When leaves run out, go back for options that were passed over, and then sample anew."""
    temperature: Temperature | None = None
    """For steps that set none. Above 0, options are drawn by their probabilities, without repeats."""
    negligible: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The local engine stops weighing a move or option once it is under this share of the likeliest."""
    max_iterations: Count | None = 15
    """null: no limit."""
    max_depth: Count | None = None
    """A line of this many thoughts is concluded, or dropped if its world says that it is unfinished."""
    stop: Literal["first", "verified", "exhaust"] | None = None
    """At the first answer, the first proved one, or never. Left out: `first`, but `verified` with `mcts`, a
    tournament or agreement, which also ends once its leader is safe."""
    rollouts: Count | None = None
    """For mcts: lines followed to their end. Left out, the other limits end the search."""
    exploration: Annotated[float, Field(ge=0, le=100)] = 1.0
    """For mcts: the constant in UCB1."""


class BudgetSpec(Section):
    seconds: Positive | None = None
    """Time for the search, not counting the loading of the model."""
    tokens: Count | None = None
    """Tokens requested: each call's whole prompt and reply, cached or not, on any back end."""
    evaluated: Count | None = None
    """Each distinct token of the run once, as on an empty cache. On a server it is estimated."""
    nodes: Count | None = None
    """Thoughts and conclusions."""


class ReasoningSpec(Section):
    """How thoughts are made, judged and selected."""

    thought: ThoughtSpec | None = None
    """The one repeated step. Left out, one free line. Beside `steps` or `actions` it may have only `tools`,
    which each of them can call that writes free text."""
    steps: list[ThoughtSpec] | None = None
    """In place of `thought`: one step for each depth. With `[]` the conclusions are the branches, and
    `graded` items other than questions score them."""
    actions: Annotated[list[ActionSpec], Field(min_length=1, max_length=50)] | None = None
    """In place of `thought`: kinds of step, among which a node's branches are dealt."""
    plan: PlanSpec = Field(default_factory=PlanSpec)
    novelty: bool = False
    """Set aside a thought that only restates a sibling or a thought before it."""
    revise: ReviseSpec = Field(default_factory=ReviseSpec)
    """Write a rejected thought again, with the reason in view."""
    world: CodeName = None
    """A subclass of tot_lang.World: executable state and rules."""
    graded: GradesSpec = Field(default_factory=GradesSpec)
    """Their weighted mean is the thought's score."""
    vital: CriteriaSpec = Field(default_factory=CriteriaSpec)
    """A no kills the thought."""
    fatal: CriteriaSpec = Field(default_factory=CriteriaSpec)
    """A yes kills the thought."""
    stopping: CriteriaSpec | None = None
    """If all say yes, the line is concluded. A suffix alone is the question. Left out, a default one is
    asked, unless there are `steps` or the world judges."""
    search: SearchSpec = Field(default_factory=SearchSpec)
    """Which nodes are grown, and for how long."""
    budget: BudgetSpec = Field(default_factory=BudgetSpec)
    """Each holds even in mid-phase, and leaves the best answer so far."""

    @model_validator(mode="after")
    def _one_kind_of_step(self) -> Self:
        lends_tools = self.thought is not None and self.thought.model_fields_set == {"tools"}
        self.at_most_one(*(() if lends_tools else ("thought",)), "steps", "actions")
        return self
