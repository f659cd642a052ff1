"""Where a tree comes from: a folder of three files, one file, or three dicts."""

import copy
import itertools
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tot_lang.errors import Diagnostic, InputError, Place
from tot_lang.lang.settings import read_setting
from tot_lang.spelling import nearest, suggest
from tot_lang.yaml_reader import MAX_BYTES, MAX_NESTING, MAX_VALUES, Document, KeyPath, read_yaml

SECTIONS = ("initial", "reasoning", "answer")
_PACKAGE = Path(__file__).parent.parent
# A wheel holds the shipped trees inside the package; a checkout holds them beside it.
SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


@dataclass
class Source:
    name: str
    folder: Path | None = None  # Where its code is. Without one, the tree may not name code.
    data: dict[str, Any] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    overrides: dict[str, Any] = field(default_factory=dict)
    keys: dict[KeyPath, Place] = field(default_factory=dict)
    values: dict[KeyPath, Place] = field(default_factory=dict)
    mistakes: list[Diagnostic] = field(default_factory=list)
    unreadable: set[str] = field(default_factory=set)

    def place(self, path: KeyPath, *, of_key: bool = False) -> Place:
        """The position of a value, or of the nearest one around it that was written down."""
        if of_key and path in self.keys:
            return self.keys[path]
        for length in range(len(path), -1, -1):
            if path[:length] in self.values:
                return self.values[path[:length]]
        return Place(dotted(path) or self.name)

    def add(self, document: Document, sections: Iterable[str]) -> None:
        self.keys |= document.keys
        self.values |= document.values
        self.mistakes += document.mistakes
        if not document.readable:
            self.unreadable.update(sections)


def dotted(path: KeyPath) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).lstrip(".")


def shipped_trees() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob("*/initial.yaml"))


def read_tree(tree: str | Path) -> Source:
    """Read a tree by path or by shipped name. A local tree wins over a shipped one of the same name."""
    path = Path(os.path.expanduser(tree))  # noqa: PTH111 (Path's raises on an unknown user)
    try:
        is_local = path.is_file() or any(_section_files(path, section) for section in SECTIONS)
        if not is_local and str(tree) in shipped_trees():
            path = SHIPPED / tree
        if path.is_file() and path.stem in SECTIONS:
            path = path.parent
        if path.is_dir():
            return _read_folder(path)
        if path.is_file():
            return _read_file(path)
    except OSError as error:
        raise InputError(f"cannot read {error.filename or tree}: {error.strerror}") from None
    hint = suggest(str(tree), shipped_trees())
    raise InputError(f"there is no file, folder or shipped tree named '{tree}'. {hint}")


def _section_files(folder: Path, section: str) -> list[Path]:
    return [path for ending in ("yaml", "yml") if (path := folder / f"{section}.{ending}").is_file()]


def _content(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


def _read_folder(folder: Path) -> Source:
    source = Source(folder.resolve().name, folder.resolve())
    for section in SECTIONS:
        paths = _section_files(folder, section)
        if not paths and any(_section_files(folder, other) for other in SECTIONS):
            _refuse_misspelling(source, folder, section)
            continue
        if len(paths) != 1:
            place = Place(str(folder / f"{section}.yaml"))
            source.unreadable.add(section)
            source.mistakes.append(
                Diagnostic(place, f"{section}.yml is here too", "Keep one of the two.")
                if paths
                else Diagnostic(place, "this file is missing", "Create it; an empty file takes the defaults.")
            )
            continue
        source.files[paths[0].name] = content = _content(paths[0])
        source.values[section,] = Place(str(paths[0]), 1, 1)
        document = read_yaml(content, str(paths[0]), (section,))
        source.add(document, [section])
        source.data[section] = document.data
    return source


def _refuse_misspelling(source: Source, folder: Path, section: str) -> None:
    """A missing file is an empty one, unless it is there under nearly its name."""
    known = {path for other in SECTIONS for path in _section_files(folder, other)}
    others = {
        file.name.partition(".")[0].lower(): file.name for file in folder.glob("*.y*") if file not in known
    }
    if close := nearest(section, others):
        source.unreadable.add(section)
        place = Place(str(folder / f"{section}.yaml"))
        source.mistakes.append(
            Diagnostic(place, f"this file is missing, but {others[close]} is here", "Rename that.")
        )


def _read_file(path: Path) -> Source:
    content = _content(path)
    source = Source(path.stem, path.resolve().parent, files={"tree.yaml": content})
    source.values[()] = Place(str(path), 1, 1)
    document = read_yaml(content, str(path))
    if document.readable and not isinstance(document.data, dict):
        advice = "Write them as top-level keys, or name a folder of three files."
        document.mistakes.append(
            Diagnostic(source.values[()], "expected initial, reasoning and answer", advice)
        )
        document.readable = False
    source.add(document, SECTIONS)
    source.data = document.data if document.readable else {}
    return source


def from_dicts(sections: Mapping[str, Any]) -> Source:
    return Source("tree", data=copy_containers(sections))


def copy_containers(data: Any) -> Any:
    """Copy dicts and lists, but not the live objects in them."""
    count, most = itertools.count(), len(SECTIONS) * MAX_VALUES

    def copied(value: Any, depth: int) -> Any:
        if depth > MAX_NESTING + 2:
            raise InputError(f"the tree is nested more than {MAX_NESTING} levels deep")
        if next(count) > most:
            raise InputError(f"the tree has more than {most:,} values")
        if isinstance(value, Mapping):
            return {key: copied(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [copied(item, depth + 1) for item in value]
        return value

    return copied(data, 0)


def overridden(source: Source, overrides: Mapping[str, Any]) -> Source:
    """Apply `--set`: each key is a dotted path, and each value is a Python value or text as it was typed."""
    source = copy.copy(source)
    source.data = copy_containers(source.data)
    source.mistakes = list(source.mistakes)
    source.overrides = source.overrides | dict(overrides)
    for key, value in overrides.items():
        place = Place(f"--set {key}")
        if isinstance(value, str):
            value = read_setting(key, value)
        try:
            path = _assign(source.data, key.split("."), value)
        except LookupError as error:
            source.mistakes.append(Diagnostic(place, str(error.args[0]), "Count a list's items from 0."))
            continue
        known = source.values
        source.values = {at: old for at, old in known.items() if at[: len(path)] != path}
        source.values |= {path[:n]: place for n in range(1, len(path)) if path[:n] not in known} | {
            path: place
        }
        source.keys = {at: old for at, old in source.keys.items() if at[: len(path)] != path}
    return source


def _assign(container: Any, parts: list[str], value: Any) -> KeyPath:
    key: Any = parts[0]
    if isinstance(container, list):
        if not (parts[0].isdecimal() and int(key) < len(container)):
            raise LookupError(f"the list has no item '{key}'")
        key = int(key)
    if len(parts) == 1:
        container[key] = value
        return (key,)
    inner = container[key] if isinstance(container, list) else container.get(key)
    if not isinstance(inner, dict | list):
        inner = container[key] = {}
    return (key, *_assign(inner, parts[1:], value))
