"""Work on a thread and event loop of its own, since a tree's code or a long replay can block a loop."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine
from typing import Any, Generic, TypeVar

from tot_lang.concurrency import in_thread
from tot_lang.server.refusal import Refusal

T = TypeVar("T")


class BackgroundTask(Generic[T]):
    def __init__(self, work: Coroutine[Any, Any, T]) -> None:
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(work)
        self.outcome = asyncio.wrap_future(in_thread(self._run))

    def _run(self) -> T:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            try:
                return runner.get_loop().run_until_complete(self._task)
            except asyncio.CancelledError:
                raise Refusal(409, "it was stopped before it had finished") from None

    def call(self, function: Callable[[], object]) -> None:
        """On the task's own loop, unless that has ended."""
        with contextlib.suppress(RuntimeError):
            self._loop.call_soon_threadsafe(function)

    def cancel(self) -> None:
        self.call(self._task.cancel)
