"""`tot` as a process among others: its streams, Ctrl-C, and the ways of other systems."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tot_lang.cli.main import main
from tot_lang.errors import quoted
from tot_lang.worlds.debug.guards import Guard
from tot_lang.worlds.debug.project import Contents

posix = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
STARTING = """
import atexit, os, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
def interrupt():
    os.kill(os.getpid(), signal.SIGINT)
def on_import(name):
    sys.addaudithook(lambda event, about: event == "import" and about[0] == name and interrupt())
{moment}
from tot_lang.__main__ import main
sys.exit(main())
"""


def start(moment="", stdout=subprocess.PIPE):
    command = [sys.executable, "-c", STARTING.format(moment=moment), "schema"]
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, timeout=120)


@posix
@pytest.mark.parametrize(
    ("moment", "status", "said"),
    [
        ("on_import('argparse')", -signal.SIGINT, b""),
        ("on_import('pydantic')", 130, b"interrupted\n"),
        ("atexit.register(interrupt)", -signal.SIGINT, b""),
    ],
)
def test_ctrl_c_while_it_starts_or_exits_leaves_no_traceback(moment, status, said):
    done = start(moment)
    assert (done.returncode, done.stderr) == (status, said)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_output_to_a_full_disk_is_an_error_without_a_traceback():
    with Path("/dev/full").open("wb") as full:
        done = start(stdout=full)
    assert (done.returncode, done.stderr) == (2, b"error: [Errno 28] No space left on device\n")


@posix
def test_a_reader_that_has_gone_is_no_error():
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        done = start(stdout=pipe)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_tilde_that_no_shell_has_expanded_is_the_home_folder(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    assert main(["run", "game24", "4 6", "--model", "random", "--runs=~/runs"]) == 0
    assert main(["view", "last", "--runs=~/runs", "--output=~/pages/tree.html"]) == 0
    assert (tmp_path / "home/pages/tree.html").is_file()


@pytest.mark.parametrize(
    ("platform", "path", "expected"),
    [
        ("linux", "my runs/1", "'my runs/1'"),
        ("win32", r"C:\my runs\1", r'"C:\my runs\1"'),
        ("win32", r"C:\runs\1", r"C:\runs\1"),
    ],
)
def test_a_suggested_command_is_quoted_for_the_systems_shell(monkeypatch, platform, path, expected):
    monkeypatch.setattr(sys, "platform", platform)
    assert quoted(path) == expected


def test_a_script_named_with_backslashes_on_windows_counts_as_a_test(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    guard = Guard.around(tmp_path, Contents(), r"python tools\verify.py", [])
    assert "named in the test command" in guard.objection("tools/verify.py")
