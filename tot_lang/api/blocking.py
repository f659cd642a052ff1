"""Calling async code from ordinary code, even inside a notebook's running event loop."""

import asyncio
import concurrent.futures
import contextlib
from collections.abc import Coroutine
from typing import Any, TypeVar

from tot_lang.concurrency import in_thread

T = TypeVar("T")


def block_on(coroutine: Coroutine[Any, Any, T]) -> T:
    """Ctrl-C cancels the coroutine, lets it clean up, and is then raised."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _on_another_thread(coroutine)
    return asyncio.run(coroutine)


def _on_another_thread(coroutine: Coroutine[Any, Any, T]) -> T:
    started: concurrent.futures.Future[asyncio.Task[Any] | None] = concurrent.futures.Future()

    async def main() -> T:
        started.set_result(asyncio.current_task())
        return await coroutine

    outcome = in_thread(lambda: asyncio.run(main()))
    try:
        # Short waits, since Windows delivers no Ctrl-C during an endless one.
        while not outcome.done():
            concurrent.futures.wait([outcome], timeout=0.2)
    except KeyboardInterrupt:
        if task := started.result():
            with contextlib.suppress(RuntimeError):  # Its loop may have just closed.
                task.get_loop().call_soon_threadsafe(task.cancel)
        concurrent.futures.wait([outcome])
        raise
    return outcome.result()
