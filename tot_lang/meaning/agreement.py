"""Grouping answers that agree."""

import json
from collections.abc import Callable, Hashable, Sequence

from tot_lang.meaning.numbers import folded, read_number
from tot_lang.meaning.words import overlap, wording

SAME_MEANING = 0.8  # A cosine of the sentence model.
SAME_WORDS = 0.7
PROSE_WORDS = 3
MOST_PROSE = 100  # Every pair is compared, so only this many of the leading texts are.

Alike = Callable[[str, str], bool]


def exact_key(answer: object) -> Hashable:
    """Equal for 0.5 and "1/2", and for texts that differ only in case, spacing or a closing full stop."""
    if (number := read_number(answer)) is not None:
        return number
    if isinstance(answer, list):
        return tuple(map(exact_key, answer))
    if isinstance(answer, dict):
        return frozenset((key, exact_key(value)) for key, value in answer.items())
    return folded(answer).rstrip(".") if isinstance(answer, str) else (None, json.dumps(answer))


def prose_among(answers: Sequence[object]) -> list[str]:
    """The distinct texts that their meaning might join."""
    texts = list({key: None for key in map(exact_key, answers) if isinstance(key, str)})[:MOST_PROSE]
    return texts if len(texts) > 1 and any(len(text.split()) >= PROSE_WORDS for text in texts) else []


def by_words(first: str, second: str) -> bool:
    return overlap(first, second) >= SAME_WORDS


def by_meaning(texts: Sequence[str], cosines: Sequence[Sequence[float]]) -> Alike:
    place = {text: index for index, text in enumerate(texts)}
    return lambda first, second: cosines[place[first]][place[second]] >= SAME_MEANING


def groups(answers: Sequence[object], alike: Alike = by_words) -> list[list[int]]:
    """The indices of answers that agree. Give the best first: a text joins the first leader like it."""
    leaders: list[str] = []
    leader_of: dict[Hashable, Hashable] = {}
    for text in prose_among(answers):
        leader_of[text] = next((one for one in leaders if _same_facts(text, one) and alike(text, one)), text)
        if leader_of[text] == text:
            leaders.append(text)
    grouped: dict[Hashable, list[int]] = {}
    for index, key in enumerate(map(exact_key, answers)):
        grouped.setdefault(leader_of.get(key, key), []).append(index)
    return list(grouped.values())


def _same_facts(first: str, second: str) -> bool:
    """A sentence model hardly notices another number or a "not"."""
    one, other = wording(first), wording(second)
    return set(one.figures) == set(other.figures) and bool(one.negations) == bool(other.negations)
