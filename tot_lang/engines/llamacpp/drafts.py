"""Guessing how replies go on, from what their prompts and earlier replies said after the same tokens.

A guess is only run ahead of time. Each token is still drawn from its own logits with its own noise, so a
draft changes no sample.
"""

from collections import deque
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from tot_lang.engines.llamacpp.trie import Node, Trie

# Past this many tokens a batch gains little from more, and a wrong guess costs as much as a right one saves.
ROOM = 8
MOST_REPLIES = 3
LEAST_MATCH = 3
LONGEST_MATCH = 12
REMEMBERED = 4096  # Tokens of earlier replies.
_BOUNDARY = -1


class Drafts:
    def __init__(self, trie: Trie) -> None:
        self._trie = trie
        self._earlier: deque[int] = deque(maxlen=REMEMBERED)

    def remember(self, prompt: Sequence[int], reply: Sequence[int]) -> None:
        self._earlier.extend([*prompt[-LEAST_MATCH:], *reply, _BOUNDARY])

    def after(self, wanted: Collection[Node], writing: Sequence[Node]) -> dict[Node, list[Node]]:
        """For each node at the end of a reply, the nodes to run after it, if the batch has room for them."""
        if not 0 < len(writing) <= MOST_REPLIES:
            return {}
        each = (ROOM - len({one for node in wanted for one in _not_cached(node)})) // len(writing)
        drafts = {node: self._path(node, self._guess(node.tokens())[:each]) for node in writing if each > 0}
        return {
            node: path for node, path in drafts.items() if path and not any(one in wanted for one in path)
        }

    def _guess(self, tokens: Sequence[int]) -> list[int]:
        """What followed the longest, then the latest, match of the tokens' end. A longer match earns more."""
        text = np.array([*self._earlier, *tokens])
        ends, matched = np.arange(1, len(text)), 0
        while matched < min(LONGEST_MATCH, len(tokens)):
            ends_within = ends[ends > matched]
            if not len(longer := ends_within[text[ends_within - matched - 1] == text[-matched - 1]]):
                break
            ends, matched = longer, matched + 1
        if matched < LEAST_MATCH:
            return []
        guess: list[int] = text[ends[-1] : ends[-1] + matched // 2].tolist()
        return guess[: guess.index(_BOUNDARY)] if _BOUNDARY in guess else guess

    def _path(self, node: Node, tokens: Sequence[int]) -> list[Node]:
        path = [node := self._trie.extend(node, [token]) for token in tokens]
        return [] if path and path[0].holders else path  # What is cached has been run already.


def _not_cached(node: Node) -> Iterator[Node]:
    """As many as would fill the room."""
    for _ in range(ROOM):
        yield node
        if node.parent is None or node.parent.holders or not node.parent.parent:
            return
        node = node.parent
