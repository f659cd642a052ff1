"""How many calls go at once, and how soon after one another."""

import asyncio
import math
import random
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from tot_lang.engines.provider import Unreachable
from tot_lang.errors import ContextOverflow, ModelError

FIRST_WAIT = 0.5
LONGEST_BACKOFF = 20.0
LONGEST_INTERVAL = 2.0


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


class InFlight:
    """A failure stops its run and cancels the other calls, so it waits until those have been answered."""

    def __init__(self) -> None:
        self._calls: set[asyncio.Future[None]] = set()
        self._outage: Unreachable | None = None  # While it waits, no new call is sent.

    @asynccontextmanager
    async def call(self) -> AsyncIterator[None]:
        ended = asyncio.get_running_loop().create_future()
        try:
            try:
                self._calls.add(ended)
                if self._outage:
                    raise Unreachable(str(self._outage))
                yield
            finally:
                self._calls.remove(ended)
                ended.set_result(None)
        except ModelError as error:
            if self._calls and not isinstance(error, ContextOverflow):
                await self._wait_out(error)
            raise

    async def _wait_out(self, error: ModelError) -> None:
        if isinstance(error, Unreachable):
            self._outage = self._outage or error
        try:
            await asyncio.wait(self._calls)
        finally:
            if self._outage is error:
                self._outage = None


class Pace:
    """Keeps to a rate limit that the server does not state, by learning from what it turns away."""

    def __init__(self) -> None:
        self.refusals = 0  # Since the last answer. Requests that were on their way together count once.
        self._interval = 0.0
        self._line = asyncio.Lock()
        self._next_start = self._refused = -math.inf

    async def wait(self) -> None:
        if self._interval:
            async with self._line:
                while (left := self._next_start - time.monotonic()) > 0:
                    await asyncio.sleep(left)
                self._next_start = time.monotonic() + self._interval

    def refused(self, started: float) -> None:
        """All requests hold back, since a limit may count those that it turns away."""
        if started <= self._refused:
            return
        if not self.refusals:
            self._interval = min(max(1.5 * self._interval, FIRST_WAIT / 10), LONGEST_INTERVAL)
        self.refusals += 1
        self._refused = time.monotonic()
        self._next_start = self._refused + backoff(self.refusals)

    def answered(self) -> None:
        self.refusals = 0
        self._interval = self._interval * 0.98 if self._interval > FIRST_WAIT / 100 else 0.0


def backoff(tries: int) -> float:
    return min(FIRST_WAIT * 2.0 ** (tries - 1), LONGEST_BACKOFF) * random.uniform(0.75, 1)
