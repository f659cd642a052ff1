"""Keys come from the environment or from .env in the working folder, and go only into a header."""

import io
import os
from pathlib import Path

from dotenv import dotenv_values

from tot_lang.errors import ModelError
from tot_lang.files import read_text

MAX_BYTES = 1_000_000


class Key:
    """A secret that neither repr nor str shows."""

    __slots__ = ("_value", "variable")

    def __init__(self, variable: str, value: str) -> None:
        self.variable = variable
        self._value = value

    def reveal(self) -> str:
        return self._value

    def hidden_in(self, text: str) -> str:
        return text.replace(self._value, f"[{self.variable}]")


def find_key(variable: str) -> Key | None:
    value = from_environment(variable) or from_dot_env(variable)
    if not (value.isascii() and value.isprintable()):
        raise ModelError(f"the key in {variable} has characters that no key has. Copy it again.")
    return Key(variable, value) if value else None


def from_environment(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def from_dot_env(variable: str) -> str:
    """The values are not put into the environment, where checks and child processes would see them."""
    path = Path(".env").absolute()
    text = read_text(path, MAX_BYTES) if path.is_file() else ""
    return (dotenv_values(stream=io.StringIO(text), interpolate=False).get(variable) or "").strip()
