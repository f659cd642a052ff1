"""A word list, indexed so that a set of its words is the bits of one integer."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from string import ascii_lowercase

from tot_lang.files import decode
from tot_lang.worlds.crossword.grid import BLANK, spelled

_FILE_NAME = re.compile(r"[^\s,;./\\]*[./\\][^\s,;]+")


class Shelf:
    """The words of one length. They are sorted, so that the order of a list tells nothing."""

    def __init__(self, words: Sequence[str], length: int) -> None:
        self.words = sorted(words)
        self._numbers = {word: number for number, word in enumerate(self.words)}
        # For each place in a word, the words that have each letter there.
        self.having = [self._by_letter(place) for place in range(length)]

    def _by_letter(self, place: int) -> dict[str, int]:
        column = "".join(word[place] for word in reversed(self.words))
        zeros = dict.fromkeys(ascii_lowercase, "0")
        return {
            letter: int(column.translate(str.maketrans(zeros | {letter: "1"})), 2)
            for letter in sorted(set(column))
        }

    def only(self, word: str) -> int:
        return 1 << self._numbers[word] if word in self._numbers else 0

    def matching(self, pattern: str) -> int:
        found = (1 << len(self.words)) - 1
        for having, letter in zip(self.having, pattern, strict=True):
            if letter != BLANK:
                found &= having.get(letter, 0)
        return found

    def listed(self, words: int) -> list[str]:
        return [self.words[bit.start()] for bit in re.finditer("1", f"{words:b}"[::-1])]


class WordList:
    def __init__(self, words: set[str]) -> None:
        self.size = len(words)
        self._by_length: dict[int, list[str]] = defaultdict(list)
        self._shelves: dict[int, Shelf] = {}
        for word in words:
            self._by_length[len(word)].append(word)

    def shelf(self, length: int) -> Shelf:
        if length not in self._shelves:
            self._shelves[length] = Shelf(self._by_length.get(length, []), length)
        return self._shelves[length]


@lru_cache(maxsize=4)
def read_words(text: str | None) -> WordList:
    """One word or phrase a line, which `;50` or other columns may follow; or all the words on one line."""
    if text is None:
        return WordList(set())
    lines = decode(text.encode(), "the word list").strip().splitlines()
    if len(lines) == 1:
        if _FILE_NAME.fullmatch(lines[0]):
            raise ValueError(
                f"the word list is only {lines[0]!r:.80}. To read a file, give --input words=@FILE"
            )
        items = re.split(r"[,;]" if re.search(r"[,;]", lines[0]) else r"\s+", lines[0])
    else:
        items = [re.split(r"[,;\t]", line, maxsplit=1)[0] for line in lines if not line.startswith("#")]
    words = {word for word in map(spelled, items) if word}
    if not words:
        raise ValueError("the word list has no word in the letters A to Z")
    return WordList(words)
