"""Running a tree's code under a time limit: named code in killable workers, live code in threads."""

import asyncio
import inspect
import os
import pickle
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from tot_lang.code import Code, Reference, describe, users_traceback
from tot_lang.concurrency import in_thread
from tot_lang.errors import ConfigError, Diagnostic
from tot_lang.processes import GuardedPython
from tot_lang.user_code.worker import receive, send

MAX_WORKERS = 8
PATIENCE = 0.3  # Seconds that a call waits for a busy worker.
LOADING_SECONDS = 600  # For a worker's imports, which no check's own timeout covers.


@dataclass(frozen=True)
class Unknown:
    """The code raised, hung or crashed, so it has given no verdict."""

    reason: str
    traceback: str = field(default="", compare=False)  # Only if it raised: the user's frames and the error.

    @classmethod
    def raised(cls, error: BaseException) -> "Unknown":
        return cls(f"raised {describe(error)}", users_traceback(error))


class _Worker:
    def __init__(self) -> None:
        self.child = GuardedPython("tot_lang.user_code.worker")
        self.ready = False
        self.overdue = False

    def exchange(self, message: bytes, timeout: float) -> bytes:
        """The timer is on this side, where no check can stop it. Raises EOFError or OSError."""
        timer = threading.Timer(timeout, self._expire)
        timer.daemon = True
        timer.start()
        try:
            send(self.child.stdin, message)
            return receive(self.child.stdout)
        finally:
            timer.cancel()
            timer.join()

    def _expire(self) -> None:
        self.overdue = True
        self.child.kill()


def _close_all(workers: list[_Worker]) -> None:
    while workers:
        workers.pop().child.close()


@dataclass
class _Job:
    request: bytes
    timeout: float
    worker: _Worker | None = None
    cancelled: bool = False


class CodeRunner:
    """Shared by all the calls of one loaded tree, from any thread or event loop."""

    def __init__(self, code: Iterable[Code]) -> None:
        self._references: list[Reference] = list(
            dict.fromkeys(one.reference for one in code if one.reference)
        )
        self._threads = ThreadPoolExecutor(min(MAX_WORKERS, max(2, os.cpu_count() or 1)), "tot-check")
        self._idle: list[_Worker] = []
        self._busy = 0
        self._lock = threading.Condition()
        weakref.finalize(self, _close_all, self._idle)  # Few programs close their trees.

    def serves(self, code: Iterable[Code]) -> bool:
        return all(one.reference is None or one.reference in self._references for one in code)

    async def call(
        self, code: Code, subject: tuple[Any, ...], named: Mapping[str, Any], timeout: float, method: str = ""
    ) -> Any:
        """What the function (or the object's method) returns, or Unknown."""
        if code.reference is None:
            function = getattr(code.target, method) if method else code.target
            return await _call_live(lambda: function(*subject, **named), timeout)
        try:
            request = pickle.dumps(
                (self._references.index(code.reference), method or None, subject, dict(named))
            )
        except Exception as error:
            raise _unsendable(code, "is given", describe(error)) from None
        job = _Job(request, timeout)
        try:
            reply = await asyncio.wrap_future(self._threads.submit(self._run, job))
        except asyncio.CancelledError:
            with self._lock:
                job.cancelled = True
                if job.worker:
                    job.worker.child.kill()
            raise
        if isinstance(reply, Unknown):
            return reply
        try:
            how, value = pickle.loads(reply)
        except Exception as error:
            how, value = "unsendable", describe(error)
        if how == "unsendable":
            raise _unsendable(code, "returns", value)
        return value if how == "returned" else Unknown(f"raised {value[0]}", value[1])

    async def warm_up(self, code: Code) -> None:
        """Start a worker, so that importing a heavy library does not count against a short budget."""
        if code.reference is not None and not self._idle:
            await self.call(code, (), {}, 60, "__repr__")

    def _run(self, job: _Job) -> bytes | Unknown:
        with self._lock:
            # Most calls take less time than starting another worker would.
            self._lock.wait_for(lambda: self._idle or not self._busy, PATIENCE)
            if job.cancelled:
                self._lock.notify()
                return Unknown("was cancelled")
            self._busy += 1
            worker = job.worker = self._idle.pop() if self._idle else _Worker()
        reply = self._exchange(worker, job)
        with self._lock:
            job.worker = None
            self._busy -= 1
            self._lock.notify()
            if not (job.cancelled or worker.overdue or isinstance(reply, Unknown)):
                self._idle.append(worker)
                return reply
        worker.child.close()
        return reply

    def _exchange(self, worker: _Worker, job: _Job) -> bytes | Unknown:
        try:
            if not worker.ready:
                worker.exchange(pickle.dumps((sys.path, self._references)), LOADING_SECONDS)
                worker.ready = True
        except (EOFError, OSError):
            return Unknown("could not be loaded in a worker process")
        try:
            return worker.exchange(job.request, job.timeout)
        except (EOFError, OSError):
            return _timed_out(job.timeout) if worker.overdue else Unknown("crashed its process")

    def close(self) -> None:
        with self._lock:
            _close_all(self._idle)


def _timed_out(timeout: float) -> Unknown:
    return Unknown(f"timed out after {timeout:g} s")


def _unsendable(code: Code, verb: str, cause: str) -> ConfigError:
    message = f"{code.name} runs in a worker process, but what it {verb} cannot be pickled: {cause}"
    return ConfigError(
        [Diagnostic(code.place, message, "Use plain data, or classes defined at a file's top.")]
    )


async def _call_live(call: Callable[[], Any], timeout: float) -> Any:
    def guarded() -> Any:
        try:
            return call()
        except BaseException as error:
            return Unknown.raised(error)

    try:
        async with asyncio.timeout(timeout) as limit:
            result = await asyncio.wrap_future(in_thread(guarded))
            return await result if inspect.isawaitable(result) else result
    except Exception as error:
        return _timed_out(timeout) if limit.expired() else Unknown.raised(error)
