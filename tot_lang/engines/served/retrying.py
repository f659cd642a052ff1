"""How long a request may take, how often it is tried, and whether its server is out just now."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tot_lang.engines.provider import ModelSpec, Unreachable
from tot_lang.engines.served import pacing
from tot_lang.errors import ModelError

LONGEST_RETRY_AFTER = 120.0
NOTICEABLE_WAIT = 5.0
STEADY_AFTER = 2  # A rate limit is steady once so many requests that it turned away have got through.
STEADY_WAITS = 130  # In first waits: a steady limit may count by the minute.
LIVELY_WAITS = 6  # In first waits: a limit that has let nothing through for longer is an outage.

T = TypeVar("T")
_log = logging.getLogger("tot_lang.engines")


class Transient(Exception):
    """A failure that may pass. Its message completes a sentence that begins with the model's name."""

    def __init__(
        self, what: str, wait: float | None = None, *, loading: bool = False, throttled: bool = False
    ) -> None:
        super().__init__(what)
        self.wait = wait
        self.loading = loading
        self.throttled = throttled


class Withheld(Exception):
    """One reply was filtered or declined. Another try may get through."""


class Filtered(ModelError):
    """The server works, but will not answer this prompt. That costs the call, and not the run."""


class Retrier:
    """What all the requests to one model share. Only `outage` is called from other threads."""

    def __init__(self) -> None:
        self._pace = pacing.Pace()
        self._answered = -math.inf  # When a request last succeeded.
        self._let_through = 0
        self._failing: dict[object, tuple[str, Transient]] = {}
        self._abandoned: tuple[str, Transient] | None = None  # Until the next success.

    def outage(self) -> Unreachable | None:
        silence = time.monotonic() - self._answered
        for who, failure in filter(None, (*self._failing.copy().values(), self._abandoned)):
            lively = LIVELY_WAITS * pacing.FIRST_WAIT + (failure.wait or 0)
            if not (failure.throttled and self._let_through and silence < lively):
                return Unreachable(f"{who} {failure}")
        return None

    async def run(self, attempt: Callable[[], Awaitable[T]], spec: ModelSpec, who: str) -> T:
        """Try until it works. A timeout is retried once, and a model may load for as long as one timeout."""
        request = object()
        faults, timeouts, withheld, throttled = 0, 0, 0, False
        began = tried = time.monotonic()
        if self._abandoned and not self._failing:
            self._pace = pacing.Pace()  # After an outage, a new call has all its tries.
        try:
            while True:
                await self._pace.wait()
                earlier, tried = tried, time.monotonic()
                try:
                    async with asyncio.timeout(spec.timeout):
                        reply = await attempt()
                except TimeoutError:
                    timeouts += 1
                    failure = Transient(f"did not answer within {spec.timeout:g} s")
                except Withheld:
                    self._failing.pop(request, None)
                    self._answered, self._abandoned = time.monotonic(), None
                    if (withheld := withheld + 1) > spec.retries:
                        tried_for = f" (tried {withheld} times)" if withheld > 1 else ""
                        raise Filtered(f"{who} filtered or declined its reply{tried_for}") from None
                    await asyncio.sleep(pacing.backoff(1))
                    continue
                except Transient as error:
                    failure = error
                else:
                    self._failing.pop(request, None)
                    self._answered, self._abandoned = time.monotonic(), None
                    self._let_through += throttled
                    self._pace.answered()
                    return reply
                self._failing[request] = who, failure
                if failure.loading and time.monotonic() - began < spec.timeout:
                    await asyncio.sleep(pacing.FIRST_WAIT)
                    continue
                if failure.throttled:
                    throttled = True
                    self._pace.refused(tried)
                    tries = max(self._pace.refusals, 1)  # The limit is the model's, and so is the count.
                    is_spent = tries > spec.retries and self._answered < earlier and not self._is_steady()
                else:
                    tries = faults = faults + 1
                    is_spent = tries > spec.retries
                if is_spent or timeouts > 1:
                    raise Unreachable(f"{who} {failure}" + (f" (tried {tries} times)" if tries > 1 else ""))
                await _back_off(who, failure, tries, is_slow=timeouts > 0)
        finally:
            self._abandoned = self._failing.get(request, self._abandoned)
            self._failing.pop(request, None)

    def _is_steady(self) -> bool:
        is_recent = time.monotonic() - self._answered < STEADY_WAITS * pacing.FIRST_WAIT
        return self._let_through >= STEADY_AFTER and is_recent


async def _back_off(who: str, failure: Transient, tries: int, *, is_slow: bool) -> None:
    if failure.wait is not None and failure.wait > LONGEST_RETRY_AFTER:
        raise Unreachable(f"{who} {failure}, and asks for a wait of {failure.wait:.0f} s")
    wait = max(pacing.backoff(tries), failure.wait or 0)
    level = logging.WARNING if is_slow or wait >= NOTICEABLE_WAIT else logging.INFO
    _log.log(level, "%s %s; trying again in %.1f s", who, failure, wait)
    await asyncio.sleep(wait)
