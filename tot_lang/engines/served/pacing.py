"""How many calls go at once, and how soon after one another."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Coroutine, Iterable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from tot_lang.engines.provider import Unreachable

FIRST_WAIT = 0.5
LONGEST_INTERVAL = 2.0

T = TypeVar("T")


class Gate:
    """A concurrency limit that can change."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._permits = asyncio.Semaphore(limit)
        self._owed = 0
        self._failure: Unreachable | None = None

    def resize(self, limit: int) -> None:
        self._owed += self.limit - limit
        self.limit = limit
        while self._owed < 0:
            self._owed += 1
            self._permits.release()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        earlier = self._failure
        await self._permits.acquire()
        while self._owed:
            self._owed -= 1
            await self._permits.acquire()
        try:
            # Otherwise a queue behind a dead server would sit through its retries once for each call.
            if self._failure is not earlier:
                raise Unreachable(str(self._failure))
            try:
                yield
            except Unreachable as error:
                self._failure = error
                raise
        finally:
            self._permits.release()


class Pace:
    """The least time between requests. It doubles when the server objects, and shrinks as it answers."""

    def __init__(self) -> None:
        self._interval = 0.0
        self._line = asyncio.Lock()
        self._last_start = self._slowed = -math.inf

    async def wait(self) -> None:
        if self._interval:
            async with self._line:
                await asyncio.sleep(self._last_start + self._interval - time.monotonic())
                self._last_start = time.monotonic()

    def slow_down(self, started: float, answered: float) -> None:
        """Once for all that were sent at the old pace, and not while the server lets nothing through."""
        if min(started, answered) > self._slowed:
            self._slowed = time.monotonic()
            self._interval = min(max(2 * self._interval, FIRST_WAIT / 10), LONGEST_INTERVAL)

    def speed_up(self) -> None:
        self._interval = self._interval * 0.95 if self._interval > FIRST_WAIT / 100 else 0.0


async def together(calls: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Like gather, but the first failure cancels the rest."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(call) for call in calls]
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [task.result() for task in tasks]
