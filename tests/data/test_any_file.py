"""Other people's column names, containers and number formats."""

import datetime
import gzip
import json
import sys
from decimal import Decimal
from pathlib import Path

import pytest

from tot_lang.data import read_problems, rows
from tot_lang.errors import InputError

ROWS = [{"input": "a", "target": "(A)", "Hidden Tests": ["t"]}, {"input": "b", "target": "(B)"}]
MAPPED = {"arg": "input", "answer": "target"}


def read(data, inputs=("arg",), **how):
    if isinstance(data, str | bytes):
        Path("data").write_bytes(data.encode() if isinstance(data, str) else data)
        data = Path("data")
    return read_problems(data, inputs, inputs[:1], **how)


def pairs(data):
    return [(*problem.inputs.values(), problem.expected) for problem in data.problems]


def parquet(table):
    import pyarrow
    from pyarrow.parquet import write_table

    write_table(pyarrow.Table.from_pylist(table), "table")
    return Path("table").read_bytes()


@pytest.mark.parametrize(
    "make",
    [
        lambda: ROWS,
        lambda: iter(ROWS),
        lambda: {"examples": ROWS},
        lambda: json.dumps({"canary": "x", "authors": [{"name": "y"}], "examples": ROWS}),
        lambda: gzip.compress("\n".join(map(json.dumps, ROWS)).encode()),
        lambda: parquet(ROWS),
    ],
)
def test_every_container_gives_the_same_problems(make):
    data = read(make(), columns=MAPPED)
    assert pairs(data) == [("a", "(A)"), ("b", "(B)")]
    assert data.problems[0].row == {
        "input": "a",
        "target": "(A)",
        "hidden_tests": ["t"],
        "arg": "a",
        "answer": "(A)",
    }


def test_a_mapped_column_wins_over_one_of_our_name_and_never_falls_back_to_it():
    assert pairs(read("arg,answer,gold\na,draft,1", columns={"answer": "Gold"})) == [("a", "1")]
    with pytest.raises(InputError, match="no column 'glod'"):
        read("arg,answer,gold\na,draft,1", columns={"answer": "glod"})
    with pytest.raises(InputError, match="no column 'clue'"):
        read("arg,answer\na,1", ["arg", "hint"], columns={"hint": "clue"})


def test_a_mapping_decides_over_a_published_format_but_keeps_gsm8k_answers():
    svamp = [{"Body": "Two figs.", "Question": "How many?", "Answer": 2}]
    assert pairs(read(svamp, columns={"arg": "Question"})) == [("How many?", 2)]
    gsm8k = [{"question": "Cost?", "answer": "2*600\n#### 1200"}]
    assert pairs(read(gsm8k, columns={"arg": "question"})) == [("Cost?", "1200")]


def test_a_grader_s_columns_take_the_place_of_answer():
    data = read(ROWS, columns={"arg": "input"}, labels=["hidden_tests"])
    assert pairs(data) == [("a", None)]
    assert "no 'hidden_tests'" in data.skipped[0].message


def test_parquet_values_that_json_lacks_are_text_and_nan_is_blank():
    table = [{"arg": datetime.date(2020, 1, 2), "price": Decimal("1.50"), "answer": float("nan")}]
    assert pairs(read(parquet(table), ["arg", "price"])) == [("2020-01-02", "1.50", None)]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: json.dumps({"train": ROWS, "test": ROWS}), "several keys: 'train', 'test'"),
        (lambda: gzip.compress(b"input,target\n" * 99)[:-9], "damaged gzip"),
        (lambda: gzip.compress(b"a" * (rows.MAX_BYTES + 1), 1), "32 MiB once unpacked"),
        (lambda: parquet(ROWS)[:-9], "Parquet file that cannot be read"),
        (lambda: parquet([{"input": "a" * 2**20, "target": 1}] * 33), "32 MiB once unpacked"),
        (list, "from 1 to"),
        (lambda: ["a", "b"], "no column 'input'"),
        (lambda: 3, "a path or a list of dicts"),
    ],
)
def test_what_cannot_be_used_says_why(make, message):
    with pytest.raises(InputError, match=message):
        read(make(), columns=MAPPED)


def test_parquet_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"tot_lang\[parquet\]"):
        read(b"PAR1")


def test_text_stays_as_written_beside_decimal_commas():
    data = read("arg;price;answer;note\n1.200;1,5;1.200;2,5\n3,4;1.200;7;", ["arg", "price"], texts=["arg"])
    assert pairs(data) == [("1.200", "1.5", "1200"), ("3,4", "1200", "7")]
    assert data.problems[0].row["note"] == "2,5"


def test_a_column_that_is_not_used_decides_nothing():
    data = read("arg;answer;section\n1,5;3;1.1\n1.200;3;1.2")
    assert pairs(data) == [("1.5", "3"), ("1200", "3")]


@pytest.mark.parametrize(("last", "problems"), [("Total,5", 2), ("total,2", 3), ("five,5", 3)])
def test_a_row_of_totals_is_no_problem(last, problems):
    data = read(f"arg,answer\na,2\nb,3\n{last}")
    assert (len(data.problems), len(data.skipped)) == (problems, 3 - problems)


def test_code_in_a_cell_keeps_its_indentation():
    assert pairs(read('arg,answer\n"  a = 1\n  b = 2\n", 3 ')) == [("  a = 1\n  b = 2", "3")]


def test_each_column_keeps_its_own_decimal_mark():
    assert pairs(read("arg;answer\n1,5;2.5\n1,200;1.200")) == [("1.5", "2.5"), ("1.200", "1.200")]


@pytest.mark.parametrize(
    ("answer", "target", "correct"),
    [("1+2+3+4", 10, True), ("1+2+3+4 = 10", 10, True), ("1*2*3*4", 10, False), ("1+2+3+4 = 24", 10, False)],
)
def test_puzzles_are_graded_against_the_target_that_the_tree_had(answer, target, correct):
    (problem,) = read(f"Puzzles,target\n1 2 3 4,{target}", ["numbers", "target"]).problems
    assert problem.grader(answer, problem.inputs).correct is correct
    assert problem.grader(answer, {"target": target}).correct is correct
