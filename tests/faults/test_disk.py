"""A full disk, a read-only folder, a torn line and a second process: an error or the result, and no loss."""

import errno
import json
import sys
from pathlib import Path

import pytest

from tests.faults.confined import confined
from tot_lang import InputError
from tot_lang.analysis.ledger import Study
from tot_lang.analysis.report import write_report
from tot_lang.memory import Memory
from tot_lang.store import LOG, STUDY, RunLog, read_events, read_tree_of

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it sets POSIX limits and modes")
RUN = ("run", "game24", "4 9 10 13", "--model", "random", "--quiet")
EVAL = ("eval", "game24", "puzzles.csv", "--model", "random", "--quiet")
SHORT = ("--set", "reasoning.budget.nodes=5")


@pytest.fixture(autouse=True)
def _puzzles(_scratch_folder):
    Path("puzzles.csv").write_text("Puzzles\n4 9 10 13\n1 1 4 6\n")


def only(runs="runs"):
    (folder,) = Path(runs).iterdir()
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_run_that_fills_the_disk_resumes_to_the_same_answer(tot):
    ((status, _, errors),) = confined(RUN, file_bytes=8000)
    assert status == 2
    assert "File too large" in errors
    assert f"tot resume {only()}" in errors
    kept = (only() / LOG).read_bytes()
    resumed = json.loads(tot("resume", "last", "--json")[1])
    whole = json.loads(tot(*RUN, "--json", "--runs", "other")[1])
    assert (resumed["answer"], resumed["usage"]["calls"]) == (whole["answer"], whole["usage"]["calls"])
    assert (only() / LOG).read_bytes().startswith(kept)


def test_a_run_that_cannot_begin_leaves_no_folder():
    ((status, _, errors),) = confined(RUN, file_bytes=100)
    assert (status, "--runs" in errors) == (2, True)
    assert not list(Path("runs").iterdir())


def test_an_eval_does_not_score_a_full_disk_as_a_wrong_answer(tot):
    ((status, _, errors),) = confined(EVAL, file_bytes=8000)
    assert status == 2
    assert errors.count("tot resume") == 1
    assert f"tot resume {only()}\n" in errors
    found = json.loads(tot("resume", only(), "--json")[1])
    assert (found["n"], found["correct"], found["refused"]) == (2, 2, 0)


def test_a_report_that_cannot_be_written_leaves_the_earlier_one(tot, monkeypatch):
    def half(path, data):
        path.write_text("half", "utf-8")
        raise OSError(errno.ENOSPC, "No space left on device")

    tot(*EVAL)
    before = contents(only())
    monkeypatch.setattr(Path, "write_bytes", half)
    with pytest.raises(InputError, match=r"cannot write the report.*No space left"):
        write_report(Study(only()))
    assert contents(only()) == before


def test_a_memory_on_a_full_disk_keeps_what_it_had(tot):
    tot("run", "game24", "4 6", "--model", "random", "--memory", "kept.db")
    tot(*RUN)
    ((status, _, errors),) = confined(("memory", "accept", "last", "--memory", "kept.db"), file_bytes=2000)
    assert (status, "cannot use the memory kept.db" in errors) == (2, True)
    assert [entry.trajectory.answer for entry in Memory("kept.db").entries()] == ["4 * 6"]


def test_a_read_only_folder_can_be_read_and_is_named_when_it_must_be_written(tot):
    tot(*RUN, *SHORT)
    run, before = only(), contents("runs")
    paths = [Path("runs"), *Path("runs").rglob("*")]
    for path in paths:
        path.chmod(0o555)
    try:
        shown, exported, *refused = confined(
            ("show", "last"),
            ("export", "last", "--format", "dot"),
            RUN,
            EVAL,
            ("resume", "last"),
            ("resample", "last"),
            ("view", "last", "-o", run / "page.html"),
            ("new", "runs/mine"),
        )
    finally:
        for path in paths:
            path.chmod(0o755)
    assert (shown[0], exported[0]) == (0, 0)
    for status, _, errors in refused:
        assert (status, "Permission denied" in errors, "runs" in errors) == (2, True, True), errors
    assert "--runs" not in refused[2][2]  # That flag cannot move a run that exists.
    assert contents("runs") == before


def test_a_second_process_is_refused_and_cuts_no_line_that_the_first_is_writing(tot):
    tot(*RUN, *SHORT)
    tot(*EVAL, "--runs", "evals")
    writers = [RunLog(only()), RunLog(only("evals"), STUDY)]
    with (only() / LOG).open("ab") as log:
        log.write(b'{"type":"noti')
    before = contents(".")
    shown, *refused = confined(("show", only()), ("resume", only()), ("resume", only("evals")))
    for writer in writers:
        writer.close()
    assert shown[0] == 0
    assert [(status, "another process" in errors) for status, _, errors in refused] == [(2, True)] * 2
    assert contents(".") == before


def test_a_log_that_cannot_be_opened_does_not_stay_locked():
    Path("run", LOG).mkdir(parents=True)
    with pytest.raises(InputError, match="cannot write") as held:
        RunLog(Path("run"))
    Path("run", LOG).rmdir()
    RunLog(Path("run")).close()
    del held  # Its traceback has kept the first lock alive until here.


@pytest.mark.parametrize(
    "tail", [b'{"type":"noticed","text":"\xe5\xad', b"\0" * 100_000], ids=["cut", "zeros"]
)
def test_a_torn_last_line_is_passed_over_and_then_dropped(tot, tail):
    tot(*RUN, *SHORT)
    log, events = only() / LOG, read_events(only())
    log.write_bytes(log.read_bytes() + tail)
    assert tot("show", "last")[0] == 0
    tot("resume", "last", "--set", "reasoning.budget.nodes=9999")
    assert read_events(only())[: len(events)] == events
    assert read_tree_of(only()).finished.status == "verified"


@pytest.mark.parametrize("command", [("show",), ("check",), ("memory", "list", "--memory")])
def test_the_home_of_an_unknown_user_is_only_a_path(tot, command):
    _, output, errors = tot(*command, "~nobody-at-all/x")
    assert "~nobody-at-all/x" in output + errors
