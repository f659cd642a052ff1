"""The process that makes a copy, runs the tests in it under limits, and removes all that they leave."""

import contextlib
import ctypes
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Literal

import psutil

from tot_lang.processes import APART, kill_with_children
from tot_lang.worlds.debug.output import Output
from tot_lang.worlds.debug.packages import Mirror, copy_packages, survey_packages
from tot_lang.worlds.debug.project import copy, survey
from tot_lang.worlds.debug.suite import Report, Started, Suite

POLL_SECONDS = 0.03
_DRAIN_SECONDS = 20
_SET_CHILD_SUBREAPER = 36


class _Descendants:
    """Every process that the tests have started, remembered so that one that detaches is not lost."""

    def __init__(self) -> None:
        self._seen: set[psutil.Process] = set()
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # Orphans become our children.

    def living(self) -> set[psutil.Process]:
        self._seen = set(filter(_is_alive, self._seen.union(psutil.Process().children(recursive=True))))
        return self._seen

    def megabytes(self) -> float:
        used = 0
        for process in self.living():
            with contextlib.suppress(psutil.Error):
                used += process.memory_info().rss
        return used / 10**6

    def kill(self, leader: int) -> None:
        kill_with_children(leader)
        give_up = time.monotonic() + 5  # A process of another user cannot be killed.
        while (living := self.living()) and time.monotonic() < give_up:
            for process in living:
                with contextlib.suppress(psutil.Error):
                    process.kill()
            time.sleep(0.005)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _environment(mirror: Mirror, project: Path, scratch: Path) -> dict[str, str]:
    # PATH, VIRTUAL_ENV and the like may lead to the original, and an editable install would import it.
    inherited = {name: mirror.in_variable(value) for name, value in os.environ.items()}
    own = [str(folder) for folder in (project / "src", project) if not (folder / "__init__.py").exists()]
    return inherited | {
        "PYTHONPATH": os.pathsep.join(filter(None, [*own, inherited.get("PYTHONPATH")])),
        "PYTHONDONTWRITEBYTECODE": "1",
        "PWD": str(project),
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch)),
    }


def _check(stopped: threading.Event) -> None:
    if stopped.is_set():
        raise InterruptedError("they were stopped")


def _copy(suite: Suite, changes: dict[str, str], folder: Path, stopped: threading.Event) -> Mirror:
    contents = survey(suite.root)
    packages = survey_packages(suite.root, contents.environments)
    mirror = Mirror.of(packages, folder, suite.alias)
    copy(suite.root, contents, mirror.place(suite.root), changes)
    copy_packages(packages, mirror, stopped)
    _check(stopped)
    return mirror


def _watch(
    suite: Suite, tests: "subprocess.Popen[bytes]", descendants: _Descendants, stopped: threading.Event
) -> int | Literal["time", "memory"]:
    deadline = time.monotonic() + suite.seconds
    while time.monotonic() < deadline:
        _check(stopped)
        if descendants.megabytes() > suite.megabytes:
            return "memory"
        with contextlib.suppress(subprocess.TimeoutExpired):
            return tests.wait(POLL_SECONDS)
    return "time"


def _supervise(suite: Suite, changes: dict[str, str], folder: Path, stopped: threading.Event) -> Report:
    _tell(Started(folder))
    mirror = _copy(suite, changes, folder / "copy", stopped)
    project, scratch = mirror.place(suite.root), folder / "tmp"
    scratch.mkdir()
    descendants, output = _Descendants(), Output(suite.symptom, project, folder)
    tests = subprocess.Popen(
        mirror.in_text(suite.command),
        shell=True,  # The command is the user's own. Only the path of the copy is ever put into it.
        cwd=project,
        env=_environment(mirror, project, scratch),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        **APART,
    )
    try:
        _tell(Started(folder, tests.pid))
        reader = threading.Thread(target=output.read, args=(tests.stdout,), daemon=True)
        reader.start()
        status = _watch(suite, tests, descendants, stopped)
    finally:
        descendants.kill(tests.pid)
    reader.join(_DRAIN_SECONDS)
    if reader.is_alive():  # The symptom could be in what has not been read.
        raise ValueError("they left a process that cannot be ended, and that holds their output open")
    tail = output.finish()
    return Report(status, tail, output.has_symptom, frozenset(output.errors))


def _tell(reply: Started | Report | str) -> None:
    with contextlib.suppress(BrokenPipeError), open(1, "wb", closefd=False) as replies:
        pickle.dump(reply, replies)


def main() -> None:
    suite, changes = pickle.load(sys.stdin.buffer)
    stopped = threading.Event()  # Only a flag, so that nothing can interrupt the clearing away.

    def await_the_callers_end() -> None:
        os.read(0, 1)
        stopped.set()

    threading.Thread(target=await_the_callers_end, daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: stopped.set())
    reply: Report | str
    try:
        with tempfile.TemporaryDirectory(prefix="tot-debug-", ignore_cleanup_errors=True) as folder:
            reply = _supervise(suite, changes, Path(folder).resolve(), stopped)
    except (OSError, ValueError) as error:
        reply = str(error)
    _tell(reply)
