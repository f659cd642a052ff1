"""The process that makes a copy, runs the tests in it under limits, and removes all that they leave."""

import contextlib
import ctypes
import os
import pickle
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import IO, Literal

import psutil

from tot_lang.processes import APART, kill_with_children
from tot_lang.worlds.debug.project import copy
from tot_lang.worlds.debug.suite import Report, Suite

KEPT_BYTES = 1_000_000
POLL_SECONDS = 0.03
_SET_CHILD_SUBREAPER = 36
# What differs from run to run would make the model's prompts differ too.
_NOISE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|\r| in \d+\.\d+s\b| at 0x[0-9a-f]{6,}")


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


def _environment(suite: Suite, project: Path, scratch: Path) -> dict[str, str]:
    # An editable install, or the user's own PYTHONPATH, would import the original in place of the copy.
    inherited = [Path(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    moved = [
        project / one.relative_to(suite.root) if one.is_relative_to(suite.root) else one for one in inherited
    ]
    own = [folder for folder in (project / "src", project) if not (folder / "__init__.py").exists()]
    return os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, [*own, *moved])),
        "PYTHONDONTWRITEBYTECODE": "1",
        "PWD": str(project),
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch)),
    }


def _keep_tail(stream: IO[bytes], tail: bytearray) -> None:
    while chunk := os.read(stream.fileno(), 65_536):
        tail += chunk
        del tail[:-KEPT_BYTES]


def _watch(
    suite: Suite, tests: "subprocess.Popen[bytes]", descendants: _Descendants, caller: threading.Thread
) -> int | Literal["time", "memory"]:
    deadline = time.monotonic() + suite.seconds
    while time.monotonic() < deadline and caller.is_alive():
        if descendants.megabytes() > suite.megabytes:
            return "memory"
        with contextlib.suppress(subprocess.TimeoutExpired):
            return tests.wait(POLL_SECONDS)
    return "time"


def _supervise(suite: Suite, changes: dict[str, str], folder: Path, caller: threading.Thread) -> Report:
    project, scratch = folder / "copy" / (suite.root.name or "project"), folder / "tmp"
    project.parent.mkdir()
    scratch.mkdir()
    copy(suite.root, project, changes)
    descendants, tail = _Descendants(), bytearray()
    tests = subprocess.Popen(
        suite.command,
        shell=True,  # The command is the user's own, and no other text is ever put into it.
        cwd=project,
        env=_environment(suite, project, scratch),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        **APART,
    )
    reader = threading.Thread(target=_keep_tail, args=(tests.stdout, tail), daemon=True)
    reader.start()
    try:
        status = _watch(suite, tests, descendants, caller)
    finally:
        descendants.kill(tests.pid)
    reader.join(1)
    output = tail.decode(errors="replace").replace(f"{project}{os.sep}", "").replace(str(project), ".")
    return Report(status, _NOISE.sub("", output.replace(str(folder), "...")))


def main() -> None:
    suite, changes = pickle.load(sys.stdin.buffer)
    caller = threading.Thread(target=os.read, args=(0, 1), daemon=True)  # It ends when the caller has gone.
    caller.start()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    reply: Report | str
    try:
        with tempfile.TemporaryDirectory(prefix="tot-debug-", ignore_cleanup_errors=True) as folder:
            reply = _supervise(suite, changes, Path(folder).resolve(), caller)
    except (OSError, ValueError) as error:
        reply = str(error)
    with contextlib.suppress(BrokenPipeError), open(1, "wb", closefd=False) as replies:
        pickle.dump(reply, replies)
