"""Trees' fixed openings, kept on disk as evaluated cache cells so that a new process need not run them."""

import hashlib
import os
import zlib
from contextlib import suppress
from functools import partial
from pathlib import Path

from tot_lang.engines.llamacpp.model_cache import cache_folder
from tot_lang.engines.llamacpp.native import Context, Logprobs, build
from tot_lang.engines.llamacpp.ranking import Tokens
from tot_lang.engines.llamacpp.scheduler import Routine
from tot_lang.engines.llamacpp.tree_cache import TreeCache
from tot_lang.engines.llamacpp.trie import Trie
from tot_lang.files import make_private_folder, write_atomically

FORMAT_VERSION = 1
FEWEST_TOKENS = 64
FOLDER_BYTES = 1 << 30
CHECKSUM_BYTES = 4


class CellFiles:
    """Only a cache: a file that is missing, damaged or unwritable costs time and nothing else."""

    def __init__(self, model: Path, gpu_layers: int | None) -> None:
        self._folder = cache_folder().parent / "openings"
        status = model.stat()
        weights = (str(model.resolve()), status.st_size, status.st_mtime_ns)
        self._model = (FORMAT_VERSION, build(), gpu_layers, weights)

    def read(self, tokens: Tokens) -> bytes | None:
        path = self._path(tokens)
        try:
            with path.open("rb") as file:
                checksum, cells = file.read(CHECKSUM_BYTES), file.read()
        except OSError:
            return None
        with suppress(OSError):
            os.utime(path)
        return cells if checksum == _checksum(cells) else None

    def write(self, tokens: Tokens, cells: bytes) -> None:
        if len(cells) > FOLDER_BYTES:
            return
        with suppress(OSError):
            make_private_folder(self._folder)
            self._make_room(len(cells))
            write_atomically(self._path(tokens), _checksum(cells) + cells)

    def _make_room(self, needed: int) -> None:
        files = []
        for path in self._folder.iterdir():
            with suppress(OSError):  # Another process may be making room too.
                files.append((path.stat(), path))
        for status, path in sorted(files, key=lambda file: file[0].st_mtime_ns, reverse=True):
            needed += status.st_size
            if needed > FOLDER_BYTES:
                path.unlink(missing_ok=True)

    def _path(self, tokens: Tokens) -> Path:
        return (
            self._folder / hashlib.blake2b(repr((self._model, tokens)).encode(), digest_size=16).hexdigest()
        )


def _checksum(cells: bytes) -> bytes:
    return zlib.crc32(cells).to_bytes(CHECKSUM_BYTES)


class DiskCache:
    def __init__(self, files: CellFiles, context: Context, cache: TreeCache, trie: Trie) -> None:
        self._files = files
        self._context = context
        self._cache = cache
        self._trie = trie
        self._on_disk: set[Tokens] = set()

    def prepare(self, opening: Tokens, prompt: Tokens, *, storable: bool) -> Routine[Logprobs, None]:
        """Get the opening into the cache by itself, so that later batches are the same however it came."""
        tokens = opening[:-1]  # The last token may merge with the problem's first.
        if len(tokens) < FEWEST_TOKENS or prompt[: len(tokens)] != tokens:
            return
        node = self._trie.extend(self._trie.root, tokens)
        node.lasting = True
        if node.holders:
            return
        cells = self._files.read(tokens) if storable and self._cache.can_adopt(node) else None
        if cells and self._cache.adopt(node, partial(self._context.load, cells=cells)):
            self._on_disk.add(tokens)
            return
        yield [node]
        if storable and tokens not in self._on_disk:
            self._on_disk.add(tokens)
            if cells := self._cache.export(node, self._context.save):
                self._files.write(tokens, cells)
