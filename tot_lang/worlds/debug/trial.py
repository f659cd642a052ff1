"""One run of the test command on a fresh copy."""

import os
import pickle
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

_BOOT = "import sys; sys.path.insert(0, sys.argv[1]); import tot_lang.worlds.debug.supervisor as s; s.main()"
_PACKAGE_PARENT = str(Path(__file__).parents[3])


@dataclass(frozen=True)
class Report:
    status: int | Literal["time", "memory"]  # The exit status, or the limit that ended the run.
    output: str = field(compare=False)


@dataclass(frozen=True)
class Trial:
    root: Path
    command: str
    seconds: float
    megabytes: int

    def run(self, changes: dict[str, str] | None = None) -> Report:
        """The supervisor cleans up when its input closes, even if that is because we were killed."""
        with subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOT, _PACKAGE_PARENT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=os.name == "posix",
        ) as supervisor:
            assert supervisor.stdin and supervisor.stdout
            pickle.dump((self, changes or {}), supervisor.stdin)
            supervisor.stdin.flush()
            reply = supervisor.stdout.read()
        report = pickle.loads(reply) if reply else "their supervisor was killed"
        if not isinstance(report, Report):
            raise RuntimeError(f"the tests could not be run: {report}")
        return report

    def ending(self, report: Report) -> str:
        limits = {
            "time": f"was stopped after {self.seconds:g} s",
            "memory": f"was stopped for using over {self.megabytes} MB",
        }
        return limits.get(str(report.status), f"exits with {report.status}")
