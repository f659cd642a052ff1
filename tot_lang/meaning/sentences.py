"""A small sentence model, which is the `meaning` extra."""

import functools
import importlib.util
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tot_lang.errors import ModelError

MODEL = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256


def is_installed() -> bool:
    return all(importlib.util.find_spec(name) for name in ("onnxruntime", "tokenizers"))


def _file(name: str) -> Path:
    from tot_lang.engines.llamacpp.hub import Repository, cached_file

    return cached_file(MODEL, name) or Repository(MODEL).download(name)


@functools.cache
def _load() -> tuple[Any, Any]:
    import onnxruntime
    from tokenizers import Tokenizer, Truncation

    vocabulary, weights = _file("tokenizer.json"), _file("onnx/model.onnx")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # The cores belong to the language model.
    try:
        tokenizer = Tokenizer.from_file(str(vocabulary))
        session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # Neither library has an error family.
        raise ModelError(f"cannot load {MODEL}: {error}") from error
    tokenizer.padding, tokenizer.truncation = None, Truncation(MAX_TOKENS)
    return tokenizer.compile(), session


def similarities(texts: Sequence[str]) -> list[list[float]]:
    """The cosine of every pair."""
    import numpy

    tokenizer, session = _load()
    vectors = []
    for text in texts:
        ids = numpy.array([tokenizer.encode(text.encode(errors="replace").decode()).ids], dtype=numpy.int64)
        fed = {
            "input_ids": ids,
            "attention_mask": numpy.ones_like(ids),
            "token_type_ids": numpy.zeros_like(ids),
        }
        mean = session.run(None, fed)[0][0].mean(axis=0)
        vectors.append(mean / numpy.linalg.norm(mean))
    matrix = numpy.array(vectors)
    cosines: list[list[float]] = (matrix @ matrix.T).tolist()
    return cosines
