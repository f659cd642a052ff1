"""The rows of a data file, whatever its syntax."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import islice

from tot_lang.errors import InputError

MAX_BYTES = 32 * 2**20
MAX_ROWS = 500_000


class BadRow(Exception):
    """Why one row cannot be used. The others still can."""


@lru_cache(4096)
def column_key(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def is_number(cell: object) -> bool:
    """Digits and signs alone, such as 7.0 or "$1,200". What they are worth is for grading to say."""
    if isinstance(cell, str):
        return re.fullmatch(r"\W*\d[\d\W]*([eE][-+]?\d+)?", cell) is not None
    return type(cell) in (int, float)


def _present(cell: object) -> object | None:
    """NaN is how pandas leaves a cell blank."""
    is_blank = not cell.strip() if isinstance(cell, str) else isinstance(cell, float) and math.isnan(cell)
    return None if is_blank else cell


@dataclass(frozen=True)
class Row:
    """A BadRow stands in for a value or a cell that could not be read, and is raised only if it is used."""

    line: int  # 0 where rows have no lines of their own
    value: object
    columns: Mapping[str, str] = field(default_factory=dict)  # our name: the file's

    @cached_property
    def _cells(self) -> Mapping[str, object]:
        cells: dict[str, object] = {}
        for name, cell in self.value.items() if isinstance(self.value, Mapping) else ():
            key = column_key(str(name))
            cells[key] = BadRow(f"there are two columns named {name!r}") if key in cells else cell
        named = {column_key(ours): column_key(theirs) for ours, theirs in self.columns.items()}
        own = {key: cell for key, cell in cells.items() if key not in named}
        return own | {ours: cells[theirs] for ours, theirs in named.items() if theirs in cells}

    def readable(self) -> dict[str, object]:
        return {key: _present(cell) for key, cell in self._cells.items() if not isinstance(cell, BadRow)}

    def has(self, *columns: str) -> bool:
        return all(column_key(column) in self._cells for column in columns)

    def get(self, column: str) -> object | None:
        """The cell, or None where it is absent or blank."""
        if not isinstance(self.value, Mapping):
            raise (
                self.value
                if isinstance(self.value, BadRow)
                else BadRow("the row is not an object of columns")
            )
        cell = self._cells.get(column_key(column))
        if isinstance(cell, BadRow):
            raise cell
        return _present(cell)

    def require(self, column: str) -> object:
        cell = self.get(column)
        if cell is None:
            raise BadRow(f"the row has no value for {self.columns.get(column, column)!r}")
        return cell

    def text(self, column: str) -> str:
        cell = self.require(column)
        if not isinstance(cell, str):
            raise BadRow(f"{column!r} is not text")
        return cell.strip()


@dataclass(frozen=True)
class Rows:
    """Rows whose cells have their own types, as in JSON."""

    all: Sequence[Row]
    key: str = ""  # That they stand under.

    @property
    def header(self) -> Sequence[str]:
        return next((list(map(str, row.value)) for row in self.all if isinstance(row.value, Mapping)), [])

    def sample(self, count: int) -> Sequence[Row]:
        return self.all[:count]

    def rows(self, numeric: Collection[str]) -> Sequence[Row]:
        return self.all


def listed(file: str, values: Iterable[object], key: str = "") -> Rows:
    rows = [Row(0, value) for value in islice(values, MAX_ROWS + 1)]
    if not 0 < len(rows) <= MAX_ROWS:
        raise InputError(f"{file} must hold from 1 to {MAX_ROWS:,} rows")
    return Rows(rows, key)
