"""A variant is the user's tree with some parts added. A part is edits to its YAML, and files."""

from collections.abc import Iterable, Mapping, MutableMapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from tot_lang.files import digest

Kind = Literal["examples", "classifier", "tagger", "judge", "settings"]
_FILE_KEYS = ("from", "learned")


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Edit(Frozen):
    key: str  # A dotted path.
    value: Any = None  # None removes the key.
    # The key holds a list. Its items that have this key go, and the value, if any, is added.
    replaces: str | None = None


class Part(Frozen):
    kind: Kind
    words: str
    edits: tuple[Edit, ...]
    files: dict[str, str] = {}  # By name in the tree's folder: the digest of its content.


class Variant(Frozen):
    parts: tuple[Part, ...] = ()

    @property
    def id(self) -> str:
        return digest(self.model_dump_json(exclude={"parts": {"__all__": {"words"}}}).encode())

    @property
    def edits(self) -> list[Edit]:
        return [edit for part in self.parts for edit in part.edits]

    @property
    def files(self) -> dict[str, str]:
        return {name: content for part in self.parts for name, content in part.files.items()}

    @property
    def is_judged_by_control(self) -> bool:
        return any(part.kind in ("classifier", "tagger") for part in self.parts)

    def plus(self, part: Part) -> "Variant":
        return Variant(parts=(*self.parts, part))

    def part(self, kind: Kind) -> Part | None:
        return next((part for part in self.parts if part.kind == kind), None)

    def with_content(self, kind: Kind, content: str) -> "Variant":
        """With another content for the one file of that part."""
        return Variant(
            parts=tuple(
                part.model_copy(update={"files": dict.fromkeys(part.files, content)})
                if part.kind == kind
                else part
                for part in self.parts
            )
        )

    def ladder(self) -> list["Variant"]:
        """From the user's tree to this one, a part at a time."""
        return [Variant(parts=self.parts[:count]) for count in range(len(self.parts) + 1)]


def moved(edit: Edit, paths: Mapping[str, str]) -> Edit:
    """With the files that it names at these paths."""
    if not isinstance(edit.value, dict):
        return edit
    value = {key: paths.get(one, one) if key in _FILE_KEYS else one for key, one in edit.value.items()}
    return edit.model_copy(update={"value": value})


def apply(edits: Iterable[Edit], sections: MutableMapping[str, Any]) -> None:
    """In place, so that a YAML document keeps its comments."""
    for edit in edits:
        *way, last = edit.key.split(".")
        holder: Any = sections
        for name in way:
            key: Any = int(name) if isinstance(holder, list) else name
            inner = holder[key] if isinstance(holder, list) else holder.get(key)
            if not isinstance(inner, dict | list):
                inner = {}
                if edit.value is not None:
                    holder[key] = inner
            holder = inner
        if isinstance(holder, list):
            holder[int(last)] = edit.value
        elif edit.replaces:
            _replace_items(holder, last, edit)
        elif edit.value is None:
            holder.pop(last, None)
        else:
            holder[last] = edit.value


def _replace_items(holder: MutableMapping[str, Any], key: str, edit: Edit) -> None:
    old = holder.get(key)
    items = old if isinstance(old, list) else [old] if isinstance(old, dict) else []
    for index in reversed(range(len(items))):
        if isinstance(items[index], dict) and edit.replaces in items[index]:
            del items[index]
    if edit.value is not None:
        items.append(edit.value)
    if not items:
        holder.pop(key, None)
    else:  # A file of examples that stands alone needs no list round it.
        holder[key] = items[0] if edit.replaces == "from" and len(items) == 1 else items
