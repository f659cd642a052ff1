"""From a file, or from rows in memory, to the ways that its rows can be read."""

import gzip
import io
import os
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tot_lang.data.csv_rows import Table, possible_tables
from tot_lang.data.json_rows import json_readings, readings_of
from tot_lang.data.parquet_rows import parquet_rows
from tot_lang.data.rows import MAX_BYTES, MAX_ROWS, Rows, listed
from tot_lang.errors import InputError
from tot_lang.files import decode, read_bytes


@dataclass(frozen=True)
class Held:
    """A file that has been read already."""

    name: str
    content: bytes


Data = str | os.PathLike[str] | Held | Iterable[Mapping[str, object]]
Reading = Rows | Table
_NOT_TEXT = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "is a spreadsheet or an archive. Save its table as CSV.",
    (b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh91AY"): "is compressed, and not with gzip. Unpack it first.",
    (b"version https://git-lfs",): "is a Git LFS pointer. Run `git lfs pull` to fetch the data.",
    (b"<!DOCTYPE", b"<!doctype", b"<html"): "is a web page. Download the raw file.",
}


def name_of(data: Data) -> str:
    if isinstance(data, Held):
        return data.name
    return os.fspath(data) if isinstance(data, str | os.PathLike) else "the data"


def readings(data: Data) -> Sequence[Reading]:
    """The likeliest first. Which of them is meant shows only in the columns that a tree needs."""
    name = name_of(data)
    if isinstance(data, Mapping):
        return readings_of(name, data)
    if not isinstance(data, str | os.PathLike | Held):
        if not isinstance(data, Iterable):
            raise InputError(f"the data should be a path or a list of dicts, not {data!r:.60}")
        return [listed(name, data)]
    content = _unpacked(name, data.content if isinstance(data, Held) else read_bytes(Path(data), MAX_BYTES))
    if content.startswith(b"PAR1"):
        return [parquet_rows(name, content)]
    text = _text(name, content)
    return json_readings(name, text) or possible_tables(name, text)


def _unpacked(file: str, content: bytes) -> bytes:
    if not content.startswith(b"\x1f\x8b"):
        return content
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{file} is a damaged gzip file: {error}") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{file} is over the limit of {MAX_BYTES // 2**20} MiB once unpacked")
    if content[257:262] == b"ustar":
        raise InputError(f"{file} is an archive. Unpack it, and name the data file in it.")
    return content


def _text(file: str, content: bytes) -> str:
    for signatures, advice in _NOT_TEXT.items():
        if content.startswith(signatures):
            raise InputError(f"{file} {advice}")
    text = decode(content, file).replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > MAX_ROWS:
        raise InputError(f"{file} is over the limit of {MAX_ROWS:,} lines. Take a part of it.")
    if not text.strip():
        raise InputError(f"{file} is empty")
    return text
