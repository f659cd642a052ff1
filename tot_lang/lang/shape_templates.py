"""Shapes that name values of the problem.

Only `${name}` of a known value is substituted, and as a literal, so no value can add syntax of its own.
A shape that is nothing but `${name}` takes that value as the whole shape.
"""

import json
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import astuple, dataclass, field
from functools import lru_cache
from typing import Any, Literal

from tot_lang.errors import InputError, Place
from tot_lang.lang.shapes import BadShape, Parser, compile_shape, with_texts
from tot_lang.lang.spec.shared import ShapeSpec
from tot_lang.lang.template import NAME, Placeholder, as_items, as_text, look_up
from tot_lang.query import Choice, Grammar, Json, Passage, Regex, Shape
from tot_lang.shapes.spans import SPAN, span_names
from tot_lang.spelling import suggest
from tot_lang.yaml_reader import as_json

Kind = Literal["choice", "regex", "grammar", "json", "span", "type"]  # A type is here for its spans alone.
Values = Mapping[str, object]  # By dotted name. A name that is not among them stays as it is written.

FIELD = re.compile(rf"\$\{{(?P<name>{NAME}(?:\.\w+)*)\}}")
_STRING = r'"(?:\\.|[^"\\\n])*"'
_IN_REGEX = re.compile(rf"\\.|\[\^?\]?|\]|{FIELD.pattern}", re.DOTALL)
_IN_STRING = re.compile(rf"\\.|{FIELD.pattern}")
_IN_GRAMMAR = re.compile(rf"{_STRING}|(?://|#).*|/(?:\\.|[^/\\\n])+/|{FIELD.pattern}")
_IN_JSON_TEXT = re.compile(rf"{_STRING}|{FIELD.pattern}")
_COUNT_OPENS = re.compile(r"\{(?:(?:\d*|\$\{[\w.]+\}),)?\Z")
_PROSE_KEYS = ("description", "title", "$comment")
_UNKNOWN = Placeholder("x")  # Stands for any value while a shape is checked before the run.
_ANY_OF_ITS_KIND = {
    "choice": ["x"],
    "regex": "x",
    "grammar": 'start: "x"',
    "json": {"type": "string"},
    "span": "x",
}


@dataclass(frozen=True)
class ShapeTemplate:
    kind: Kind
    written: Any = field(hash=False)
    names: tuple[str, ...]  # Dotted. Those that may be known; which are, a run shows.
    place: Place

    @property
    def is_whole(self) -> bool:
        return whole_name(self.written) is not None

    def stand_in(self) -> tuple[Shape, Parser]:
        """A shape like those that it will give. Raises BadShape if no values could make it a good one."""
        if self.is_whole:
            return _compiled(self.kind, _ANY_OF_ITS_KIND[self.kind])
        return _compiled(self.kind, _FILL[self.kind](self.written, dict.fromkeys(self.names, _UNKNOWN)))

    def filled(self, scope: Mapping[str, object]) -> Shape:
        values = self._values(scope)
        try:
            if name := whole_name(self.written):
                value = look_up(name.split("."), scope, self.place)
                is_listed = (self.kind, name) == ("choice", "thought")
                written = _whole(self.kind, as_items(str(value)) if is_listed else value)
            else:
                written = _FILL[self.kind](self.written, values)
            shape = _compiled(self.kind, written)[0]
            return with_texts(shape, self._texts(shape, scope)) if isinstance(shape, Json) else shape
        except BadShape as error:
            given = ", ".join(f"{name} = {value!r:.60}" for name, value in values.items())
            raise InputError(f"{self.place}: with {given}, {error.message}. {error.suggestion}") from None

    def previewed(self, scope: Mapping[str, object]) -> Shape:
        """Filled in if its values are known, and otherwise open: with placeholders where they will be."""
        values = self._values(scope)
        if not any(isinstance(value, Placeholder) for value in values.values()):
            return self.filled(scope)

        def marked(text: str) -> str:
            return FIELD.sub(
                lambda at: Placeholder.named(at["name"]) if at["name"] in values else at[0], text
            )

        if self.kind == "choice":
            return Choice(
                (Placeholder.named("moves"),) if self.is_whole else tuple(map(marked, self.written))
            )
        is_text = isinstance(self.written, str)
        text = marked(self.written if is_text else json.dumps(as_json(self.written), ensure_ascii=False))
        if self.kind in ("json", "type"):
            return Json(text, tuple((name, Placeholder.named(name)) for name in spans_in(self.written)))
        return (
            Regex(text)
            if self.kind == "regex"
            else Grammar(text)
            if self.kind == "grammar"
            else Passage(text)
        )

    def _texts(self, shape: Json, scope: Mapping[str, object]) -> dict[str, str]:
        """A schema that is itself a value shows only now which texts it names."""
        texts = {}
        for name in spans_in(shape.schema):
            if name.partition(".")[0] not in scope:
                advice = f"{suggest(name, scope)} It takes a name, without ${{}}.".strip()
                raise BadShape("json", f"{SPAN} names {name!r:.60}, and nothing is named so", advice)
            texts[name] = _whole("span", look_up(name.split("."), scope, self.place))
        return texts

    def _values(self, scope: Mapping[str, object]) -> Values:
        paths = (name.split(".") for name in self.names)
        return {".".join(path): look_up(path, scope, self.place) for path in paths if path[0] in scope}


def is_open(shape: Shape) -> bool:
    """Whether a previewed shape still has placeholders."""
    texts = shape.options if isinstance(shape, Choice) else astuple(shape)
    if isinstance(shape, Json):
        texts = (shape.schema, *dict(shape.texts).values())
    return any(isinstance(text, str) and Placeholder.PATTERN.search(text) for text in texts)


def written_shape(spec: ShapeSpec) -> tuple[Kind, Any] | None:
    written: dict[Kind, Any] = {
        "choice": spec.choice,
        "regex": spec.regex,
        "grammar": spec.grammar,
        "json": spec.json_schema,
        "span": spec.span,
    }
    return next(((kind, value) for kind, value in written.items() if value is not None), None)


def names_in(written: object) -> list[str]:
    if isinstance(written, Mapping):
        return names_in([*written, *written.values()])
    if isinstance(written, list):
        return list(dict.fromkeys(name for item in written for name in names_in(item)))
    return list(dict.fromkeys(FIELD.findall(written))) if isinstance(written, str) else []


def spans_in(schema: object) -> list[str]:
    """The names that a schema, or its JSON text, gives under `x-span`."""
    if isinstance(schema, str) and SPAN in schema:
        with suppress(ValueError, RecursionError):
            schema = json.loads(_quoting_names(schema))
    return span_names(schema)


def whole_name(written: object) -> str | None:
    found = FIELD.fullmatch(written.strip()) if isinstance(written, str) else None
    return found["name"] if found else None


def _compiled(kind: Kind, filled: Any) -> tuple[Shape, Parser]:
    if kind == "choice":  # Not validated, since it may be empty: a line with no option left simply ends.
        return compile_shape(ShapeSpec.model_construct(choice=list(filter(None, filled))), None)
    try:
        return _compiled_once(kind, json.dumps(as_json(filled)))
    except (TypeError, ValueError) as error:
        raise BadShape(kind, f"the schema is not JSON: {error}", "Give it plain values.") from None


@lru_cache(maxsize=256)
def _compiled_once(kind: Kind, filled: str) -> tuple[Shape, Parser]:
    return compile_shape(
        ShapeSpec.model_validate({"json" if kind == "type" else kind: json.loads(filled)}), None
    )


def _whole(kind: Kind, value: object) -> Any:
    if kind == "span" and value is None:
        return ""
    if kind == "choice" and isinstance(value, list | tuple):
        return _texts(value)
    if kind != "choice" and isinstance(value, (str, dict) if kind == "json" else str):
        return value
    wanted = {"choice": "a list", "json": "a schema"}.get(kind, "text")
    raise BadShape(kind, f"the {kind} needs {wanted}", "Change the value or its type.")


def _texts(value: object) -> list[str]:
    """A list stands for any one of its items."""
    return list(dict.fromkeys(map(as_text, value if isinstance(value, list | tuple) else [value])))


def _some_texts(kind: Kind, value: object) -> list[str]:
    if not (texts := _texts(value)):
        raise BadShape(kind, f"nothing could match the {kind}", "Give the list at least one item.")
    return texts


def _as_prose(text: str, values: Values) -> str:
    return FIELD.sub(lambda at: as_text(values[at["name"]]) if at["name"] in values else at[0], text)


def _choice(options: Collection[str], values: Values) -> list[str]:
    filled = []
    for option in options:
        name = whole_name(option) or ""
        filled += _texts(values[name]) if name in values else [_as_prose(option, values)]
    return filled


def _escaped(text: str) -> str:
    """In the escapes that Python, Rust and JavaScript all take, inside a class or outside."""
    text = re.sub(r"[\\^$.|?*+()\[\]{}]", r"\\\g<0>", text)
    return re.sub(r"[\x00-\x1f#&,/~-]", lambda at: f"\\x{ord(at[0]):02x}", text)


def _regex(pattern: str, values: Values) -> str:
    in_class = False

    def fill(at: re.Match[str]) -> str:
        nonlocal in_class
        if at["name"] not in values:
            in_class = {"[": True, "]": False}.get(at[0][0], in_class)
            return at[0]
        value = values[at["name"]]
        if in_class:
            if not (characters := "".join(_texts(value))):
                raise BadShape("regex", "a class has no characters", "Give it at least one.")
            return _escaped(characters)
        if count := _COUNT_OPENS.search(pattern[max(0, at.start() - 100) : at.start()]):
            is_escaped = pattern[: at.start() - len(count[0])].endswith("\\")
            if not is_escaped and pattern[at.end() : at.end() + 1] in (",", "}"):
                return _count(value, is_upper=count[0].endswith(","))
        return f"(?:{'|'.join(map(_escaped, _some_texts('regex', value)))})"

    return _IN_REGEX.sub(fill, pattern)


def _count(value: object, *, is_upper: bool) -> str:
    if value is _UNKNOWN:
        return "" if is_upper else "1"
    if not re.fullmatch("[0-9]+", as_text(value)):
        raise BadShape("regex", "a count of repeats is not a whole number", "Declare it as int.")
    return as_text(value)


def _grammar(lark: str, values: Values) -> str:
    def quoted(text: str) -> str:
        return json.dumps(text, ensure_ascii=False)

    def in_string(at: re.Match[str]) -> str:
        return quoted(as_text(values[at["name"]]))[1:-1] if at["name"] in values else at[0]

    def fill(at: re.Match[str]) -> str:
        if at["name"] in values:
            return f"({' | '.join(map(quoted, _some_texts('grammar', values[at['name']])))})"
        if at[0].startswith('"'):
            return _IN_STRING.sub(in_string, at[0])
        return _regex(at[0], values) if re.match("/[^/]", at[0]) else at[0]

    return _IN_GRAMMAR.sub(fill, lark)


def _quoting_names(json_text: str) -> str:
    return _IN_JSON_TEXT.sub(lambda at: f'"{at[0]}"' if at["name"] else at[0], json_text)


def _json(schema: Any, values: Values) -> Any:
    if isinstance(schema, str):
        try:
            schema = json.loads(_quoting_names(schema))
        except (ValueError, RecursionError):
            return schema  # The compiler of shapes says what is wrong with it.
    return _in_schema(schema, values, "")


def _in_schema(part: Any, values: Values, key: str) -> Any:
    """`key` is the one that `part` stands under. Text that is only a name takes the value's own type."""

    def is_unknown(item: object) -> bool:
        return values.get(whole_name(item) or "") is _UNKNOWN

    if isinstance(part, dict):
        named = _regex if key == "patternProperties" else _as_prose
        holds_schemas = key in ("properties", "patternProperties", "$defs", "definitions")
        # Before the run nothing is known of such a value, so the keyword that it fills goes unchecked.
        return {
            named(str(name), values): {}
            if is_unknown(item)
            else _in_schema(item, values, "" if holds_schemas else name)
            for name, item in part.items()
            if holds_schemas
            or not (is_unknown(item) or (isinstance(item, list) and any(map(is_unknown, item))))
        }
    if isinstance(part, list):
        filled: list[object] = []
        for item in part:
            one = _in_schema(item, values, "")
            is_spliced = (
                key in ("enum", "required") and isinstance(item, str) and isinstance(one, list | tuple)
            )
            filled += one if is_spliced else [one]
        return filled
    if not isinstance(part, str) or not any(name in values for name in names_in(part)):
        return part
    if key == "pattern":
        return _regex(part, values)
    name = whole_name(part)
    return values[name] if name is not None and key not in _PROSE_KEYS else _as_prose(part, values)


_FILL: Mapping[Kind, Callable[[Any, Values], Any]] = {
    "choice": _choice,
    "regex": _regex,
    "grammar": _grammar,
    "json": _json,
    "span": _as_prose,
    "type": lambda schema, _: schema,
}
