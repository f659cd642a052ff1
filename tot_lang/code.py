"""Python that a tree names, as `file.py:object` or `module:object`, or hands over live."""

import functools
import hashlib
import importlib
import sys
import threading
import types
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tot_lang.errors import Place

_importing = threading.RLock()


@dataclass(frozen=True)
class Reference:
    """Enough to find an object again in another process."""

    location: str  # An absolute path if `source` is set, else a module's name.
    attribute: str
    source: bytes | None = None  # Carried along so that a worker runs the text that was checked.

    def module(self) -> types.ModuleType:
        if self.source is None:
            return importlib.import_module(self.location)
        # Many trees have a checks.py, and a notebook reloads an edited one: the name tells them apart.
        name = "_tot_tree_" + hashlib.sha256(self.location.encode() + self.source).hexdigest()[:16]
        with _importing:
            if name not in sys.modules:
                _execute(name, self.location, self.source)
            return sys.modules[name]

    def load(self) -> Any:
        return functools.reduce(getattr, self.attribute.split("."), self.module())


def _execute(name: str, path: str, source: bytes) -> None:
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = path
    folder = str(Path(path).parent)
    sys.path.insert(0, folder)
    try:
        exec(compile(source, path, "exec"), module.__dict__)  # noqa: S102 (a file of the user's own tree)
    except BaseException:
        del sys.modules[name]
        raise
    finally:
        sys.path.remove(folder)


@dataclass(frozen=True)
class Code:
    target: Any
    name: str
    place: Place
    reference: Reference | None = None  # None for a live object, which no other process can reach.
    wants: tuple[str, ...] = ()  # The named values that it takes after its first argument.


def describe(error: BaseException) -> str:
    """An exception from a user's code in one line."""
    return f"{type(error).__name__}: {error}".removesuffix(": ")
