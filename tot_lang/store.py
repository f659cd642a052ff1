"""Run folders: an append-only event log, and a copy of the tree's files."""

import contextlib
import functools
import json
import os
import re
import secrets
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from tot_lang.errors import InputError
from tot_lang.events import EVENTS, FORMAT, Event, Started
from tot_lang.tree import Tree

DEFAULT_RUNS = Path("runs")
LOG = "events.jsonl"
STUDY = "study.jsonl"
CONFIG = "config"
MAX_LINE_BYTES = 64_000_000


class RunLog:
    """The one writer of a log. Each line reaches the operating system before the work goes on."""

    def __init__(self, folder: Path, name: str = LOG) -> None:
        from filelock import FileLock, Timeout

        self.folder = folder
        self._lock = FileLock(folder / f".{name}.lock", thread_local=False)
        with _writing(folder):
            try:
                self._lock.acquire(timeout=0)
            except Timeout:
                raise InputError(f"{folder} is being run by another process") from None
            self._file = (folder / name).open("a+b", buffering=0)
            self._drop_torn_line()

    @classmethod
    def create(cls, runs: Path, name: str, files: Mapping[str, bytes], log: str = LOG) -> "RunLog":
        label = re.sub(r"[^\w-]", "_", name)[:40]
        folder = runs / f"{datetime.now():%Y%m%d-%H%M%S}-{label}-{secrets.token_hex(4)}"
        with _writing(runs):
            (folder / CONFIG).mkdir(parents=True)
            for file, content in files.items():
                (folder / CONFIG / file).write_bytes(content)
        return cls(folder, log)

    def _drop_torn_line(self) -> None:
        end = self._file.seek(0, os.SEEK_END)
        while end:
            start = self._file.seek(max(0, end - 65_536))
            last = self._file.read(end - start).rfind(b"\n")
            end = start + last + 1
            if last >= 0:
                break
        self._file.truncate(end)

    def append(self, line: str) -> None:
        data = line.encode("utf-8", "backslashreplace") + b"\n"
        if len(data) > MAX_LINE_BYTES:
            raise InputError(f"an event of over {MAX_LINE_BYTES:,} bytes cannot be logged: {line[:80]}")
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            # A later event must not be glued to half of this one.
            with contextlib.suppress(OSError):
                self._drop_torn_line()
            raise _unwritable(self.folder, error) from None

    def close(self) -> None:
        with contextlib.suppress(OSError):
            os.fsync(self._file.fileno())
        self._file.close()
        self._lock.release()


def _unwritable(folder: Path, error: OSError) -> InputError:
    return InputError(
        f"cannot write the run to {folder}: {error.strerror}. Choose another folder with --runs."
    )


@contextlib.contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _unwritable(folder, error) from None


def find_run(run: str | Path, runs: Path, *, or_eval: bool = False) -> Path:
    """A run by its folder, its log, its name under `runs`, or `last`."""
    path, names = Path(run).expanduser(), (LOG, STUDY) if or_eval else (LOG,)
    candidates = [path.parent if path.name in names else path, runs / path]
    if str(run) == "last":
        # An eval keeps its runs in a folder of its own.
        patterns = (f"*/{LOG}", f"*/{STUDY}" if or_eval else f"*/{DEFAULT_RUNS}/*/{LOG}")
        logs = sorted(
            (log for one in patterns for log in runs.glob(one)), key=lambda log: log.stat().st_mtime_ns
        )
        candidates += [log.parent for log in logs[-1:]]
    for folder in candidates:
        if any(os.path.isfile(folder / name) for name in names):  # noqa: PTH113 (Path.is_file can raise)
            return folder
    if any(os.path.isfile(folder / STUDY) for folder in candidates):  # noqa: PTH113
        raise InputError(f"'{run}' is an eval. Name one of the runs in its folder {DEFAULT_RUNS}.")
    raise InputError(f"'{run}' is not a run: there is no {LOG} in it, here or under {runs}")


def read_lines(path: Path) -> Iterator[tuple[bytes, str]]:
    """A log's lines, each with its place. A last line that a crash cut short is passed over."""
    number = 1
    try:
        with path.open("rb") as file:
            while (line := file.readline(MAX_LINE_BYTES)).endswith(b"\n"):
                yield line, f"{path}:{number}"
                number += 1
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(line) >= MAX_LINE_BYTES:
        raise InputError(f"{path}:{number}: the line is longer than {MAX_LINE_BYTES:,} bytes")


def read_events(folder: Path) -> list[Event]:
    events = [_parse(line, place) for line, place in read_lines(folder / LOG)]
    if not events or not isinstance(events[0], Started):
        raise InputError(f"{folder / LOG}:1: the log does not begin with the start of a run")
    return events


def fold(events: list[Event], folder: Path) -> Tree:
    tree = Tree()
    for number, event in enumerate(events, 1):
        try:
            tree.apply(event)
        except KeyError as error:
            raise InputError(f"{folder / LOG}:{number}: the log is damaged: no node {error}") from None
    return tree


def read_tree_of(folder: Path) -> Tree:
    return fold(read_events(folder), folder)


@functools.cache
def _adapter(name: str) -> TypeAdapter[Event]:
    return TypeAdapter(EVENTS[name])


def _parse(line: bytes, place: str) -> Event:
    try:
        entries = json.loads(line)
        name = entries.pop("type")
        if name == Started.type and entries["format"] > FORMAT:
            raise InputError(f"{place}: this log has format {entries['format']}; upgrade tot_lang to read it")
        return _adapter(name).validate_python(entries)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{place}: the log is damaged: {first['loc'][0]}: {first['msg']}") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{place}: the log is damaged: this line is not an event") from None
