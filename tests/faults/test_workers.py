"""No process that a check starts outlives the check's limit, its tree or the program."""

import gc
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.scripted import write_tree
from tot_lang import load

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the checks fork and send signals")

CHECKS = """
import multiprocessing, os, signal, subprocess, time

def note(*pids):
    with open("pids.new", "w") as file:
        print(os.getpid(), *pids, file=file)
    os.rename("pids.new", "pids")

def forked():
    child = multiprocessing.get_context("fork").Process(target=time.sleep, args=(600,))
    child.start()
    return child

def fork(x):
    note((child := forked()).pid)
    child.join()

def crash(x):
    note(forked().pid)
    os._exit(1)

def stopped(x):
    note()
    os.kill(os.getpid(), signal.SIGSTOP)

def busy(x):
    ways = [{}, {"process_group": 0}, {"start_new_session": True}]
    note(*(subprocess.Popen(["sleep", "600"], **way).pid for way in ways))
    return 9**9**9**9

def leaves(x):
    note(subprocess.Popen(["sleep", "600"]).pid)
    return True
"""


def tree_with(check, timeout):
    validation = f"validation: {{items: [{{call: 'checks.py:{check}', timeout: {timeout}}}]}}"
    tree = write_tree(
        reasoning="steps: []\nsearch: {branches: 1, max_iterations: 1}",
        answer=f"conclusion: {{choice: [a]}}\n{validation}",
    )
    (tree / "checks.py").write_text(CHECKS)
    return tree


def living():
    pids = map(int, Path("pids").read_text().split())
    found = psutil.process_iter(["pid", "status"])
    return {one.pid for one in found if one.info["status"] != psutil.STATUS_ZOMBIE}.intersection(pids)


def soon(condition):
    return any(condition() or time.sleep(0.05) for _ in range(600))


@pytest.mark.parametrize(
    ("check", "timeout", "reason"),
    [
        ("fork", 0.7, "timed out"),
        ("stopped", 0.7, "timed out"),
        ("busy", 0.7, "timed out"),
        ("crash", 600, "crashed"),
    ],
)
def test_a_check_that_gives_no_verdict_takes_its_processes_with_it(check, timeout, reason):
    events = []
    with load(tree_with(check, timeout), model="random", runs=None, on_event=events.append) as tree:
        assert tree("x").status == "no_answer"
        assert soon(lambda: not living())
    assert any(event.type == "judged" and reason in event.reason for event in events)


def test_they_end_when_the_program_is_killed():
    command = [
        sys.executable,
        "-m",
        "tot_lang",
        "run",
        tree_with("busy", 600),
        "x",
        "--model",
        "random",
        "-q",
    ]
    with subprocess.Popen(command) as program:
        assert soon(Path("pids").exists) and len(living()) == 4
        program.kill()
    assert soon(lambda: not living())


def test_a_tree_that_is_never_closed_leaves_nothing_once_it_is_collected():
    before = set(psutil.Process().children())
    assert load(tree_with("leaves", 600), model="random", runs=None)("x").answer == "a"
    assert soon(lambda: gc.collect() >= 0 and set(psutil.Process().children()) <= before and not living())
