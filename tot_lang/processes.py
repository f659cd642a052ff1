"""Child processes, started and ended in the same way on every system."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

# Popen's options for a process that Ctrl-C does not reach, and that `kill_with_children` can end.
APART: dict[str, Any]
if sys.platform == "win32":
    APART = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    APART = {"start_new_session": True}

_PACKAGE_PARENT = str(Path(__file__).parents[1])


def start_python(module: str) -> "subprocess.Popen[bytes]":
    """Run a module's `main` from this copy of the package, with pipes for its stdin and stdout."""
    return subprocess.Popen(_python(module), stdin=subprocess.PIPE, stdout=subprocess.PIPE, **APART)


def _python(module: str) -> list[str]:
    boot = f"import sys; sys.path.insert(0, sys.argv[1]); from {module} import main; main()"
    return [sys.executable, "-P", "-c", boot, _PACKAGE_PARENT]


class GuardedPython:
    """As `start_python`, but the process and all that it starts end with this one, even on kill -9.

    It may be too busy to notice that itself, so a guard waits for the end of a pipe that only we hold.
    """

    def __init__(self, module: str) -> None:
        self._owner = os.getpid()
        self._process = start_python(module)
        assert self._process.stdin and self._process.stdout
        self.stdin, self.stdout = self._process.stdin, self._process.stdout
        guard = [*_python(__name__), str(self._process.pid)]
        if sys.platform != "win32":  # A shell waits in a tenth of the memory that Python takes.
            guard = ["/bin/sh", "-c", 'read _; exec "$@"', "tot-guard", *guard]
        self._guard = subprocess.Popen(guard, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, **APART)

    def kill(self) -> None:
        if self._process.returncode is None:  # Once it has been waited for, its id may be another's.
            kill_with_children(self._process.pid)

    def close(self) -> None:
        if os.getpid() != self._owner:  # A fork of this process is ending.
            return
        self.kill()
        for process in (self._guard, self._process):
            with contextlib.suppress(OSError), process:
                process.kill()


def main() -> None:
    """The guard."""
    sys.stdin.buffer.read()
    kill_with_children(int(sys.argv[2]))


def kill_with_children(pid: int) -> None:
    """For a process that was started with APART."""
    if sys.platform == "win32":
        with contextlib.suppress(OSError):
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True, check=False)
    else:
        # Shells and `timeout` leave the group but not the session. A child in a session of its own may have
        # children and files to clear away, so it is asked to end.
        members, detached = _session(pid)
        signals = [(one, signal.SIGTERM) for one in detached] + [
            (one, signal.SIGKILL) for one in (-pid, *members)
        ]
        for target, number in signals:
            with contextlib.suppress(OSError):
                os.kill(target, number)


if sys.platform != "win32":

    def _session(leader: int) -> tuple[set[int], set[int]]:
        """The processes of a session, and those of their children that have left it."""
        import psutil

        members, parents = set(), {}
        for pid in psutil.pids():
            with contextlib.suppress(OSError, psutil.Error):
                if (session := os.getsid(pid)) == leader:
                    members.add(pid)
                elif session == pid:
                    parents[pid] = psutil.Process(pid).ppid()
        return members, {pid for pid, parent in parents.items() if parent in members}
