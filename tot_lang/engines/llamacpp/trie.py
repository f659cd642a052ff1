"""The token sequences in use, as a tree of shared prefixes."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from weakref import WeakValueDictionary


def shared_length(sequences: Iterable[Sequence[int]]) -> int:
    """How many tokens all of them begin with."""
    return sum(1 for _ in takewhile(lambda tokens: len(set(tokens)) == 1, zip(*sequences, strict=False)))


class Node:
    """One token after one prefix. It lives while a routine, a cached sequence or a descendant holds it."""

    __slots__ = ("__weakref__", "depth", "holders", "lasting", "parent", "token")

    def __init__(self, token: int = -1, parent: "Node | None" = None) -> None:
        self.token = token
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else 0
        self.holders = 0  # A bit for each sequence that holds its cell; 0 if it is not cached.
        self.lasting = False  # Later queries are likely to start from here.

    def leads_to(self, node: "Node") -> bool:
        """Whether the node is this one, or comes after it."""
        while node.parent and node.depth > self.depth:
            node = node.parent
        return node is self

    def tokens(self) -> tuple[int, ...]:
        node, backwards = self, []
        while node.parent:
            backwards.append(node.token)
            node = node.parent
        return tuple(reversed(backwards))


class Trie:
    def __init__(self) -> None:
        self.root = Node()
        self._children: WeakValueDictionary[tuple[Node, int], Node] = WeakValueDictionary()

    def __len__(self) -> int:
        return len(self._children)

    def extend(self, node: Node, tokens: Iterable[int]) -> Node:
        for token in tokens:
            node = self._children.get((node, token)) or self._add(node, token)
        return node

    def insert(self, prompt: Iterable[int]) -> Node:
        """Add a whole prompt. What it shares with an earlier one has proved to be worth keeping."""
        node = shared = self.root
        for token in prompt:
            if child := self._children.get((node, token)):
                node = shared = child
            else:
                node = self._add(node, token)
        shared.lasting = True
        return node

    def _add(self, parent: Node, token: int) -> Node:
        child = self._children[parent, token] = Node(token, parent)
        return child
