"""Hidden states, kept from the forward passes that are made anyway."""

import hashlib
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from tot_lang.engines.base import Interior
from tot_lang.engines.llamacpp.batch import Slot
from tot_lang.engines.llamacpp.native import Context, Logprobs, Model
from tot_lang.engines.llamacpp.ranking import Tokens
from tot_lang.engines.llamacpp.scheduler import Job
from tot_lang.engines.llamacpp.trie import Node, Trie

# llama.cpp aborts the process if it is asked for a layer of an architecture that does not offer them.
READABLE = ("llama", "qwen3", "qwen3moe", "qwen35", "qwen35moe", "gemma4", "granite", "gpt-oss", "lfm2")
SAMPLES, SAMPLE_BYTES = 32, 4096


def interior_of(model: Model) -> Interior | None:
    if model.metadata("general.architecture") not in READABLE:
        return None
    description = f"{model.metadata('general.name') or model.path.stem} at {model.quantisation}"
    return Interior(description, _fingerprint(model), model.layers, model.width)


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
    """It keeps nothing until a layer is asked for. All of it runs on the worker's thread."""

    def __init__(self, context: Context, trie: Trie) -> None:
        self._context = context
        self._trie = trie
        self._layers: list[int] = []
        self._states: WeakKeyDictionary[Node, NDArray[np.float32]] = WeakKeyDictionary()

    def watch(self, layers: Sequence[int]) -> bool:
        """Returns whether any is new, in which case what was evaluated before must be evaluated again."""
        new = [layer for layer in dict.fromkeys(layers) if layer not in self._layers]
        for layer in new:
            self._context.expose(layer)
            self._layers.append(layer)
            self._states.clear()
        return bool(new)

    def keep(self, slots: Sequence[Slot]) -> None:
        """After a batch: the states of the tokens whose logits it gave."""
        if not self._layers:
            return
        batch = [self._context.states(layer, len(slots)) for layer in self._layers]
        for index, slot in enumerate(slots):
            if slot.entry.output:
                self._states[slot.node] = np.stack([states[index] for states in batch])

    def read(
        self, prompt: Tokens, texts: Sequence[Tokens], layers: Sequence[int]
    ) -> Job[Logprobs, NDArray[np.float32]]:
        start = self._trie.insert(prompt)
        ends = [self._trie.extend(start, text) for text in texts]
        rows = [self._layers.index(layer) for layer in layers]
        found = {node: self._states[node][rows] for node in ends if node in self._states}
        missing = [node for node in dict.fromkeys(ends) if node not in found]
        for count in range(len(missing)):
            node, _ = yield () if count else missing
            found[node] = self._states[node][rows]
        return np.stack([found[node] for node in ends])
