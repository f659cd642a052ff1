"""The types of values, and what all sections have in common."""

import re
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    PlainSerializer,
    WithJsonSchema,
    WrapValidator,
    model_validator,
)
from pydantic_core import CoreSchema, PydanticCustomError, core_schema

from tot_lang.yaml_reader import Plain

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


def _switched(value: Any) -> Any:
    word = str(value).lower() if isinstance(value, bool | Plain) else None
    return {} if word in ("true", "yes", "on") else None if word in ("false", "no", "off") else value


class _Switch:
    """Marks an optional section that `true` turns on with its defaults, and `false` leaves off."""

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_before_validator_function(_switched, handler(source))

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return {"anyOf": [handler(schema), {"type": "boolean"}]}


Switch = _Switch()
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
Tokens = Annotated[int, Field(ge=1, le=100_000)]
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
    def __get_pydantic_json_schema__(cls, core: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        schema = handler(core)
        return {"anyOf": [schema, cls.short_form]} if cls.short_form else schema

    def at_most_one(self, *names: str) -> list[str]:
        values = {name.removesuffix("_schema"): getattr(self, name) for name in names}
        given = [name for name, value in values.items() if value is not None and value is not False]
        if len(given) > 1:
            raise mistake(f"{' and '.join(given)} exclude each other", "Keep one of them.")
        return given
