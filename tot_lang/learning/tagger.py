"""A tagger reads an object out of a text: each word begins a value, goes on with one, or is in none."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from tot_lang.shapes.passages import pieces_of

BEAM = 16
OUTSIDE = 0  # The tag of a word in no value. Each field then has two: see `tags_of`.
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?", re.ASCII)


@dataclass(frozen=True)
class Word:
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


@dataclass(frozen=True)
class Reading:
    record: dict[str, object]
    log_chance: float


@dataclass(frozen=True, eq=False)
class Tagger:
    """Logistic regression on the clues round each word, and on the tag before it."""

    input: str  # The one that holds the text.
    fields: tuple[str, ...]
    numbers: tuple[str, ...]  # The fields that hold numbers.
    nulls: tuple[str, ...]  # Those that are null, and not left out, where the text lacks them.
    clues: tuple[str, ...]
    weights: NDArray[np.float32]  # By clue and tag.
    after: NDArray[np.float32]  # By the tag before and the tag, with the bias.
    schemas: tuple[str, ...] = ()  # Digests of those that it was fitted on. It knows no other's fields.
    likelihood: float = 0.0

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.input,)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {clue: row for row, clue in enumerate(self.clues)}

    def readings(self, text: str) -> list[Reading]:
        """The likeliest first. No field is filled twice."""
        words, found = words_in(text), list[Reading]()
        for tags, log_chance in self._best_tags(words):
            record = self._record(text, words, tags)
            if record is not None and all(record != one.record for one in found):
                found.append(Reading(record, log_chance))
        return found

    def _best_tags(self, words: Sequence[Word]) -> Iterator[tuple[list[int], float]]:
        count = len(self.after)
        begins, goes_on = np.arange(1, count, 2), np.arange(2, count, 2)
        scores, last, used = np.zeros(1), np.array([OUTSIDE]), np.zeros((1, count), bool)
        steps = []
        for clues in clues_of(words):
            rows = [self._rows[clue] for clue in clues if clue in self._rows]
            logits = self.after[last] + self.weights[rows].sum(axis=0)
            totals = scores[:, None] + logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
            barred = used.copy()
            barred[:, goes_on] = (last[:, None] != begins) & (last[:, None] != goes_on)
            allowed = np.flatnonzero(~barred)
            kept = allowed[np.argsort(-totals.flat[allowed], kind="stable")[:BEAM]]
            lines, last = np.divmod(kept, count)
            scores, used = totals.flat[kept], used[lines]
            used[np.arange(len(kept)), last] = last != OUTSIDE
            steps.append((lines, last))
        for line, score in enumerate(scores.tolist()):
            tags = []
            for lines, taken in reversed(steps):
                tags.append(int(taken[line]))
                line = lines[line]
            yield tags[::-1], score

    def _record(self, text: str, words: Sequence[Word], tags: Sequence[int]) -> dict[str, object] | None:
        """None where a number's field was given other words."""
        spans: dict[str, list[Word]] = {}
        for word, tag in zip(words, tags, strict=True):
            if tag != OUTSIDE:
                spans.setdefault(self.fields[(tag - 1) // 2], []).append(word)
        record: dict[str, object] = dict.fromkeys(self.nulls)
        for field, own in spans.items():
            passage = text[own[0].start : own[-1].end]
            if field in self.numbers and not _NUMBER.fullmatch(passage):
                return None
            record[field] = json.loads(passage) if field in self.numbers else passage
        return record


def tags_of(field: int) -> tuple[int, int]:
    """For the first word of a value, and for its others."""
    return 2 * field + 1, 2 * field + 2


def words_in(text: str) -> list[Word]:
    """They are a span's pieces, so that any row of them is a passage."""
    pieces = pieces_of(text)
    starts = accumulate(map(len, pieces), initial=0)
    return [Word(piece, start) for piece, start in zip(pieces, starts, strict=False) if not piece.isspace()]


def clues_of(words: Sequence[Word]) -> Iterator[list[str]]:
    """For each word: itself, its neighbours, and how they are written. Stored taggers depend on these."""
    padded = ["", "", *(word.text for word in words), "", "", ""]
    plain, looks = [word.casefold() for word in padded], list(map(_look, padded))
    for at in range(2, 2 + len(words)):
        word, before = plain[at], plain[at - 1]
        yield [
            *(f"word {step} {plain[at + step]}" for step in (-2, -1, 0, 1, 2)),
            *(f"look {step} {looks[at + step]}" for step in (-1, 0, 1)),
            *(f"soon {later}" for later in dict.fromkeys(plain[at + 1 : at + 4]) if later),
            f"starts {word[:3]}",
            f"ends 3 {word[-3:]}",
            f"ends 2 {word[-2:]}",
            f"size {looks[at]} {min(len(word), 4)}",
            f"looks {' '.join(looks[at - 1 : at + 2])}",
            f"follows {before} {looks[at]}",
            f"follows {before} {looks[at]} {looks[at + 1]}",
        ]


def _look(word: str) -> str:
    """`Oslo` is `Aa`, and `B52` is `A0`."""
    kinds = ("A" if c.isupper() else "a" if c.isalpha() else "0" if c.isdigit() else c for c in word)
    return re.sub(r"(.)\1+", r"\1", "".join(kinds))
