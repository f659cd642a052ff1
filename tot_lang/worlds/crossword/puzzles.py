"""From a puzzle's text to its grid. Whatever cannot be a crossword raises ValueError with the cause."""

import json
import re
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from tot_lang.files import decode
from tot_lang.worlds.crossword.clues import Clue, clues_by_entry
from tot_lang.worlds.crossword.grid import (
    BLANK,
    BLOCK,
    LONGEST_SIDE,
    MOST_ENTRIES,
    Cells,
    Entry,
    Grid,
    numbered_runs,
    one_line_clue,
    spelled,
)

MINI = 5
_HEADING = re.compile(r"(across|down):?", re.IGNORECASE)
_LABEL = re.compile(r"([hv]\d|\d\d?[ad]?)[.):]\s+", re.IGNORECASE)

Side = Annotated[int, Field(ge=1, le=LONGEST_SIDE)]


class _Part(BaseModel):
    """Other keys are dropped unread, and with them `solution`, `saved` and each clue's `answer`."""

    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True, defer_build=True)


class _Cell(_Part):
    cell: str | None = ""  # A number, or the file's mark for a block or an empty cell. null is left out.
    value: str | None = None  # A letter that the setter gives.
    style: dict[str, Any] | str | None = None

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, value: Any) -> Any:
        return value if isinstance(value, dict) else {"cell": value}


class _Dimensions(_Part):
    width: Side
    height: Side


class _Ipuz(_Part):
    kind: list[str] = []
    dimensions: _Dimensions
    block: str = "#"
    empty: str = "0"
    styles: dict[str, dict[str, Any] | None] = {}
    puzzle: Annotated[
        list[Annotated[list[_Cell], Field(max_length=LONGEST_SIDE)]], Field(max_length=LONGEST_SIDE)
    ]
    clues: dict[str, list[Clue]]

    @model_validator(mode="after")
    def _has_its_dimensions(self) -> Self:
        width, height = self.dimensions.width, self.dimensions.height
        if len(self.puzzle) != height:
            raise ValueError(f"the grid has {len(self.puzzle)} rows, but its height is {height}")
        for number, row in enumerate(self.puzzle, start=1):
            if len(row) != width:
                raise ValueError(f"row {number} has {len(row)} cells, but the grid's width is {width}")
        return self


def read_puzzle(text: str) -> Grid:
    """Takes ipuz, or a mini's ten clues: one a line, or as a JSON array."""
    text = decode(text.encode(), "the puzzle").strip()
    if text.startswith("ipuz("):
        text = text.removeprefix("ipuz(").removesuffix(";").removesuffix(")").strip()
    if text.startswith("{"):
        return _from_ipuz(_parse_ipuz(_json(text)))
    if re.match(r'\[\s*["\[{]', text):
        return _mini(_json(text))
    lines = [line for line in map(str.strip, text.splitlines()) if line and not _HEADING.fullmatch(line)]
    if all(map(_LABEL.match, lines)):
        lines = [_LABEL.sub("", line, count=1) for line in lines]
    return _mini(lines)


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise ValueError(f"the puzzle is not valid JSON at {place}: {error.msg}") from None
    except RecursionError:
        raise ValueError("the puzzle is nested too deep") from None


def _mini(clues: list[Any]) -> Grid:
    if not all(isinstance(clue, str) for clue in clues):
        raise ValueError("a mini's JSON array holds its ten clues as text, and nothing else")
    if len(clues) != 2 * MINI:
        raise ValueError(
            f"a 5x5 mini has 10 clues, five across and then five down, and this has {len(clues)}. "
            "To read a file of clues or ipuz, give --input puzzle=@FILE"
        )
    letters = BLANK * MINI**2
    runs = [(f"{number} {direction}", cells) for number, direction, cells in numbered_runs(letters, MINI)]
    entries = (
        Entry(name, one_line_clue(clue, name), cells) for (name, cells), clue in zip(runs, clues, strict=True)
    )
    return Grid(MINI, letters, tuple(entries))


def _parse_ipuz(data: Any) -> _Ipuz:
    try:
        ipuz = _Ipuz.model_validate(data)
    except ValidationError as errors:
        error = errors.errors()[0]
        place = ".".join(map(str, error["loc"]))
        cause = error["msg"].removeprefix("Value error, ")
        raise ValueError(f"the ipuz is wrong at {place:.80}: {cause}" if place else cause) from None
    if ipuz.kind and not any("crossword" in kind for kind in ipuz.kind):
        raise ValueError(f"the ipuz is not a crossword: its kind is {ipuz.kind[0]!r:.80}")
    return ipuz


def _from_ipuz(ipuz: _Ipuz) -> Grid:
    width, cells = ipuz.dimensions.width, [cell for row in ipuz.puzzle for cell in row]
    letters = "".join(_letter(ipuz, cell, _place(at, width)) for at, cell in enumerate(cells))
    runs = list(numbered_runs(letters, width))
    if not 1 <= len(runs) <= MOST_ENTRIES:
        raise ValueError(f"the grid has {len(runs)} entries, and must have from 1 to {MOST_ENTRIES}")
    covered = {cell for _, _, run in runs for cell in run}
    for at, letter in enumerate(letters):
        if letter == BLANK and at not in covered:
            raise ValueError(f"the cell at {_place(at, width)} is in no entry")
    places = dict[str, Cells]()
    for number, direction, run in runs:
        label = cells[run[0]].cell
        name = f"{number if label in ('', ipuz.empty) else label} {direction}"
        if name in places:
            raise ValueError(f"two entries are numbered {name:.40}")
        places[name] = run
    clues = clues_by_entry(ipuz.clues, list(places))
    entries = (
        Entry(name, one_line_clue(clues.get(name, ""), f"{name:.40} (at {_place(run[0], width)})"), run)
        for name, run in places.items()
    )
    return Grid(width, letters, tuple(entries))


def _place(cell: int, width: int) -> str:
    return f"row {cell // width + 1}, column {cell % width + 1}"


def _letter(ipuz: _Ipuz, cell: _Cell, place: str) -> str:
    style = ipuz.styles.get(cell.style) if isinstance(cell.style, str) else cell.style
    if style and style.get("barred"):
        raise ValueError(f"the cell at {place} has a bar, and only grids with blocks are read")
    if cell.cell in (None, ipuz.block):
        return BLOCK
    if not (cell.value or "").strip():
        return BLANK
    letter = spelled(cell.value or "")
    if letter is None or len(letter) > 1:
        raise ValueError(f"the cell at {place} holds {cell.value!r:.20}, not one letter from A to Z")
    return letter
