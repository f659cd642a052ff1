"""From a shape as it is declared to one that an engine can enforce."""

import json
import re
from collections.abc import Callable
from typing import Any

from pydantic import PydanticUserError, TypeAdapter

from tot_lang.lang.spec.shared import ShapeSpec
from tot_lang.lang.template import Placeholder
from tot_lang.lang.yaml_reader import as_json
from tot_lang.query import Choice, Grammar, Json, Regex, Shape, Text, unanchored

MAX_PATTERN_CHARACTERS = 10_000
MAX_GRAMMAR_CHARACTERS = 100_000
MAX_REPEAT = 1_000
MAX_RULES = 1_000  # llguidance follows a chain of rules on the stack.
MAX_SCHEMA_PARTS = 100_000

Parser = Callable[[str], object]
_INTEGER = "-?(0|[1-9][0-9]*)"
_SCALARS: dict[type, tuple[Shape, Parser]] = {
    int: (Regex(_INTEGER), int),
    float: (Regex(_INTEGER + r"(\.[0-9]+)?"), float),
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
        return Choice((Placeholder.named(spec.choice[2:-1]),)), str
    if spec.choice is not None:
        return Choice(tuple(dict.fromkeys(spec.choice))), str
    if spec.json_schema is not None:
        return _json(spec.json_schema, "json"), json.loads
    if spec.grammar is not None:
        return _grammar(spec.grammar), str
    if python_type is not None:
        return _typed(python_type)
    return Text() if spec.stop is None else Text(tuple(spec.stop)), str


def _typed(kind: Any) -> tuple[Shape, Parser]:
    if isinstance(kind, type) and kind in _SCALARS:
        return _SCALARS[kind]
    try:
        adapter = TypeAdapter(kind)
        return _json(adapter.json_schema(), "type"), adapter.validate_json
    except (PydanticUserError, TypeError):
        advice = "Use a Pydantic model, a dataclass, an enum or a built-in type."
        raise BadShape("type", f"{kind!r} has no JSON Schema", advice) from None


def _regex(pattern: str) -> Regex:
    from llguidance import LLMatcher

    if len(pattern) > MAX_PATTERN_CHARACTERS:
        raise BadShape("regex", f"the regex has over {MAX_PATTERN_CHARACTERS:,} characters", "Use a grammar.")
    # A shape always spans the whole reply, so anchors at its ends say nothing.
    pattern = re.sub(r"(?<!\\)((?:\\\\)*)\$$", r"\1", pattern.removeprefix("^"))
    if not pattern:
        raise BadShape("regex", "the regex is empty", "Leave it out for one free line.")
    try:
        re.compile(pattern)
    except (re.error, RecursionError, OverflowError, ValueError) as error:
        raise BadShape("regex", f"the regex is invalid: {error}", "Escape a literal sign with \\.") from None
    if any(int(count) > MAX_REPEAT for count in re.findall(r"[{,](\d+)(?=[,}])", pattern)):
        raise BadShape("regex", f"the regex repeats over {MAX_REPEAT} times", "Use + and max_tokens.")
    # This parser is lazy. Building an automaton for nested repeats could take minutes.
    if LLMatcher.validate_grammar(LLMatcher.grammar_from_regex(unanchored(pattern))):
        advice = "Look-arounds, back-references and word boundaries are not supported; check those in code."
        raise BadShape("regex", "the regex cannot be enforced while decoding", advice)
    return Regex(pattern)


def _json(schema: Any, key: str) -> Json:
    from outlines_core.json_schema import build_regex_from_schema

    try:
        schema = json.loads(schema) if isinstance(schema, str) else _null_as_name(as_json(schema))
        text = json.dumps(schema, ensure_ascii=False)
        if len(text) > MAX_GRAMMAR_CHARACTERS:
            raise ValueError(f"it has over {MAX_GRAMMAR_CHARACTERS:,} characters")
        _require_small(schema)
        build_regex_from_schema(text)
    except (ValueError, TypeError, RecursionError) as error:
        advice = (
            "Write a JSON Schema, such as {type: object, properties: {n: {type: integer}}, required: [n]}."
        )
        raise BadShape(key, f"the JSON Schema cannot be enforced: {error}", advice) from None
    return Json(text)


def _require_small(root: Any) -> None:
    """Its regex repeats an array's item twice, and optional properties once for each of them."""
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
    from llguidance import LLMatcher

    if len(lark) > MAX_GRAMMAR_CHARACTERS:
        raise BadShape(
            "grammar", f"the grammar has over {MAX_GRAMMAR_CHARACTERS:,} characters", "Shorten it."
        )
    if len(re.findall(r"^[ \t]*[?!]?[\w.-]+[ \t]*:", lark, re.MULTILINE)) > MAX_RULES:
        raise BadShape("grammar", f"the grammar has over {MAX_RULES:,} rules", "Shorten it.")
    if problem := LLMatcher.validate_grammar(LLMatcher.grammar_from_lark(lark)):
        message = f"the grammar is invalid: {problem.strip().splitlines()[0]}"
        raise BadShape("grammar", message, "Write Lark rules, starting with one named start.")
    return Grammar(lark)
