"""From a shape as it is declared to one that an engine can enforce."""

import json
import math
import re
import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from tot_lang.errors import ModelError
from tot_lang.lang.spec.base import MAX_BRANCHES
from tot_lang.lang.spec.shared import ShapeSpec
from tot_lang.lang.template import Placeholder
from tot_lang.query import Choice, Grammar, Json, Passage, Regex, Shape, Text
from tot_lang.shapes.matching import check
from tot_lang.shapes.numbers import DECIMAL, FLOAT, INTEGER
from tot_lang.shapes.regexes import bounds, pieces
from tot_lang.shapes.spans import check_marks, span_names, without_spans
from tot_lang.yaml_reader import as_json

MAX_PATTERN_CHARACTERS = 10_000
MAX_GRAMMAR_CHARACTERS = 100_000
MAX_REPEAT = 1_000
MAX_RULES = 1_000  # llguidance follows a chain of rules on the stack.
MAX_SCHEMA_PARTS = 100_000

Parser = Callable[[str], object]
_BEYOND_MASKS = re.compile("look-?around|backreference", re.IGNORECASE)
_WRITE_A_SCHEMA = "Write a JSON Schema, such as {type: object, properties: {n: {type: integer}}}."
_CHECK_IN_CODE = "Look-arounds, back-references and word boundaries are not supported; check those in code."


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is too large for a float")
    return number


_SCALARS: dict[type, tuple[Shape, Parser]] = {
    int: (Regex(INTEGER), int),
    float: (Regex(FLOAT), _finite),
    bool: (Choice(("true", "false")), json.loads),
    str: (Text(), str),
}
NAMED_TYPES: dict[str, Any] = {kind.__name__: kind for kind in _SCALARS} | {
    str(kind): kind for kind in (list[int], list[float], list[str], list[bool])
}


class BadShape(Exception):
    def __init__(self, key: str, message: str, suggestion: str) -> None:
        self.key, self.message, self.suggestion = key, message, suggestion


def compile_shape(spec: ShapeSpec, python_type: Any) -> tuple[Shape, Parser]:
    """The shape, and the function that turns text of that shape into its value."""
    if spec.regex is not None:
        return _regex(spec.regex), str
    if isinstance(spec.choice, str):
        return Choice((Placeholder.named(spec.choice[2:-1]),), allow_for_prior=True), str
    if spec.choice is not None:
        return Choice(tuple(dict.fromkeys(spec.choice)), allow_for_prior=True), str
    if spec.json_schema is not None:
        return _json(spec.json_schema, "json"), json.loads
    if spec.grammar is not None:
        return _grammar(spec.grammar), str
    if spec.span is not None:
        return _passage(spec.span), str
    if python_type is not None:
        return _typed(python_type)
    return Text() if spec.stop is None else Text(tuple(spec.stop)), str


def with_texts(shape: Json, texts: Mapping[str, str]) -> Json:
    """The schema with the texts that its spans are from."""
    shape = Json(shape.schema, tuple(texts.items()))
    if texts and (cause := _unenforceable(shape)):
        raise BadShape("json", cause, "Make the field optional, or give a text that has it.")
    return shape


def _passage(text: str) -> Passage:
    if cause := _unenforceable(Passage(text)):
        raise BadShape("span", f"there is no passage to write: {cause}", "Give it a text with words.")
    return Passage(text)


def as_released(shape: Shape) -> Shape:
    """The shape as it is in the keys of a log of format 1."""
    if shape == Regex(FLOAT):
        return Regex(INTEGER + r"(\.[0-9]+)?")
    if isinstance(shape, Json) and not shape.texts:
        return Json(shape.schema.replace(f'"pattern": {json.dumps(DECIMAL)}, ', ""))
    return shape


class _SchemaWriter(GenerateJsonSchema):
    def decimal_schema(self, schema: Any) -> JsonSchemaValue:
        """Pydantic's own allows any string, or has a look-ahead."""
        written = super().decimal_schema(schema)
        for way in written.get("anyOf", ()):
            if way.get("type") == "string":
                way["pattern"] = DECIMAL
        return written


def _typed(kind: Any) -> tuple[Shape, Parser]:
    if isinstance(kind, type) and kind in _SCALARS:
        return _SCALARS[kind]
    # Outlines is slow to import, and whoever has one of its types has imported it.
    if (dsl := sys.modules.get("outlines.types.dsl")) and isinstance(kind, dsl.Term):
        return _outlines_term(dsl, kind)
    try:
        adapter = TypeAdapter(kind)
        return _json(adapter.json_schema(schema_generator=_SchemaWriter), "type"), partial(
            _validated, adapter
        )
    except (PydanticUserError, TypeError):
        advice = "Use a Pydantic model, a dataclass, an enum, a built-in type or one of Outlines' types."
        raise BadShape("type", f"{kind!r} has no JSON Schema", advice) from None


def _validated(adapter: TypeAdapter[Any], text: str) -> object:
    try:
        return adapter.validate_json(text)
    except ValidationError as error:
        faults = (
            (".".join(map(str, e["loc"])), e["msg"].removeprefix("Value error, ")) for e in error.errors()
        )
        raise ValueError("; ".join(f"{at}: {what}" if at else what for at, what in faults)) from None


def _outlines_term(dsl: Any, term: Any) -> tuple[Shape, Parser]:
    try:
        if isinstance(term, dsl.JsonSchema):
            return _json(term.schema, "type"), json.loads
        if isinstance(term, dsl.CFG):
            return _grammar(term.definition), str
        if isinstance(term, dsl.Choice) and all(isinstance(item, str | int | float) for item in term.items):
            values = {str(item): item for item in term.items}
            if not values or "" in values or len(values) > MAX_BRANCHES:
                message = f"a Choice needs 1 to {MAX_BRANCHES:,} options, none of them empty"
                raise BadShape("type", message, "Mend its list.")
            return Choice(tuple(values), allow_for_prior=True), values.__getitem__
        return _regex(term.pattern if isinstance(term, dsl.Regex) else dsl.to_regex(term)), str
    except BadShape as error:
        raise BadShape("type", error.message, error.suggestion) from None
    except (TypeError, ValueError) as error:
        raise BadShape("type", f"Outlines cannot make a regex of it: {error}", "Use a grammar.") from None


def _regex(pattern: str) -> Regex:
    if len(pattern) > MAX_PATTERN_CHARACTERS:
        raise BadShape("regex", f"the regex has over {MAX_PATTERN_CHARACTERS:,} characters", "Use a grammar.")
    # A shape always spans the whole reply, so anchors at its ends say nothing.
    pattern = re.sub(r"(?<!\\)((?:\\\\)*)\$$", r"\1", pattern.removeprefix("^"))
    if not pattern:
        raise BadShape("regex", "the regex is empty", "Leave it out for one free line.")
    if cause := _unenforceable(Regex(pattern)):
        if _BEYOND_MASKS.search(cause):
            raise BadShape("regex", "the regex cannot be enforced while decoding", _CHECK_IN_CODE)
        raise BadShape("regex", f"the regex is invalid: {cause}", "Escape a literal sign with \\.")
    counts = (count for kind, text, _ in pieces(pattern) if kind == "repeat" for count in bounds(text))
    if any((count or 0) > MAX_REPEAT for count in counts):
        raise BadShape("regex", f"the regex repeats over {MAX_REPEAT} times", "Use + and max_tokens.")
    return Regex(pattern)


def _json(schema: Any, key: str) -> Json:
    try:
        schema = json.loads(schema) if isinstance(schema, str) else _null_as_name(as_json(schema))
        text = json.dumps(schema, ensure_ascii=False)
        if len(text) > MAX_GRAMMAR_CHARACTERS:
            raise ValueError(f"it has over {MAX_GRAMMAR_CHARACTERS:,} characters")
        _require_small(schema)
        # Until a run gives the texts, any passage may be in them.
        unmarked = json.dumps(without_spans(schema), ensure_ascii=False)
        if cause := _unenforceable(Json(unmarked)):
            raise ValueError(cause)
    except (ValueError, TypeError, RecursionError) as error:
        advice = _CHECK_IN_CODE if _BEYOND_MASKS.search(str(error)) else _WRITE_A_SCHEMA
        raise BadShape(key, f"the JSON Schema cannot be enforced: {error}", advice) from None
    try:
        check_marks(schema, span_names(schema))
    except ModelError as error:
        raise BadShape(key, str(error), "Write {type: string, x-span: text} for the input text.") from None
    return Json(text)


def _unenforceable(shape: Shape) -> str | None:
    """Why the engines could not enforce it, asked of the very matcher that they use."""
    try:
        check(shape)
    except ModelError as error:
        return str(error).split(": ", 1)[-1]
    return None


def _require_small(root: Any) -> None:
    """Its regex for servers repeats an array's item twice, and optional properties once for each."""
    waiting, parts = [(root, 1, 0)], 0
    while waiting:
        schema, copies, references = waiting.pop()
        if isinstance(schema, list):
            waiting += [(item, copies, references) for item in schema]
        if not isinstance(schema, dict):
            continue
        if (parts := parts + copies) > MAX_SCHEMA_PARTS:
            raise ValueError(f"written out, it has over {MAX_SCHEMA_PARTS:,} parts")
        for key, value in schema.items():
            if key in ("minItems", "minLength") and isinstance(value, int) and value > MAX_REPEAT:
                raise ValueError(f"{key} is over {MAX_REPEAT:,}")
            if key == "$ref" and isinstance(value, str) and references < 4:
                target = root
                for name in value.split("/")[1:]:
                    target = target.get(name) if isinstance(target, dict) else None
                waiting.append((target, copies, references + 1))
            elif key == "properties" and isinstance(value, dict) and not schema.get("required"):
                waiting.append((value, copies * len(value), references))
            else:
                waiting.append((value, copies * (1 + (key in ("items", "additionalProperties"))), references))


def _null_as_name(schema: Any) -> Any:
    """In YAML, `type: null` means the type whose name is null."""
    if isinstance(schema, list):
        return [_null_as_name(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    fixed = {key: _null_as_name(value) for key, value in schema.items()}
    kind = fixed.get("type", "")
    if kind is None or isinstance(kind, list):
        fixed["type"] = "null" if kind is None else [name or "null" for name in kind]
    return fixed


def _grammar(lark: str) -> Grammar:
    if len(lark) > MAX_GRAMMAR_CHARACTERS:
        raise BadShape(
            "grammar", f"the grammar has over {MAX_GRAMMAR_CHARACTERS:,} characters", "Shorten it."
        )
    if len(re.findall(r"^[ \t]*[?!]?[\w.-]+[ \t]*:", lark, re.MULTILINE)) > MAX_RULES:
        raise BadShape("grammar", f"the grammar has over {MAX_RULES:,} rules", "Shorten it.")
    if cause := _unenforceable(Grammar(lark)):
        message = f"the grammar is invalid: {cause}"
        raise BadShape("grammar", message, "Write Lark rules, starting with one named start.")
    return Grammar(lark)
