"""The test command with its limits, run on a fresh copy each time."""

import contextlib
import pickle
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from tot_lang.processes import kill_with_children, start_python


@dataclass(frozen=True)
class Report:
    status: int | Literal["time", "memory"]  # The exit status, or the limit that ended the run.
    output: str = field(compare=False)  # Its end. The next two fields cover all of it.
    has_symptom: bool = False
    errors: frozenset[str] = field(default=frozenset(), compare=False)


@dataclass(frozen=True)
class Started:
    """What the caller must clear away if the supervisor is killed."""

    folder: Path
    leader: int | None = None


@dataclass(frozen=True)
class Suite:
    root: Path
    command: str
    seconds: float
    megabytes: int
    symptom: str = ""
    alias: Path | None = None  # The project's path as the user wrote it, which may lead through a link.

    def run(self, changes: dict[str, str] | None = None) -> Report:
        """The supervisor cleans up when its input closes, even if that is because we were killed."""
        with start_python("tot_lang.worlds.debug.supervisor") as supervisor:
            assert supervisor.stdin and supervisor.stdout
            pickle.dump((self, changes or {}), supervisor.stdin)
            supervisor.stdin.flush()
            replies = []
            with contextlib.suppress(EOFError, pickle.UnpicklingError):
                while True:
                    replies.append(pickle.load(supervisor.stdout))
        report = replies[-1] if replies else None
        if isinstance(report, Started):
            if report.leader:
                kill_with_children(report.leader)
            shutil.rmtree(report.folder, ignore_errors=True)
        if report is None or isinstance(report, Started):
            report = "their supervisor was killed"
        if not isinstance(report, Report):
            raise RuntimeError(f"the tests could not be run: {report}")
        return report

    def ending(self, report: Report) -> str:
        limits = {
            "time": f"was stopped after {self.seconds:g} s",
            "memory": f"was stopped for using over {self.megabytes} MB",
        }
        return limits.get(str(report.status), f"exits with {report.status}")
