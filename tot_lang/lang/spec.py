"""The tree language. These models validate a tree, and give the JSON Schema that editors use."""

import re
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    PlainSerializer,
    WithJsonSchema,
    WrapValidator,
    model_validator,
)
from pydantic_core import PydanticCustomError

from tot_lang.lang.yaml_reader import Plain

MAX_BRANCHES = 10_000


def mistake(message: str, suggestion: str) -> PydanticCustomError:
    return PydanticCustomError("mistake", "{message}", {"message": message, "suggestion": suggestion})


def _code(value: Any) -> Any:
    if isinstance(value, dict | list | int | float):
        raise mistake("expected the name of Python code", "Write file.py:object or module:object.")
    return value


def _option(value: Any) -> Any:
    return str(value) if isinstance(value, int | float) else value


def _or_named_list(value: Any, as_list: Callable[[Any], Any]) -> Any:
    is_name = isinstance(value, str) and re.fullmatch(r"\$\{[\w.]+\}", value)
    return str(value) if is_name else as_list(value)


CodeName = Annotated[Any, AfterValidator(_code), WithJsonSchema({"type": "string"})]
Option = Annotated[
    str, Field(min_length=1), BeforeValidator(_option, json_schema_input_type=str | float | bool)
]
Options = Annotated[
    list[Option],
    Field(min_length=1, max_length=MAX_BRANCHES),
    WrapValidator(_or_named_list, json_schema_input_type=list[Option] | str),
    PlainSerializer(lambda value: value),
]
Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Temperature = Annotated[float, Field(ge=0, le=100)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True)
    short_form: ClassVar[dict[str, Any] | None] = None  # The schema of what `expand` takes.

    @classmethod
    def expand(cls, value: Any) -> Any:
        """Turn a short form into the mapping that it stands for."""
        return value

    @model_validator(mode="before")
    @classmethod
    def _normalise(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            value = cls.expand(value)
        if not isinstance(value, dict):
            return value
        entries = {}
        for key, item in value.items():
            field = cls.model_fields.get("json_schema" if key == "json" else key)
            if field is None or not (item is None or (isinstance(item, Plain) and item.is_null)):
                entries[key] = item
            elif type(None) in get_args(field.annotation):
                entries[key] = None
        return entries

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        schema = handler(core_schema)
        return {"anyOf": [schema, cls.short_form]} if cls.short_form else schema

    def at_most_one(self, *names: str) -> list[str]:
        values = {name.removesuffix("_schema"): getattr(self, name) for name in names}
        given = [name for name, value in values.items() if value is not None and value is not False]
        if len(given) > 1:
            raise mistake(f"{' and '.join(given)} exclude each other", "Keep one of them.")
        return given


class InputSpec(Section):
    """One input. A type's name alone is short for `{type: NAME}`."""

    short_form = {"type": "string"}

    type: Literal["str", "int", "float", "bool", "list[str]", "list[int]", "list[float]", "json"] = "str"
    default: Any | None = None
    """Makes the input optional. It may be null."""
    description: str = ""
    local: bool = False
    """It names a file or a program, so only the caller may give it, never a data file."""

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"type": value}

    @model_validator(mode="before")
    @classmethod
    def _name_python_types(cls, value: Any) -> Any:
        kind = value.get("type") if isinstance(value, dict) else value
        if kind is None or isinstance(kind, str | dict | list):
            return value
        name = kind.__name__ if isinstance(kind, type) else str(kind)
        return {**value, "type": name} if isinstance(value, dict) else name


class ExampleSpec(Section):
    """A worked example, laid out like the problem itself. Text alone is shown as it is."""

    short_form = {"type": "string"}

    text: str | None = None
    inputs: dict[str, Any] | None = None
    thoughts: list[Option] = []
    answer: Option | None = None

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"text": value}

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if not self.at_most_one("text", "inputs"):
            raise mistake("an example needs its inputs", "Give inputs and thoughts, or write it as one text.")
        return self


class InitialSpec(Section):
    """The problem."""

    description: str = ""
    """One line for people. The model does not see it."""
    inputs: dict[str, InputSpec] | None = None
    """Names and types. Left out, there is one text input, `arg`."""
    prepare: CodeName = None
    """A function from the inputs that it names to a dict of more template values."""
    preamble: str = ""
    """Text before the examples; the system message in a chat."""
    examples: list[ExampleSpec] = []
    prompt: str | None = None
    """The problem's template."""
    prefix: str | None = None
    """In place of `prompt`: text before the single input."""
    suffix: str | None = None
    """In place of `prompt`: text after the single input."""
    chat: bool = False
    """Use the model's chat template."""
    executes: bool = False
    """The tree runs commands or code that its inputs or the model supply, so it needs --allow-exec."""

    @model_validator(mode="after")
    def _one_prompt(self) -> Self:
        self.at_most_one("prompt", "prefix")
        self.at_most_one("prompt", "suffix")
        return self


class ShapeSpec(Section):
    """What the model may write. With no shape given, it is one free line."""

    regex: str | None = None
    choice: Options | None = None
    """A list of options, or `${name}` of a list among the inputs, the derived values or the state."""
    json_schema: Annotated[Any, WithJsonSchema({"type": ["object", "string"]})] = Field(
        default=None, alias="json"
    )
    """A JSON Schema."""
    type: CodeName = None
    """int, float, bool, str, list[int] and the like, or a Python type such as a Pydantic model."""
    grammar: str | None = None
    """A Lark grammar whose first rule is `start`."""
    stop: list[Option] | None = None
    """Free text up to one of these strings. `[]` lets the model end it."""
    max_tokens: Annotated[int, Field(ge=1, le=100_000)] | None = None
    """Left out: 256 for JSON and grammars, else 64."""
    temperature: Temperature | None = None

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        shapes = ("regex", "choice", "json_schema", "type", "grammar", "stop", "moves")
        self.at_most_one(*(name for name in shapes if hasattr(self, name)))
        return self


class ThoughtSpec(ShapeSpec):
    """One step of reasoning."""

    moves: bool = False
    """The world's legal moves are the shape. A world that lists moves implies it."""
    prompt: str = ""
    """Text before the thought."""
    after: str = "\n"
    """Text after the thought; `${state...}` is here the state that it led to."""
    history: bool = True
    """False hides the earlier thoughts while this one is written."""
    rank: bool = True
    """False takes moves or choices in the order given, without asking the model."""


class CriterionSpec(Section):
    """A question to the model, or a Python function. Text alone is a question."""

    short_form = {"type": "string"}

    ask: str | None = None
    call: CodeName = None
    timeout: Annotated[Positive, Field(le=86_400)] = 10.0
    """Seconds that a `call` may take."""

    @classmethod
    def expand(cls, value: Any) -> Any:
        if isinstance(value, list) and len(value) == 2 and "expect" in cls.model_fields:
            return {"ask": value[0], "expect": value[1]}
        if callable(value):
            return {"call": value}
        return {"ask": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _one_judge(self) -> Self:
        if not self.at_most_one(*(name for name in ("ask", "call", "likelihood") if hasattr(self, name))):
            raise mistake("a criterion needs ask or call", "Write a question, or {call: checks.py:function}.")
        return self


class GradedSpec(CriterionSpec):
    """A statement that the model grades from 1 to 9, or a function that gives 0 to 1."""

    likelihood: bool = False
    """The thought's own likelihood under the model, which costs no call."""
    weight: Positive = 1.0


class ValidationSpec(CriterionSpec):
    """A question about the result, or a function that checks it."""

    expect: bool = True
    """The answer that lets the result pass."""
    proves: bool = False
    """Passing this `call` establishes the answer, which is then `verified`."""
    advisory: bool = False
    """Failing halves the answer's score and says why, but does not reject it."""

    @model_validator(mode="after")
    def _only_code_proves(self) -> Self:
        if self.proves and self.call is None:
            raise mistake("a question to the model cannot prove an answer", "Use proves only with call.")
        return self


class WrapSpec(Section):
    prefix: str | None = None
    """Text before the reasoning or result. It stops the query from sharing their cache."""
    suffix: str | None = None
    """Text after the reasoning or result."""


class CriteriaSpec(WrapSpec):
    items: list[CriterionSpec] = []


class GradesSpec(WrapSpec):
    items: list[GradedSpec] = []
    along_path: Literal["last", "mean", "product"] = "last"
    """How a node's score comes from the grades of the thoughts that lead to it."""


class ValidationsSpec(WrapSpec):
    items: list[ValidationSpec] = []


class BranchesSpec(Section):
    """Children of a node: a number, `all` legal moves, or a range that follows the model's doubt."""

    short_form = {"anyOf": [{"type": "integer", "minimum": 1}, {"const": "all"}]}

    min: Annotated[Count, Field(le=MAX_BRANCHES)]
    max: Annotated[Count, Field(le=MAX_BRANCHES)]

    @classmethod
    def expand(cls, value: Any) -> Any:
        if value == "all":
            value = MAX_BRANCHES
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
    width: Count = 2
    """Leaves selected in each iteration."""
    branches: BranchesSpec = Field(default_factory=lambda: BranchesSpec(min=3, max=3))
    temperature: Temperature | None = None
    """For thoughts that set none. Left out: 0.8, but 0 for choices and moves, which are ranked."""
    max_iterations: Count | None = 15
    """null: no limit."""
    max_depth: Count | None = None
    """A line of this many thoughts is concluded, or dropped if its world says that it is unfinished."""
    stop: Literal["first", "exhaust"] = "first"
    """Stop at the first answer, or go on to collect them all."""


class BudgetSpec(Section):
    seconds: Positive | None = None
    """Time for the search, not counting the loading of the model."""
    tokens: Count | None = None
    """Tokens requested: each call's whole prompt and reply, cached or not."""
    nodes: Count | None = None
    """Thoughts and conclusions."""


class ReasoningSpec(Section):
    """How thoughts are made, judged and selected."""

    thought: ThoughtSpec | None = None
    """The one repeated step."""
    steps: list[ThoughtSpec] | None = None
    """In place of `thought`: one step for each depth. `[]` goes straight to conclusions."""
    world: CodeName = None
    """A subclass of tot_lang.World: executable state and rules."""
    graded: GradesSpec = Field(default_factory=GradesSpec)
    """Their weighted mean is the thought's score."""
    vital: CriteriaSpec = Field(default_factory=CriteriaSpec)
    """A no kills the thought."""
    fatal: CriteriaSpec = Field(default_factory=CriteriaSpec)
    """A yes kills the thought."""
    stopping: CriteriaSpec | None = None
    """A yes means that the reasoning holds an answer. A suffix alone is the question."""
    search: SearchSpec = Field(default_factory=SearchSpec)
    budget: BudgetSpec = Field(default_factory=BudgetSpec)

    @model_validator(mode="after")
    def _one_kind_of_step(self) -> Self:
        self.at_most_one("thought", "steps")
        return self


class ReviseSpec(Section):
    max: Annotated[int, Field(ge=0, le=100)] = 0
    """Further attempts after a rejected conclusion."""
    prompt: str = "That is wrong: ${reason}\n"
    """What follows the rejected attempt."""


class ExplainSpec(Section):
    prompt: str = "The answer is ${result}. In one sentence, the reason is:"
    """What follows the reasoning."""
    max_tokens: Annotated[int, Field(ge=1, le=100_000)] = 80


class AnswerSpec(Section):
    """How an attempt becomes a result."""

    callback_prompt: WrapSpec = Field(default_factory=WrapSpec)
    """The text around the reasoning that asks for the conclusion."""
    conclusion: ShapeSpec = Field(default_factory=ShapeSpec)
    callback_fn: CodeName = None
    """A function from the conclusion to the result."""
    validation: ValidationsSpec = Field(default_factory=ValidationsSpec)
    revise: ReviseSpec = Field(default_factory=ReviseSpec)
    explain: ExplainSpec = Field(default_factory=ExplainSpec)
    """Asked once about the returned answer, and only with --explain."""


class TreeSpec(Section):
    """A whole tree in one file."""

    initial: InitialSpec = Field(default_factory=InitialSpec)
    reasoning: ReasoningSpec = Field(default_factory=ReasoningSpec)
    answer: AnswerSpec = Field(default_factory=AnswerSpec)
