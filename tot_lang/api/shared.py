"""What all the calls of a loaded tree share, across threads and event loops."""

import asyncio
import contextlib
import os
import threading
from collections import deque
from collections.abc import AsyncIterator
from concurrent.futures import Future

from tot_lang.concurrency import in_thread
from tot_lang.engines.base import Engine, EngineSettings
from tot_lang.engines.registry import DEFAULT_MODEL, check_model, open_engine

Model = str | os.PathLike[str] | Engine


class SharedModel:
    """Loads its engine once, when a search first needs it."""

    def __init__(self, model: Model | None, settings: EngineSettings, runtime: str | None) -> None:
        self.runtime = runtime
        self.settings = settings
        self._borrowed = model if isinstance(model, Engine) else None
        self.name = model.name if isinstance(model, Engine) else os.fspath(model or DEFAULT_MODEL)
        if self._borrowed is None:
            check_model(self.name, runtime)
        self._opening: Future[Engine] | None = None
        self._lock = threading.Lock()

    async def engine(self) -> Engine:
        if self._borrowed is not None:
            return self._borrowed
        with self._lock:
            if self._opening is None or (self._opening.done() and self._opening.exception()):
                self._opening = in_thread(lambda: open_engine(self.name, self.settings, self.runtime))
            opening = self._opening
        return opening.result() if opening.done() else await asyncio.wrap_future(opening)

    def close(self) -> None:
        with self._lock:
            opening, self._opening = self._opening, None
        if opening is not None:
            opening.add_done_callback(lambda done: None if done.exception() else done.result().close())


class Turns:
    """A semaphore for tasks of different event loops, which asyncio's is not."""

    def __init__(self, count: int) -> None:
        self._free = count
        self._waiting: deque[Future[None]] = deque()
        self._lock = threading.Lock()

    @contextlib.asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        turn: Future[None] = Future()
        with self._lock:
            self._waiting.append(turn)
            self._hand_out()
        try:
            if not turn.done():
                await asyncio.wrap_future(turn)
            yield
        finally:
            with self._lock:
                if not turn.cancel():
                    self._free += 1
                    self._hand_out()

    def _hand_out(self) -> None:
        while self._free and self._waiting:
            turn = self._waiting.popleft()
            if turn.set_running_or_notify_cancel():
                self._free -= 1
                turn.set_result(None)
