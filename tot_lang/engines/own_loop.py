"""An event loop in a thread of its own: callers on any loop share its state, and it blocks none of them."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from tot_lang.errors import ModelError

CLOSING_SECONDS = 10

T = TypeVar("T")


class OwnLoop:
    def __init__(self, name: str, on_close: Callable[[], Coroutine[Any, Any, None]] | None = None) -> None:
        self._name = name
        self._on_close = on_close
        self._lock = threading.RLock()
        self._closed = False
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._serve, name="tot-engine", daemon=True)
        self._thread.start()

    async def run(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Cancelling the caller cancels the work."""

        async def started() -> T:
            return await work()

        with self._lock:
            if self._closed:
                raise ModelError(f"{self._name} is closed")
            future = asyncio.run_coroutine_threadsafe(started(), self._loop)
        try:
            return await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            caller = asyncio.current_task()
            if self._closed and not (caller and caller.cancelling()):
                raise ModelError(f"{self._name} was closed during a call") from None
            raise

    def close(self) -> None:
        with self._lock:
            if self._closed:
                return
            self._closed = True
            self._loop.call_soon_threadsafe(self._loop.stop)
        if threading.current_thread() is not self._thread:
            self._thread.join(CLOSING_SECONDS)

    def _serve(self) -> None:
        try:
            self._loop.run_forever()
            self._loop.run_until_complete(self._wind_down())
            self._loop.run_until_complete(self._loop.shutdown_asyncgens())
        finally:
            self._loop.close()

    async def _wind_down(self) -> None:
        pending = asyncio.all_tasks() - {asyncio.current_task()}
        for task in pending:
            if not task.cancelling():  # A second cancel would interrupt its cleaning up.
                task.cancel()
        await asyncio.gather(*pending, return_exceptions=True)
        if self._on_close:
            await self._on_close()
