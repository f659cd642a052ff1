"""A judge as a safetensors file: its arrays, and one JSON text that says what they are."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, TypeAdapter, ValidationError
from safetensors import SafetensorError

from tot_lang.learning.judge import Classifier, Floats, Head, Judge, Kind, Origin, Probe
from tot_lang.learning.tagger import Tagger

VERSION = 1
_KEY = "tot_lang"
_LENGTH_BYTES = 8


class _Header(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, extra="forbid")


class _HeadHeader(_Header):
    bias: float
    likelihood: float


class _ProbeHeader(_Header):
    judge: Literal["probe"] = "probe"
    model: str
    fingerprint: str
    layers: tuple[NonNegativeInt, ...]
    prompts: str
    heads: Annotated[dict[Kind, _HeadHeader], Field(min_length=1)]


class _ClassifierHeader(_Header):
    judge: Literal["classifier"] = "classifier"
    inputs: Annotated[tuple[str, ...], Field(min_length=1)]
    labels: Annotated[tuple[str, ...], Field(min_length=1)]
    terms: tuple[str, ...]
    likelihood: float


class _TaggerHeader(_Header):
    judge: Literal["tagger"] = "tagger"
    input: str
    schemas: tuple[str, ...]
    fields: Annotated[tuple[str, ...], Field(min_length=1)]
    numbers: tuple[str, ...]
    nulls: tuple[str, ...]
    clues: tuple[str, ...]
    likelihood: float


_JudgeHeader = Annotated[_ProbeHeader | _ClassifierHeader | _TaggerHeader, Field(discriminator="judge")]


def dumps(judge: Judge) -> bytes:
    if isinstance(judge, Probe):
        heads = {kind: _HeadHeader(bias=h.bias, likelihood=h.likelihood) for kind, h in judge.heads.items()}
        header = _ProbeHeader(**vars(judge.origin), heads=heads)
        return pack(header.model_dump(), {kind: head.weights for kind, head in judge.heads.items()})
    if isinstance(judge, Tagger):
        named = _TaggerHeader.model_validate(judge, from_attributes=True)
        return pack(named.model_dump(), {"weights": judge.weights, "after": judge.after})
    words = _ClassifierHeader(
        inputs=judge.inputs, labels=judge.labels, terms=judge.terms, likelihood=judge.likelihood
    )
    arrays = {"weights": judge.weights, "bias": judge.bias}
    return pack(words.model_dump(), arrays if judge.idf is None else {**arrays, "idf": judge.idf})


def loads(content: bytes) -> Judge:
    """Raises ValueError, with words that follow the file's name."""
    fields, arrays = unpack(content)
    try:
        header: _JudgeHeader = TypeAdapter(_JudgeHeader).validate_python(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"is damaged: {'.'.join(map(str, first['loc'][1:]))} {first['msg']}") from None
    if isinstance(header, _ProbeHeader):
        heads = {
            kind: Head(_array(arrays, kind, None), head.bias, head.likelihood)
            for kind, head in header.heads.items()
        }
        return Probe(Origin(header.model, header.fingerprint, header.layers, header.prompts), heads)
    if isinstance(header, _TaggerHeader):
        tags = 2 * len(header.fields) + 1
        return Tagger(
            **header.model_dump(exclude={"judge"}),
            weights=_array(arrays, "weights", len(header.clues), tags),
            after=_array(arrays, "after", tags, tags),
        )
    labels, terms = len(header.labels), len(header.terms)
    return Classifier(
        header.inputs,
        header.labels,
        _array(arrays, "weights", labels, terms or None),
        _array(arrays, "bias", labels),
        header.terms,
        _array(arrays, "idf", terms) if terms else None,
        header.likelihood,
    )


def pack(fields: Mapping[str, Any], arrays: Mapping[Any, Floats]) -> bytes:
    """One entry of metadata, since the order of several would change from run to run."""
    whole = {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()}
    return safetensors.numpy.save(whole, {_KEY: json.dumps({"version": VERSION, **fields})})


def unpack(content: bytes) -> tuple[dict[str, Any], dict[str, Floats]]:
    try:
        arrays = safetensors.numpy.load(content)
    except (SafetensorError, KeyError, TypeError) as error:  # The last two: a type that NumPy lacks.
        raise ValueError(f"is damaged, or no safetensors file: {error}") from None
    # The library reads metadata only from a path.
    length = int.from_bytes(content[:_LENGTH_BYTES], "little")
    try:
        fields = json.loads(json.loads(content[_LENGTH_BYTES:][:length])["__metadata__"][_KEY])
        version = fields.pop("version")
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ValueError("is a safetensors file, but holds no judge") from None
    if version != VERSION:
        raise ValueError(f"is in format {version!r:.20}, and this tot_lang reads format {VERSION}")
    return fields, arrays


def _array(arrays: Mapping[str, Floats], name: str, *shape: int | None) -> Floats:
    """None in the shape stands for any length."""
    array = arrays.get(name)
    if array is None or array.ndim != len(shape):
        raise ValueError(f"is damaged: it lacks the array {name}")
    if any(wanted not in (None, length) for wanted, length in zip(shape, array.shape, strict=True)):
        raise ValueError(f"is damaged: the array {name} has the shape {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"is damaged: the array {name} holds values that are not numbers")
    return array
