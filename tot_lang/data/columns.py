"""Anyone's own data: a column for each of the tree's inputs, and those that grading reads."""

from tot_lang.data.problems import ANSWER, Format, Problem, Wanted
from tot_lang.data.rows import BadRow, Row


def _recognises(row: Row, wanted: Wanted) -> bool:
    # Without any input's column, every problem would silently run on the defaults.
    return row.has(*wanted.labels, *wanted.required) and (not wanted.names or any(map(row.has, wanted.names)))


def _read(number: int, row: Row, wanted: Wanted) -> Problem:
    cells = {name: row.require(name) if name in wanted.required else row.get(name) for name in wanted.names}
    for label in wanted.labels:
        row.get(label)  # Raises for a cell that could not be read.
        if not row.has(label):
            raise BadRow(f"the row has no {wanted.column(label)!r}")
    return Problem(number, {name: cell for name, cell in cells.items() if cell is not None}, row.get(ANSWER))


COLUMNS = Format("columns", _recognises, _read, first_input_only=False)
