import sqlite3
from contextlib import closing
from pathlib import Path

from tot_lang import Verdict


def run(sql):
    with closing(sqlite3.connect(":memory:")) as shop:
        shop.executescript(Path(__file__).with_name("shop.sql").read_text("utf-8"))
        shop.execute("PRAGMA query_only = ON")
        return shop.execute(sql).fetchall()


def with_rows(ending, thoughts):
    sql = f"SELECT {thoughts[0]} FROM products{ending}"
    return {"sql": sql, "rows": run(sql)}


def finds_something(result):
    if result["rows"] in ([], [(None,)]):
        return Verdict(False, "the query finds nothing")
    return Verdict(True, "the query runs and finds something, which does not show that it fits the question")
