"""The tuned tree as a folder, written whole or not at all."""

import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from tot_lang.analysis.screening import FIGURES
from tot_lang.analysis.tune.variants import Edit
from tot_lang.analysis.tune.yaml_text import edited
from tot_lang.api.compiling import compiled
from tot_lang.api.tree_files import Named, named_by
from tot_lang.errors import InputError
from tot_lang.lang.program import Program
from tot_lang.lang.source import SECTIONS, Source, read_tree
from tot_lang.store import DEFAULT_RUNS
from tot_lang.yaml_reader import Plain

OUTSIDE = "outside"
MOST_FILES, MOST_BYTES = 500, 50_000_000  # A folder with more is not only a tree's.
_YAML = {f"{name}.{ending}" for name in SECTIONS for ending in ("yaml", "yml")}
_LEFT_OUT = {"__pycache__", "node_modules", DEFAULT_RUNS.name}
_LEFT_OUT_ENDINGS = (".pyc", ".pkl", ".pickle")
_QUOTED_NAME = re.compile(rb"""["']((?:\w[\w. -]{0,99}/){0,5}\w[\w. -]{0,99})["']""")
_FILE_KEYS = {"from": "examples", "learned": "graded"}


def require_free(output: Path) -> None:
    """Refuse now what would be refused after all the work."""
    if os.path.lexists(output):
        raise InputError(f"{output} exists. It is left as it was: remove it, or name another place.")
    try:
        parent = next(one for one in output.absolute().parents if one.exists())
    except OSError as error:
        raise InputError(f"cannot write {output}: {error.strerror}") from None
    if not parent.is_dir() or not os.access(parent, os.W_OK | os.X_OK):
        raise InputError(f"cannot write {output}: {parent} is not a folder that can be written")


def free_name(program: Program, wanted: str, replacing: str) -> str:
    """A name that no other file of the tree has. The file that the key `replacing` names gives way."""
    taken = {one.name for one in named_by(program) if _FILE_KEYS[replacing] not in one.key}
    stem, _, ending = wanted.partition(".")
    names = (wanted if number == 1 else f"{stem}-{number}.{ending}" for number in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)


def write_tree(
    program: Program, edits: Sequence[Edit], learned: Mapping[str, bytes], output: Path, apart: Sequence[Path]
) -> None:
    """`learned` are the new files. `apart` are paths that may lie in the tree's folder, but are not its."""
    source = program.source
    home, target = source.folder or Path.cwd(), output.resolve()
    files, renamed = _beside(source, [output, *apart]), {}
    placed = {one.name: dict(_placed(one, home, [output, *apart])) for one in named_by(program)}
    # What reaches outside the tree's folder is copied in with its layout, so that the new one can be moved.
    top = Path(os.path.commonpath([home, *(path for own in placed.values() for path in own)]))
    for name, own in placed.items():
        if own and (_leaves(name) or not all(path.is_relative_to(home) for path in own)):
            renamed[name] = f"{OUTSIDE}/{_at(home, name).relative_to(top).as_posix()}"
            copies = {f"{OUTSIDE}/{path.relative_to(top).as_posix()}": path for path in own}
        else:
            copies = {path.relative_to(home).as_posix(): path for path in own}
        files |= {copy: own[path] for copy, path in copies.items()}
    files |= edited(source, [*_overrides(source), *edits], renamed) | dict(learned)
    require_free(output)
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.draft")
    try:
        for name, content in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content)
            if name not in learned and os.access(home / name, os.X_OK):
                shutil.copymode(home / name, draft / name)
        compiled(read_tree(draft))
        draft.rename(target)
    except OSError as error:
        raise InputError(f"cannot write {output}: {error.strerror}") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _overrides(source: Source) -> Iterator[Edit]:
    """What `--set` changed is part of the tree that was tuned."""
    for key in source.overrides if source.files else ():
        value = source.data
        try:
            for name in key.split("."):
                value = value[int(name)] if isinstance(value, list) else value[name]
        except (LookupError, TypeError):  # A later override has replaced what held it.
            continue
        yield Edit(key=key, value=Plain("null") if value is None else value)


def _at(folder: Path, name: str) -> Path:
    return Path(os.path.normpath(folder / name))


def _leaves(name: str) -> bool:
    return Path(os.path.normpath(name)).parts[:1] == ("..",)


def _placed(one: Named, folder: Path, apart: Sequence[Path]) -> Iterator[tuple[Path, bytes]]:
    """The files, as they were loaded, of what the tree in `folder` names by a path from there."""
    if Path(one.name).is_absolute() or one.name.startswith("~"):
        return
    if one.file:
        yield _at(folder, one.name), one.file.content
    elif one.reference and one.reference.snapshot:
        around = _at(folder, one.name.strip().rpartition(":")[0]).parent
        yield from _mentioned(Path(one.reference.location).parent, one.reference.files.values(), around)
        yield from ((around / name, content) for name, content in one.reference.files.items())
    elif one.tree and (path := _at(folder, one.name)).exists():  # Or else it is a shipped name.
        around = path.parent if path.is_file() else path
        yield from ((around / name, content) for name, content in _beside(one.tree, apart).items())
        for name, content in one.tree.files.items():
            yield around / name if name in _YAML else path, content
        for inner in one.inside:
            yield from _placed(inner, around, apart)


def _mentioned(folder: Path, code: Iterable[bytes], place: Path) -> Iterator[tuple[Path, bytes]]:
    """The files of `folder` whose names the code quotes, and so may read, as they would lie at `place`."""
    for name in {name.decode() for content in code for name in _QUOTED_NAME.findall(content)}:
        path = folder / name
        if path.is_file() and path.suffix not in _LEFT_OUT_ENDINGS and path.stat().st_size <= MOST_BYTES:
            yield place / name, path.read_bytes()


def _beside(source: Source, apart: Sequence[Path]) -> dict[str, bytes]:
    """The other files of a tree's own folder, which its code may read."""
    if source.folder is None or _YAML.isdisjoint(source.files):
        return {}
    skipped, paths, size = {path.resolve() for path in apart}, [], 0
    for here, folders, names in os.walk(source.folder):
        folders[:] = [name for name in folders if _is_plain_folder(Path(here, name), skipped)]
        for path in (Path(here, name) for name in names):
            is_hidden = path.name.startswith(".") or path.suffix in _LEFT_OUT_ENDINGS
            if path.is_file() and not is_hidden and path.resolve() not in skipped:
                paths.append(path)
                size += path.stat().st_size
            if len(paths) > MOST_FILES or size > MOST_BYTES:
                return {}
    files = {path.relative_to(source.folder).as_posix(): path.read_bytes() for path in paths}
    return {name: content for name, content in files.items() if name not in (*_YAML, FIGURES)}


def _is_plain_folder(path: Path, skipped: set[Path]) -> bool:
    is_foreign = any((path / mark).exists() for mark in ("pyvenv.cfg", FIGURES))
    return not (
        path.name.startswith(".") or path.name in _LEFT_OUT or is_foreign or path.resolve() in skipped
    )
