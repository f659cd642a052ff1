"""The embedded engine at the level of tokens, which is where LMTP meets a model."""

from collections.abc import Sequence

from tot_lang.engines.llamacpp.engine import LlamaCppEngine
from tot_lang.engines.llamacpp.masks import Masks
from tot_lang.engines.llamacpp.native import Logprobs
from tot_lang.engines.llamacpp.prompts import Encoded
from tot_lang.engines.llamacpp.scheduler import Routine
from tot_lang.engines.llamacpp.trie import Node
from tot_lang.query import Prompt


class TokenModel(LlamaCppEngine):
    """Its calls share the engine's cache and batches. Each also gives how many tokens it evaluated."""

    @property
    def masks(self) -> Masks:
        return self._masks

    @property
    def window(self) -> int:
        return self._context.window

    def encode(self, prompt: Prompt) -> Encoded:
        return self._prompts.encode(prompt)

    async def predict(self, prompt: Sequence[int], written: Sequence[int]) -> tuple[Logprobs, int]:
        """The log-probability of each token that could come next."""
        self._check_room(len(prompt) + len(written))
        task = await self._worker.run(self._predict(prompt, written))
        return task.result, task.evaluated

    async def score(self, prompt: Sequence[int], scored: Sequence[int]) -> tuple[list[float], int]:
        """The log-probability of each of these tokens, in turn."""
        self._check_room(len(prompt) + len(scored))
        task = await self._worker.run(self._score(prompt, scored))
        return task.result, task.evaluated

    def _predict(self, prompt: Sequence[int], written: Sequence[int]) -> Routine[Logprobs, Logprobs]:
        _, row = yield [self._trie.extend(self._trie.insert(prompt), written)]
        return row

    def _score(self, prompt: Sequence[int], scored: Sequence[int]) -> Routine[Logprobs, list[float]]:
        node = self._trie.insert(prompt)
        following: dict[Node, int] = {}
        for token in scored:
            following[node] = token
            node = self._trie.extend(node, [token])
        logprobs = {}
        for count in range(len(following)):
            node, row = yield () if count else list(following)
            logprobs[node] = float(row[following[node]])
        return [logprobs[node] for node in following]
