"""What the model is shown of a database, and the names that its grammar allows."""

import re
import sqlite3
from contextlib import closing, suppress
from typing import NamedTuple

from database import rows_of

LONGEST_QUESTION, SCHEMA_CHARACTERS, ROWS_SEARCHED = 2_000, 4_000, 200_000
TABLES = "SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
COLUMNS = """SELECT name, type, (SELECT "table" FROM pragma_foreign_key_list(?1) WHERE "from" = name)
    FROM pragma_table_xinfo(?1) WHERE hidden != 1"""
NAMED = """SELECT DISTINCT {1}, quote({1}) FROM (SELECT {1} FROM {0} LIMIT ?2)
    WHERE typeof({1}) = 'text' AND length({1}) > 2 AND instr(lower(?1), lower({1}))"""


class Table(NamedTuple):
    name: str
    columns: list[str]
    definition: str
    named_values: list[str]  # Its texts that the question names, as SQL literals.


def read(question: str, database: str) -> dict[str, object]:
    if not question.strip() or len(question) > LONGEST_QUESTION:
        raise ValueError(f"the question must have 1 to {LONGEST_QUESTION:,} characters")
    try:
        listed, tables = rows_of(database, TABLES), []
    except sqlite3.Error as error:
        raise ValueError(f"{database} cannot be read as a SQLite database: {error}") from None
    for name, kind in listed:
        with suppress(sqlite3.OperationalError):  # A view of a table that is gone, or a missing extension.
            tables.append(_table(database, name, question, ROWS_SEARCHED // len(listed) * (kind == "table")))
    if not (tables := _those_that_fit(tables, question)):
        raise ValueError(f"{database} has no table that can be read")
    return {
        "schema": "\n".join(table.definition for table in tables),
        "named_values": sorted({text for table in tables for text in table.named_values}),
        "tables": [table.name for table in tables],
        "columns": [column for table in tables for column in table.columns],
        "qualified_columns": [f"{table.name}.{column}" for table in tables for column in table.columns],
    }


def _table(database: str, name: str, question: str, rows_searched: int) -> Table:
    table, columns, declared, named = _quoted(name), [], [], []
    for column, kind, parent in rows_of(database, COLUMNS, name):
        columns.append(_quoted(column))
        reference = f" REFERENCES {_quoted(parent)}" if parent else ""
        declared.append(f"{columns[-1]} {kind.upper()}".rstrip() + reference)
    search = " UNION ".join(NAMED.format(table, column) for column in columns[:500])  # SQLite's limit.
    with suppress(sqlite3.Error):  # A table whose values are too large to search can still be queried.
        for text, literal in rows_of(database, search, question, rows_searched):
            if re.search(rf"(?ai)(?<!\w){re.escape(text)}(?!\w)", question):
                named.append(literal)
    return Table(table, columns, f"CREATE TABLE {table} ({', '.join(declared)});", named)


def _quoted(name: str) -> str:
    """Only where needed, and in backticks: SQLite takes an unknown name in double quotes for a text."""
    quoted = "`" + name.replace("`", "``") + "`"
    with closing(sqlite3.connect(":memory:")) as empty, suppress(sqlite3.Error):
        if name.isidentifier() and (7,) in empty.execute(f"SELECT {name} FROM (SELECT 7 AS {quoted})"):
            return name
    return quoted


def _those_that_fit(tables: list[Table], question: str) -> list[Table]:
    """The first to go are those with the least of the question's words. A rare word counts for more."""
    scores = {table.name: float(bool(table.named_values)) for table in tables}
    for stem in (word.rstrip("iesy")[:5] for word in re.findall(r"[^\W_]{3,}|\d+", question.lower())):
        for name in (holders := [table.name for table in tables if stem in table.definition.lower()]):
            scores[name] += (4 if stem in name.lower() else 1) / len(holders)
    while len(tables) > 1 and sum(len(table.definition) for table in tables) > SCHEMA_CHARACTERS:
        tables.remove(min(tables, key=lambda table: scores[table.name]))
    return tables
