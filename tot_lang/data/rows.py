"""One row of a data file, whatever its syntax."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property


class BadRow(Exception):
    """Why one row cannot be used. The others still can."""


def column_key(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def is_number(cell: object) -> bool:
    """Digits and signs alone, such as 7.0 or "$1,200". What they are worth is for grading to say."""
    return (
        re.fullmatch(r"\W*\d[\d\W]*([eE][-+]?\d+)?", cell) is not None
        if isinstance(cell, str)
        else type(cell) in (int, float)
    )


@dataclass(frozen=True)
class Row:
    """A BadRow stands in for a value or a cell that could not be read, and is raised only if it is used."""

    line: int
    value: object

    @cached_property
    def _cells(self) -> Mapping[str, object]:
        cells: dict[str, object] = {}
        for name, cell in self.value.items() if isinstance(self.value, Mapping) else ():
            key = column_key(name)
            cells[key] = BadRow(f"there are two columns named {name!r}") if key in cells else cell
        return cells

    def has(self, *columns: str) -> bool:
        return all(column_key(column) in self._cells for column in columns)

    def get(self, column: str) -> object | None:
        """The cell, or None where it is absent or blank."""
        if not isinstance(self.value, Mapping):
            raise self.value if isinstance(self.value, BadRow) else BadRow("the row is not a JSON object")
        cell = self._cells.get(column_key(column))
        if isinstance(cell, BadRow):
            raise cell
        return None if isinstance(cell, str) and not cell.strip() else cell

    def require(self, column: str) -> object:
        cell = self.get(column)
        if cell is None:
            raise BadRow(f"the row has no value for {column!r}")
        return cell

    def text(self, column: str) -> str:
        cell = self.require(column)
        if not isinstance(cell, str):
            raise BadRow(f"{column!r} is not text")
        return cell.strip()
