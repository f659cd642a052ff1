"""Files that the commands write."""

import os
from pathlib import Path

from tot_lang.errors import InputError
from tot_lang.store import LOG, STUDY


def write_file(path: Path, text: str) -> None:
    """The same bytes on every system. Missing folders are made; a failure leaves an earlier file whole."""
    data = text.encode("utf-8", "backslashreplace")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.is_file():  # It may be a pipe or a device, which cannot be replaced.
            path.write_bytes(data)
            return
        target = path.resolve()
        if target.name in (LOG, STUDY):
            raise InputError(f"{path} is the record of a run, and would be lost. Name another file.")
        partial = target.with_name(f".{target.name}.{os.getpid()}")
        try:
            partial.write_bytes(data)
            partial.chmod(target.stat().st_mode)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
