"""initial.yaml: the problem."""

import json
import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, WrapValidator, model_validator

from tot_lang.lang.spec.base import CodeName, Option, Section, Switch, mistake
from tot_lang.lang.tree_file import FileName
from tot_lang.yaml_reader import as_json

DEFAULT_MEMORY = "memory.sqlite"
MOST_PICKED = 200
Notes = Annotated[dict[str, Annotated[Option, Field(max_length=10_000)]], Field(max_length=100)]


def _as_the_model_writes(value: Any) -> Any:
    if not isinstance(value, list | dict | bool):
        return value
    try:
        return json.dumps(as_json(value), ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise mistake(f"it is not JSON: {error}", "Write it as text.") from None


Written = Annotated[Option, BeforeValidator(_as_the_model_writes, json_schema_input_type=Any)]


class InputSpec(Section):
    """One input. A type's name alone is short for `{type: NAME}`."""

    short_form = {"type": "string"}

    type: Literal["str", "int", "float", "bool", "list[str]", "list[int]", "list[float]", "json"] = "str"
    default: Any | None = None
    """Makes the input optional. It may be null."""
    description: str = ""
    """For people, and for the service's forms and tools."""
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
    """A worked example, laid out like the problem itself, or a file of them. Text alone is shown as it is."""

    short_form = {"type": "string"}

    text: str | None = None
    """The whole example, as written."""
    inputs: dict[str, Any] | None = None
    """Its problem."""
    thoughts: list[Written] = []
    """They must fit their shapes, and are run through the world."""
    answer: Written | None = None
    """Its conclusion. A list or a mapping is shown as JSON."""
    file: FileName = Field(default=None, alias="from")
    """A file of labelled rows, from the tree's folder. Some are picked for each problem."""
    pick: Literal["nearest", "first"] = "nearest"
    """`first` shows every problem the same rows, which are evaluated once."""
    k: Annotated[int, Field(ge=1, le=MOST_PICKED)] = 6
    """How many rows are shown."""
    by: Literal["words", "meaning"] = "words"
    """TF-IDF, or a sentence model, which needs the `meaning` extra."""
    max_similarity: Annotated[float, Field(gt=0, le=1)] = 1.0
    """Rows with a higher TF-IDF cosine to the problem are left out."""

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"text": value}

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.file is not None:
            if self.text is not None or self.inputs is not None or self.thoughts or self.answer is not None:
                raise mistake("a file brings its own examples", "Make the two separate items of a list.")
        elif self.model_fields_set & {"pick", "k", "by", "max_similarity"}:
            raise mistake("there is no file to pick from", "Add from: train.jsonl.")
        elif not self.at_most_one("text", "inputs"):
            raise mistake("an example needs its inputs", "Give inputs and thoughts, or write it as one text.")
        return self


def _one_or_many(value: Any, as_list: Callable[[Any], Any]) -> Any:
    if isinstance(value, str) and re.fullmatch(r"\S+\.\w+", value):
        raise mistake("expected examples, not a file's name", f"Write {{from: {value}}}.")
    return [ExampleSpec.model_validate(value)] if isinstance(value, dict) else as_list(value)


Examples = Annotated[
    list[ExampleSpec], WrapValidator(_one_or_many, json_schema_input_type=list[ExampleSpec] | ExampleSpec)
]


class MemorySpec(Section):
    """Verified or accepted runs, kept as examples for similar problems. Text alone is the file."""

    short_form = {"type": "string"}

    file: Annotated[str, Field(min_length=1)] = DEFAULT_MEMORY
    """An SQLite file, from the working folder."""
    examples: Annotated[int, Field(ge=0, le=20)] = 2
    """How many are shown. 0 only stores."""

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"file": value} if isinstance(value, str) else value


class InitialSpec(Section):
    """The problem."""

    description: str = ""
    """One line for people. The model does not see it."""
    inputs: dict[str, InputSpec] | None = None
    """Names and types. Left out, there is one text input, `arg`."""
    prepare: CodeName = None
    """From the inputs that it names to a dict of more template values. A ValueError refuses them."""
    preamble: str = ""
    """Text before the examples; the system message in a chat."""
    examples: Examples = []
    """Worked examples, or `{from: FILE}`, or a list with both."""
    prompt: str | None = None
    """The problem's template."""
    prefix: str | None = None
    """In place of `prompt`: text before the single input."""
    suffix: str | None = None
    """In place of `prompt`: text after the single input."""
    chat: bool = False
    """Use the model's chat template. Otherwise it continues plain text."""
    inject: Notes = {}
    """Named thoughts that the model sees before the problem. They are text, not templates."""
    conditions: Notes = {}
    """Shown like `inject`, and also put to the model about each answer."""
    memory: Annotated[MemorySpec | None, Switch] = None
    """Keeps verified and accepted lines as examples. Text alone is the file."""
    executes: bool = False
    """The tree runs commands or code that its inputs or the model supply, so it needs --allow-exec."""

    @property
    def picking(self) -> ExampleSpec | None:
        """The item of `examples` that names a file."""
        return next((one for one in self.examples if one.file), None)

    @model_validator(mode="after")
    def _one_prompt(self) -> Self:
        self.at_most_one("prompt", "prefix")
        self.at_most_one("prompt", "suffix")
        return self
