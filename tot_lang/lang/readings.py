"""A tagger's readings of a text, as the options among which a conclusion is chosen."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING

from tot_lang.files import digest
from tot_lang.lang.example_answers import as_written
from tot_lang.query import Json, Shape
from tot_lang.shapes.matching import fits

if TYPE_CHECKING:
    from tot_lang.learning.tagger import Tagger

MOST_READINGS = 6
LEAST_LIKELY = -7.0  # In log-chance, below the first. The model seldom lifts a reading so far.


def schema_digest(shape: Json) -> str:
    return digest(json.dumps(json.loads(shape.schema), sort_keys=True).encode())


def readings(tagger: "Tagger", values: Mapping[str, object], shape: Shape) -> dict[str, float]:
    """Those that fit the shape, as the model would write them, each with its log-chance."""
    text = values[tagger.input]
    if not (isinstance(text, str) and isinstance(shape, Json) and schema_digest(shape) in tagger.schemas):
        return {}
    # It may know the fields of several schemas, and few schemas forbid those that they do not list.
    listed = json.loads(shape.schema).get("properties") or tagger.fields
    found: dict[str, float] = {}
    for reading in tagger.readings(text):
        record = {field: value for field, value in reading.record.items() if field in listed}
        if len(found) == MOST_READINGS or (found and reading.log_chance < max(found.values()) + LEAST_LIKELY):
            break
        if fits(shape, written := as_written(json.dumps(record), shape)):
            found.setdefault(written, reading.log_chance)
    return found
