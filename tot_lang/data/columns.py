"""Anyone's own data: a column for each of the tree's inputs, and an `answer`."""

from tot_lang.data.problems import Format, Problem, TreeInputs
from tot_lang.data.rows import BadRow, Row

ANSWER = "answer"


def _recognises(row: Row, tree: TreeInputs) -> bool:
    # Without any input's column, every problem would silently run on the defaults.
    return row.has(ANSWER, *tree.required) and (not tree.names or any(map(row.has, tree.names)))


def _read(number: int, row: Row, tree: TreeInputs) -> Problem:
    cells = {name: row.require(name) if name in tree.required else row.get(name) for name in tree.names}
    expected = row.get(ANSWER)
    if not row.has(ANSWER):
        raise BadRow(f"the row has no {ANSWER!r}")
    return Problem(number, {name: cell for name, cell in cells.items() if cell is not None}, expected)


COLUMNS = Format("columns", _recognises, _read, first_input_only=False)
