import asyncio
import os
import threading
from pathlib import Path

import numpy
import pytest

from tests.scripted import Scripted, in_turn, search, write_tree
from tot_lang import ConfigError, InputError, Verdict, World, load
from tot_lang.tree import Tree

CHECKS = """
import asyncio, os
from dataclasses import dataclass
from tot_lang import Verdict, World, Outcome

def troubled(text):
    print("a check may print")
    if text == "power": 9 ** 9 ** 9 ** 9
    while text == "loop": pass
    if text == "zero": 1 / 0
    if text == "crash": os._exit(1)
    if text == "exit": raise SystemExit
    return False

@dataclass
class Wrapped:
    text: str
    pid: int

async def wrap(text, arg):
    await asyncio.sleep(0)
    return Wrapped(text + arg, os.getpid())

def is_wrapped(result): return Verdict(isinstance(result, Wrapped), "it is")
def unsendable(text): return lambda: None

class Slow(World):
    timeout = 0.5
    def start(self, arg): return Wrapped("", 0)
    def moves(self, state): return ["loop", "fine"]
    def step(self, state, move): return troubled(move) or Wrapped(move, os.getpid())
    def judge(self, state): return Outcome.complete(proved=True) if state.text else Outcome.open()
    def answer(self, state): return state
    def key(self, state): return state.text
"""


def run_named(engine, **files):
    tree = Tree()
    with load(write_tree(checks=CHECKS, **files), model=engine, runs=None, on_event=tree.apply) as solve:
        return solve("!"), tree


def test_a_named_check_that_hangs_or_raises_rejects_its_node_even_under_fatal():
    engine = Scripted(in_turn("power", "loop", "zero", "crash", "exit", "fine"))
    reasoning = (
        "steps: [{}]\nsearch: {branches: 6}\nfatal: {items: [{call: checks.py:troubled, timeout: 0.5}]}"
    )
    outcome = []
    thread = threading.Thread(target=lambda: outcome.extend(run_named(engine, reasoning=reasoning)))
    thread.start()
    thread.join()
    result, tree = outcome
    assert result.path == ["fine"]
    assert [(node.reason or "").removeprefix("checks.py:troubled ") for node in tree.root.children] == [
        "timed out after 0.5 s",
        "timed out after 0.5 s",
        "raised ZeroDivisionError: division by zero",
        "crashed its process",
        "raised SystemExit",
        "",
    ]
    assert tree.nodes["0.3"].judgements["fatal_0"].verdict == "unknown"


def test_a_named_async_callback_gives_its_own_object_and_leaves_no_process():
    answer = "callback_fn: checks.py:wrap\nvalidation: {items: [{call: checks.py:is_wrapped, proves: true}]}"
    result, _ = run_named(Scripted(in_turn("a")), reasoning="steps: []", answer=answer)
    assert (type(result.answer).__name__, result.answer.text, result.status) == ("Wrapped", "a!", "verified")
    assert result.answer.pid != os.getpid()
    with pytest.raises(OSError):
        os.kill(result.answer.pid, 0)
    assert not Path("mine/__pycache__").exists()


def test_a_result_that_cannot_leave_the_worker_is_explained():
    with pytest.raises(ConfigError, match=r"answer\.yaml:1:14.*cannot be pickled"):
        run_named(Scripted(), reasoning="steps: []", answer="callback_fn: checks.py:unsendable")


def test_a_world_with_a_timeout_runs_in_the_worker():
    result, tree = run_named(Scripted(), reasoning="world: checks.py:Slow")
    assert (result.status, result.answer.text) == ("verified", "fine")
    assert result.answer.pid != os.getpid()
    assert {node.reason for node in tree.root.children} == {None, "checks.py:Slow.step timed out after 0.5 s"}


def test_live_checks_that_hang_are_abandoned():
    release = threading.Event()

    async def hangs_async(text):
        await asyncio.sleep(3600 if text == "b" else 0)
        return numpy.True_

    items = [
        {"call": lambda text: text != "a" or release.wait(), "timeout": 0.3},
        {"call": hangs_async, "timeout": 0.3},
    ]
    result, tree = search(Scripted(in_turn("a", "b", "c")), {"steps": []}, {"validation": {"items": items}})
    release.set()
    assert result.answers == ["c"]
    assert all("timed out" in tree.nodes[id].reason for id in ("0.1", "0.2"))


def test_a_callback_that_raises_rejects_only_its_conclusion():
    result, tree = search(Scripted(in_turn("many", "3")), {"steps": []}, {"callback_fn": int})
    assert result.answer == 3
    assert "int raised ValueError" in tree.nodes["0.1"].reason


@pytest.mark.parametrize("returned", [None, "no", 1, 0.9, Verdict("no")])
def test_a_check_that_returns_anything_else_is_an_error(returned):
    with pytest.raises(ConfigError, match=r"validation\.items\[0\]\.call.*returned"):
        search(
            Scripted(),
            {"steps": []},
            {"validation": {"items": [{"call": lambda _: returned, "proves": True}]}},
        )


def test_a_check_gets_the_values_that_it_names():
    seen = []
    initial = {"prepare": lambda arg: {"size": len(arg)}}
    reasoning = {"steps": [{}, {}], "search": {"branches": 1}}
    answer = {
        "validation": {"items": [lambda result, size, thoughts: not seen.append((result, size, thoughts))]}
    }
    search(Scripted(in_turn("a", "b", "c")), reasoning, answer, initial)
    assert seen == [("c", 7, ["a", "b"])]


class Picky(World):
    def start(self, arg):
        if arg == "bad":
            raise ValueError("that is no puzzle")
        return ()

    def step(self, state, move):
        return (
            Verdict(False, "not x") if move == "x" else [move] if move == "list" else (1 // (move != "zero"),)
        )


def test_a_worlds_refusals_and_faults_are_told_apart():
    reasoning = {"world": Picky, "steps": [{}]}
    result, tree = search(Scripted(in_turn("x", "zero", "ok")), reasoning)
    assert result.path == ["ok"]
    assert tree.nodes["0.1"].reason == "not x"
    assert "Picky.step raised ZeroDivisionError" in tree.nodes["0.2"].reason
    with pytest.raises(InputError, match="that is no puzzle"):
        search(Scripted(), reasoning, argument="bad")
    with pytest.raises(ConfigError, match="frozen dataclass"):
        search(Scripted(in_turn("list")), reasoning)
    with pytest.raises(ConfigError, match=r"examples\[0\].*'x' is illegal: not x"):
        search(Scripted(), reasoning, initial={"examples": [{"inputs": {"arg": "a"}, "thoughts": ["x"]}]})


def test_an_unverified_answers_evidence_keeps_what_its_checks_said():
    def runs(result):
        return Verdict(True, "it returns 3 rows")

    result, _ = search(Scripted(), {"steps": []}, {"validation": {"items": [runs]}})
    assert result.status == "unverified"
    assert "(it returns 3 rows); no code has proved" in result.evidence
