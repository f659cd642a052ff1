"""Rows from a Parquet file."""

import datetime
import io
import uuid
from decimal import Decimal

from tot_lang.data.rows import MAX_BYTES, MAX_ROWS, Rows, listed
from tot_lang.errors import InputError, needs_extra

_BATCH = 64  # Rows. A small file can unpack to any size, so it is measured as it is read.


def parquet_rows(file: str, data: bytes) -> Rows:
    try:
        import pyarrow
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise InputError(needs_extra(f"Reading {file}, which is Parquet,", "parquet")) from None

    rows: list[object] = []
    size = 0
    try:
        for batch in ParquetFile(io.BytesIO(data)).iter_batches(_BATCH):
            if (size := size + batch.nbytes) > MAX_BYTES:
                raise InputError(f"{file} is over the limit of {MAX_BYTES // 2**20} MiB once unpacked")
            rows += map(_as_json, batch.to_pylist())
            if len(rows) > MAX_ROWS:
                break
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"{file} is a Parquet file that cannot be read: {error!s:.200}") from None
    return listed(file, rows)


def _as_json(value: object) -> object:
    """What JSON has no type for becomes the text that a CSV file would hold."""
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_as_json, value))
    return str(value) if isinstance(value, Decimal | datetime.date | datetime.time | uuid.UUID) else value
