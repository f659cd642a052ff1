"""Tell whether a file is a whole GGUF model, from its header alone.

llama.cpp says only that loading failed, and the gguf package takes seconds to read a vocabulary.
"""

import math
import mmap
import re
import struct
from pathlib import Path

from tot_lang.errors import ModelError

# ggml's tensor types: (weights in a block, bytes in a block). Importing them would load NumPy.
BLOCK_SIZES = {
    0: (1, 4), 1: (1, 2), 2: (32, 18), 3: (32, 20), 6: (32, 22), 7: (32, 24),
    8: (32, 34), 10: (256, 84), 11: (256, 110), 12: (256, 144), 13: (256, 176), 14: (256, 210),
    15: (256, 292), 16: (256, 66), 17: (256, 74), 18: (256, 98), 19: (256, 50), 20: (32, 18),
    21: (256, 110), 22: (256, 82), 23: (256, 136), 24: (1, 1), 25: (1, 2), 26: (1, 4),
    27: (1, 8), 28: (1, 8), 29: (256, 56), 30: (1, 2), 34: (256, 54), 35: (256, 66),
    39: (32, 17), 40: (64, 36), 41: (128, 18),
}  # fmt: skip
_SCALAR_BYTES = {0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}
_UINT32, _STRING, _ARRAY = 4, 8, 9
_PART = re.compile(r"(?P<stem>.+)-\d{5}-of-(?P<count>(?!0{5})\d{5})\.gguf")


def part_names(name: str) -> list[str]:
    """Every file of the model that this file belongs to, in order: one, unless the model is split."""
    match = _PART.fullmatch(name)
    if match is None:
        return [name]
    count = int(match["count"])
    return [f"{match['stem']}-{part:05}-of-{count:05}.gguf" for part in range(1, count + 1)]


def check_model(path: Path) -> Path:
    """Check all the parts of a model and return the first, which is the one that llama.cpp opens."""
    parts = [path.with_name(name) for name in part_names(path.name)]
    tensors = 0
    for part in parts:
        try:
            tensors += _check_part(part)
        except FileNotFoundError:
            whole = f", one of the model's {len(parts)} parts" if len(parts) > 1 else ""
            raise ModelError(f"there is no file {part}{whole}") from None
        except OSError as error:
            raise ModelError(f"cannot read {part}: {error.strerror or error}") from error
    if not tensors:
        raise ModelError(f"{path} is a GGUF file, but holds no weights")
    return parts[0]


def _check_part(path: Path) -> int:
    with path.open("rb") as file:
        start = file.read(64)
        if not start.startswith(b"GGUF"):
            raise ModelError(f"{path} is not a GGUF model: {_describe(start)}")
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            size = len(data)
            try:
                tensors, needed = _Header(data).measure()
            except (struct.error, OverflowError):
                raise ModelError(f"{path} is truncated: it ends in its header. Download it again.") from None
            except ValueError as error:
                raise ModelError(f"{path} is damaged or unsupported: {error}") from None
    if size < needed:
        raise ModelError(f"{path} is truncated: it has {size:,} of {needed:,} bytes. Download it again.")
    return tensors


def _describe(start: bytes) -> str:
    if not start:
        return "it is empty"
    if start.startswith(b"version https://git-lfs"):
        return "it is a Git LFS pointer. Run `git lfs pull` to fetch the weights."
    if start.lstrip().lower().startswith((b"<!doctype", b"<html")):
        return "it is a web page. Download the file itself, or name it as hf:owner/repo/file.gguf."
    if start[:4] in (b"lmgg", b"fmgg", b"tjgg"):
        return "it has the older GGML format, which llama.cpp no longer reads"
    if start[8:10] == b'{"':
        return "it is a safetensors file. Name a GGUF version of the model."
    return "it does not begin with the bytes GGUF"


class _Header:
    def __init__(self, data: mmap.mmap) -> None:
        self._data = data
        self._at = len(b"GGUF")

    def measure(self) -> tuple[int, int]:
        """The number of tensors, and the size that the file needs to hold them."""
        (version,) = self._read("<I")
        if version not in (2, 3):
            raise ValueError(f"its GGUF version is {version}, and only 2 and 3 can be read")
        tensors, keys = self._read("<QQ")
        alignment = 32
        for _ in range(keys):
            key = self._name()
            (kind,) = self._read("<I")
            if key == b"general.alignment" and kind == _UINT32:
                alignment = self._read("<I")[0] or alignment
            else:
                self._skip(kind)
        end = max((self._tensor_end() for _ in range(tensors)), default=0)
        padding = -self._at % alignment if tensors else 0
        return tensors, self._at + padding + end

    def _read(self, layout: str) -> tuple[int, ...]:
        values = struct.unpack_from(layout, self._data, self._at)
        self._at += struct.calcsize(layout)
        return values

    def _name(self) -> bytes:
        (length,) = self._read("<Q")
        if not 0 < length < 2**16:
            raise ValueError(f"its header has a name of {length} bytes")
        self._at += length
        return self._data[self._at - length : self._at]

    def _skip(self, kind: int) -> None:
        count = 1
        if kind == _ARRAY:
            kind, count = self._read("<IQ")
        if kind in _SCALAR_BYTES:
            self._at += count * _SCALAR_BYTES[kind]
        elif kind == _STRING:
            length_at = struct.Struct("<Q").unpack_from
            for _ in range(count):
                self._at += 8 + length_at(self._data, self._at)[0]
        else:
            raise ValueError(f"its header has a value of unknown type {kind}")

    def _tensor_end(self) -> int:
        self._name()
        (rank,) = self._read("<I")
        if rank > 4:
            raise ValueError(f"it has a tensor of {rank} dimensions")
        *shape, kind, offset = self._read(f"<{rank}QIQ")
        # A type newer than the table must at least start within the file.
        weights, size = BLOCK_SIZES.get(kind, (1, 0))
        return offset + math.prod(shape) // weights * size
