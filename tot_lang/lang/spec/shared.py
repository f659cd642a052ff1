"""What thoughts and conclusions are both declared with."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, WithJsonSchema, field_validator, model_validator

from tot_lang.lang.spec.base import (
    MAX_BRANCHES,
    CodeName,
    Option,
    Options,
    Positive,
    Section,
    Temperature,
    Tokens,
    mistake,
)


class ShapeSpec(Section):
    """What the model may write. With no shape given, it is one free line."""

    regex: str | None = None
    """A pattern for the whole reply."""
    choice: Options | None = None
    """Options, or `${name}` of a list. They are taken best first, so siblings never repeat."""
    json_schema: Annotated[Any, WithJsonSchema({"type": ["object", "string"]})] = Field(
        default=None, alias="json"
    )
    """A JSON Schema."""
    type: CodeName = None
    """`int`, `float`, `bool`, `str`, `list[int]` and the like, or a Pydantic, dataclass or Outlines type."""
    grammar: str | None = None
    """A Lark grammar whose first rule is `start`."""
    span: str | None = None
    """A passage of a text, word for word: `${name}` of an input, a derived value or the last thought."""
    stop: list[Option] | None = None
    """Free text up to one of these strings. `[]` lets the model end it."""
    max_tokens: Tokens | None = None
    """Left out: 256 for JSON and grammars, else 64. A reply that reaches it gets four times as many, and is
    rejected if it is still cut."""
    temperature: Temperature | None = None
    """Left out: 0.8 for sampled branches, and 0 for options and a line's conclusion."""

    @field_validator("choice", mode="before")
    @classmethod
    def _few_enough(cls, options: Any) -> Any:
        if isinstance(options, list) and len(options) > MAX_BRANCHES:
            message = f"there are too many options: {len(options):,}, where a choice takes {MAX_BRANCHES:,}"
            raise mistake(message, "Choose in two steps, or describe the options with a regex.")
        return options

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        shapes = ("regex", "choice", "json_schema", "type", "grammar", "span", "stop", "moves")
        self.at_most_one(*(name for name in shapes if hasattr(self, name)))
        return self


class CriterionSpec(Section):
    """A question to the model, or a Python function. Text alone is a question."""

    short_form = {"type": "string"}

    kinds: ClassVar[tuple[str, ...]] = ("ask", "call")  # The keys of which an item has exactly one.

    ask: str | None = None
    """The question. Yes and no are read as probabilities."""
    call: CodeName = None
    """It gives a bool, or `Verdict(ok, reason)`."""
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
        if not self.at_most_one(*self.kinds):
            raise mistake("a criterion needs ask or call", "Write a question, or {call: checks.py:function}.")
        return self


class WrapSpec(Section):
    prefix: str | None = None
    """Text before the reasoning or result. The query then cannot share their cache."""
    suffix: str | None = None
    """Text after the reasoning or result."""


class ReviseSpec(Section):
    max: Annotated[int, Field(ge=0, le=100)] = 0
    """Further attempts after a rejected one. Up to three repeats of an earlier one do not count."""
    branches: Annotated[int, Field(ge=1)] | None = None
    """Of the siblings that are rejected together, only this many are revised."""
    prompt: str = "That is wrong: ${reason}\n"
    """It follows the rejected attempt, unless it names `${attempt}`."""
