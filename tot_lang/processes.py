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
    boot = f"import sys; sys.path.insert(0, sys.argv[1]); from {module} import main; main()"
    command = [sys.executable, "-P", "-c", boot, _PACKAGE_PARENT]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **APART)


def kill_with_children(pid: int) -> None:
    """For a process that was started with APART."""
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True, check=False)
        else:
            os.killpg(pid, signal.SIGKILL)
