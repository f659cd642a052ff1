"""tuning.jsonl: the append-only record from which a tuning that was stopped goes on."""

import json
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter, ValidationError

from tot_lang.analysis.ledger import Scored
from tot_lang.analysis.tune.variants import Frozen, Variant
from tot_lang.errors import InputError
from tot_lang.files import digest, make_private_folder, write_atomically
from tot_lang.query import Completion, Weights
from tot_lang.store import CONFIG, TUNING, RunLog, Unwritable, read_lines

FORMAT = 1
_FILES = "files"


class Began(Frozen):
    """A sitting, with its own clock and its own decisions. What the model said before it still holds."""

    type: Literal["tuning"] = "tuning"
    format: int = FORMAT
    minutes: float


class Replied(Frozen):
    type: Literal["replied"] = "replied"
    row: int
    key: str
    completion: Completion | None = None
    weights: Weights | None = None


class Outcome(Frozen):
    """One variant on one row."""

    type: Literal["outcome"] = "outcome"
    variant: str
    scored: Scored
    thoughts: list[str] = []  # Of the line that gave the answer.
    actions: list[str | None] = []
    conclusion: str = ""
    chances: dict[str, float] = {}  # The model's, for the options of a conclusion.

    @property
    def merit(self) -> float | None:
        """The grade, with the partial credit that tells variants apart on fewer rows."""
        grade, f1 = self.scored.grade, self.scored.measures.get("field F1")
        return grade if grade is None or f1 is None else (grade + f1) / 2


class Taught(Frozen):
    """What one row teaches a judge for this variant."""

    type: Literal["taught"] = "taught"
    variant: str
    row: int
    lesson: str  # A stored file's digest.
    right_line: list[str] = []
    content: bytes = Field(b"", exclude=True, repr=False)  # Until it is stored.


class Tried(Frozen):
    """A part that was weighed against the best tree so far, on rows that it was not fitted on."""

    words: str
    rows: int = 0
    gain: float | None = None
    kept: bool = False
    note: str = ""

    @property
    def outcome(self) -> str:
        return "Kept" if self.kept else "Dropped" if self.rows else "Not tried"

    @property
    def evidence(self) -> str:
        seen = "" if self.gain is None else f"{100 * self.gain:+.0f} points on {self.rows} rows"
        return "; ".join(filter(None, (seen, self.note)))


class Standing(Frozen):
    """What the stages so far have come to."""

    best: Variant = Variant()
    tried: tuple[Tried, ...] = ()
    taught: int = 0  # The judge of `best` has learned from this many of the last learning rows.
    answers: tuple[tuple[float, bool], ...] = ()  # Confidences of `best`, each with whether it was right.


class Decided(Frozen):
    type: Literal["decided"] = "decided"
    stage: str
    standing: Standing


class Ended(Frozen):
    type: Literal["ended"] = "ended"


Entry = Began | Replied | Outcome | Taught | Decided | Ended


class State:
    """Without a folder, it is kept in memory only."""

    def __init__(
        self, folder: Path | None, config: Mapping[str, bytes], minutes: float, began: float
    ) -> None:
        """`began` is the time.monotonic() from which this process's time counts."""
        self.folder = folder
        self.outcomes: defaultdict[str, dict[int, Outcome]] = defaultdict(dict)
        self.taught: defaultdict[str, dict[int, Taught]] = defaultdict(dict)
        self.replies: defaultdict[int, dict[str, Replied]] = defaultdict(dict)
        self.decided: dict[str, Standing] = {}
        self.earlier_seconds = 0.0
        self._minutes: float | None = None
        self._began = began
        self._contents: dict[str, bytes] = {}
        self._log = None
        if folder is not None:
            self._write({folder / CONFIG / name: content for name, content in config.items()})
            self._log = RunLog(folder, TUNING)
        try:
            if folder is not None:
                self._read(folder / TUNING)
            if self._minutes != minutes:
                self.earlier_seconds = 0.0
                self.add(Began(minutes=minutes))
        except BaseException:
            self.close()
            raise

    @property
    def seconds(self) -> float:
        """Spent on this sitting, by all of its processes."""
        return self.earlier_seconds + time.monotonic() - self._began

    def add(self, entry: Entry) -> None:
        if isinstance(entry, Taught):
            self.store(entry.content)
            entry = entry.model_copy(update={"content": b""})
        if self._log:
            self._log.append(json.dumps({**entry.model_dump(), "at": round(self.seconds, 2)}))
        self._take(entry)

    def store(self, content: bytes) -> str:
        name = digest(content)
        if self.folder is None:
            self._contents[name] = content
        else:
            self._write({self.folder / _FILES / name: content})
        return name

    def content(self, name: str) -> bytes:
        if self.folder is None:
            return self._contents[name]
        path = self.folder / _FILES / Path(name).name
        if not path.is_file() or digest(content := path.read_bytes()) != name:
            raise InputError(f"{path} is missing or damaged. Remove {self.folder} to tune anew.")
        return content

    def close(self) -> None:
        if self._log:
            self._log.close()

    def _take(self, entry: Entry) -> None:
        match entry:
            case Began():
                self._minutes, self.decided = entry.minutes, {}
            case Replied():
                self.replies[entry.row][entry.key] = entry
            case Outcome():
                self.outcomes[entry.variant][entry.scored.number] = entry
            case Taught():
                self.taught[entry.variant][entry.row] = entry
            case Decided():
                self.decided[entry.stage] = entry.standing
            case Ended():
                self._minutes = None

    def _read(self, path: Path) -> None:
        adapter: TypeAdapter[Entry] = TypeAdapter(Annotated[Entry, Field(discriminator="type")])
        for line, place in read_lines(path):
            try:
                fields = json.loads(line)
                if fields["type"] == "tuning" and fields["format"] != FORMAT:
                    raise InputError(
                        f"{place}: this tuning has format {fields['format']!r:.20}, and this tot_lang reads "
                        f"format {FORMAT}. Upgrade it, or remove {path.parent} to tune anew."
                    )
                self._take(adapter.validate_python(fields))
                self.earlier_seconds = float(fields["at"])
            except (ValidationError, ValueError, KeyError, TypeError, RecursionError):
                advice = f"Remove {path.parent} to tune anew."
                raise InputError(f"{place}: the tuning is damaged: this is no record. {advice}") from None

    def _write(self, files: Mapping[Path, bytes]) -> None:
        assert self.folder is not None
        try:
            for path, content in files.items():
                make_private_folder(path.parent)
                write_atomically(path, content)
        except OSError as error:
            raise Unwritable(self.folder, error.strerror, "Choose another folder with --runs.") from None


def confidences(results: Iterable[Scored]) -> tuple[tuple[float, bool], ...]:
    """Each with whether its answer was right."""
    pairs = ((one.confidence, one.correct) for one in results)
    return tuple((sure, right) for sure, right in pairs if sure is not None and right is not None)
