"""A session's log as Server-Sent Events. An event's id is its line number, so a client can rejoin."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from tot_lang.abbreviations import Expander
from tot_lang.errors import InputError, TotError
from tot_lang.server.errors import as_json
from tot_lang.server.progress import lines_from
from tot_lang.server.session import Session

_HEARTBEAT_SECONDS = 15
_GATHERING_SECONDS = 0.03  # So that a quick search is sent in batches.


async def stream(session: Session, after: int, *, follow: bool) -> AsyncIterator[bytes]:
    # The reply has begun, so an error can only end it. Whoever rejoins is then told the cause.
    with contextlib.suppress(TotError):
        async for chunk in _follow(session, after, follow):
            yield chunk
    if session.deleted:
        yield b"event: deleted\ndata: {}\n\n"


def _whole(expander: Expander, lines: list[bytes]) -> list[bytes]:
    try:
        return [expander.whole_line(line) for line in lines]
    except (KeyError, TypeError, ValueError):
        raise InputError("the log is damaged") from None


async def _follow(session: Session, after: int, follow: bool) -> AsyncIterator[bytes]:
    number, offset, told = 0, 0, None
    expander = Expander()
    while not session.closed:
        changed = session.changed
        summary = await session.summary()
        while number < summary.events:
            lines = (await asyncio.to_thread(lines_from, session.folder, offset))[: summary.events - number]
            if not lines:
                return
            numbered = enumerate(_whole(expander, lines), number + 1)
            yield b"".join(b"id: %d\ndata: %s\n" % (n, line) for n, line in numbered if n > after)
            number, offset = number + len(lines), offset + sum(map(len, lines))
        yield b":\n\n" if summary == told else b"event: session\ndata: %s\n\n" % as_json(summary)
        told = summary
        if not follow:
            return
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(changed.wait(), _HEARTBEAT_SECONDS)
        await asyncio.sleep(_GATHERING_SECONDS)
