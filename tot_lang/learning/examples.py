"""Finding the texts that are nearest to another: by TF-IDF on words and pairs of words, or by vectors."""

import hashlib
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float32]
KEPT_LAST = 2  # So many of the nearest stand next to the problem. The others are ordered for the cache.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, kana and Han: each character is a word.
_WORD = re.compile(rf"\d+(?:[.,]\d+)*|[{_UNSPACED}]|[^\W\d{_UNSPACED}]+|[^\s.,;:?!'\"\u2018’“”。、]")
_ROUNDING = 5  # Decimals. Equal scores must tie, in whatever order they were summed.


def words_of(text: str) -> list[str]:
    """Words, numbers and signs, without case, spacing or punctuation."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def twin_key(text: str) -> int:
    """The same for texts that differ only in case, spacing or punctuation."""
    joined = " ".join(words_of(text)).encode(errors="replace")
    return int.from_bytes(hashlib.blake2b(joined, digest_size=8).digest(), signed=True)


def _terms(text: str) -> Counter[int]:
    words = words_of(text)
    terms = (*words, *map(" ".join, pairwise(("", *words, ""))))
    return Counter(zlib.crc32(term.encode(errors="replace")) for term in terms)


@dataclass(frozen=True)
class WordIndex:
    """For each term, the texts that have it. It is all arrays, so that it can be stored as they are."""

    terms: NDArray[np.uint32]  # Hashed, and sorted.
    starts: NDArray[np.int64]  # Where each term's part of `texts` and `weights` starts.
    texts: NDArray[np.int32]
    weights: Scores
    twins: NDArray[np.int64]  # Each text's `twin_key`.

    @classmethod
    def of(cls, texts: Sequence[str]) -> "WordIndex":
        hashes, counts, sizes = list[int](), list[int](), list[int]()
        for found in map(_terms, texts):
            hashes += found
            counts += found.values()
            sizes.append(len(found))
        owners = np.repeat(np.arange(len(texts), dtype=np.int32), sizes)
        terms, term_of, spread = np.unique(
            np.array(hashes, np.uint32), return_inverse=True, return_counts=True
        )
        weights = _weights(np.array(counts), spread[term_of], len(texts))
        weights /= np.sqrt(np.bincount(owners, weights**2, len(texts)))[owners]
        order = np.argsort(term_of, kind="stable")
        twins = np.array([twin_key(text) for text in texts], np.int64)
        starts = np.concatenate([[0], np.cumsum(spread)])
        return cls(terms, starts, owners[order], weights[order].astype(np.float32), twins)

    def similarities(self, text: str) -> Scores:
        """The cosine of `text` with each text of the index, from 0 to 1."""
        scores, found = np.zeros(len(self.twins), np.float32), _terms(text)
        if not len(self.terms):
            return scores
        hashes = np.array(list(found), np.uint32)
        at = np.searchsorted(self.terms, hashes).clip(max=len(self.terms) - 1)
        spread = np.where(self.terms[at] == hashes, self.starts[at + 1] - self.starts[at], 0)
        weights = _weights(np.array(list(found.values())), spread, len(self.twins))
        for start, size, weight in zip(
            self.starts[at], spread, weights / np.linalg.norm(weights), strict=True
        ):
            part = slice(start, start + size)
            scores[self.texts[part]] += self.weights[part] * np.float32(weight)
        return scores.round(_ROUNDING).clip(max=1)

    def too_like(self, text: str, similarities: Scores, max_similarity: float = 1.0) -> NDArray[np.bool_]:
        """Which texts are twins of `text`, or more like it than `max_similarity`."""
        alike: NDArray[np.bool_] = (self.twins == twin_key(text)) | (similarities > max_similarity)
        return alike


def _weights(counts: NDArray[np.int64], spread: NDArray[np.int64], total: int) -> NDArray[np.float64]:
    weights: NDArray[np.float64] = (1 + np.log(counts)) * (1 + np.log((1 + total) / (1 + spread)))
    return weights


def ranked(scores: Scores, left_out: NDArray[np.bool_]) -> Iterator[int]:
    """The positions from the highest score down, the earlier of equals first. It sorts only what is taken."""
    waiting, batch = np.flatnonzero(~left_out), 64
    while len(waiting):
        values = scores[waiting]
        least = np.partition(values, -batch)[-batch] if len(values) > batch else values.min()
        best = waiting[values >= least]
        yield from map(int, best[np.argsort(-scores[best], kind="stable")])
        waiting, batch = waiting[values < least], batch * 4


def in_prompt_order(nearest_first: Sequence[int]) -> list[int]:
    """The nearest come last. The others keep the file's order, so that like problems begin alike."""
    return [*sorted(nearest_first[KEPT_LAST:]), *reversed(nearest_first[:KEPT_LAST])]


def twin_groups(texts: Sequence[str], max_similarity: float = 1.0) -> list[int]:
    """A group's number for each text. Twins and near twins share one, so a split can keep them together."""
    from scipy.cluster.hierarchy import DisjointSet

    index, groups = WordIndex.of(texts), DisjointSet(range(len(texts)))
    for position, text in enumerate(texts):
        for other in np.flatnonzero(index.too_like(text, index.similarities(text), max_similarity)):
            groups.merge(position, int(other))
    numbers: dict[int, int] = {}
    return [numbers.setdefault(groups[position], len(numbers)) for position in range(len(texts))]
