"""The cache for recurrent and hybrid models, whose state can be copied at its end but never rewound."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from tot_lang.engines.llamacpp.batch import Cache, Capacity, Cells, Entry, Slot
from tot_lang.engines.llamacpp.trie import Node

# A later prompt may part from this one anywhere, most often near its end. So a long prompt leaves snapshots
# this many tokens before its end, where each saves enough.
BACKSTOPS = (8, 64, 512)
LEAST_SAVING = 24
# How likely a snapshot is to be used again, beside one where prompts are known to part or a reply ended.
BACKSTOP_CHANCE = 1 / 2
TAIL_CHANCE = 1 / 8
WELL_FILLED = 16  # Tokens in a batch.


@dataclass(slots=True)
class _Stretch:
    """A hybrid model's attention cells since a copy. Those before it are shared."""

    before: "_Stretch | None"
    cells: int = 0
    holders: int = 1


@dataclass(slots=True)
class _Snapshot:
    sequence: int
    stretch: _Stretch
    used_at: int
    is_backstop: bool = False


class _Ways:
    """The ways to the wanted nodes from the nearest snapshots, most urgent first."""

    def __init__(self, wanted: Collection[Node], snapshots: Collection[Node]) -> None:
        self.reasons: dict[Node, Node] = {}  # For each node on a way, the first wanted one that it serves.
        self.onward: dict[Node, list[Node]] = {}
        self.starts: list[tuple[Node, Node]] = []  # A snapshot's node, or the root, and the node after it.
        for target in wanted:
            node = target
            while node.parent and node not in self.reasons:
                self.reasons[node] = target
                if node.parent in snapshots or not node.parent.parent:
                    self.starts.append((node.parent, node))
                    break
                self.onward.setdefault(node.parent, []).append(node)
                node = node.parent
        self.waiting = Counter(base for base, _ in self.starts)

    def unbranched(self, node: Node) -> Iterator[Node]:
        yield node
        while not node.lasting and len(self.onward.get(node, ())) == 1:
            [node] = self.onward[node]
            yield node


class SnapshotCache(Cache):
    """Each batch takes many sequences on from their snapshots, each as far as the next fork."""

    # llama.cpp moves idle states about during a batch, so one that is cut short may spoil any of them.
    survives_interrupts = False

    def __init__(self, memory: Cells, limits: Capacity) -> None:
        self._memory = memory
        self._limits = limits
        self.cells_used = 0
        self._free = set(range(limits.sequences))
        self._snapshots: dict[Node, _Snapshot] = {}
        self._planned: dict[Node, _Snapshot] = {}
        self._slots: list[Slot] = []
        self._clock = 0  # It counts the sequences begun.

    def plan(self, wanted: Collection[Node]) -> list[Slot]:
        ways = _Ways(wanted, self._snapshots)
        tokens, outputs = self._limits.batch, self._limits.outputs
        for base, first in ways.starts:
            if not (tokens and outputs):
                break
            if base.parent and base not in self._snapshots:  # The most urgent way needed its room.
                continue
            if not (snapshot := self._go_on_from(base, ways.reasons[first], ways)):
                continue
            for node in ways.unbranched(first):
                entry = Entry(node.token, node.depth - 1, (snapshot.sequence,), node in wanted)
                self._slots.append(Slot(node, entry, ways.reasons[node]))
                snapshot.stretch.cells += 1
                self.cells_used += 1
                tokens, outputs = tokens - 1, outputs - entry.output
                is_near_end = ways.reasons[node].depth - node.depth in BACKSTOPS
                snapshot.is_backstop = is_near_end and self._saving(node) >= LEAST_SAVING
                if snapshot.is_backstop or not (tokens and outputs) or self.cells_used == self._limits.cells:
                    break
            self._planned[node] = snapshot
        # With no attention layers, llama.cpp runs together only sequences whose ids rise by one.
        return sorted(self._slots, key=lambda slot: slot.entry.sequences)

    def settle(self, decoded: bool) -> None:
        for node, snapshot in self._planned.items():
            if node in self._snapshots:
                self._drop(node)
            self._snapshots[node] = snapshot
        self._planned, self._slots = {}, []
        if not decoded:
            for node in list(self._snapshots):
                self._drop(node)

    def _go_on_from(self, base: Node, target: Node, ways: _Ways) -> _Snapshot | None:
        """A sequence that ends at the base, with room as far as the target. Only the first never waits."""
        source = self._snapshots.get(base)
        is_kept = source is None or source.is_backstop or base.lasting or ways.waiting[base] > 1
        while self.cells_used + target.depth - base.depth > self._limits.cells:
            if not self._evict(base, ways):
                return None
        if is_kept and not self._free and source and ways.waiting[base] == 1:
            worth = self._worth(base)
            is_kept = any(self._worth(node) < worth for node in self._idle(ways))
        if is_kept and (self._free or self._evict(base, ways)):
            snapshot = self._fork(base)
        elif source and not (is_kept and self._planned):
            snapshot = self._snapshots.pop(base)
            if snapshot.stretch.holders > 1:
                snapshot.stretch = _Stretch(snapshot.stretch)
        else:
            return None
        ways.waiting[base] -= 1
        snapshot.used_at = self._clock
        return snapshot

    def _fork(self, base: Node) -> _Snapshot:
        self._clock += 1
        self._free.remove(sequence := min(self._free))
        if not (source := self._snapshots.get(base)):
            return _Snapshot(sequence, _Stretch(None), self._clock)
        self._memory.copy(source.sequence, sequence, base.depth)
        source.stretch.holders += 1
        while base.parent:
            if above := self._snapshots.get(base):
                above.used_at = self._clock
            base = base.parent
        return _Snapshot(sequence, _Stretch(source.stretch), self._clock)

    def _evict(self, base: Node, ways: _Ways) -> bool:
        idle = self._idle(ways)
        # A batch that is well filled is not worth a snapshot that is likely to be used again.
        if 2 * len(self._planned) >= self._limits.sequences or len(self._slots) >= WELL_FILLED:
            idle = [node for node in idle if not (node.lasting or self._snapshots[node].is_backstop)]
        if idle:
            self._drop(min(idle, key=self._worth))
            return True
        others = (node for node, _ in reversed(ways.starts) if node is not base and node in self._snapshots)
        if self._planned or (least_urgent := next(others, None)) is None:
            return False
        self._drop(least_urgent)
        return True

    def _idle(self, ways: _Ways) -> list[Node]:
        return [node for node in self._snapshots if not ways.waiting[node]]

    def _worth(self, node: Node) -> float:
        snapshot = self._snapshots[node]
        chance = 1 if node.lasting else BACKSTOP_CHANCE if snapshot.is_backstop else TAIL_CHANCE
        return chance * self._saving(node) / (self._clock - snapshot.used_at + self._limits.sequences)

    def _saving(self, node: Node) -> int:
        """The tokens from the snapshot before this node."""
        above = node
        while above.parent and (above is node or above not in self._snapshots):
            above = above.parent
        return node.depth - above.depth

    def _drop(self, node: Node) -> None:
        snapshot = self._snapshots.pop(node)
        self._memory.remove(snapshot.sequence, 0)
        self._free.add(snapshot.sequence)
        stretch: _Stretch | None = snapshot.stretch
        while stretch:
            stretch.holders -= 1
            if stretch.holders:
                break
            self.cells_used -= stretch.cells
            stretch = stretch.before
