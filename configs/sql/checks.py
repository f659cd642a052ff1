"""What code can tell of a query: that it runs, what it finds, and whether it looks like the question."""

import re
import sqlite3
from typing import Any

from database import rows_of

from tot_lang import Verdict


def with_rows(sql: str, database: str, named_values: list[str]) -> dict[str, Any]:
    """A value that the question names gets the letter case that it has in the database."""
    stored = {text.lower(): text for text in named_values} | {text: text for text in named_values}
    if not re.search(r"(?i)(LOWER|UPPER)\(", sql):
        sql = re.sub(r"'([^']|'')*'", lambda at: stored.get(at[0]) or stored.get(at[0].lower(), at[0]), sql)
    try:
        return {"sql": sql.removesuffix(";"), "rows": rows_of(database, sql)}
    except sqlite3.Error as error:
        return {"sql": sql, "error": "it took too long" if str(error) == "interrupted" else str(error)}


def runs(result: dict[str, Any]) -> Verdict:
    return Verdict("rows" in result, result.get("error", ""))


def plausibility(result: dict[str, Any], named_values: list[str]) -> float:
    """A query is doubted if it finds nothing but its own texts, or ignores what the question names."""
    sql, cells = result["sql"], (cell for row in result["rows"] for cell in row)
    finds_something = any(cell and f"'{cell}'" not in sql for cell in cells)
    uses_a_value = not named_values or any(text.lower()[1:-1] in sql.lower() for text in named_values)
    return (1 if finds_something else 0.02) * (1 if uses_a_value else 0.05)


def distinct_rows(result: dict[str, Any]) -> list[str]:
    return sorted(_distinct(result["rows"]))


def same_rows(result: dict[str, Any], answer: str, database: str) -> bool:
    wanted, given = _distinct(rows_of(database, answer)), _distinct(result.get("rows", []))
    _, order, rest = " ".join(answer.upper().split()).rpartition("ORDER BY")
    is_ordered = order and rest.count("(") == rest.count(")")  # A sub-query's order does not count.
    return "rows" in result and (given == wanted if is_ordered else set(given) == set(wanted))


def _distinct(rows: list[list[Any]]) -> list[str]:
    """2.0 is 2, and the last digits of a sum depend on its order."""
    texts = (" ".join(f"{one:.12g}" if isinstance(one, float) else repr(one) for one in row) for row in rows)
    return list(dict.fromkeys(texts))
