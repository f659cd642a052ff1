"""What code can tell of a query: that it runs, what it finds, and whether it looks like the question."""

import sqlite3
from typing import Any

from database import rows_of

from tot_lang import Verdict


def with_rows(sql: str, database: str) -> dict[str, Any]:
    try:
        return {"sql": sql.removesuffix(";"), "rows": rows_of(database, sql)}
    except sqlite3.Error as error:
        return {"sql": sql, "error": "it took too long" if str(error) == "interrupted" else str(error)}


def runs(result: dict[str, Any]) -> Verdict:
    return Verdict("rows" in result, result.get("error", ""))


def plausibility(result: dict[str, Any], named_values: list[str]) -> float:
    finds_something = any(cell for row in result["rows"] for cell in row)
    uses_a_value = not named_values or any(text in result["sql"] for text in named_values)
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
