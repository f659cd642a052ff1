"""Run folders: an append-only event log, and a copy of the tree's files."""

import contextlib
import functools
import json
import os
import re
import secrets
import shutil
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from tot_lang.abbreviations import Expander
from tot_lang.errors import InputError
from tot_lang.events import EVENTS, FORMAT, Event, Finished, Proposed, Started
from tot_lang.files import PRIVATE_FILE, make_private_folder, private_opener
from tot_lang.tree import ROOT, Tree

DEFAULT_RUNS = Path("runs")
LOG = "events.jsonl"
STUDY = "study.jsonl"
TUNING = "tuning.jsonl"
CONFIG = "config"
MAX_LINE_BYTES = 64_000_000
_ELSEWHERE = "Choose another folder with --runs."


class Unwritable(InputError):
    """The disk refused a log. That is no fault of the problem that was being solved."""

    def __init__(self, folder: Path, cause: str | None, advice: str = "") -> None:
        super().__init__(folder, cause, advice)
        self.folder, self.cause, self.advice = folder, cause, advice

    def __str__(self) -> str:
        return f"cannot write the run to {self.folder}: {self.cause}. {self.advice}".rstrip()


class RunLog:
    """The one writer of a log. Each line reaches the operating system before the work goes on."""

    def __init__(self, folder: Path, name: str = LOG) -> None:
        from filelock import FileLock, Timeout

        self.folder = folder
        self._lock = FileLock(folder / f".{name}.lock", mode=PRIVATE_FILE, thread_local=False)
        self._name = name
        with _writing(folder, "Copy it to a folder that can be written."), contextlib.ExitStack() as undo:
            try:
                self._lock.acquire(timeout=0)
            except Timeout:
                raise InputError(f"{folder} is being run by another process") from None
            undo.callback(self._lock.release)
            self._file = undo.enter_context(open(folder / name, "a+b", buffering=0, opener=private_opener))
            self._drop_torn_line()
            undo.pop_all()

    @classmethod
    def create(cls, runs: Path, name: str, files: Mapping[str, bytes], log: str = LOG) -> "RunLog":
        label = re.sub(r"[^\w-]", "_", name)[:40]
        folder = runs / f"{datetime.now():%Y%m%d-%H%M%S}-{label}-{secrets.token_hex(4)}"
        with _writing(runs, _ELSEWHERE), contextlib.ExitStack() as undo:
            make_private_folder(folder, exist_ok=False)
            undo.callback(shutil.rmtree, folder, ignore_errors=True)
            make_private_folder(folder / CONFIG)
            for file, content in files.items():
                with open(folder / CONFIG / file, "xb", opener=private_opener) as copy:
                    copy.write(content)
            created = cls(folder, log)
            undo.pop_all()
        return created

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
            raise Unwritable(self.folder, error.strerror, self._way_on()) from None

    def _way_on(self) -> str:
        if not self._file.seek(0, os.SEEK_END):
            return _ELSEWHERE
        return "Make room" + (f", then go on with: tot resume {self.folder}" if self._name == LOG else ".")

    def close(self) -> None:
        with contextlib.suppress(OSError):
            os.fsync(self._file.fileno())
        self._file.close()
        self._lock.release()


@contextlib.contextmanager
def _writing(folder: Path, advice: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unwritable(folder, error.strerror, advice) from None


def find_run(run: str | Path, runs: Path, *, or_eval: bool = False) -> Path:
    """A run by its folder, its log, its name under `runs`, or `last`."""
    path = Path(os.path.expanduser(run))  # noqa: PTH111 (Path's raises on an unknown user)
    names = (LOG, STUDY) if or_eval else (LOG,)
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
    expander = Expander()
    events = [_parse(line, place, expander) for line, place in read_lines(folder / LOG)]
    if not events or not isinstance(events[0], Started):
        raise InputError(f"{folder / LOG}:1: the log does not begin with the start of a run")
    return events


def fold(events: list[Event], folder: Path) -> Tree:
    tree = Tree()
    for number, event in enumerate(events, 1):
        fault = _out_of_place(event, number, tree)
        try:
            tree.apply(event)
        except KeyError as error:
            fault = f"no node {error}"
        if fault:
            raise InputError(f"{folder / LOG}:{number}: the log is damaged: {fault}")
    return tree


def _out_of_place(event: Event, number: int, tree: Tree) -> str | None:
    if isinstance(event, Started) and number > 1:
        return "a second run starts here"
    if isinstance(event, Finished) and event.node not in tree.nodes:
        return None if (event.node, event.status) == (None, "no_answer") else f"no node {event.node!r:.60}"
    if isinstance(event, Proposed):
        parent, _, rank = event.node.rpartition(".")
        is_path = parent == event.parent and rank.isdecimal()
        if not (is_path or (event.node == ROOT and event.parent is None)):
            return f"the id {event.node!r:.60} is not the path of a child of {event.parent!r:.60}"
    return None


def read_tree_of(folder: Path) -> Tree:
    return fold(read_events(folder), folder)


@functools.cache
def _adapter(name: str) -> TypeAdapter[Event]:
    return TypeAdapter(EVENTS[name])


def _parse(line: bytes, place: str, expander: Expander) -> Event:
    try:
        entries = json.loads(line)
        name = entries.pop("type")
        if name == Started.type and entries["format"] > FORMAT:
            raise InputError(f"{place}: this log has format {entries['format']}; upgrade tot_lang to read it")
        return _adapter(name).validate_python(expander.whole(entries))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{place}: the log is damaged: {first['loc'][0]}: {first['msg']}") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{place}: the log is damaged: this line is not an event") from None
