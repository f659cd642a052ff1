"""Comparing texts by their words. A number, a sign or a negation is never a small difference."""

import functools
import re
from dataclasses import dataclass
from difflib import SequenceMatcher

from tot_lang.meaning.numbers import folded, read_number

RESTATED_SHARE = 0.9
_TOKEN = re.compile(
    r"\d+(?:[.,]\d+)*|[^\W\d_]+(?:['’][^\W\d_]+)?|[+*/×÷=<>≤≥≠^%]|(?<![^\W\d_])-|-(?![^\W\d_])"
)
_NEGATION = re.compile(r"no|not|never|none|neither|nor|without|cannot|\w+n['’]t")
_FILLER = re.compile(
    r"an?|the|is|are|was|were|be|of|it|its|this|that|so|thus|hence|therefore|then|now|again|we|i|you|let['’]s"
    r"|just|also|simply|indeed|really|clearly"
)


@dataclass(frozen=True, slots=True)
class Wording:
    words: tuple[str, ...]  # All but the fillers, in order.
    figures: tuple[str, ...]  # Its numbers and signs, in order.
    negations: int


@functools.lru_cache(maxsize=4096)
def wording(text: str) -> Wording:
    words, figures, negations = [], [], 0
    for token in _TOKEN.findall(folded(text)):
        if not token[0].isalpha():
            number = read_number(token)
            figures.append(token := token if number is None else str(number))
        elif _NEGATION.fullmatch(token):
            negations, token = negations + 1, "not"
        elif _FILLER.fullmatch(token):
            continue
        elif len(token) > 3:
            token = token.removesuffix("s")
        words.append(token)
    return Wording(tuple(words), tuple(figures), negations)


def restates(text: str, earlier: str) -> bool:
    """Whether `text` adds nothing: nearly all its words are in `earlier`, in the same order."""
    new, old = wording(text), wording(earlier)
    if not new.words:
        return folded(text) == folded(earlier)
    known = set(old.words)
    if sum(word in known for word in new.words) < RESTATED_SHARE * len(new.words):
        return False
    if new.negations != old.negations or " ".join(("", *new.figures, "")) not in " ".join(
        ("", *old.figures, "")
    ):
        return False
    blocks = SequenceMatcher(None, new.words, old.words, autojunk=False).get_matching_blocks()
    return sum(block.size for block in blocks) >= RESTATED_SHARE * len(new.words)


def overlap(first: str, second: str) -> float:
    """The share of their words that two texts have in common."""
    one, other = set(wording(first).words), set(wording(second).words)
    return 2 * len(one & other) / (len(one) + len(other)) if one and other else 0.0
