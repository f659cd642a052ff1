"""Keys come from the environment or from .env in the working folder, and go only into a header."""

import io
import json
import os
from pathlib import Path

from dotenv import dotenv_values

from tot_lang.errors import ModelError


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
    value = os.environ.get(variable, "").strip() or (_dot_env().get(variable) or "").strip()
    if not (value.isascii() and value.isprintable()):
        raise ModelError(f"the key in {variable} has characters that no key has. Copy it again.")
    return Key(variable, value) if value else None


def _dot_env() -> dict[str, str | None]:
    """The values are not put into the environment, where checks and child processes would see them."""
    path = Path(".env")
    try:
        content = path.read_bytes() if path.is_file() else b""
    except OSError as error:
        raise ModelError(f"cannot read {path.absolute()}: {error.strerror}") from None
    text = content.decode(json.detect_encoding(content), "replace")  # PowerShell's > writes UTF-16.
    return dotenv_values(stream=io.StringIO(text), interpolate=False)
