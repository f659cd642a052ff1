"""What is known of a puzzle before the model is asked."""

from dataclasses import dataclass
from functools import lru_cache

from tot_lang.worlds.crossword.crossings import Crossings, Fill
from tot_lang.worlds.crossword.grid import BLANK, Cells, Entry, Grid
from tot_lang.worlds.crossword.word_lists import WordList

_ADVICE = "Add words to the list, or give no list"


@dataclass(frozen=True, eq=False)
class Plan:
    grid: Grid
    has_list: bool
    crossings: Crossings
    candidates: tuple[int, ...]  # For each entry, before any word is placed.
    fills: tuple[Fill, ...] | None  # All that the list admits, if they are few enough.
    pools: tuple[tuple[str, ...], ...] | None  # For each entry, its words in those fills.
    order: tuple[int, ...]


def make_plan(grid: Grid, words: WordList) -> Plan:
    """Raises ValueError if it shows that the list cannot fill the grid."""
    runs = tuple(entry.cells for entry in grid.entries)
    crossings, candidates, emptied, fills = _explore(runs, grid.letters, words)
    if emptied is not None:
        raise ValueError(f"{_why_empty(grid, grid.entries[emptied], words)}. {_ADVICE}")
    if fills == ():
        raise ValueError(f"no {len(runs)} different words from the list fit the grid together. {_ADVICE}")
    pools = tuple(tuple(sorted(set(column))) for column in zip(*fills, strict=True)) if fills else None
    return Plan(grid, words.size > 0, crossings, candidates, fills, pools, _order(grid, candidates))


@lru_cache(maxsize=16)
def _explore(
    runs: tuple[Cells, ...], letters: str, words: WordList
) -> tuple[Crossings, tuple[int, ...], int | None, tuple[Fill, ...] | None]:
    """No clue matters here, so the puzzles of one shape share the work."""
    crossings = Crossings(runs, words)
    patterns = ("".join(letters[cell] for cell in run) for run in runs)
    candidates = [shelf.matching(one) for shelf, one in zip(crossings.shelves, patterns, strict=True)]
    if not words.size:
        return crossings, tuple(candidates), None, None
    emptied = candidates.index(0) if 0 in candidates else crossings.settle(candidates, range(len(runs)))[0]
    return crossings, tuple(candidates), emptied, crossings.all_fills(candidates) if emptied is None else None


def _why_empty(grid: Grid, entry: Entry, words: WordList) -> str:
    pattern = entry.read(grid.letters)
    shelf = words.shelf(len(pattern))
    if not shelf.words:
        return f"the list has no word of {len(pattern)} letters for {entry.name}"
    if not shelf.matching(pattern):
        return f"no word in the list fits {entry.name}, which is given as {pattern.upper()}"
    return f"the words that the other entries need leave none in the list for {entry.name}"


def _order(grid: Grid, candidates: tuple[int, ...]) -> tuple[int, ...]:
    """Always the entry with the largest share of its letters known, and then with the fewest candidates."""
    known = {cell for cell, letter in enumerate(grid.letters) if letter != BLANK}

    def openness(entry: int) -> tuple[float, int, int]:
        cells = grid.entries[entry].cells
        return len(set(cells) - known) / len(cells), candidates[entry].bit_count(), len(cells)

    order: list[int] = []
    while left := [entry for entry in range(len(grid.entries)) if entry not in order]:
        order.append(min(left, key=openness))
        known.update(grid.entries[order[-1]].cells)
    return tuple(order)
