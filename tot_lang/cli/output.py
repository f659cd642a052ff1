"""Files that the commands write."""

from pathlib import Path

from tot_lang.errors import InputError


def write_file(path: Path, text: str) -> None:
    """The same bytes on every system. Missing folders are made."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
