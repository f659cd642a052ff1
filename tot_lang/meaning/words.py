"""Comparing texts by their words. A number, a sign or a negation is never a small difference."""

import functools
import re
from collections import Counter
from dataclasses import dataclass
from difflib import SequenceMatcher

from tot_lang.meaning.numbers import folded, read_number


def _stem(word: str) -> str:
    return word.removesuffix("s") if len(word) > 3 else word


RESTATED_SHARE = 0.9
POINT_WORDS = 2  # Texts that differ by no more than this differ on purpose.
_OPPOSITES = [
    [{_stem(word) for word in side.split()} for side in pair.split("/")]
    for pair in (
        "left leftmost/right rightmost",
        "more most greater larger bigger higher above over/less least fewer smaller lower below under",
        "increase increased rise rose grow up/decrease decreased fall fell drop shrink down",
        "before earlier first/after later last",
        "yes true correct right/false incorrect wrong",
        "good better best positive safe/bad worse worst negative dangerous",
        "hot warm warmer/cold cool cooler",
        "fast faster/slow slower",
        "often usually/rarely seldom",
        "win won accept allow/lose lost reject forbid",
    )
]
_NEGATING = ("un", "in", "im", "il", "ir", "non", "dis")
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
    distinct: frozenset[str]
    figures: tuple[str, ...]  # Its numbers and signs, in order.
    negations: int


@functools.lru_cache(maxsize=4096)
def wording(text: str) -> Wording:
    words, figures, negations = [], [], 0
    for token in _TOKEN.findall(folded(text)):
        if not token[0].isalpha():
            number = read_number(token) if token[0].isdigit() else None
            figures.append(token := token if number is None else str(number))
        elif _NEGATION.fullmatch(token):
            negations, token = negations + 1, "not"
        elif _FILLER.fullmatch(token):
            continue
        else:
            token = _stem(token)
        words.append(token)
    return Wording(tuple(words), frozenset(words), tuple(figures), negations)


def restates(text: str, earlier: str) -> bool:
    """Whether `text` adds nothing: nearly all its words are in `earlier`, in the same order."""
    new, old = wording(text), wording(earlier)
    if not new.words:
        return folded(text) == folded(earlier)
    if sum(map(old.distinct.__contains__, new.words)) < RESTATED_SHARE * len(new.words):
        return False
    if new.negations != old.negations or " ".join(("", *new.figures, "")) not in " ".join(
        ("", *old.figures, "")
    ):
        return False
    blocks = SequenceMatcher(None, new.words, old.words, autojunk=False).get_matching_blocks()
    return sum(block.size for block in blocks) >= RESTATED_SHARE * len(new.words)


def differ_in_a_point(first: str, second: str) -> bool:
    """A sentence model hardly notices another number, a "not", an opposite, or one changed phrase."""
    one, other = wording(first), wording(second)
    if set(one.figures) != set(other.figures) or bool(one.negations) != bool(other.negations):
        return True
    if one.words == other.words:
        return False
    ours, theirs = Counter(one.words) - Counter(other.words), Counter(other.words) - Counter(one.words)
    changed = max(ours.total(), theirs.total())
    begin_alike = one.words[:1] == other.words[:1]
    return changed <= POINT_WORDS * (1 + begin_alike) or any(
        _oppose(*pair) for a in ours for b in theirs for pair in ((a, b), (b, a))
    )


def _oppose(word: str, other: str) -> bool:
    is_negated = any(word == prefix + other for prefix in _NEGATING)
    return is_negated or any(word in ayes and other in noes for ayes, noes in _OPPOSITES)


def overlap(first: str, second: str) -> float:
    """The share of their words that two texts have in common."""
    one, other = wording(first).distinct, wording(second).distinct
    return 2 * len(one & other) / (len(one) + len(other)) if one and other else 0.0
