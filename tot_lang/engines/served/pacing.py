"""How many calls go at once, how long each may take, and how often it is tried."""

import asyncio
import logging
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from tot_lang.engines.provider import ModelSpec, Unreachable

FIRST_WAIT = 0.5
LONGEST_BACKOFF = 20.0
LONGEST_RETRY_AFTER = 120.0
NOTICEABLE_WAIT = 5.0

T = TypeVar("T")
_log = logging.getLogger("tot_lang.engines")


class Transient(Exception):
    """A failure that may pass. Its message completes a sentence that begins with the model's name."""

    def __init__(self, what: str, wait: float | None = None, *, loading: bool = False) -> None:
        super().__init__(what)
        self.wait = wait
        self.loading = loading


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


async def retried(attempt: Callable[[], Awaitable[T]], spec: ModelSpec, who: str) -> T:
    """Try until it works. A timeout is retried only once, and a model may load for as long as one timeout."""
    tries, timeouts, started = 0, 0, time.monotonic()
    while True:
        try:
            async with asyncio.timeout(spec.timeout):
                return await attempt()
        except TimeoutError:
            timeouts += 1
            failure = Transient(f"did not answer within {spec.timeout:g} s")
        except Transient as error:
            failure = error
        if failure.loading and time.monotonic() - started < spec.timeout:
            await asyncio.sleep(FIRST_WAIT)
            continue
        tries += 1
        if failure.wait is not None and failure.wait > LONGEST_RETRY_AFTER:
            raise Unreachable(f"{who} {failure}, and asks for a wait of {failure.wait:.0f} s")
        if tries > spec.retries or timeouts > 1:
            raise Unreachable(f"{who} {failure}" + (f" (tried {tries} times)" if tries > 1 else ""))
        backoff = min(FIRST_WAIT * 2 ** (tries - 1), LONGEST_BACKOFF) * random.uniform(0.75, 1)
        wait = backoff if failure.wait is None else failure.wait
        level = logging.WARNING if timeouts or wait >= NOTICEABLE_WAIT else logging.INFO
        _log.log(level, "%s %s; trying again in %.1f s", who, failure, wait)
        await asyncio.sleep(wait)


async def together(calls: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Like gather, but the first failure cancels the rest."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(call) for call in calls]
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [task.result() for task in tasks]
