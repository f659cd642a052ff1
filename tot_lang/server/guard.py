"""Who may ask, and how much they may send."""

import asyncio
import contextlib
import secrets

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tot_lang.server.errors import refused
from tot_lang.server.refusal import Refusal

MAX_BODY_BYTES = 1_000_000
_DISCARDING_SECONDS = 30
_STALLED_SECONDS = 1
# The same for every caller. A browser must have the page before it can send a token.
_PUBLIC = ("/", "/docs", "/openapi.json")


class Guard:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        unread: list[Message] = []
        try:
            self._admit(headers, scope["path"])
            _require_short(int(headers.get("content-length", 0)))
            size = 0  # Counted as it comes, since a body in chunks declares no length.
            while not unread or unread[-1].get("more_body"):
                unread.append(await receive())
                _require_short(size := size + len(unread[-1].get("body", b"")))
        except Refusal as refusal:
            is_sending = unread[-1].get("more_body") if unread else "expect" not in headers
            if is_sending:
                await _discard_body(receive)
            challenge = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else None
            await refused(scope["path"], refusal, challenge)(scope, receive, send)
            return

        async def receive_again() -> Message:
            return unread.pop(0) if unread else await receive()

        await self._app(scope, receive_again, send)

    def _admit(self, headers: Headers, path: str) -> None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise Refusal(403, f"the Origin '{origin}' is not this server")
        if path not in _PUBLIC:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not secrets.compare_digest(given.encode(), self._token.encode()):
                raise Refusal(
                    401,
                    "the token is missing or wrong. It is in the link that tot serve prints; "
                    "send it as Authorization: Bearer TOKEN.",
                )


def _require_short(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise Refusal(413, f"the body is longer than {MAX_BODY_BYTES:,} bytes")


async def _discard_body(receive: Receive) -> None:
    """Most clients read no reply until they have sent all, and would see only a broken pipe."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_DISCARDING_SECONDS):
            while (await asyncio.wait_for(receive(), _STALLED_SECONDS)).get("more_body"):
                pass
