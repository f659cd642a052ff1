"""A tree's Python file and its helpers as they were read, run as modules that no other tree sees.

Many trees have a helpers.py, and a notebook loads an edited one again. So each module is named after its
folder, its text and the text of all that it imports, and has an `__import__` that knows those names.
"""

import builtins
import contextlib
import functools
import hashlib
import importlib
import importlib.util
import re
import sys
import types
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from typing import Any

from tot_lang.imports import Folder, extends_path, imports_by_name, is_installed, reached


@dataclass(frozen=True)
class _Part:
    """A module or a whole package at the top of the folder."""

    folder: Path
    top: str  # The name of its file or folder.
    files: Mapping[str, bytes]
    private: Mapping[str, str]  # For each name that it imports from the folder, the module to give it.
    shared: frozenset[str]  # The names that it imports from the folder in the ordinary way.


@dataclass(frozen=True)
class Snapshot:
    name: str
    parts: Mapping[str, _Part] = field(compare=False, repr=False)

    def importable(self) -> str:
        _parts.update(self.parts)
        if _Finder not in sys.meta_path:
            sys.meta_path.insert(0, _Finder)
        return self.name

    def module(self) -> types.ModuleType:
        return importlib.import_module(self.importable())


def take(folder: Folder, file: str) -> Snapshot:
    """Read a file at the top of the folder, with all that it may import from there."""

    @functools.cache
    def files(top: str) -> dict[str, bytes]:
        paths = [folder.path / top, *sorted((folder.path / top).rglob("*.py"))]
        names = (path.relative_to(folder.path).as_posix() for path in paths if path.is_file())
        return {name: folder.read(name) for name in names}

    @functools.cache
    def imported(top: str) -> set[str]:
        return {one.partition("/")[0] for name in files(top) for one in folder.imported_by(name)}

    def private(top: str) -> set[str]:
        return {one for one in imported(top) if not _is_shared(folder.path / one)}

    @functools.cache
    def name(top: str) -> str:
        held = [(files(one), sorted(private(one))) for one in sorted(reached([top], private))]
        digest = hashlib.sha256(ascii((str(folder.path), top, held)).encode()).hexdigest()[:16]
        return f"_tot_tree_{digest}_" + re.sub(r"\W", "_", _import_name(top))

    def part(top: str) -> _Part:
        own = {_import_name(one): name(one) for one in private(top)}
        shared = frozenset(map(_import_name, imported(top) - private(top)))
        return _Part(folder.path, top, files(top), own, shared)

    return Snapshot(name(file), {name(top): part(top) for top in reached([file], private)})


def _import_name(top: str) -> str:
    return top.partition(".")[0]


def _is_shared(path: Path) -> bool:
    """The calling program's own modules stay its own, and a compiled module cannot be renamed."""
    module = sys.modules.get(_import_name(path.name))
    places = [getattr(module, "__file__", None), *getattr(module, "__path__", ())]
    is_compiled = path.suffix not in ("", ".py")
    return is_compiled or any(Path(place).resolve() == path.resolve() for place in places if place)


_parts: dict[str, _Part] = {}


class _Finder:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        head, *rest = name.split(".")
        if (part := _parts.get(head)) is None:
            return None
        stem = "/".join([part.top, *rest])
        for file in (f"{stem}/__init__.py", f"{stem}.py", stem):
            if file in part.files:
                inside = [str(part.folder / stem)] if file == f"{stem}/__init__.py" else None
                loader = _Loader(name, part, file)
                return importlib.util.spec_from_file_location(
                    name, loader.path, loader=loader, submodule_search_locations=inside
                )
        if not any(file.startswith(f"{stem}/") for file in part.files):
            return None
        namespace = ModuleSpec(name, None, is_package=True)
        namespace.submodule_search_locations = [str(part.folder / stem)]
        return namespace


class _Loader(SourceFileLoader):
    def __init__(self, name: str, part: _Part, file: str) -> None:
        super().__init__(name, str(part.folder / file))
        self._part, self._source = part, part.files[file]
        self._extends_path = extends_path(self._source)
        self._private = dict(part.private)

    def get_code(self, fullname: str) -> types.CodeType:
        return compile(self._source, self.path, "exec", dont_inherit=True)

    def exec_module(self, module: types.ModuleType) -> None:
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        super().exec_module(module)

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> types.ModuleType:
        if level:
            return __import__(name, globals, locals, fromlist, level)
        with self._real_name(name) as real:
            module = __import__(real, globals, locals, fromlist)
        if module is importlib and imports_by_name(self._source):
            module = types.ModuleType("importlib")
            vars(module).update(
                import_module=self._import_module, __getattr__=functools.partial(getattr, importlib)
            )
        return module

    def _import_module(self, name: str, package: str | None = None) -> types.ModuleType:
        with self._real_name(importlib.util.resolve_name(name, package)) as real:
            return importlib.import_module(real)

    @contextlib.contextmanager
    def _real_name(self, name: str) -> Iterator[str]:
        top, dot, rest = name.partition(".")
        if self._extends_path and top not in self._private and (inner := self._in_subfolder(top)):
            self._private[top] = inner.importable()
        with contextlib.ExitStack() as undo:
            if top in self._part.shared and top not in sys.modules:
                sys.path.insert(0, str(self._part.folder))
                undo.callback(sys.path.remove, str(self._part.folder))
            yield self._private.get(top, top) + dot + rest

    def _in_subfolder(self, name: str) -> Snapshot | None:
        """A subfolder that the tree has put on `sys.path` is still the tree's alone."""
        for path in (Path(entry).resolve() for entry in sys.path):
            if self._part.folder in path.parents and not is_installed(path):
                folder = Folder(path)
                if top := folder.top_file(name):
                    return None if _is_shared(path / top) else take(folder, top)
        return None
