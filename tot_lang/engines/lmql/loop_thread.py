"""An event loop on its own thread. LMQL's interpreter computes for long between awaits."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from tot_lang.errors import ModelError

Result = TypeVar("Result")
CLOSED = "the engine is closed"


class LoopThread:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._closed = False
        self._closing = asyncio.Event()
        started: Future[asyncio.AbstractEventLoop] = Future()

        async def serve() -> None:
            started.set_result(asyncio.get_running_loop())
            await self._closing.wait()  # `asyncio.run` then cancels what is left, and waits for it.

        self._thread = threading.Thread(target=lambda: asyncio.run(serve()), name="tot-lmql", daemon=True)
        self._thread.start()
        self._loop = started.result()

    async def run(self, work: Callable[[], Coroutine[Any, Any, Result]]) -> Result:
        """Cancelling this cancels the work."""
        with self._lock:
            if self._closed:
                raise ModelError(CLOSED)
            future = asyncio.run_coroutine_threadsafe(work(), self._loop)
        try:
            return await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            caller = asyncio.current_task()
            if self._closed and caller and not caller.cancelling():
                raise ModelError(CLOSED) from None
            raise

    def close(self) -> None:
        with self._lock:
            if not self._closed:
                self._closed = True
                self._loop.call_soon_threadsafe(self._closing.set)
        if threading.current_thread() is not self._thread:
            self._thread.join()
