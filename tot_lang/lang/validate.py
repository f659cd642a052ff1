"""From a tree's raw data to its spec, with every mistake reported once.

A mistake is repaired (a misspelt key renamed, a bad value dropped) and validation runs again, so that the
compiler can go on to find the mistakes behind it. What a repair itself breaks is not reported.
"""

from dataclasses import dataclass, field
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from tot_lang.errors import Diagnostic
from tot_lang.lang.source import Source, copy_containers, dotted
from tot_lang.lang.spec import TreeSpec
from tot_lang.spelling import nearest, suggest
from tot_lang.yaml_reader import QUOTE_IT, KeyPath

_EXPECTED = {
    "string_type": ("text", QUOTE_IT),
    "list_type": ("a list", "Write [one, two], or each item on its own line after '- '."),
    "dict_type": ("keys and values", "Write {key: value}, or indent the keys on the lines below."),
    "int": ("a whole number", "Write digits alone, such as 3."),
    "float": ("a number", "Write digits and a decimal point, such as 0.5."),
    "bool": ("true or false", "Write true, false, yes or no."),
}
_EXPECTED["model_type"] = _EXPECTED["dict_type"]


@dataclass
class Validated:
    spec: TreeSpec
    mistakes: list[Diagnostic] = field(default_factory=list)
    dropped: list[KeyPath] = field(default_factory=list)

    def lost(self, *path: str | int) -> bool:
        """Whether a repair removed this value, a part of it or something around it."""
        return any(gone[: len(path)] == path[: len(gone)] for gone in self.dropped)


def validate(source: Source) -> Validated:
    """Validate `source`, whose positions follow any key that gets renamed."""
    data = copy_containers(source.data)
    result = Validated(TreeSpec(), list(source.mistakes), [(section,) for section in source.unreadable])
    while True:
        try:
            result.spec = TreeSpec.model_validate(data)
        except ValidationError as error:
            found = {_written(data, detail["loc"]): detail for detail in reversed(error.errors())}
        else:
            return result
        fresh = {path: detail for path, detail in found.items() if not result.lost(*path)}
        result.mistakes += [_explain(source, path, detail) for path, detail in fresh.items()]
        # Deepest first, so that no repair removes the container of the next.
        for path in sorted(found, key=len, reverse=True):
            if not _rename(source, data, path, found[path]):
                _drop(data, path)
                result.dropped.append(path)


def _written(data: Any, path: KeyPath) -> KeyPath:
    """The part of an error's path that the user wrote; short forms make it longer."""
    for length, key in enumerate(path):
        in_list = isinstance(data, list) and isinstance(key, int) and key < len(data)
        if not (in_list or (isinstance(data, dict) and key in data)):
            return path[:length]
        data = data[key]
    return path


def _at(data: Any, path: KeyPath) -> Any:
    for key in path:
        data = data[key]
    return data


def _keys_at(path: KeyPath) -> list[str]:
    model: Any = TreeSpec
    for key in path:
        if key in model.model_fields and not isinstance(key, int):
            model = _model_in(model.model_fields[key].annotation) or model
    return [info.alias or name for name, info in model.model_fields.items()]


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)


def _rename(source: Source, data: Any, path: KeyPath, detail: ErrorDetails) -> bool:
    if detail["type"] != "extra_forbidden":
        return False
    container = _at(data, path[:-1])
    meant = nearest(str(path[-1]), _keys_at(path[:-1]))
    if meant is None or meant in container:
        return False
    container[meant] = container.pop(path[-1])
    for places in (source.keys, source.values):
        moved = {at: place for at, place in places.items() if at[: len(path)] == path}
        places.update({(*path[:-1], meant, *at[len(path) :]): place for at, place in moved.items()})
    return True


def _drop(data: Any, path: KeyPath) -> None:
    container = _at(data, path[:-1])
    if isinstance(container, list):
        # A stand-in keeps the later items at their positions.
        container[int(path[-1])] = {"steps": {}, "actions": "next_step"}.get(str(path[-2]), "?")
    elif path:
        del container[path[-1]]
    else:
        container.clear()


def _explain(source: Source, path: KeyPath, detail: ErrorDetails) -> Diagnostic:
    kind, context, value = detail["type"], detail.get("ctx", {}), detail["input"]
    place, name = source.place(path), dotted(path)
    if kind == "extra_forbidden":
        key, known = str(path[-1]), _keys_at(path[:-1])
        is_sentence = " " in key or (
            isinstance(path[-2:][0], int) and not nearest(key, known) and key.istitle()
        )
        advice = QUOTE_IT if is_sentence else suggest(key, known)
        message = f"unknown key '{key}' in {dotted(path[:-1]) or 'the tree'}"
        return Diagnostic(source.place(path, of_key=True), message, advice)
    if kind == "mistake":
        return Diagnostic(place, f"{name}: {context['message']}", context["suggestion"])
    if kind == "missing":
        return Diagnostic(place, f"{name} lacks '{detail['loc'][-1]}'", f"Add {detail['loc'][-1]}.")
    if kind == "literal_error":
        known = [word.strip(" '") for word in context["expected"].replace(" or ", ",").split(",")]
        return Diagnostic(place, f"{name} cannot be {_shown(value)}", suggest(str(value), known))
    if expected := _EXPECTED.get(kind) or _EXPECTED.get(kind.partition("_")[0]):
        return Diagnostic(place, f"{name} should be {expected[0]}, not {_shown(value)}", expected[1])
    return Diagnostic(place, f"{name} cannot be {_shown(value)}", detail["msg"].replace("Input", "It") + ".")


def _shown(value: object) -> str:
    if isinstance(value, dict):
        return "keys and values"
    if isinstance(value, list):
        return "a list" if value else "an empty list"
    return f"{value!r:.60}"
