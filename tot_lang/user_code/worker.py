"""The process in which named code runs. It takes pickled requests on stdin and replies on stdout."""

import functools
import inspect
import os
import pickle
import sys
from typing import IO, Any

from tot_lang.code import Reference, describe, users_traceback


def send(stream: IO[bytes], data: bytes) -> None:
    stream.write(len(data).to_bytes(8) + data)
    stream.flush()


def receive(stream: IO[bytes]) -> bytes:
    """Raises EOFError if the other side has gone."""
    head = stream.read(8)
    data = stream.read(size := int.from_bytes(head))
    if len(head) < 8 or len(data) < size:
        raise EOFError
    return data


@functools.cache
def _function(reference: Reference, method: str | None) -> Any:
    target = reference.load()
    if method is None:
        return target
    return getattr(target() if isinstance(target, type) else target, method)


def _run(request: bytes, references: list[Reference]) -> bytes:
    try:
        index, method, arguments, named = pickle.loads(request)
        result = _function(references[index], method)(*arguments, **named)
        if inspect.iscoroutine(result):
            import asyncio

            result = asyncio.run(result)
    except BaseException as error:
        return pickle.dumps(("raised", (describe(error), users_traceback(error))))
    try:
        return pickle.dumps(("returned", result))
    except Exception as error:
        return pickle.dumps(("unsendable", describe(error)))


def main() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    # A check that prints or reads must not touch the pipes.
    os.dup2(nowhere, 0)
    os.dup2(2, 1)
    if sys.platform != "win32":
        # A check's forked child would hold the pipes open, and so hide the end of this process.
        pipes = (requests.fileno(), replies.fileno())
        os.register_at_fork(after_in_child=lambda: [os.dup2(nowhere, pipe, False) for pipe in pipes])
    try:
        sys.path[:], references = pickle.loads(receive(requests))
        for reference in references:
            reference.module()
        send(replies, b"ready")
        while True:
            reply = _run(receive(requests), references)
            sys.stdout.flush()
            send(replies, reply)
    except (EOFError, BrokenPipeError):
        os._exit(0)
