"""The one thread that runs the model, and the hand-over to it from any number of event loops."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, Generic

from tot_lang.engines.llamacpp.scheduler import Routine, Row, Scheduler, Task
from tot_lang.errors import ModelError, TotError

# A wave is whole once this many turns of its loop add nothing: each nested gather takes a few.
QUIET_TICKS = 8
# How long the next batch waits for the calls that replies set off. With them in it, what a batch holds
# does not depend on timing, and a seed gives the same logits.
FOLLOW_UP_SECONDS = 0.05

Loop = asyncio.AbstractEventLoop


class Worker(Generic[Row]):
    def __init__(self, scheduler: Scheduler[Row], release: Callable[[], None]) -> None:
        self._scheduler = scheduler
        self._release = release
        self._inbox: SimpleQueue[list[Task[Row]]] = SimpleQueue()
        self._futures: dict[Task[Row], asyncio.Future[None]] = {}
        self._waves: dict[Loop, list[Task[Row]]] = {}
        self._end = "the engine is closed"
        self._thread = threading.Thread(target=self._serve, name="tot-llamacpp", daemon=True)
        self._thread.start()

    async def run(self, routine: Routine[Row, Any], *, writes: bool = False) -> Task[Row]:
        loop = asyncio.get_running_loop()
        task = Task(routine, writes=writes)
        future = self._futures[task] = loop.create_future()
        try:
            if self._scheduler.stopped:
                raise ModelError(self._end)
            self._wave(loop).append(task)
            await future
        finally:
            del self._futures[task]
            if not task.done:
                self._scheduler.cancel(task)
        if isinstance(task.error, TotError):
            raise task.error
        if task.error:
            raise ModelError(f"the engine failed on a query: {task.error!r}") from task.error
        if not task.done:
            raise ModelError(self._end)
        return task

    def close(self) -> None:
        self._scheduler.stop()
        self._inbox.put([])
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def _wave(self, loop: Loop) -> list[Task[Row]]:
        if loop not in self._waves:
            for other in self._waves.copy():
                if other.is_closed():
                    self._waves.pop(other, None)
            self._waves[loop] = []
            loop.call_soon(self._hand_over, loop, 0, QUIET_TICKS)
        return self._waves[loop]

    def _hand_over(self, loop: Loop, size: int, ticks: int) -> None:
        wave = self._waves[loop]
        if len(wave) > size:
            loop.call_soon(self._hand_over, loop, len(wave), QUIET_TICKS)
        elif ticks:
            loop.call_soon(self._hand_over, loop, size, ticks - 1)
        elif self._waves.pop(loop):
            self._inbox.put(wave)

    def _serve(self) -> None:
        scheduler = self._scheduler
        try:
            while not scheduler.stopped:
                while not scheduler.stopped and not (scheduler.tasks and self._inbox.empty()):
                    for task in self._inbox.get():
                        scheduler.add(task)
                if not scheduler.stopped:
                    self._reply(scheduler.step())
        except BaseException as error:  # Even a panic in a native library must not leave callers waiting.
            self._end = f"the engine failed: {error!r}"
        finally:
            scheduler.stop()
            self._reply(list(self._futures.copy()))
            self._release()

    def _reply(self, tasks: list[Task[Row]]) -> None:
        by_loop: dict[Loop, list[asyncio.Future[None]]] = {}
        for task in tasks:
            if future := self._futures.get(task):
                by_loop.setdefault(future.get_loop(), []).append(future)
        for loop, futures in by_loop.items():
            followed_up = threading.Event()
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(self._wake, loop, futures, followed_up)
                if self._scheduler.tasks and not self._scheduler.stopped:
                    followed_up.wait(FOLLOW_UP_SECONDS)

    def _wake(self, loop: Loop, futures: list[asyncio.Future[None]], followed_up: threading.Event) -> None:
        for future in futures:
            if not future.done():
                future.set_result(None)
        wave = self._wave(loop)

        def watch() -> None:
            if self._waves.get(loop) is wave:
                loop.call_soon(watch)
            else:
                followed_up.set()

        watch()
