"""Rows from CSV or TSV, as spreadsheets save them."""

import csv
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from tot_lang.data.rows import BadRow, Row, column_key
from tot_lang.errors import InputError

HEADER_WITHIN = 20  # rows
MAX_COLUMNS = 16_384  # As in Excel.
MAX_CELL = 1_000_000  # Characters, as for any input.
_MOST_LINES_READ_AGAIN = 1_000_000
_DELIMITERS = ",;\t|"
_FAILED_FORMULA = re.compile(r"#(N/A|NAME\?|(DIV/0|NULL|NUM|REF|VALUE)!)|NaN")
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|somme|totale|totaal):?", re.IGNORECASE)
_AMOUNT = re.compile(r"-?[0-9]{1,15}([.,][0-9]+)?")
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

    def sample(self, count: int) -> list[Row]:
        """The header counts as a row, so that a table of bad rows is still known for what it is."""
        return [Row(0, dict.fromkeys(self.header, "")), *self._as_written(count)]

    def rows(self, numeric: Collection[str]) -> list[Row]:
        """With the decimal commas of the `numeric` columns read. All other cells stay as they are written."""
        rows = list(self._as_written())
        tables = [row.value for row in rows if isinstance(row.value, dict)]
        cells = {key: [one[key] for one in tables if isinstance(one.get(key), str)] for key in numeric}
        shown = {key: _marks_shown(column) for key, column in cells.items()}
        marks = {key: self._decimal_mark(own or set().union(*shown.values())) for key, own in shown.items()}

        def read(cells: Mapping[str, object]) -> dict[str, object]:
            return {
                key: self._number(cell, marks[key]) if key in marks and isinstance(cell, str) else cell
                for key, cell in cells.items()
            }

        if _ends_in_totals(tables) and rows[-1].value is tables[-1]:
            rows[-1] = Row(rows[-1].line, BadRow("the row holds the totals of those above it"))
        return [Row(row.line, read(row.value)) if isinstance(row.value, dict) else row for row in rows]

    def _as_written(self, limit: int | None = None) -> Iterator[Row]:
        start = self.position + 1
        records = _records(self.file, self.lines, self.delimiter)
        for line, cells in islice(records, start, limit and start + limit):
            yield Row(line, cells if isinstance(cells, BadRow) else self._named(cells))

    def _named(self, cells: Sequence[str]) -> dict[str, object] | BadRow:
        if any(cells[len(self.header) :]):
            return BadRow(
                f"the row has {len(cells)} cells and the header {len(self.header)}; "
                f"put quotes around a cell that holds {self.delimiter!r}"
            )
        if cells[: len(self.header)] == self.header:
            return BadRow("the row repeats the header")
        named: dict[str, object] = {}
        for name, text in zip(self.header, cells, strict=False):
            cell = (
                BadRow(f"{text} stands where a value should be") if _FAILED_FORMULA.fullmatch(text) else text
            )
            key = column_key(name)
            named[key] = BadRow(f"there are two columns named {name!r}") if key in named else cell
        return named

    def _decimal_mark(self, shown: set[str]) -> str | None:
        """Which mark 1,200 and 1.200 are using, if that can be told."""
        if self.delimiter != ";":
            return None if shown == {","} else "."
        return min(shown) if len(shown) == 1 else None

    def _number(self, cell: str, mark: str | None) -> str | BadRow:
        is_ambiguous = _AMBIGUOUS.fullmatch(cell)
        if is_ambiguous and mark is None:
            whole, decimal = re.sub("[.,]", "", cell), cell.replace(",", ".")
            return BadRow(f"{cell} could be a whole number or a decimal; write {whole} or {decimal}0")
        # Without semicolons 3,4 may as well be a pair, so it is left as written.
        if self.delimiter == ";" and _COMMA_DECIMAL.fullmatch(cell) and (mark == "," or not is_ambiguous):
            return cell.replace(".", "").replace(",", ".")
        return cell


def _ends_in_totals(rows: Sequence[Mapping[str, object]]) -> bool:
    """The last row says so, and one of its numbers is its column's sum. The word alone may be data."""

    def value(cell: object) -> float:
        return float(str(cell).replace(",", ".")) if _AMOUNT.fullmatch(str(cell)) else 0.0

    if len(rows) < 3 or not any(_TOTAL.fullmatch(str(cell)) for cell in rows[-1].values()):
        return False
    *above, last = rows
    columns = {key: [value(row.get(key)) for row in above] for key in last if value(last[key])}
    return any(
        math.isclose(value(last[key]), sum(column)) and value(last[key]) not in column
        for key, column in columns.items()
    )


def _marks_shown(cells: Sequence[str]) -> set[str]:
    """The decimal marks of the numbers that can be read in only one way."""
    telling = [cell for cell in cells if not _AMBIGUOUS.fullmatch(cell)]
    spellings = {",": _COMMA_DECIMAL, ".": _POINT_DECIMAL}
    return {mark for mark, spelling in spellings.items() if any(map(spelling.fullmatch, telling))}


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


def _trimmed(cell: str) -> str:
    """Text of several lines, such as code, keeps the indentation of its first."""
    return cell.rstrip().lstrip("\n") if "\n" in cell.strip() else cell.strip()


def _records(file: str, lines: Sequence[str], delimiter: str) -> Iterator[tuple[int, list[str] | BadRow]]:
    """Rows that are not empty. A stray quote costs its own row only."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))  # It has no setting for one reader.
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
        if any(cells := list(map(_trimmed, cells))):
            yield at + 1, cells
        at += reader.line_num
