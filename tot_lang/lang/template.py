"""Templates: `${name}`, `${dotted.path}` and `$name`, substituted once. `$$` is a dollar sign."""

import inspect
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tot_lang.errors import ConfigError, Diagnostic, Place
from tot_lang.spelling import suggest

MAX_RENDERED_CHARACTERS = 10_000_000
_INDEX = re.compile(r"\d{1,18}")
NAME = r"[^\W\d]\w*"
_FIELD = re.compile(rf"\$(?:(\$)|\{{ *({NAME}(?:\.\w+)*) *\}}|({NAME})|(\{{[^}}\n]{{0,80}}\}}?))")


class Placeholder(str):
    """Stands for a value that is not known yet, when prompts are shown without inputs."""

    __slots__ = ()
    # Unicode non-characters mark it, so that it cannot be confused with a tree's own text.
    PATTERN = re.compile("\ufdd0([\\w.]+)\ufdd1")

    @classmethod
    def named(cls, name: str) -> "Placeholder":
        return cls(f"\ufdd0{name}\ufdd1")


@dataclass(frozen=True)
class Template:
    parts: tuple[str | tuple[str, ...], ...] = ()  # Literal text, and the paths between it.
    place: Place = Place("")  # noqa: RUF009 (frozen)
    json_inputs: frozenset[str] = frozenset()

    @classmethod
    def parse(cls, text: str, place: Place) -> "Template":
        """Raises ValueError for a `${` that is not a name in braces."""
        parts: list[str | tuple[str, ...]] = []
        end = 0
        for match in _FIELD.finditer(text):
            dollar, braced, bare, malformed = match.groups()
            if malformed:
                raise ValueError(f"'${malformed}' is not a name in braces")
            parts += [text[end : match.start()], dollar or tuple((braced or bare).split("."))]
            end = match.end()
        return cls(tuple(part for part in [*parts, text[end:]] if part), place)

    @property
    def paths(self) -> list[tuple[str, ...]]:
        return [part for part in self.parts if isinstance(part, tuple)]

    def render(self, values: Mapping[str, object]) -> str:
        texts, length = [], 0
        for part in self.parts:
            texts.append(part if isinstance(part, str) else self._shown(part, values))
            if (length := length + len(texts[-1])) > MAX_RENDERED_CHARACTERS:
                message = f"with its values, this text has over {MAX_RENDERED_CHARACTERS:,} characters"
                raise ConfigError([Diagnostic(self.place, message, "Name a long value only once.")])
        return "".join(texts)

    def _shown(self, path: tuple[str, ...], values: Mapping[str, object]) -> str:
        value = look_up(path, values, self.place)
        is_left_out = value is None and len(path) == 1
        is_json = path[0] in self.json_inputs and not isinstance(value, str) and not is_left_out
        return _as_json(value) if is_json else as_text(value)


def look_up(path: Sequence[str], values: Mapping[str, object], place: Place) -> object:
    value: object = values
    for key in path:
        if isinstance(value, Placeholder):
            break
        if isinstance(value, Mapping) and key in value:
            value = value[key]
        elif isinstance(value, Sequence) and _INDEX.fullmatch(key) and int(key) < len(value):
            value = value[int(key)]
        elif not isinstance(value, Mapping) and not key.startswith("_") and hasattr(value, key):
            value = getattr(value, key)
        else:
            advice = suggest(key, map(str, value)) if isinstance(value, Mapping) else ""
            message = f"${{{'.'.join(path)}}} has no value: there is no '{key}'"
            raise ConfigError([Diagnostic(place, message, advice)])
    if inspect.isroutine(value):  # It would print as its address, and so differ in every run.
        message = f"${{{'.'.join(path)}}} is a function, and a template calls none"
        raise ConfigError([Diagnostic(place, message, "Compute the value in prepare.")])
    return Placeholder.named(".".join(path)) if isinstance(value, Placeholder) else value


def as_items(thought: str) -> list[object]:
    """A thought is text, so as a list it is read as JSON, or else line by line."""
    try:
        parsed = json.loads(thought)
    except (ValueError, RecursionError):
        parsed = None
    return (
        parsed
        if isinstance(parsed, list)
        else [line.strip() for line in thought.splitlines() if line.strip()]
    )


def as_text(value: object) -> str:
    """A value as a prompt shows it: nothing for None, a list with commas where that is clear, else JSON."""
    if isinstance(value, list | tuple) and all(map(_stands_apart, value)):
        return ", ".join(map(str, value))
    if isinstance(value, list | tuple | dict):
        return _as_json(value)
    return "" if value is None else str(value)


def _stands_apart(item: object) -> bool:
    return (
        not isinstance(item, list | tuple | dict | None) and re.fullmatch(r"[^,\n]+", str(item)) is not None
    )


def _as_json(value: object) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, default=str)
    except (TypeError, ValueError):  # Keys that JSON has no form for, or a circle.
        return str(value)
