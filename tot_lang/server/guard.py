"""Who may ask, and how much they may send."""

import ipaddress
import re
import secrets

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tot_lang.errors import InputError
from tot_lang.server.errors import Refusal, refused

TOKEN_VARIABLE = "TOT_TOKEN"
MAX_BODY_BYTES = 1_000_000
# The same for every caller. A browser must have the page before it can send a token.
_PUBLIC = ("/", "/docs", "/openapi.json")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def require_token(host: str, token: str | None) -> None:
    """Refuse to listen where others could ask without one."""
    making = 'python -c "import secrets; print(secrets.token_hex(16))"'
    advice = f"Set {TOKEN_VARIABLE} to at least 16 letters, digits, - or _, as from: {making}"
    if token is None and not is_loopback(host):
        raise InputError(f"'{host}' is not a loopback address, so it needs a token. {advice}")
    if token is not None and not re.fullmatch(r"[\w-]{16,}", token, re.ASCII):
        raise InputError(f"the token is too short or has other characters. {advice}")


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        try:
            self._admit(headers, scope["path"])
            unread = await _body(headers, receive)
        except Refusal as refusal:
            challenge = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else None
            await refused(refusal.status, str(refusal), challenge)(scope, receive, send)
            return

        async def receive_again() -> Message:
            return unread.pop(0) if unread else await receive()

        await self._app(scope, receive_again, send)

    def _admit(self, headers: Headers, path: str) -> None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        # Another site can point its own name at 127.0.0.1. With a token, that gains it nothing.
        if self._token is None and not is_loopback(re.sub(r":\d+$", "", host).strip("[]")):
            raise Refusal(403, f"the Host '{host}' is not a loopback address. Other names need a token.")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise Refusal(403, f"the Origin '{origin}' is not this server")
        if self._token is not None and path not in _PUBLIC:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not secrets.compare_digest(given.encode(), self._token.encode()):
                raise Refusal(401, "the token is missing or wrong. Send it as Authorization: Bearer TOKEN.")


async def _body(headers: Headers, receive: Receive) -> list[Message]:
    """Counted as it comes, since a body in chunks declares no length."""
    messages: list[Message] = []
    declared, size = int(headers.get("content-length", 0)), 0
    while max(declared, size) <= MAX_BODY_BYTES:
        if messages and not messages[-1].get("more_body"):
            return messages
        messages.append(await receive())
        size += len(messages[-1].get("body", b""))
    raise Refusal(413, f"the body is longer than {MAX_BODY_BYTES:,} bytes")
