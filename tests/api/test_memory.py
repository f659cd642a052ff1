import contextlib
import json
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.scripted import Scripted, write_tree
from tot_lang import TreeOfThoughts
from tot_lang.cli.main import main
from tot_lang.memory import Memory, UnusableMemory
from tot_lang.store import read_tree_of

FILE = Path("memory.sqlite")


def solver(engine, memory=True, proves=True, **options):
    reasoning = {"steps": [{"prompt": "So: "}], "search": {"branches": 1}}
    answer = {"validation": {"items": [{"call": lambda result: True, "proves": proves}]}}
    return TreeOfThoughts({"memory": memory}, reasoning, answer, model=engine, **options)


def echo(prompt, seed):
    return "done" if prompt.endswith("Answer:") else "think"


def test_verified_lines_come_back_as_examples_for_similar_problems():
    engine = Scripted(echo)
    solve = solver(engine, {"examples": 2})
    for problem in ("apples and pears in a box", "apples in a bag", "trains leave at noon", "ships sail"):
        solve(problem)
    engine.queries.clear()
    solve("pears and apples in a red box")
    assert engine.prompts()[0] == (
        "apples in a bag\nSo: think\nAnswer: done\n\n"
        "apples and pears in a box\nSo: think\nAnswer: done\n\n"
        "pears and apples in a red box\nSo: "
    )


def test_memory_is_opt_in_and_keeps_no_unverified_answer():
    solver(Scripted(echo), memory=False)("apples")
    solver(Scripted(echo), proves=False)("apples")
    assert not FILE.exists()


def test_a_problem_never_recalls_itself():
    engine = Scripted(echo)
    solve = solver(engine)
    for problem in ("4 9 10 13", "4 9 10 13", "13, 10, 9, 4"):
        solve(problem)
    assert not engine.prompts("done\n\n")
    assert len(Memory(FILE).entries()) == 2


def test_accepting_uses_the_runs_own_file_and_keeps_problems_with_the_same_words_apart():
    solve = solver(Scripted(echo), "own.sqlite", proves=False)
    for problem in ("dog bites man", "man bites dog"):
        assert main(["memory", "accept", str(solve(problem).run)]) == 0
    assert (len(Memory("own.sqlite").entries()), FILE.exists()) == (2, False)


def test_a_run_resumes_with_the_examples_that_it_began_with():
    engine = Scripted(echo)
    solver(engine)("red apples")
    solve = solver(engine, overrides={"reasoning.search.max_iterations": 1})
    stopped = solve("green apples")
    Memory(FILE).clear()
    engine.queries.clear()
    assert solve.resume(stopped.run).status == "verified"
    assert engine.prompts() == ["red apples\nSo: think\nAnswer: done\n\ngreen apples\nSo: think\nAnswer:"]


def test_an_eval_recalls_only_other_problems_and_only_from_before_it_began(capsys):
    Path("data.csv").write_text("numbers,answer\n4 9 10 13,-\n4 9 10 12,-\n1 4 4 9,-\n")
    command = [
        "eval",
        "game24",
        "data.csv",
        "--model",
        "random",
        "--memory",
        str(FILE),
        "--json",
        "-q",
        "--concurrency",
        "1",
    ]
    recalled = []
    for _ in range(2):
        assert main(command) == 0
        runs = [
            read_tree_of(Path(one["run"])).started for one in json.loads(capsys.readouterr().out)["problems"]
        ]
        recalled.append([[line.inputs == run.inputs for line in run.recalled or []] for run in runs])
    assert recalled == [[[], [], []], [[False, False]] * 3]


def test_accept_list_and_clear(capsys):
    tree = str(write_tree(reasoning="steps: []\nsearch: {branches: 1}"))
    assert main(["run", tree, "a question", "--model", "random", "-q"]) == 0
    assert main(["memory", "accept", "last"]) == 0
    assert main(["run", "game24", "4 6", "--model", "random", "--memory", str(FILE), "-q"]) == 0
    capsys.readouterr()
    assert main(["memory", "list", "--json"]) == 0
    entries = json.loads(capsys.readouterr().out)["entries"]
    assert [(entry["tree"], entry["status"]) for entry in entries] == [
        ("mine", "accepted"),
        ("game24", "verified"),
    ]
    assert main(["memory", "clear", "--tree", "game24"]) == main(["memory", "list"]) == 0
    assert "mine  accepted  a question" in capsys.readouterr().out
    assert [entry.tree for entry in Memory(FILE).entries()] == ["mine"]


def test_many_threads_can_store_at_once():
    solve = solver(Scripted(echo), runs=None)
    with ThreadPoolExecutor(6) as threads:
        results = list(threads.map(solve, [f"problem {n}" for n in range(12)]))
    assert not any(result.notices for result in results)
    assert len(Memory(FILE).entries()) == 12


def execute(statement):
    database = sqlite3.connect(FILE)
    database.executescript(statement)
    database.close()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda: FILE.write_text("my notes\n" * 200), "not a database"),
        (lambda: FILE.write_text("x"), "not a database"),
        (lambda: FILE.write_bytes(FILE.read_bytes()[:5000]), "malformed"),
        (lambda: execute("UPDATE trajectories SET trajectory = '[1'"), "entries is damaged"),
        (lambda: execute("PRAGMA user_version = 99"), "upgrade tot_lang"),
        (lambda: execute("PRAGMA application_id = 7"), "another program's"),
    ],
)
def test_a_damaged_file_is_refused_and_left_as_it_was(damage, cause, capsys):
    engine = Scripted(echo)
    solver(engine)("apples")
    damage()
    before, calls = FILE.read_bytes(), len(engine.queries)
    with pytest.raises(UnusableMemory, match=cause):
        solver(engine)("more apples")
    assert main(["memory", "list"]) == main(["memory", "clear"]) == 2
    assert cause in capsys.readouterr().err
    assert (FILE.read_bytes(), len(engine.queries)) == (before, calls)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_the_memory_its_journal_and_the_runs_are_for_their_owner_alone():
    solver(Scripted(echo), "kept/memory.sqlite")("apples")
    with contextlib.closing(sqlite3.connect("kept/memory.sqlite")) as database:
        database.execute("DELETE FROM trajectories")
        stored = [path for top in map(Path, ("kept", "runs")) for path in (top, *top.rglob("*"))]
        assert {"memory.sqlite-journal", "events.jsonl", "tree.yaml"} <= {path.name for path in stored}
        assert [path for path in stored if path.stat().st_mode & 0o077] == []
