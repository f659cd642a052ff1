"""Fields of a JSON schema that are passages of a text: `"x-span": NAME`."""

import json
from collections.abc import Collection, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from tot_lang.errors import ModelError
from tot_lang.shapes.passages import why_no_passage

SPAN = "x-span"
ANY_ORDER = "x-any-order"
_DATA = ("const", "enum", "default", "examples")
_NAMED = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")


@dataclass(frozen=True)
class Span:
    """`Annotated[str, Span("text")]` makes a field a passage of the value named `text`."""

    name: str

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        return {**handler(schema), SPAN: self.name}


def parts_of(schema: Any) -> Iterator[dict[str, Any]]:
    """The schema and every schema inside it."""
    waiting = [schema]
    while waiting:
        part = waiting.pop()
        if isinstance(part, list):
            waiting += reversed(part)
        elif isinstance(part, dict):
            yield part
            for key, value in reversed(list(part.items())):
                if key not in _DATA:
                    waiting.append([*value.values()] if key in _NAMED and isinstance(value, dict) else value)


def referred(root: Any, reference: str) -> Any:
    """The part of a schema that a `$ref` points at; None unless it is a JSON pointer into that schema."""
    target = root if reference[:2] in ("#", "#/") else None
    for name in unquote(reference).split("/")[1:]:
        named = {str(at): item for at, item in enumerate(target)} if isinstance(target, list) else target
        target = named.get(name.replace("~1", "/").replace("~0", "~")) if isinstance(named, dict) else None
    return target


def span_names(schema: Any) -> list[str]:
    return list(dict.fromkeys(part[SPAN] for part in parts_of(schema) if isinstance(part.get(SPAN), str)))


def without_spans(schema: Any) -> Any:
    unmarked = deepcopy(schema)
    for part in parts_of(unmarked):
        part.pop(SPAN, None)
    return unmarked


def in_standard_words(schema: str) -> str:
    """For a server, which knows no such keywords: a span's description says what it is."""
    if f'"{SPAN}"' not in schema and f'"{ANY_ORDER}"' not in schema:
        return schema
    parsed = json.loads(schema)
    for part in parts_of(parsed):
        part.pop(ANY_ORDER, None)
        if name := part.pop(SPAN, None):
            part["description"] = (
                f"{part.get('description', '')} Copied word for word from the {name}.".strip()
            )
    return json.dumps(parsed, ensure_ascii=False)


def check_marks(schema: Any, texts: Collection[str]) -> None:
    """Raise ModelError for a mark that could hold nothing to a text."""
    for part in parts_of(schema):
        if (name := part.get(SPAN, False)) is False:
            continue
        kinds = part.get("type", "string")
        if not isinstance(name, str):
            cause = f"{SPAN} takes the name of a text, and not {name!r:.40}"
        elif name not in texts:
            cause = f"{SPAN} names {name!r:.40}, and no such text is given"
        elif not {"string", "array"} & set(kinds if isinstance(kinds, list) else [kinds]):
            cause = f"{SPAN} marks a string or a list of them, and not the type {kinds}"
        else:
            continue
        raise ModelError(f"the JSON schema is invalid: {cause}")


def span_keyword(texts: Mapping[str, str]) -> type:
    """The keyword, in the form that jsonschema_rs takes."""

    class Keyword:
        def __init__(self, parent: object, name: object, path: object) -> None:
            self._name = name

        def validate(self, value: object) -> None:
            if isinstance(value, list):
                for item in value:
                    self.validate(item)
            if not (isinstance(value, str) and isinstance(self._name, str)):
                return
            if reason := why_no_passage(value, texts[self._name], f"${{{self._name}}}"):
                raise ValueError(reason)

    return Keyword
