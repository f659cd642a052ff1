"""Reading text, writing whole files, keeping them private, and never writing over the user's own."""

import contextlib
import hashlib
import json
import logging
import os
import secrets
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

from tot_lang.errors import InputError

PRIVATE_FILE = 0o600
PRIVATE_FOLDER = 0o700
_RECEIPT_VERSION = 1

logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # `decode` gives its own error.


def decode(data: bytes, name: str | Path) -> str:
    """UTF-8, UTF-16 or Excel's Windows-1252 as text, with no byte order mark. Line ends stay as they are."""
    if not data:
        return ""
    from bs4.dammit import UnicodeDammit

    encodings = [json.detect_encoding(data), "windows-1252"]
    read = UnicodeDammit(data, user_encodings=encodings)
    if not read.markup:  # A byte order mark alone.
        return ""
    # Anything else is the library's guess, which varies with what is installed.
    trusted = [read.detector.sniffed_encoding] if read.detector.sniffed_encoding else encodings
    text = read.unicode_markup
    if text is None or read.contains_replacement_characters or read.original_encoding not in trusted:
        raise InputError(f'{name} is not text that can be read. Save it as UTF-8 ("CSV UTF-8" in Excel).')
    return text


def read_bytes(path: Path, limit: int) -> bytes:
    """A file of at most `limit` bytes. A longer one is refused before it is all read."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        cause = "it is a folder" if os.path.isdir(path) else error.strerror or error  # noqa: PTH112 (Path's can raise)
        raise InputError(f"cannot read {path}: {cause}") from None
    if len(data) > limit:
        size = f"{limit:,} bytes" if limit % 2**20 else f"{limit // 2**20} MiB"
        raise InputError(f"{path} is over the limit of {size}")
    return data


def read_text(path: Path, limit: int) -> str:
    """A text file of at most `limit` bytes, with \\n for every kind of line end."""
    return decode(read_bytes(path, limit), path).replace("\r\n", "\n").replace("\r", "\n")


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:24]


def make_private_folder(folder: Path, *, exist_ok: bool = True) -> None:
    """Each folder that this makes is for its owner alone. One that exists is left as it is."""
    for parent in reversed(folder.parents):
        if not parent.exists():
            parent.mkdir(PRIVATE_FOLDER, exist_ok=True)
    folder.mkdir(PRIVATE_FOLDER, exist_ok=exist_ok)


def private_opener(path: str | Path, flags: int) -> int:
    """For `open(..., opener=private_opener)`: a file that it makes is for its owner alone."""
    return os.open(path, flags, PRIVATE_FILE)


@contextlib.contextmanager
def drafted(path: Path, *, private: bool = True, durable: bool = True) -> Iterator[Path]:
    """An empty file to fill, which takes the place of `path` if the block succeeds. Raises OSError.

    One that can always be made again need not be `durable`, and does not wait for the disk.
    """
    draft = path.with_name(f".{path.name[:50]}.{secrets.token_hex(4)}.draft")
    draft.touch(PRIVATE_FILE if private else 0o666, exist_ok=False)
    try:
        yield draft
        if durable:
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes, *, private: bool = True) -> None:
    """Whole or not at all, for files that tot_lang keeps for itself. Raises OSError."""
    with drafted(path, private=private) as draft:
        draft.write_bytes(_encoded(content))


def write_output(path: Path, content: str | bytes, *, private: bool = True) -> None:
    write_outputs({path: content}, private=private)


def write_outputs(files: Mapping[Path, str | bytes], *, private: bool = True) -> None:
    """Write what a command was asked for: all of the files, or none. Missing folders are made.

    A file is replaced only if it is still just as tot_lang wrote it.
    """
    contents = {path: _encoded(content) for path, content in files.items()}
    path = None
    try:
        for path, data in contents.items():
            _require_replaceable(path, data)
        with contextlib.ExitStack() as drafts:
            for path, data in contents.items():
                if path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
                    path.write_bytes(data)
                    continue
                target = Path(os.path.realpath(path))
                target.parent.mkdir(parents=True, exist_ok=True)
                draft = drafts.enter_context(drafted(target, private=private))
                draft.write_bytes(data)
                if target.exists():
                    draft.chmod(stat.S_IMODE(target.stat().st_mode))
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    for path, data in contents.items():
        # Without its receipt a file is only kept from being replaced.
        with contextlib.suppress(OSError):
            if path.is_file():
                make_private_folder(_receipt_path(path).parent)
                write_atomically(_receipt_path(path), _receipt(hashlib.sha256(data).hexdigest()))


def _require_replaceable(path: Path, data: bytes) -> None:
    if not path.is_file() or not path.stat().st_size:
        return
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    try:
        receipt = _receipt_path(path).read_bytes()
    except OSError:
        receipt = None
    if sha256 != hashlib.sha256(data).hexdigest() and receipt != _receipt(sha256):
        why = "has changed since tot_lang wrote it" if receipt else "exists, and tot_lang did not write it"
        raise InputError(f"{path} {why}. It is left as it was: remove it, or name another place.")


def _receipt_path(path: Path) -> Path:
    from platformdirs import user_state_path

    name = hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()
    return user_state_path("tot_lang", appauthor=False) / "written" / name


def _receipt(sha256: str) -> bytes:
    return json.dumps({"version": _RECEIPT_VERSION, "sha256": sha256}).encode()


def _encoded(content: str | bytes) -> bytes:
    return content if isinstance(content, bytes) else content.encode("utf-8", "backslashreplace")
