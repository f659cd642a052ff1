"""The value of a `--set`, from the text that was typed."""

from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel

from tot_lang.lang.spec import TreeSpec
from tot_lang.yaml_reader import Plain, read_yaml

_TEXT_OR_STRUCTURE = (("initial", "inputs"), ("initial", "examples"))  # An input's type says which.


def read_setting(key: str, text: str) -> object:
    """Text stays as typed, with its #, colons, spaces and lines. Other values are YAML."""
    document = read_yaml(text, key)
    if not document.readable or document.mistakes:
        return text  # Such as [0-9]+, it can only be meant as text.
    parts, bare = key.split("."), text.strip()
    kinds = _kinds_at(parts)
    if bare[:1] in ("'", '"') and bare[-1] == bare[0] and isinstance(document.data, str):
        return document.data
    if bare in ("null", "~") or (not text and kinds != [str]):
        return None
    is_flow = bare[:1] + bare[-1:] in ("[]", "{}")
    if kinds in ([str], [str, NoneType]) or (
        Any in kinds and tuple(parts[:2]) in _TEXT_OR_STRUCTURE and not is_flow
    ):
        return Plain(text) if text else text
    if not is_flow and any(_is_short_form(kind, document.data) for kind in kinds):
        return Plain(text)
    return document.data if isinstance(document.data, dict | list) else Plain(bare)


def _is_short_form(kind: Any, data: object) -> bool:
    """Whether text such as `Check: is it whole?` only looks like one of the section's keys and its value."""
    takes_text = getattr(kind, "short_form", None) == {"type": "string"}
    return takes_text and isinstance(data, dict) and data.keys().isdisjoint(kind.model_fields)


def _kinds_at(parts: list[str]) -> list[Any]:
    """The types that the spec takes at a key. None are known of a key that it does not have."""
    kinds: list[Any] = [TreeSpec]
    for part in parts:
        kinds = [inner for kind in kinds for inner in _alternatives(_member(kind, part))]
    return kinds


def _member(kind: Any, name: str) -> Any:
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return next(
            (one.annotation for key, one in kind.model_fields.items() if (one.alias or key) == name), None
        )
    return get_args(kind)[-1] if get_origin(kind) in (list, dict) else Any if kind is Any else None


def _alternatives(kind: Any) -> list[Any]:
    if get_origin(kind) is Annotated:
        return _alternatives(get_args(kind)[0])
    if get_origin(kind) in (Union, UnionType):
        return [inner for one in get_args(kind) for inner in _alternatives(one)]
    return [] if kind is None else [kind]
