"""Verified or accepted lines of earlier runs, kept in SQLite as examples for similar problems."""

import contextlib
import json
import os
import sqlite3
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from tot_lang.errors import InputError
from tot_lang.events import Trajectory, worded
from tot_lang.files import PRIVATE_FILE, make_private_folder
from tot_lang.meaning.numbers import folded
from tot_lang.meaning.words import wording
from tot_lang.tree import Tree

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"totm")
_TABLE = """CREATE TABLE trajectories (
    id INTEGER PRIMARY KEY AUTOINCREMENT, tree TEXT NOT NULL, problem TEXT NOT NULL, status TEXT NOT NULL,
    run TEXT, trajectory TEXT NOT NULL, UNIQUE (tree, problem))"""


class UnusableMemory(InputError):
    """The file is damaged, locked or not ours. That is no fault of the problem that was being solved."""


@dataclass(frozen=True)
class Entry:
    id: int
    tree: str
    status: str  # verified, underdetermined or accepted
    run: str | None
    trajectory: Trajectory


def _text(inputs: Mapping[str, object]) -> str:
    return " ".join(worded(inputs[name]) for name in sorted(inputs))


def _words(inputs: Mapping[str, object]) -> str:
    """Without fillers, which would make every problem a little like every other."""
    return " ".join(wording(_text(inputs)).words)


def _identity(inputs: Mapping[str, object]) -> str:
    """The same for a problem in another case, spacing or order, so that it is not its own example."""
    return json.dumps(sorted(word for word in wording(_text(inputs)).words))


def _key(inputs: Mapping[str, object]) -> str:
    return json.dumps({name: folded(worded(value)) for name, value in inputs.items()}, sort_keys=True)


def trajectory_of(run: Tree) -> Trajectory:
    """The line to a finished run's answer."""
    finished = run.finished
    assert finished is not None and finished.node is not None
    node = run.nodes[finished.node]
    thoughts = [one for one in node.path() if one.kind == "thought"]
    answer = node.text if node.kind == "conclusion" else worded(finished.answer)
    return Trajectory(
        run.started.inputs, [one.text for one in thoughts], [one.action for one in thoughts], answer
    )


class Memory:
    def __init__(self, file: str | Path) -> None:
        self.file = Path(os.path.expanduser(file))  # noqa: PTH111 (Path's raises on an unknown user)

    def entries(self, tree: str | None = None) -> list[Entry]:
        try:
            self.file.stat()
        except FileNotFoundError:
            return []
        except OSError as error:
            raise self._unusable(str(error.strerror)) from None
        with self._transaction("BEGIN") as database:
            return self._read(database, tree) if self._has_table(database) else []

    def recall(
        self, tree: str, inputs: Mapping[str, object], count: int, last_id: int | None = None
    ) -> list[Trajectory]:
        """The most similar problems, by their words, with the nearest last."""
        from tot_lang.learning.examples import WordIndex, ranked  # NumPy is slow to import.

        itself = _identity(inputs)
        latest_first = [
            entry.trajectory
            for entry in reversed(self.entries(tree))
            if (last_id is None or entry.id <= last_id) and _identity(entry.trajectory.inputs) != itself
        ]
        scores = WordIndex.of([_words(one.inputs) for one in latest_first]).similarities(_words(inputs))
        return [latest_first[position] for position in islice(ranked(scores, scores == 0), count)][::-1]

    def keep(self, run: Tree) -> bool:
        """Store a finished run's answer. False if a verified line for that problem is there already."""
        started, finished, line = run.started, run.finished, trajectory_of(run)
        assert finished is not None
        status = "accepted" if finished.status == "unverified" else finished.status
        with self._transaction("BEGIN IMMEDIATE") as database:
            if not self._has_table(database):
                database.execute(_TABLE)
                database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                database.execute(f"PRAGMA user_version = {FORMAT}")
            key = (started.tree, _key(started.inputs))
            database.execute(
                "DELETE FROM trajectories WHERE tree = ? AND problem = ? AND status = 'accepted'", key
            )
            added = database.execute(
                "INSERT OR IGNORE INTO trajectories VALUES (NULL, ?, ?, ?, ?, ?)",
                (*key, status, started.run, json.dumps(asdict(line))),
            )
            return added.rowcount == 1

    def clear(self, tree: str | None = None) -> int:
        if not self.entries(tree):
            return 0
        with self._transaction("BEGIN IMMEDIATE") as database:
            return database.execute(
                "DELETE FROM trajectories WHERE tree = coalesce(?, tree)", (tree,)
            ).rowcount

    def _read(self, database: sqlite3.Connection, tree: str | None) -> list[Entry]:
        adapter = TypeAdapter(Trajectory)
        rows = database.execute(
            "SELECT id, tree, status, run, trajectory FROM trajectories "
            "WHERE tree = coalesce(?, tree) ORDER BY id",
            (tree,),
        )
        try:
            return [
                Entry(id, name, status, run, adapter.validate_python(json.loads(line)))
                for id, name, status, run, line in rows
            ]
        except (ValidationError, ValueError, TypeError):
            raise self._unusable("one of its entries is damaged") from None

    def _has_table(self, database: sqlite3.Connection) -> bool:
        owner, version = (
            database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version")
        )
        if owner == APPLICATION_ID and version > FORMAT:
            raise self._unusable(f"it has format {version}, so upgrade tot_lang to read it")
        if owner != APPLICATION_ID and database.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise self._unusable("it is another program's database")
        return bool(owner == APPLICATION_ID)

    @contextlib.contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        try:
            # SQLite would take a file of a few bytes for an empty database, and write over it.
            if self.file.is_file() and 0 < self.file.stat().st_size < 512:
                raise self._unusable("file is not a database")
            if not self.file.exists():  # SQLite gives its side files the mode of this one.
                make_private_folder(self.file.parent)
                # Opening one that exists, and closing it, would drop the locks of this process's connections.
                with contextlib.suppress(FileExistsError):
                    self.file.resolve().touch(PRIVATE_FILE, exist_ok=False)
            with contextlib.closing(sqlite3.connect(self.file, timeout=30, isolation_level=None)) as database:
                database.execute(begin)
                yield database
                database.execute("COMMIT")
        except (sqlite3.Error, OSError) as error:
            raise self._unusable(str(error)) from None

    def _unusable(self, cause: str) -> UnusableMemory:
        return UnusableMemory(f"cannot use the memory {self.file}: {cause}. The file is left as it was.")
