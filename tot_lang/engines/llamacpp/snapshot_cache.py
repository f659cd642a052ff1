"""The slower cache, for recurrent and hybrid models, whose state can be copied but never rewound."""

from collections.abc import Collection
from itertools import count
from typing import NamedTuple

from tot_lang.engines.llamacpp.batch import Cache, Capacity, Cells, Entry, Slot
from tot_lang.engines.llamacpp.trie import Node


class Snapshot(NamedTuple):
    sequence: int
    cells: frozenset[int]  # A hybrid model's attention cells, which copies share.


class SnapshotCache(Cache):
    """Runs one sequence at a time from the nearest snapshot, and leaves a snapshot where prompts part."""

    def __init__(self, memory: Cells, limits: Capacity) -> None:
        self._memory = memory
        self._limits = limits
        self._free = list(range(limits.sequences))
        self._snapshots: dict[Node, Snapshot] = {}  # Least recently used first.
        self._cell_ids = count()
        self._planned: tuple[Node, Snapshot] | None = None

    def plan(self, wanted: Collection[Node]) -> list[Slot]:
        target = next(iter(wanted))
        base, path = target, []
        while base.parent and (base is target or base not in self._snapshots):
            path.append(base)
            base = base.parent
        sequence, cells = self._continue_from(base)
        slots: list[Slot] = []
        outputs = 0
        for node in reversed(path):
            slots.append(Slot(node, Entry(node.token, node.depth - 1, (sequence,), node in wanted), target))
            outputs += node in wanted
            if _is_fork(node) or len(slots) == self._limits.batch or outputs == self._limits.outputs:
                break
        cells |= {next(self._cell_ids) for _ in slots}
        while len(cells.union(*(held.cells for held in self._snapshots.values()))) > self._limits.cells:
            self._drop(next(iter(self._snapshots)))
        self._planned = node, Snapshot(sequence, cells)
        return slots

    def settle(self, decoded: bool) -> None:
        assert self._planned
        node, snapshot = self._planned
        self._planned = None
        if node in self._snapshots:
            self._drop(node)
        self._snapshots[node] = snapshot
        if not decoded:
            self._drop(node)

    def _continue_from(self, base: Node) -> Snapshot:
        source = self._snapshots.pop(base, None)
        if source and not (_is_fork(base) and (self._free or self._snapshots)):
            return source
        if not self._free:
            self._drop(next(iter(self._snapshots)))
        sequence = self._free.pop()
        if not source:
            return Snapshot(sequence, frozenset())
        self._memory.copy(source.sequence, sequence, base.depth)
        self._snapshots[base] = source
        return Snapshot(sequence, source.cells)

    def _drop(self, node: Node) -> None:
        sequence = self._snapshots.pop(node).sequence
        self._memory.remove(sequence, 0)
        self._free.append(sequence)


def _is_fork(node: Node) -> bool:
    return node.lasting or node.forks > 1
