"""Following a log as it grows. All that clients are told is read from it, so no crash can take it back."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tot_lang.errors import InputError
from tot_lang.store import LOG

_BATCH_BYTES = 256_000
# Only these are parsed, so that a restart with many sessions is quick.
_TELLING = tuple(b'{"type":"%s"' % name for name in (b"started", b"resumed", b"entered", b"finished"))


def lines_from(folder: Path, offset: int) -> list[bytes]:
    """The next whole lines, or none."""
    try:
        with (folder / LOG).open("rb") as file:
            file.seek(offset)
            return [line for line in file.readlines(_BATCH_BYTES) if line.endswith(b"\n")]
    except OSError as error:
        raise InputError(f"cannot read {folder / LOG}: {error.strerror}") from None


@dataclass
class LogProgress:
    offset: int = 0
    events: int = 0
    expansions: int = 0
    inputs: dict[str, Any] = field(default_factory=dict)
    finished: dict[str, Any] | None = None

    def advanced(self, folder: Path) -> "LogProgress":
        """A copy, so that threads need no lock."""
        later = replace(self)
        for line in later._new_lines(folder):
            if line.startswith(_TELLING):
                try:
                    later._apply(json.loads(line))
                except (ValueError, KeyError, TypeError, RecursionError):
                    raise InputError(f"{folder / LOG}:{later.events}: the log is damaged") from None
        return later

    def _new_lines(self, folder: Path) -> Iterator[bytes]:
        while lines := lines_from(folder, self.offset):
            for line in lines:
                self.offset += len(line)
                self.events += 1
                yield line

    def _apply(self, event: dict[str, Any]) -> None:
        match event["type"]:
            case "started":
                self.inputs = event["inputs"]
            case "entered" if event["phase"] == "select":
                self.expansions += len(event["nodes"])
            case "resumed":
                self.finished = None
            case "finished":
                self.finished = event
