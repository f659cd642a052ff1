"""A crossword from clues and their words."""

import html
import json
import random
from collections.abc import Iterable, Iterator, Sequence

from tot_lang.errors import InputError
from tot_lang.worlds.crossword.grid import (
    BLOCK,
    LONGEST_SIDE,
    MOST_ENTRIES,
    numbered_runs,
    one_line_clue,
    rows_of,
    spelled,
)

ATTEMPTS = 30
Point = tuple[int, int]  # A row and a column, or a step from one cell to the next.


def build_ipuz(entries: Iterable[tuple[str, str]], *, title: str = "", seed: int = 0) -> str:
    """ipuz text, with its solution, in which these (clue, word) pairs form one connected grid."""
    try:
        clues = _clues_by_word(entries)
    except ValueError as error:
        raise InputError(str(error)) from None
    draw = random.Random(seed)
    layouts = [_attempt(list(clues), draw) for _ in range(ATTEMPTS)]
    best = min(layouts, key=lambda one: (len(one.left_out), len(one.letters), _area(one.letters)))
    if best.left_out:
        raise InputError(
            f"found no place where {', '.join(best.left_out).upper()} can cross the other words. "
            "Add words that share letters, or try another seed"
        )
    return _as_ipuz(best.letters, clues, title)


def _clues_by_word(entries: Iterable[tuple[str, str]]) -> dict[str, str]:
    clues: dict[str, str] = {}
    for number, pair in enumerate(entries, start=1):
        if number > MOST_ENTRIES:
            raise ValueError(f"a grid may have at most {MOST_ENTRIES} entries")
        if not isinstance(pair, tuple | list) or [type(part) for part in pair] != [str, str]:
            raise ValueError(f"entry {number} should be a clue and a word, not {pair!r:.60}")
        word = spelled(pair[1])
        if word is None or not 2 <= len(word) <= LONGEST_SIDE:
            raise ValueError(
                f"entry {number}: {pair[1]!r:.60} is not 2 to {LONGEST_SIDE} letters from A to Z"
            )
        if word in clues:
            raise ValueError(f"entry {number}: {word.upper()} is listed twice")
        clues[word] = one_line_clue(pair[0], f"entry {number}")
    if not clues:
        raise ValueError("a grid needs at least one entry")
    return clues


class _Layout:
    def __init__(self) -> None:
        self.letters: dict[Point, str] = {}
        self.left_out: list[str] = []
        self._steps: dict[Point, Point] = {}  # For a cell that is in one word only, that word's direction.

    def put(self, word: str, cells: Sequence[Point], step: Point) -> None:
        for cell, letter in zip(cells, word, strict=True):
            if self._steps.pop(cell, None) is None:
                self._steps[cell] = step
            self.letters[cell] = letter

    def places(self, word: str) -> Iterator[tuple[list[Point], Point]]:
        for (row, column), (across, down) in self._steps.items():
            for at, letter in enumerate(word):
                if letter == self.letters[row, column]:
                    # One cell more at each end, which must stay empty.
                    line = [(row + down * n, column + across * n) for n in range(-at - 1, len(word) - at + 1)]
                    if self._has_room(word, line, (down, across)):
                        yield line[1:-1], (down, across)

    def _has_room(self, word: str, line: Sequence[Point], step: Point) -> bool:
        if line[0] in self.letters or line[-1] in self.letters:
            return False
        for (row, column), letter in zip(line[1:-1], word, strict=True):
            if (row, column) in self.letters:
                if self.letters[row, column] != letter or self._steps.get((row, column), step) == step:
                    return False
            elif any((row + side * step[1], column + side * step[0]) in self.letters for side in (-1, 1)):
                return False
        return True


def _attempt(words: list[str], draw: random.Random) -> _Layout:
    """Roughly longest first, each word where it crosses most and keeps the grid small."""
    first, *waiting = sorted(words, key=lambda word: -len(word) - 4 * draw.random())
    layout = _Layout()
    layout.put(first, [(0, column) for column in range(len(first))], (0, 1))
    while waiting != layout.left_out:
        layout.left_out, waiting = waiting, []
        for word in layout.left_out:
            corners = _corners(layout.letters)
            ranked = [
                (sum(cell not in layout.letters for cell in cells), sum(sides), draw.random(), cells, step)
                for cells, step in layout.places(word)
                if max(sides := _sides([*corners, cells[0], cells[-1]])) <= LONGEST_SIDE
            ]
            if ranked:
                layout.put(word, *min(ranked)[3:])
            else:
                waiting.append(word)
    return layout


def _corners(cells: Iterable[Point]) -> tuple[Point, Point]:
    rows, columns = zip(*cells, strict=True)
    return (min(rows), min(columns)), (max(rows), max(columns))


def _sides(cells: Iterable[Point]) -> Point:
    (top, left), (bottom, right) = _corners(cells)
    return bottom - top + 1, right - left + 1


def _area(cells: Iterable[Point]) -> int:
    height, width = _sides(cells)
    return height * width


def _as_ipuz(placed: dict[Point, str], clues: dict[str, str], title: str) -> str:
    (top, left), (height, width) = _corners(placed)[0], _sides(placed)
    letters = "".join(
        placed.get((top + at // width, left + at % width), BLOCK) for at in range(height * width)
    )
    labels: list[int | str] = [BLOCK if letter == BLOCK else 0 for letter in letters]
    listed: dict[str, list[tuple[int, str]]] = {"Across": [], "Down": []}
    for number, direction, cells in numbered_runs(letters, width):
        labels[cells[0]] = number
        clue = clues["".join(letters[cell] for cell in cells)]
        listed[direction].append((number, html.escape(clue, quote=False)))
    ipuz = {
        "version": "http://ipuz.org/v2",
        "kind": ["http://ipuz.org/crossword#1"],
        "title": html.escape(title, quote=False),
        "dimensions": {"width": width, "height": height},
        "puzzle": [labels[at : at + width] for at in range(0, len(labels), width)],
        "clues": listed,
        "solution": [list(row) for row in rows_of(letters, width)],
    }
    return json.dumps(ipuz) + "\n"
