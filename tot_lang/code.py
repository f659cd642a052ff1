"""Python that a tree names, as `file.py:object` or `module:object`, or hands over live."""

import functools
import importlib
import traceback
import types
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tot_lang.errors import Place
from tot_lang.imports import is_installed
from tot_lang.snapshot import Snapshot

_PACKAGE = Path(__file__).parent
_MOST_FRAMES = 20


@dataclass(frozen=True)
class Reference:
    """Enough to find an object again in another process."""

    location: str  # An absolute path if `snapshot` is set, else a module's name.
    attribute: str
    snapshot: Snapshot | None = None  # Carried along so that a worker runs the text that was checked.
    # Its file and the user's files that it imports, by their paths from where those imports start.
    files: Mapping[str, bytes] = field(default_factory=dict, compare=False, repr=False)

    @property
    def source(self) -> bytes | None:
        return self.files[Path(self.location).name] if self.snapshot else None

    def module(self) -> types.ModuleType:
        return self.snapshot.module() if self.snapshot else importlib.import_module(self.location)

    def load(self) -> Any:
        return functools.reduce(getattr, self.attribute.split("."), self.module())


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


def users_traceback(error: BaseException) -> str:
    """As Python prints it, with only the user's frames; or, for installed code, those of libraries."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not (frame.filename.startswith("<frozen") or Path(frame.filename).is_relative_to(_PACKAGE))
    ]
    shown = [frame for frame in frames if not is_installed(Path(frame.filename))] or frames
    lines = traceback.StackSummary.from_list(shown[-_MOST_FRAMES:]).format()
    return "".join(["Traceback (most recent call last):\n", *lines, describe(error)])
