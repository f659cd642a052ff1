"""The test command with its limits, run on a fresh copy each time."""

import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from tot_lang.processes import start_python


@dataclass(frozen=True)
class Report:
    status: int | Literal["time", "memory"]  # The exit status, or the limit that ended the run.
    output: str = field(compare=False)


@dataclass(frozen=True)
class Suite:
    root: Path
    command: str
    seconds: float
    megabytes: int

    def run(self, changes: dict[str, str] | None = None) -> Report:
        """The supervisor cleans up when its input closes, even if that is because we were killed."""
        with start_python("tot_lang.worlds.debug.supervisor") as supervisor:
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
