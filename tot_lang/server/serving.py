"""Listening, and stopping so that every search can go on later."""

import asyncio
import socket
from collections.abc import Callable

import uvicorn

from tot_lang.errors import InputError
from tot_lang.server.app import build_app
from tot_lang.server.catalog import Catalog
from tot_lang.server.sessions import Caps, Sessions

_CLOSING_SECONDS = 5


class Server(uvicorn.Server):
    """Made on the loop that will serve. `on_ready` gets the address once requests are answered."""

    def __init__(self, catalog: Catalog, caps: Caps, token: str, on_ready: Callable[[str], object]) -> None:
        self._sessions = Sessions(catalog, caps)
        self._on_ready = on_ready
        config = uvicorn.Config(
            build_app(self._sessions, token),
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=_CLOSING_SECONDS,
        )
        super().__init__(config)

    async def listen(self, host: str, port: int) -> None:
        with _bound(host, port) as listener:
            await self.serve([listener])

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        for listener in sockets or ():
            host, port = listener.getsockname()[:2]
            self._on_ready(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # First, since uvicorn waits for open streams, and these end only with their sessions.
        await asyncio.wait([asyncio.create_task(self._sessions.close())], timeout=_CLOSING_SECONDS)
        await super().shutdown(sockets)


def _bound(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise InputError(
            f"cannot listen on {host}:{port}: {cause}. Choose another --port or --host."
        ) from None
    # Or a reply's body waits for the client to acknowledge its head, which can take 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
