"""The one hashed list of the files that a tree's YAML names. Making it runs none of them."""

import json
import posixpath
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel

from tot_lang.code import Code, Reference
from tot_lang.errors import InputError
from tot_lang.files import digest
from tot_lang.imports import module_file
from tot_lang.lang.criteria.learned import learned
from tot_lang.lang.linker import BadCode, installed, locate
from tot_lang.lang.program import Program
from tot_lang.lang.source import SHIPPED, Source
from tot_lang.lang.spec import TreeSpec
from tot_lang.lang.spec.base import CodeName
from tot_lang.lang.spec.reasoning import ThoughtSpec
from tot_lang.lang.sub_trees import MAX_NESTED_TREES, inner_source
from tot_lang.lang.tree_file import FILE_MARK, TreeFile, read_tree_file
from tot_lang.lang.validate import validate
from tot_lang.search.strategies import STRATEGIES
from tot_lang.yaml_reader import KeyPath

# Shipped code counts by these and not by its bytes, so that fixing it strands no stored run. Each covers the
# tree's folder and the world of its name. Raise one only if its stored runs could no longer be replayed.
SHIPPED_VERSIONS = {
    "algebra": 1,
    "chess": 1,
    "crossword": 1,
    "debug": 1,
    "decision": 1,
    "evidence": 1,
    "extract": 1,
    "function": 1,
    "game24": 1,
    "letter_count": 1,
    "math": 1,
    "open_question": 1,
    "physics": 1,
    "sql": 1,
    "word_problem": 1,
    "writing": 1,
}
_HASH_VERSION = "2:"
_CODE_MARK = get_args(CodeName)[1]
_GRADING = ("answer", "eval")
_PLUG_INS = {"world": "worlds", "strategy": "strategies"}


@dataclass(frozen=True)
class Named:
    """A piece of code, another file or another tree that the YAML names."""

    key: KeyPath
    name: str
    reference: Reference | None
    fault: str = ""  # Why it could not be had.
    file: TreeFile | None = None
    tree: Source | None = None
    inside: Sequence["Named"] = ()  # What that tree names.


def named_by(program: Program) -> list[Named]:
    """All of it, as it was loaded."""
    spec, folder = program.spec, program.source.folder
    trees = {(*step.path, "tree"): step.tree.program for step in program.steps if step.tree}
    judges = [one.file for one in learned(program)]
    inner_code = {id(code) for inner in trees.values() for code in inner.code}
    return [
        *_own_code(spec, folder, [code for code in program.code if id(code) not in inner_code]),
        *(
            Named(key, name, None, tree=trees[key].source, inside=named_by(trees[key]))
            for key, name in _sub_trees(spec)
            if key in trees
        ),
        *named_files(spec, folder, filter(None, [program.example_file, *judges])),
    ]


def named_code(spec: TreeSpec, folder: Path | None, depth: int = 0) -> list[Named]:
    """What can run, as it is on the disk: code, and other trees."""
    named = _own_code(spec, folder, ())
    for key, name in _sub_trees(spec):
        try:
            source = inner_source(name, folder)
        except InputError as error:
            named.append(Named(key, name, None, str(error)))
            continue
        # In a circle of trees this would never end. Compiling refuses one.
        if depth == MAX_NESTED_TREES:
            raise InputError(f"the tree '{name}' is nested more than {MAX_NESTED_TREES} deep")
        inner = validate(source).spec
        inside = named_code(inner, source.folder, depth + 1) + named_files(inner, source.folder)
        named.append(Named(key, name, None, tree=source, inside=inside))
    return named


def _sub_trees(spec: TreeSpec) -> Iterator[tuple[KeyPath, str]]:
    reasoning = spec.reasoning
    steps: dict[KeyPath, ThoughtSpec | None] = {("thought",): reasoning.thought}
    steps |= {("steps", index): one for index, one in enumerate(reasoning.steps or ())}
    steps |= {("actions", index): one for index, one in enumerate(reasoning.actions or ())}
    return ((("reasoning", *key, "tree"), one.tree) for key, one in steps.items() if one and one.tree)


def named_files(spec: TreeSpec, folder: Path | None, loaded: Iterable[TreeFile] = ()) -> list[Named]:
    """The files that are not code: the values of the keys whose type is FileName."""
    known, named = {file.name: file for file in loaded}, []
    for key, name in _names_in(spec, (), FILE_MARK):
        try:
            named.append(Named(key, name, None, file=known.get(name) or read_tree_file(name, folder)))
        except InputError as error:
            named.append(Named(key, name, None, str(error)))
    return named


def _own_code(spec: TreeSpec, folder: Path | None, loaded: Iterable[Code]) -> list[Named]:
    """What is `loaded` counts as it was loaded, and the rest as it is on the disk."""
    known, named = {code.name: code.reference for code in loaded}, []
    for key, written in _names_in(spec, (), _CODE_MARK):
        name, home = written, folder
        if ":" not in name and key[-1] in _PLUG_INS and not _is_built_in(key, name):
            name, home = installed(_PLUG_INS[str(key[-1])]).get(name, name), Path()
        if ":" in name:
            try:
                named.append(Named(key, name, known.get(name) or locate(name, home)))
            except BadCode as error:
                named.append(Named(key, name, None, error.message))
    return named


def _is_built_in(key: KeyPath, name: str) -> bool:
    return key[-1] == "strategy" and name in STRATEGIES


def _names_in(value: Any, key: KeyPath, mark: object) -> Iterator[tuple[KeyPath, str]]:
    if isinstance(value, BaseModel):
        for name, info in type(value).model_fields.items():
            inner = getattr(value, name)
            if isinstance(inner, str) and mark in info.metadata:
                yield (*key, name), inner
            else:
                yield from _names_in(inner, (*key, name), mark)
    elif isinstance(value, list | dict):
        for index, inner in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(inner, BaseModel):
                yield from _names_in(inner, (*key, index), mark)


def listing(named: Iterable[Named]) -> dict[str, object]:
    """For each file or module that is named: its declared version, or the hash of each file that it uses."""
    listed: dict[str, object] = {}
    for one in named:
        if one.reference:
            listed[one.name.strip().rpartition(":")[0]] = _version(one.reference) or {
                file: digest(content) for file, content in one.reference.files.items()
            }
        elif one.file:
            listed[one.name] = {one.file.path.name: one.file.digest}
        elif one.tree:
            listed[f"tree {one.name}"] = _tree_version(one.tree) or [
                {file: digest(content) for file, content in one.tree.files.items()},
                listing(_ungraded(one.inside)),
            ]
    return listed


def hash_of(named: Iterable[Named], with_grader: bool) -> str:
    counted = named if with_grader else _ungraded(named)
    return _HASH_VERSION + digest(json.dumps(listing(counted), sort_keys=True).encode())


def _ungraded(named: Iterable[Named]) -> list[Named]:
    return [one for one in named if one.key[:2] != _GRADING]


def matches(named: Sequence[Named], stored: str) -> bool:
    if stored.startswith(_HASH_VERSION):
        return stored in (hash_of(named, with_grader=False), hash_of(named, with_grader=True))
    if any(one.file or one.tree for one in named):  # The first hash could not cover these.
        return False
    # The `stopping` checks were not counted if the world has a judge, which only running it would show.
    return stored in (_first_hash(named), _first_hash(one for one in named if one.key[1] != "stopping"))


def users_files(program: Program) -> dict[str, bytes]:
    """What another machine needs beside the YAML, by path from the tree's folder. Shipped code is there."""
    home = program.source.folder
    return dict(_sent(named_by(program), home, "")) if home else {}


def _sent(named: Iterable[Named], home: Path, within: str) -> Iterator[tuple[str, bytes]]:
    """`home` is the folder of the tree that names them, and `within` its path from the outermost tree's."""
    for one in named:
        if one.file:
            yield _from_outermost(within, one.name), one.file.content
        elif one.tree and one.tree.folder and not _tree_version(one.tree):
            place = _from_outermost(within, one.name)
            folder = posixpath.dirname(place) if (home / one.name).is_file() else place
            for file, content in one.tree.files.items():
                yield place if file == "tree.yaml" else posixpath.join(folder, file), content
            yield from _sent(one.inside, one.tree.folder, folder)
        elif one.reference and one.reference.snapshot and not _version(one.reference):
            if not (path := Path(one.reference.location)).is_relative_to(home):
                raise InputError(f"{path} is outside the tree's folder, so it cannot be sent with the tree")
            for file, content in one.reference.files.items():
                yield _from_outermost(within, (path.parent / file).relative_to(home).as_posix()), content


def _from_outermost(within: str, name: str) -> str:
    if Path(name).is_absolute() or name.startswith("~"):
        raise InputError(f"{name} cannot be sent with the tree. Write its path from the tree's folder.")
    return posixpath.normpath(posixpath.join(within, Path(name).as_posix()))


def _tree_version(source: Source) -> int | None:
    is_shipped = source.folder is not None and source.folder.parent == SHIPPED.resolve()
    return SHIPPED_VERSIONS.get(source.name) if is_shipped else None


def _version(reference: Reference) -> int | None:
    """None for a user's code, which includes a tree of their own that they keep among the shipped ones."""
    if reference.snapshot:
        tree = Path(reference.location).parent
        return SHIPPED_VERSIONS.get(tree.name) if tree.parent == SHIPPED.resolve() else None
    package, *rest = reference.location.split(".")
    return SHIPPED_VERSIONS.get("".join(rest[1:2]), 1) if package == "tot_lang" else None


# Version 0.1.0 hashed the named files' bytes, without imports, in the order in which it compiled these keys.
_FIRST_ORDER = (
    *("prepare", "world", "thought", "steps", "search", "validation", "graded", "vital", "fatal", "stopping"),
    *("conclusion", "callback_fn", "reward"),
)
# A user's bytes and ours went into one hash, so checking theirs takes ours as they were. It is never run.
_FIRST_SHIPPED = Path(__file__).with_name("shipped_0_1_0.zip")


def _first_hash(named: Iterable[Named]) -> str:
    counted = (one for one in named if one.key[1] in _FIRST_ORDER)
    ordered = sorted(counted, key=lambda one: _FIRST_ORDER.index(str(one.key[1])))
    return digest(*map(_first_bytes, dict.fromkeys(one.reference for one in ordered if one.reference)))


def _first_bytes(reference: Reference) -> bytes:
    import zipfile

    if version := _version(reference):
        name = "/".join(Path(reference.location).parts[-2:])
        with zipfile.ZipFile(_FIRST_SHIPPED) as archive:
            return archive.read(name) if version == 1 and name in archive.namelist() else b""
    if reference.source is not None:
        return reference.source
    file = module_file(reference.location) or getattr(sys.modules.get(reference.location), "__file__", None)
    return Path(file).read_bytes() if file else b""
