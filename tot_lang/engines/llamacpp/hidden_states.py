"""Hidden states, kept from the forward passes that are made anyway."""

import hashlib
from collections.abc import Iterable, Sequence
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from tot_lang.engines.base import Interior
from tot_lang.engines.llamacpp.batch import Slot
from tot_lang.engines.llamacpp.native import Context, Logprobs, Model
from tot_lang.engines.llamacpp.ranking import Tokens
from tot_lang.engines.llamacpp.scheduler import Routine
from tot_lang.engines.llamacpp.trie import Node, Trie
from tot_lang.events import ModelFile

# llama.cpp aborts the process if it is asked for a layer of an architecture that does not offer them.
READABLE = ("llama", "qwen3", "qwen3moe", "qwen35", "qwen35moe", "gemma4", "granite", "gpt-oss", "lfm2")
SAMPLES, SAMPLE_BYTES = 32, 4096


def interior_of(model: Model, file: ModelFile) -> Interior | None:
    if model.metadata("general.architecture") not in READABLE:
        return None
    return Interior(file.description, file.fingerprint, model.layers, model.width)


def file_of(model: Model) -> ModelFile:
    description = f"{model.metadata('general.name') or model.path.stem} at {model.quantisation}"
    return ModelFile(description, _fingerprint(model))


def _fingerprint(model: Model) -> str:
    """Of samples of the weights, which end the file. Its name and its header may change."""
    digest = hashlib.blake2b(digest_size=12)
    size = model.path.stat().st_size
    stride = min(model.weight_bytes, size) // (SAMPLES + 1)
    with model.path.open("rb") as file:
        for sample in range(1, SAMPLES + 1):
            file.seek(size - sample * stride)
            digest.update(file.read(min(SAMPLE_BYTES, stride)))
    return digest.hexdigest()


class HiddenStates:
    """It keeps nothing until a layer is asked for. All but `ask_for` runs on the worker's thread."""

    def __init__(self, context: Context, trie: Trie) -> None:
        self._context = context
        self._trie = trie
        self._asked: dict[int, None] = {}
        self._layers: list[int] = []
        self._states: WeakKeyDictionary[Node, NDArray[np.float32]] = WeakKeyDictionary()

    def ask_for(self, layers: Iterable[int]) -> None:
        self._asked.update(dict.fromkeys(layers))

    def catch_up(self) -> bool:
        """Between batches. Returns whether a layer is new, so that nothing evaluated before has its state."""
        new = list(self._asked)[len(self._layers) :]
        for layer in new:
            self._context.expose(layer)
            self._layers.append(layer)
            self._states.clear()
        return bool(new)

    def keep(self, slots: Sequence[Slot]) -> None:
        """After a batch. A state lives as long as its token's node."""
        if self._layers:
            batch = np.stack([self._context.states(layer, len(slots)) for layer in self._layers], axis=1)
            self._states.update((slot.node, states.copy()) for slot, states in zip(slots, batch, strict=True))

    def read(
        self, prompt: Tokens, texts: Sequence[Tokens], layers: Sequence[int]
    ) -> Routine[Logprobs, tuple[NDArray[np.float32], NDArray[np.float32]]]:
        """For each text, the state at its last token and the mean over its tokens."""
        start = self._trie.insert(prompt)
        paths = [self._path(start, text) for text in texts]
        nodes = dict.fromkeys(node for path in paths for node in path)
        rows = [self._layers.index(layer) for layer in layers]
        found = {node: self._states[node][rows] for node in nodes if node in self._states}
        missing = [node for node in nodes if node not in found]
        for count in range(len(missing)):
            node, _ = yield () if count else missing
            found[node] = self._states[node][rows]
        means = [np.mean([found[node] for node in path], axis=0) for path in paths]
        return np.stack([found[path[-1]] for path in paths]), np.stack(means)

    def _path(self, node: Node, text: Tokens) -> list[Node]:
        return [node := self._trie.extend(node, [token]) for token in text] or [node]
