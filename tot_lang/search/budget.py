"""The limits of a search, and its clock."""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import replace

from tot_lang.events import Limits
from tot_lang.search.journal import Halt

# Asked before each new iteration, with its number and how many nodes it selects. It may raise Halt.
Gate = Callable[[int, int], None]
PAUSED = "paused"


class Budget:
    def __init__(self, limits: Limits, replayed: int = 0, gate: Gate | None = None) -> None:
        """The clock stands still until the search is back at iteration `replayed`."""
        self.limits = limits
        self.iteration = 0
        self._nodes = 0
        self._has_refused_a_node = False
        self._replayed = replayed
        self._gate = gate
        self._used = 0.0
        self._since: float | None = None
        self._timeout: asyncio.Timeout | None = None

    @property
    def seconds(self) -> float:
        return self._used + (0.0 if self._since is None else time.monotonic() - self._since)

    def pass_gate(self, iteration: int, nodes: int = 0) -> None:
        if self._gate and (iteration > self._replayed or not iteration):
            self._gate(iteration, nodes)

    def begin_iteration(self, selected: int) -> None:
        self.pass_gate(self.iteration + 1, selected)
        if self.iteration == self.limits.iterations:
            raise Halt("iterations")
        if self._node_room() == 0:
            raise Halt("nodes")
        self.iteration += 1

    def end_iteration(self) -> None:
        if self._has_refused_a_node:
            raise Halt("nodes")

    def allow_nodes(self, wanted: int, promised: int = 0) -> int:
        """How many of these there is room for, beside those `promised`."""
        allowed = int(min(wanted, max(0, self._node_room() - promised)))
        self._has_refused_a_node |= allowed < wanted
        return allowed

    def count_node(self) -> None:
        self._nodes += 1

    def _node_room(self) -> float:
        return math.inf if self.limits.nodes is None else max(0, self.limits.nodes - self._nodes)

    def keep_time(self) -> None:
        if self._since is None and self.iteration >= self._replayed:
            self._start()
        self.check_time()

    def check_time(self) -> None:
        """For stretches in which nothing waits, so that the timer of `timed` cannot fire."""
        if self.limits.seconds is not None and self.seconds >= self.limits.seconds:
            raise Halt("seconds")

    @contextlib.asynccontextmanager
    async def timed(self) -> AsyncIterator[None]:
        """Cancel whatever the search is waiting for when its time is up."""
        try:
            async with asyncio.timeout(None) as self._timeout:
                if self._since is not None:
                    self._used = self.seconds
                    self._start()
                self.keep_time()
                yield
        except TimeoutError:
            if self._timeout and self._timeout.expired():
                raise Halt("seconds") from None
            raise
        finally:
            self._timeout = None

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the clock, so that a first download does not use up a short budget."""
        self._used, self._since = self.seconds, None
        self._set_timer(None)
        yield
        self._start()

    def _start(self) -> None:
        self._since = time.monotonic()
        if self.limits.seconds is not None:
            self._set_timer(asyncio.get_running_loop().time() + self.limits.seconds - self._used)

    def _set_timer(self, when: float | None) -> None:
        if self._timeout and not self._timeout.expired():
            self._timeout.reschedule(when)


class SubBudget(Budget):
    """A sub-tree has its own iterations, rollouts and nodes, within the outer run's whole budget."""

    def __init__(self, limits: Limits, outer: Budget) -> None:
        super().__init__(replace(limits, seconds=None))
        self._outer = outer

    def count_node(self) -> None:
        super().count_node()
        self._outer.count_node()

    def _node_room(self) -> float:
        return min(super()._node_room(), self._outer._node_room())

    def check_time(self) -> None:
        self._outer.check_time()
