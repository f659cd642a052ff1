"""What the caches and the scheduler need of a model, in plain integers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

from tot_lang.engines.llamacpp.trie import Node

Row_co = TypeVar("Row_co", covariant=True)


@dataclass(frozen=True)
class Capacity:
    cells: int  # Tokens that the cache holds.
    sequences: int
    batch: int  # Tokens in one batch.
    outputs: int  # Rows of logits from one batch.


class Entry(NamedTuple):
    """One token of a batch, shared by all its sequences."""

    token: int
    position: int
    sequences: tuple[int, ...]
    output: bool


class Interrupted(Exception):
    """A batch was abandoned half way."""


class Cells(Protocol):
    def copy(self, source: int, target: int, length: int) -> None:
        """Share the first `length` cells of a sequence with an empty one."""

    def remove(self, sequence: int, start: int) -> None:
        """Cut a sequence from position `start` on."""


class Decoder(Protocol[Row_co]):
    def decode(self, entries: Sequence[Entry]) -> Sequence[Row_co]:
        """Evaluate a batch, and return a row for each entry that asks for output."""

    def interrupt(self, wanted: bool) -> None:
        """While set, from any thread, `decode` soon raises Interrupted."""


class Slot(NamedTuple):
    node: Node
    entry: Entry
    reason: Node  # The wanted node on whose way it lies.


class Cache(ABC):
    """Decides what each batch evaluates, and makes room for it."""

    survives_interrupts = True  # A batch that is abandoned costs it only that batch.

    @abstractmethod
    def plan(self, wanted: Collection[Node]) -> list[Slot]:
        """The next batch towards logits at these nodes, most urgent first. It always serves the first."""

    @abstractmethod
    def settle(self, decoded: bool) -> None:
        """Keep the planned batch, or take it back if it was not decoded."""

    def take_back(self, path: Sequence[Node]) -> None:  # noqa: B027
        """Between batches, free the cells of a path that nothing will go on from, if that can be done."""
