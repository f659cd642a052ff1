"""Grouping answers that agree. Only free prose may agree without being equal."""

import json
import re
from collections.abc import Callable, Hashable, Sequence
from fractions import Fraction

from tot_lang.meaning.numbers import folded, read_number
from tot_lang.meaning.words import differ_in_a_point, overlap

SAME_MEANING = 0.8  # A cosine of the sentence model.
SAME_WORDS = 0.7
PROSE_WORDS = 3
MOST_PROSE = 100  # Every pair is compared, so only this many of the leading texts are.
_CODE = re.compile(
    r"[{}\[\]=<>*_`\\|^]|\w\(|[a-z]\.[a-z]{2}|\b[A-Z]{2,}\b.*\b[A-Z]{2,}\b|\n\s+\S|(?i:^select\s)"
)
_CURRENCY = re.compile("[$€£¥]")

Alike = Callable[[str, str], bool]


def exact_key(answer: object) -> Hashable:
    """Equal for 0.5 and "1/2", and for prose that differs only in case, spacing or a closing full stop."""
    if (number := read_number(answer)) is not None:
        return ("%", number) if "%" in str(answer) else number
    if isinstance(answer, str):
        return ("code", answer.strip()) if _CODE.search(answer) else folded(answer).rstrip(".")
    return _data_key(answer)


def _data_key(data: object) -> Hashable:
    if isinstance(data, list):
        return "list", tuple(map(_data_key, data))
    if isinstance(data, dict):
        return frozenset((key, _data_key(value)) for key, value in data.items())
    return data if type(data) in (int, float) else ("json", json.dumps(data))


def prose_among(answers: Sequence[object]) -> list[str]:
    """The distinct texts that their meaning might join."""
    keys = (exact_key(answer) for answer in answers if isinstance(answer, str))
    texts = list({key: None for key in keys if isinstance(key, str)})[:MOST_PROSE]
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
        like = (one for one in leaders if alike(text, one) and not differ_in_a_point(text, one))
        leader_of[text] = next(like, text)
        if leader_of[text] == text:
            leaders.append(text)
    signs = ["".join(_CURRENCY.findall(answer)) if isinstance(answer, str) else "" for answer in answers]
    is_mixed = len(set(signs) - {""}) > 1  # A bare 5 may stand for $5, but not beside €5.
    grouped: dict[Hashable, list[int]] = {}
    for index, answer in enumerate(answers):
        key = exact_key(answer)
        sign = signs[index] if is_mixed and isinstance(key, Fraction) else ""
        grouped.setdefault((leader_of.get(key, key), sign), []).append(index)
    return list(grouped.values())
