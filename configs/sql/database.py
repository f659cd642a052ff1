"""Running a query on a SQLite file, which it cannot change."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

SECONDS, MOST_ROWS, MOST_CHARACTERS = 3, 10_000, 5_000_000


def rows_of(database: str, sql: str, *parameters: object) -> list[list[object]]:
    uri = f"{Path(database).expanduser().resolve().as_uri()}?mode=ro"
    with closing(sqlite3.connect(uri, uri=True, timeout=SECONDS)) as connection:
        connection.text_factory = lambda data: data.decode(errors="replace")
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM INTO write other files.
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MOST_CHARACTERS)
        deadline, rows, size = time.monotonic() + SECONDS, [], 0
        connection.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
        for row in connection.execute(sql, parameters):
            rows.append([cell.hex() if isinstance(cell, bytes) else cell for cell in row])
            if len(rows) > MOST_ROWS or (size := size + len(str(rows[-1]))) > MOST_CHARACTERS:
                raise sqlite3.DataError(f"it gives over {MOST_ROWS:,} rows or {MOST_CHARACTERS:,} characters")
    return rows
