"""Which files of a folder a Python file imports, found by reading them and running nothing."""

import ast
import functools
import importlib.machinery
import importlib.util
import os
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePosixPath

_ENDINGS = ("/__init__.py", *importlib.machinery.EXTENSION_SUFFIXES, ".py")  # In Python's own order.
_NEVER_LOCAL = {"tot_lang", *sys.builtin_module_names}


class Folder:
    """Files go by their paths from the folder, with slashes. Each is read once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.read = functools.cache(lambda file: (path / file).read_bytes())

    def used_by(self, file: str) -> dict[str, bytes]:
        """The file, and all that it imports from this folder, directly or not."""
        return {one: self.read(one) for one in sorted(reached([file], self.imported_by))}

    def imported_by(self, file: str) -> set[str]:
        if not file.endswith(".py"):
            return set()
        package = PurePosixPath(file).parts[:-1]
        modules = {package}
        for level, parts in _imports(self.read(file)):
            if level > len(package) or not (level or self._is_local(parts[0], file)):
                continue
            modules.add((*package[: len(package) - level + 1], *parts) if level else parts)
        found = {one for parts in modules for one in self._files_of(parts)}
        if imports_by_name(self.read(file)):  # It may ask for any of its neighbours.
            found.update(self._files_of(("*",)), self._files_of((*package, "*")))
        if extends_path(self.read(file)):  # It may put any subfolder there.
            absolute = (parts for level, parts in _imports(self.read(file)) if not level)
            wanted = [parts for parts in absolute if parts[0] not in _NEVER_LOCAL]
            for inner in (
                Folder(path) for path in self.path.glob("[!.]*") if os.access(path, os.X_OK) and path.is_dir()
            ):
                tops = (one for parts in wanted for one in inner._files_of(parts))
                found.update(f"{inner.path.name}/{one}" for one in reached(tops, inner.imported_by))
        return found

    def top_file(self, name: str) -> str | None:
        """The file or package here that `import name` would take."""
        return next((file.partition("/")[0] for file in self._files_of((name,))), None)

    def _is_local(self, name: str, importer: str) -> bool:
        """A chess.py may import the library of its name, and a folder of data hides no library."""
        if name in _NEVER_LOCAL:
            return False
        if f"{name}.py" != importer and any(self._files_of((name,))):
            return True
        return (f"{name}.py" == importer or (self.path / name).is_dir()) and module_file(name) is None

    def _files_of(self, parts: tuple[str, ...]) -> Iterator[str]:
        """A module's file, after those of the packages around it."""
        for length in range(1, len(parts) + 1):
            stem = "/".join(parts[:length])
            if stem.endswith("*"):
                paths = (path for ending in _ENDINGS for path in self.path.glob(stem + ending))
                yield from (path.relative_to(self.path).as_posix() for path in paths if path.is_file())
            elif file := next((stem + one for one in _ENDINGS if (self.path / (stem + one)).is_file()), None):
                yield file


def reached(starts: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    seen, waiting = set[str](), list(starts)
    while waiting:
        if (one := waiting.pop()) not in seen:
            seen.add(one)
            waiting += neighbours(one)
    return seen


def imports_by_name(source: bytes) -> bool:
    return b"import_module" in source or b"__import__(" in source


def extends_path(source: bytes) -> bool:
    return b"sys.path" in source


@functools.lru_cache(maxsize=1024)
def _imports(source: bytes) -> set[tuple[int, tuple[str, ...]]]:
    """Each name that may be a module, with its number of leading dots; inside functions too."""
    try:
        nodes = ast.walk(ast.parse(source))
    except (SyntaxError, ValueError, RecursionError):
        return set()  # Running it will say what is wrong.
    found: set[tuple[int, tuple[str, ...]]] = set()
    for node in nodes:
        if isinstance(node, ast.Import):
            found.update((0, tuple(alias.name.split("."))) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = node.module.split(".") if node.module else []
            found.update((node.level, (*base, alias.name)) for alias in node.names)
    return found


def module_file(name: str) -> Path | None:
    """Where `import name` would find its module. No package on the way is imported."""
    top, *rest = name.split(".")
    try:
        spec = importlib.util.find_spec(top)
    except (ImportError, ValueError):
        return None
    for part in rest:
        if spec is None or spec.submodule_search_locations is None:
            return None
        spec = importlib.machinery.PathFinder.find_spec(part, list(spec.submodule_search_locations))
    return Path(spec.origin) if spec and spec.origin and spec.has_location else None


def is_installed(file: Path) -> bool:
    """Whether it belongs to Python or to a library, and so is nothing that the user edits."""
    in_library = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return in_library or file.is_relative_to(sysconfig.get_path("stdlib"))
