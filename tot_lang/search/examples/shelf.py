"""A file's rows with their index. It is made once, and a large one is kept on disk for other processes."""

import contextlib
import hashlib
import json
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from tot_lang.engines.llamacpp.model_cache import cache_folder
from tot_lang.errors import InputError, needs_extra
from tot_lang.events import Trajectory, worded
from tot_lang.files import make_private_folder, write_atomically
from tot_lang.lang.program import Program
from tot_lang.lang.spec.initial import ExampleSpec
from tot_lang.lang.tree_file import TreeFile
from tot_lang.learning.examples import WordIndex, ranked
from tot_lang.meaning import sentences
from tot_lang.search.examples.rows import read_rows

VERSION = 1  # Raise it whenever the same file would give other arrays.
STORED_FROM = 2_000  # Rows. Fewer are indexed by their words about as fast as they are loaded.
MOST_KEPT = 8  # Shelves in memory, and on disk.
Arrays = Mapping[str, NDArray[Any]]

_shelves: dict[str, "Shelf"] = {}
_lock = threading.Lock()


@dataclass(frozen=True)
class Shelf:
    arrays: Arrays
    is_stored: bool = False

    def __len__(self) -> int:
        return len(self.arrays["lines"])

    def row(self, position: int) -> Trajectory:
        start, end = self.arrays["row_starts"][position : position + 2]
        return Trajectory(*json.loads(self.arrays["rows"][start:end].tobytes()))

    def line(self, position: int) -> int:
        return int(self.arrays["lines"][position])

    def candidates(self, inputs: Mapping[str, object], how: ExampleSpec) -> Iterator[int]:
        """The rows that may be shown for a problem, the best first. Of twins, only one."""
        index, text = self._index, _text(inputs, self._compared)
        scores = index.similarities(text)
        left_out = index.too_like(text, scores, how.max_similarity)
        if how.pick == "first":
            scores = np.zeros_like(scores)
        elif how.by == "meaning":
            scores = self.arrays["vectors"] @ sentences.vectors([text])[0]
        seen = set()
        for position in ranked(scores, left_out):
            if index.twins[position] not in seen:
                seen.add(index.twins[position])
                yield position

    @cached_property
    def _index(self) -> WordIndex:
        return WordIndex(*(self.arrays[one.name] for one in fields(WordIndex)))

    @cached_property
    def _compared(self) -> list[str]:
        names: list[str] = json.loads(self.arrays["compared"].tobytes())
        return names


def shelf_of(program: Program, file: TreeFile, how: ExampleSpec, *, may_store: bool) -> Shelf:
    """Raises ConfigError for a file that has a bad row."""
    by_meaning = how.pick == "nearest" and how.by == "meaning"
    if by_meaning and not sentences.is_installed():
        raise InputError(needs_extra("initial.examples.by: meaning", "meaning"))
    key = _key(program, file, by_meaning)
    path = cache_folder().parent / "examples" / f"{key}.safetensors"
    with _lock:
        shelf = _shelves.pop(key, None) or _load(path) or _build(program, file, by_meaning)
        if may_store and not shelf.is_stored and (by_meaning or len(shelf) >= STORED_FROM):
            _store(shelf, path)
            shelf = Shelf(shelf.arrays, is_stored=True)
        _shelves[key] = shelf
        if len(_shelves) > MOST_KEPT:
            del _shelves[next(iter(_shelves))]
        return shelf


def _key(program: Program, file: TreeFile, by_meaning: bool) -> str:
    """Of all that decides how the rows are read and checked."""
    steps = [
        (one.shape, bool(one.template), bool(one.each), one.moves, one.action, one.when)
        for one in program.steps
    ]
    last = program.conclusion
    said = (
        *(VERSION, file.digest, by_meaning and sentences.MODEL, program.inputs),
        *(program.spec.answer.eval.columns, program.world_defines("answer"), program.repeats, steps),
        *(last.shape, bool(last.template), last.parse is str, bool(program.callback), bool(program.world)),
    )
    return hashlib.sha256(ascii(said).encode()).hexdigest()[:32]


def _text(inputs: Mapping[str, object], names: Sequence[str]) -> str:
    return "\n".join(worded(inputs[name]) for name in names if inputs[name] is not None)


def _build(program: Program, file: TreeFile, by_meaning: bool) -> Shelf:
    rows, lines = read_rows(program, file)
    first = rows[0].inputs
    # What every row has alike, such as a schema, tells none from another.
    compared = [name for name in first if any(row.inputs[name] != first[name] for row in rows)] or list(first)
    texts = [_text(row.inputs, compared) for row in rows]
    encoded = [json.dumps([r.inputs, r.thoughts, r.actions, r.answer, r.row]).encode() for r in rows]
    arrays = asdict(WordIndex.of(texts)) | {
        "rows": np.frombuffer(b"".join(encoded), np.uint8),
        "row_starts": np.cumsum([0, *map(len, encoded)]),
        "lines": np.array(lines),
        "compared": np.frombuffer(json.dumps(compared).encode(), np.uint8),
    }
    return Shelf(arrays | ({"vectors": sentences.vectors(texts)} if by_meaning else {}))


def _load(path: Path) -> Shelf | None:
    try:
        arrays = load_file(path)
    except (OSError, SafetensorError):
        return None
    with contextlib.suppress(OSError):
        path.touch()
    return Shelf(arrays, is_stored=True)


def _store(shelf: Shelf, path: Path) -> None:
    # A cache that cannot be written only costs time.
    with contextlib.suppress(OSError):
        make_private_folder(path.parent)
        write_atomically(path, save(dict(shelf.arrays)))
        for old in sorted(path.parent.glob("*.safetensors"), key=lambda one: -one.stat().st_mtime)[
            MOST_KEPT:
        ]:
            old.unlink()
