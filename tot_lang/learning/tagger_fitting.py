"""Fitting a tagger on texts, each with the object that a person has read out of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from scipy.sparse import hstack
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import OneHotEncoder

from tot_lang.learning.control import MOST_TERMS, fit_logistic
from tot_lang.learning.tagger import OUTSIDE, Tagger, Word, clues_of, tags_of, words_in
from tot_lang.shapes.passages import places_of

STRENGTH = 10.0
FEWEST_TEXTS = 8
MOST_FIELDS = 64
MOST_WORDS = 50_000  # Texts beyond these are left out, so that a fit takes seconds.
COPIED_SHARE = 0.8  # Of the rows. Where fewer have only values that stand in their text, it is no tagging.


@dataclass(frozen=True)
class Marked:
    """A text, and where each of its object's values stands in it."""

    words: Sequence[Word]
    places: Mapping[str, range]
    record: Mapping[str, object]


def marked(text: str, record: Mapping[str, object]) -> Marked | None:
    """None unless each value has a passage of its own. The longest choose first."""
    passages = {field: _passage(value) for field, value in record.items() if value is not None}
    places: dict[str, range] = {}
    for field, passage in sorted(passages.items(), key=lambda item: -len(item[1])):
        spans = (range(start, start + len(passage)) for start in places_of(passage, text))
        free = (a for a in spans if all(a.stop <= b.start or b.stop <= a.start for b in places.values()))
        if (place := next(free, None)) is None:
            return None
        places[field] = place
    return Marked(words_in(text), places, record)


def fit_tagger(name: str, rows: Sequence[Marked | None]) -> Tagger | None:
    """None where the rows are too few, or their objects are not mostly copied from the input `name`."""
    usable = [row for row in rows if row]
    if len(usable) < max(FEWEST_TEXTS, COPIED_SHARE * len(rows)):
        return None
    before = accumulate((len(row.words) for row in usable), initial=0)
    usable = [row for row, words in zip(usable, before, strict=False) if words < MOST_WORDS]
    fields = sorted({field for row in usable for field in row.places})
    if not 0 < len(fields) <= MOST_FIELDS:
        return None
    count, tags = 2 * len(fields) + 1, [_tags(row, fields) for row in usable]
    clues = CountVectorizer(analyzer=list, binary=True, max_features=MOST_TERMS)
    seen = clues.fit_transform(one for row in usable for one in clues_of(row.words))
    earlier = [[tag] for own in tags for tag in (OUTSIDE, *own)[:-1]]
    features = hstack([seen, OneHotEncoder(categories=[range(count)]).fit_transform(earlier)]).tocsr()
    weights, bias = fit_logistic(features, np.array([tag for own in tags for tag in own]), count, STRENGTH)
    values = {field: [row.record[field] for row in usable if field in row.record] for field in fields}
    return Tagger(
        name,
        tuple(fields),
        numbers=tuple(field for field, own in values.items() if not any(isinstance(v, str) for v in own)),
        nulls=tuple(sorted({field for row in usable for field in row.record.keys() - row.places.keys()})),
        clues=tuple(clues.get_feature_names_out()),
        weights=weights.T[:-count],
        after=weights.T[-count:] + bias,
    )


def _passage(value: object) -> str:
    """Empty for what no passage can be, such as a list or a boolean."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value) if type(value) in (str, int, float) else ""


def _tags(row: Marked, fields: Sequence[str]) -> list[int]:
    def tag(word: Word) -> int:
        for field, place in row.places.items():
            if word.start in place:
                return tags_of(fields.index(field))[word.start != place.start]
        return OUTSIDE

    return list(map(tag, row.words))
