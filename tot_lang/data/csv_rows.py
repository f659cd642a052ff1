"""Rows from CSV or TSV, as spreadsheets save them."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from tot_lang.data.rows import BadRow, Row, column_key
from tot_lang.errors import InputError

HEADER_WITHIN = 20  # rows
MAX_COLUMNS = 16_384  # As in Excel.
_MOST_LINES_READ_AGAIN = 1_000_000
_DELIMITERS = ",;\t|"
_FAILED_FORMULA = re.compile(r"#(N/A|NAME\?|(DIV/0|NULL|NUM|REF|VALUE)!)|NaN")
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_COMMA_DECIMAL = re.compile(r"[-+]?(\d+,\d+|[1-9]\d{0,2}(\.\d{3})+(,\d+)?)")
_POINT_DECIMAL = re.compile(r"[-+]?(\d+\.\d+|[1-9]\d{0,2}(,\d{3})+(\.\d+)?)")


@dataclass(frozen=True)
class Table:
    """One guess at a file's delimiter and header."""

    file: str
    lines: Sequence[str]
    delimiter: str
    header: Sequence[str]
    position: int  # of the header among the rows that are not empty

    def rows(self, limit: int | None = None) -> Iterator[Row]:
        start = self.position + 1
        records = list(
            islice(_records(self.file, self.lines, self.delimiter), start, limit and start + limit)
        )
        mark = self._decimal_mark([cell for _, cells in records if isinstance(cells, list) for cell in cells])
        for line, cells in records:
            yield Row(line, cells if isinstance(cells, BadRow) else self._named(cells, mark))

    def _named(self, cells: Sequence[str], mark: str | None) -> dict[str, object] | BadRow:
        if any(cells[len(self.header) :]):
            return BadRow(
                f"the row has {len(cells)} cells and the header {len(self.header)}; "
                f"put quotes around a cell that holds {self.delimiter!r}"
            )
        if cells[: len(self.header)] == self.header:
            return BadRow("the row repeats the header")
        named: dict[str, object] = {}
        for name, text in zip(self.header, cells, strict=False):
            cell = self._cell(text, mark)
            key = column_key(name)
            named[key] = BadRow(f"there are two columns named {name!r}") if key in named else cell
        return named

    def _decimal_mark(self, cells: Sequence[str]) -> Literal[".", ","] | None:
        """Which mark the file's other numbers show 1,200 and 1.200 to be using, if they do."""
        telling = [cell for cell in cells if not _AMBIGUOUS.fullmatch(cell)]
        commas, points = (
            any(map(_COMMA_DECIMAL.fullmatch, telling)),
            any(map(_POINT_DECIMAL.fullmatch, telling)),
        )
        if self.delimiter != ";":  # Here 3,4 may as well be a pair, so it is left as written.
            return None if commas and not points else "."
        return None if commas == points else "," if commas else "."

    def _cell(self, cell: str, mark: str | None) -> str | BadRow:
        if _FAILED_FORMULA.fullmatch(cell):
            return BadRow(f"{cell} stands where a value should be")
        if mark is None and _AMBIGUOUS.fullmatch(cell):
            whole, decimal = re.sub("[.,]", "", cell), cell.replace(",", ".")
            return BadRow(f"{cell} could be a whole number or a decimal; write {whole} or {decimal}0")
        if mark == "," and _COMMA_DECIMAL.fullmatch(cell):
            return cell.replace(".", "").replace(",", ".")
        return cell


def possible_tables(file: str, text: str) -> list[Table]:
    """Each of the first rows as the header, under each delimiter; the earliest first."""
    lines = text.split("\n")
    tables = [
        Table(file, lines, delimiter, _without_empty_end(cells), position)
        for delimiter in _DELIMITERS
        for position, (_, cells) in enumerate(islice(_records(file, lines, delimiter), HEADER_WITHIN))
        if isinstance(cells, list)
    ]
    return sorted(tables, key=lambda table: table.position)


def _without_empty_end(cells: list[str]) -> list[str]:
    return cells[: max(at for at, cell in enumerate(cells) if cell) + 1]


def _records(file: str, lines: Sequence[str], delimiter: str) -> Iterator[tuple[int, list[str] | BadRow]]:
    """Rows that are not empty. A stray quote costs its own row only."""
    at = read_again = 0
    while at < len(lines):
        rest = (lines[number] + "\n" for number in range(at, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
        except csv.Error as error:
            # If every row opened a quote that ran to the end, this would take quadratic time.
            if (read_again := read_again + reader.line_num - 1) > _MOST_LINES_READ_AGAIN:
                raise InputError(f"{file}:{at + 1}: too many rows open a quote and do not close it") from None
            yield at + 1, BadRow(f"a quote is misplaced or not closed, or a cell is too long ({error})")
            at += 1
            continue
        if len(cells) > MAX_COLUMNS:
            raise InputError(f"{file}:{at + 1}: the row is over the limit of {MAX_COLUMNS:,} cells")
        if any(cells := [cell.strip() for cell in cells]):
            yield at + 1, cells
        at += reader.line_num
