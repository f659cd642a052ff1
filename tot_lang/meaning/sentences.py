"""A small sentence model, which is the `meaning` extra."""

import atexit
import functools
import importlib.util
import os
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tot_lang.errors import ModelError

if TYPE_CHECKING:
    from numpy import float32
    from numpy.typing import NDArray

MODEL = "Xenova/all-MiniLM-L6-v2"
FILES = ("tokenizer.json", "onnx/model.onnx")
MAX_TOKENS = 256

# A thread that was given up on aborts the process if it comes out of onnxruntime during the exit.
_IN_USE = threading.RLock()
atexit.register(_IN_USE.acquire)


def is_installed() -> bool:
    return all(importlib.util.find_spec(name) for name in ("onnxruntime", "tokenizers"))


def model_files() -> list[Path]:
    """From one commit. The hub is asked only if they are not on the disk."""
    from tot_lang.engines.llamacpp.hub import Repository, snapshots

    cached = (snapshot for snapshot in snapshots(MODEL) if set(FILES) <= set(snapshot.files))
    source = next(cached, None) or Repository(MODEL)
    return [source.download(file) for file in FILES]


@functools.cache
def _load() -> tuple[Any, Any]:
    files = model_files()  # A download must not hold up the exit.
    with _IN_USE:
        return _open(*files)


def _open(vocabulary: Path, weights: Path) -> tuple[Any, Any]:
    # Its official builds report to Microsoft. Only the variable, set before the import, stops all of that.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime
    from tokenizers import Tokenizer, Truncation

    onnxruntime.disable_telemetry_events()  # For Windows' own tracing, or an earlier import.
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
    matrix = vectors(texts)
    cosines: list[list[float]] = (matrix @ matrix.T).tolist()
    return cosines


def vectors(texts: Iterable[str]) -> "NDArray[float32]":
    """A row of length 1 for each text."""
    import numpy

    tokenizer, session = _load()
    found = []
    for text in texts:
        with _IN_USE:
            ids = numpy.array([tokenizer.encode(text.encode(errors="replace").decode()).ids], numpy.int64)
            fed = {
                "input_ids": ids,
                "attention_mask": numpy.ones_like(ids),
                "token_type_ids": numpy.zeros_like(ids),
            }
            mean = session.run(None, fed)[0][0].mean(axis=0)
        found.append(mean / numpy.linalg.norm(mean))
    return numpy.array(found, dtype=numpy.float32)
