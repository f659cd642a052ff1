"""What the crossings allow: each entry's candidates, and the fills of the whole grid where they are few."""

from collections.abc import Iterable, Sequence

from tot_lang.worlds.crossword.grid import Cells
from tot_lang.worlds.crossword.word_lists import WordList

MOST_FILLS = 1000
# Counted in entries revised, not in seconds, so that every machine grows the same tree.
MOST_EFFORT = 500_000
MOST_CANDIDATES = 15_000  # Of all entries together. With more, the fills are not even looked for.

Fill = tuple[str, ...]  # A word for each entry.


class Crossings:
    """Candidates are one set of words for each entry. An entry whose set is empty constrains no other."""

    def __init__(self, runs: Sequence[Cells], words: WordList) -> None:
        self.shelves = [words.shelf(len(run)) for run in runs]
        self._meetings = [
            [
                (run.index(cell), other, across.index(cell))
                for other, across in enumerate(runs)
                if other != entry
                for cell in set(run) & set(across)
            ]
            for entry, run in enumerate(runs)
        ]
        self._as_long = [
            [other for other, shelf in enumerate(self.shelves) if other != entry and shelf is own]
            for entry, own in enumerate(self.shelves)
        ]

    def place(self, candidates: list[int], entry: int, word: str) -> bool:
        """Narrow the others to suit this word, which need not be listed. False if one is left with none."""
        candidates[entry] = 0
        limits = [(other, ~self.shelves[entry].only(word)) for other in self._as_long[entry]]
        limits += [
            (other, self.shelves[other].having[there].get(word[here], 0))
            for here, other, there in self._meetings[entry]
        ]
        changed = set[int]()
        return (
            self._narrow(candidates, limits, changed) is None and self.settle(candidates, changed)[0] is None
        )

    def settle(self, candidates: list[int], changed: Iterable[int]) -> tuple[int | None, int]:
        """Drop words until each has a partner at every crossing, and none is needed twice.

        Returns the entry that was left with no word, if there is one, and the effort that it took.
        """
        waiting, effort = set(changed), 0
        while waiting:
            entry = min(waiting, key=lambda one: (candidates[one].bit_count(), one))
            waiting.remove(entry)
            effort += 1
            if (emptied := self._narrow(candidates, self._limits(candidates, entry), waiting)) is not None:
                return emptied, effort
        return None, effort

    def _limits(self, candidates: list[int], entry: int) -> Iterable[tuple[int, int]]:
        own, having = candidates[entry], self.shelves[entry].having
        for here, other, there in self._meetings[entry]:
            partners, allowed = self.shelves[other].having[there], 0
            for letter, words in having[here].items():
                if own & words:
                    allowed |= partners.get(letter, 0)
            yield other, allowed
        if own.bit_count() == 1:
            yield from ((other, ~own) for other in self._as_long[entry])

    def _narrow(
        self, candidates: list[int], limits: Iterable[tuple[int, int]], changed: set[int]
    ) -> int | None:
        for entry, allowed in limits:
            if (left := candidates[entry] & allowed) != candidates[entry]:
                if not left:
                    return entry
                candidates[entry] = left
                changed.add(entry)
        return None

    def all_fills(self, settled: Sequence[int]) -> tuple[Fill, ...] | None:
        """Every fill, or None if there are too many or they take too long to find."""
        if sum(words.bit_count() for words in settled) > MOST_CANDIDATES:
            return None
        fills: list[Fill] = []
        waiting, spent = [list(settled)], 0
        while waiting:
            if len(fills) > MOST_FILLS or spent > MOST_EFFORT:
                return None
            candidates = waiting.pop()
            undecided = [
                (words.bit_count(), at) for at, words in enumerate(candidates) if words & (words - 1)
            ]
            if not undecided:
                pairs = zip(self.shelves, candidates, strict=True)
                fills.append(tuple(shelf.words[word.bit_length() - 1] for shelf, word in pairs))
                continue
            entry = min(undecided)[1]
            for part in self._split(entry, candidates[entry]):
                narrowed = [*candidates[:entry], part, *candidates[entry + 1 :]]
                emptied, effort = self.settle(narrowed, [entry])
                spent += effort
                if emptied is None:
                    waiting.append(narrowed)
        return tuple(sorted(fills)) if len(fills) <= MOST_FILLS else None

    def _split(self, entry: int, words: int) -> list[int]:
        """By the first letter in which they differ, so that one dead end rules out many words."""
        splits = (
            [part for those in having.values() if (part := words & those)]
            for having in self.shelves[entry].having
        )
        return next(parts for parts in splits if len(parts) > 1)
