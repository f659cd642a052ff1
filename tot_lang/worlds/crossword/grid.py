"""A grid's cells and entries."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

BLOCK = "#"
BLANK = "."
MOST_ENTRIES = 40
LONGEST_SIDE = 50
LONGEST_CLUE = 500

Cells = tuple[int, ...]  # Positions, counted along the rows.


@dataclass(frozen=True)
class Entry:
    name: str  # Such as "3 Down".
    clue: str
    cells: Cells

    def read(self, letters: str) -> str:
        return "".join(letters[cell] for cell in self.cells)

    def write(self, letters: str, word: str) -> str:
        changed = list(letters)
        for cell, letter in zip(self.cells, word, strict=True):
            changed[cell] = letter
        return "".join(changed)


@dataclass(frozen=True)
class Grid:
    width: int
    letters: str  # Row after row: a block, a blank, or a given letter.
    entries: tuple[Entry, ...]


def rows_of(letters: Sequence[str], width: int) -> list[str]:
    return ["".join(letters[at : at + width]).upper() for at in range(0, len(letters), width)]


def numbered_runs(letters: str, width: int) -> Iterator[tuple[int, str, Cells]]:
    """Each stretch of two or more open cells, with its usual number and its direction."""
    size = len(letters)
    lines = [("Across", range(start, start + width)) for start in range(0, size, width)]
    lines += [("Down", range(start, size, width)) for start in range(width)]
    runs = [
        (direction, tuple(line[run.start() : run.end()]))
        for direction, line in lines
        for run in re.finditer(f"[^{BLOCK}]{{2,}}", "".join(letters[cell] for cell in line))
    ]
    starts = sorted({cells[0] for _, cells in runs})
    numbers = {cell: number for number, cell in enumerate(starts, start=1)}
    return ((numbers[cells[0]], direction, cells) for direction, cells in sorted(runs))


def spelled(text: str) -> str | None:
    """As a grid holds it, without accents, spaces or punctuation. None if a to z cannot spell it."""
    word = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))
    return word if word.isascii() and word.isalpha() else None


def one_line_clue(text: str, owner: str) -> str:
    clue = " ".join(text.split())
    if not clue:
        raise ValueError(f"{owner} has no clue")
    if len(clue) > LONGEST_CLUE:
        raise ValueError(f"the clue for {owner} is longer than {LONGEST_CLUE} characters")
    return clue
