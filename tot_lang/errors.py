"""The one family of errors that users see."""

import os
import re
import shlex
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal


class TotError(Exception):
    """An error whose message names its cause, so that it can be shown without a traceback."""

    exit_status = 2


@dataclass(frozen=True, order=True)
class Place:
    """Where something stands: a line and column of a file (from 1), or a key path alone."""

    file: str
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}" if self.line else self.file


@dataclass(frozen=True)
class Diagnostic:
    place: Place
    message: str
    suggestion: str = ""
    severity: Literal["error", "warning"] = "error"

    def __str__(self) -> str:
        head = f"{self.place}: {self.severity}: {self.message}"
        return f"{head}\n  {self.suggestion}" if self.suggestion else head


class ConfigError(TotError):
    """A tree has mistakes; `diagnostics` holds each of them once."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(sorted(dict.fromkeys(diagnostics), key=lambda found: found.place))
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class InputError(TotError):
    """An input, an argument, a data file or a stored run cannot be used."""


class CodeError(TotError):
    """With `strict`: a function of the tree's has raised. The message has its traceback."""


class ModelError(TotError):
    """The model could not be fetched, loaded or run."""

    exit_status = 3


class ContextOverflow(ModelError):
    """One prompt does not fit the model's context. Other queries are unharmed."""

    def __init__(self, needed: int, available: int) -> None:
        super().__init__(needed, available)
        self.needed = needed
        self.available = available

    def __str__(self) -> str:
        return f"the prompt needs {self.needed} tokens, but the context holds {self.available}"


def quoted(word: str | os.PathLike[str]) -> str:
    """A word of a command that a message tells the user to run."""
    text = os.fspath(word)
    if sys.platform == "win32":
        return text if re.fullmatch(r"[\w.:/\\-]+", text) else f'"{text}"'
    return shlex.quote(text)


def needs_extra(what: str, extra: str) -> str:
    """The command names this Python, where pip finds the package however it was installed."""
    return f'{what} needs the {extra} extra. Run: {quoted(sys.executable)} -m pip install "tot_lang[{extra}]"'
