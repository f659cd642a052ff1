"""A KV cache shaped like the trie: one cell for each cached node, and one sequence for each cached leaf."""

from collections.abc import Callable, Collection, Container, Sequence

from tot_lang.engines.llamacpp.batch import Cache, Capacity, Cells, Entry, Slot
from tot_lang.engines.llamacpp.trie import Node

# A tail that only one query has used, such as a judge's question, ages this much faster.
ONE_OFF_AGEING = 4


class TreeCache(Cache):
    def __init__(self, memory: Cells, limits: Capacity) -> None:
        self._memory = memory
        self._limits = limits
        self.cells_used = 0
        self._free = list(reversed(range(limits.sequences)))
        self._tips: dict[Node, int] = {}
        self._used_at: dict[int, int] = {}
        self._clock = 0
        # The batch being planned.
        self._planned: dict[Node, Node] = {}  # Each node, and the wanted node that it serves.
        self._scratch: dict[Node, int] = {}  # Cached nodes run again for their logits, in spare sequences.
        self._outputs = 0
        self._pins: dict[Node, None] | None = None
        self._nothing_to_evict = False

    def plan(self, wanted: Collection[Node]) -> list[Slot]:
        self._clock += 1
        for node in wanted:
            if len(self._planned) >= self._limits.batch or self._outputs >= self._limits.outputs:
                break
            if node in self._planned:
                continue
            if not self._make_room(node, wanted):
                if self._planned:
                    continue
                self._preempt(node, wanted)
            self._admit(node, wanted)
        return [
            Slot(node, Entry(node.token, node.depth - 1, self._sequences_of(node), node in wanted), reason)
            for node, reason in self._planned.items()
        ]

    def settle(self, decoded: bool) -> None:
        for node, sequence in self._scratch.items():
            del self._planned[node]
            self._memory.remove(sequence, 0)
            self._free.append(sequence)
            self.cells_used -= 1
        if not decoded:
            before = {node.parent for node in self._planned if node.parent} - self._planned.keys()
            for tip in [tip for tip in self._tips if tip in self._planned]:
                self._retreat(tip, before)
        self._planned, self._scratch, self._outputs = {}, {}, 0
        self._pins, self._nothing_to_evict = None, False

    def take_back(self, path: Sequence[Node]) -> None:
        if path[-1] in self._tips and (base := path[0].parent):
            self._retreat(path[-1], [base])

    def can_adopt(self, node: Node) -> bool:
        """Whether there is room for the whole way to the node, of which no cell is cached yet."""
        fits = bool(self._free) and self.cells_used + node.depth <= self._limits.cells
        return fits and _uncached(node)[0].parent is None

    def adopt(self, node: Node, load: Callable[[int], bool]) -> bool:
        """Between batches, have `load` fill an empty sequence with the cells up to the node."""
        if not (self.can_adopt(node) and load(self._free[-1])):
            return False
        self._tips[node] = sequence = self._free.pop()
        self._used_at[sequence] = self._clock
        self.cells_used += node.depth
        for one in _uncached(node)[1]:
            one.holders = 1 << sequence
        return True

    def export(self, node: Node, save: Callable[[int], bytes]) -> bytes | None:
        """Between batches, have `save` read a sequence that holds just the cells up to the node."""
        if not (node.holders and self._free):
            return None
        self._memory.copy(node.holders.bit_length() - 1, self._free[-1], node.depth)
        try:
            return save(self._free[-1])
        finally:
            self._memory.remove(self._free[-1], 0)

    def _sequences_of(self, node: Node) -> tuple[int, ...]:
        if node in self._scratch:
            return (self._scratch[node],)
        holders, sequences = node.holders, []
        while holders:
            sequences.append(holders.bit_length() - 1)
            holders ^= 1 << sequences[-1]
        return tuple(sequences)

    def _admit(self, node: Node, wanted: Collection[Node]) -> None:
        anchor, missing = _uncached(node)
        if not missing:
            self._scratch[node] = sequence = self._free.pop()
            self._memory.copy(node.holders.bit_length() - 1, sequence, node.depth - 1)
            self._plan(node, node, wanted)
            return
        sequence = self._tips.pop(anchor) if anchor in self._tips else self._fork(anchor)
        for tip in missing:
            tip.holders = 1 << sequence
            self._plan(tip, node, wanted)
            if len(self._planned) >= self._limits.batch or self._outputs >= self._limits.outputs:
                break
        self._tips[tip] = sequence
        self._used_at[sequence] = self._clock

    def _plan(self, node: Node, reason: Node, wanted: Collection[Node]) -> None:
        self._planned[node] = reason
        self._outputs += node in wanted
        self.cells_used += 1

    def _fork(self, node: Node) -> int:
        sequence = self._free.pop()
        if node.parent:
            # Cells that are only planned are not copied: the batch puts them in both sequences.
            self._memory.copy(node.holders.bit_length() - 1, sequence, node.depth)
        while node.parent:
            node.holders |= 1 << sequence
            node = node.parent
        return sequence

    def _make_room(self, node: Node, wanted: Collection[Node]) -> bool:
        """Evict until the whole way to the node fits: a part of it would only be evicted again."""
        while True:
            anchor, missing = _uncached(node)
            has_sequence = self._free or (missing and anchor in self._tips)
            if has_sequence and self.cells_used + max(len(missing), 1) <= self._limits.cells:
                return True
            if self._nothing_to_evict or not self._evict(self._pinned(wanted)):
                self._nothing_to_evict = True
                return False

    def _preempt(self, node: Node, wanted: Collection[Node]) -> None:
        """Take what the least urgent nodes hold, so that the most urgent one always advances."""
        pins = self._pinned(wanted)
        while not self._make_room(node, wanted):
            last, _ = pins.popitem()
            if not pins:
                assert last is node and node.parent, "a sequence is longer than the cache"
                pins[node.parent] = None
            self._nothing_to_evict = False

    def _pinned(self, wanted: Collection[Node]) -> dict[Node, None]:
        """The nodes that wanted ones continue from, most urgent first."""
        if self._pins is None:
            self._pins = {}
            seen: set[Node] = set()
            for node in wanted:
                while node.parent and not node.holders and node not in seen:
                    seen.add(node)
                    node = node.parent
                if node not in seen:
                    self._pins[node] = None
        return self._pins

    def _evict(self, pins: Container[Node]) -> bool:
        idle = [tip for tip in self._tips if tip not in pins and tip not in self._planned]
        if idle:
            tip = max(idle, key=self._age)
            self._retreat(tip, pins, spare_lasting=True)
        return bool(idle)

    def _age(self, tip: Node) -> int:
        age = self._clock - self._used_at[self._tips[tip]]
        return age if tip.lasting else age * ONE_OFF_AGEING

    def _retreat(self, tip: Node, keep: Container[Node], spare_lasting: bool = False) -> None:
        """Drop the cells that only this tip's sequence holds, back to the first node to keep."""
        sequence = self._tips.pop(tip)
        bit, node = 1 << sequence, tip
        while node.parent and node.holders == bit:
            if node is not tip and (node in keep or (spare_lasting and node.lasting)):
                self._tips[node] = sequence
                self._memory.remove(sequence, node.depth)
                return
            node.holders = 0
            self.cells_used -= 1
            node = node.parent
        while node.parent:
            node.holders ^= bit
            node = node.parent
        self._memory.remove(sequence, 0)
        self._free.append(sequence)


def _uncached(node: Node) -> tuple[Node, list[Node]]:
    """The deepest cached node on the way to this one, and the nodes after it."""
    missing = []
    while node.parent and not node.holders:
        missing.append(node)
        node = node.parent
    return node, missing[::-1]
