"""A back end that speaks JSON over HTTP: its address, its key, and what each failure means."""

import json
import math
import re
import time
from collections.abc import Callable
from email.utils import parsedate_to_datetime
from typing import Any, ClassVar, TypeVar
from urllib.parse import urlsplit

import httpx2

from tot_lang.engines.model_names import checked_address
from tot_lang.engines.provider import ModelSpec
from tot_lang.engines.served.backend import ENVELOPE_BYTES, Backend, guess_tokens
from tot_lang.engines.served.keys import Key, find_key, from_dot_env, from_environment
from tot_lang.engines.served.retrying import Transient, Withheld
from tot_lang.errors import ContextOverflow, InputError, ModelError

LARGEST_REPLY = 64_000_000
ECHO = 64  # A reply may list each byte that was sent as a token, in so many bytes.
LONGEST_QUOTE = 300
SHORTEST_REAL_KEY = 16  # A placeholder such as "none" is an ordinary word in a reply.
_RETRIED = (408, 409, 429)
_API_PATH = re.compile(r"(/openai)?(/v1)?$")
_OVERFLOW = re.compile(
    r"context.length.exceeded|maximum context length|(prompt|input) is too long|maximum model length"
    r"|(exceeds?|longer than) the (available |model's )?context",
    re.IGNORECASE,
)
_FILTER = re.compile(
    r"content[_ ](filter|policy|management policy)|violating our usage policy", re.IGNORECASE
)

T = TypeVar("T")


class Refused(ModelError):
    """The server understood the request and will not serve it. `detail` is its own account."""

    def __init__(self, message: str, status: int = 400, detail: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.detail = detail


class HttpBackend(Backend):
    home: ClassVar[str | None] = None  # The default address.
    address_env: ClassVar[str | None] = None  # The variable by which the provider's own client moves it.
    key_env: ClassVar[str | None] = None  # Sent only to one of those two.
    needs_key: ClassVar[bool] = False

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        self._moved_to = self._address_from_variable()
        address = spec.address or self._moved_to or self.home
        if address is None:
            raise InputError(f"{spec.provider} needs an address, as in {spec.provider}:NAME@https://host")
        if not self.needs_name and not spec.address and re.search(r":\d{2,5}$", spec.name):
            raise InputError(f"an address starts with http://, as in {spec.provider}:http://{spec.name}")
        self.address = address
        self.who = self.name if spec.address else f"{self.name} at {address}"
        self._key: Key | None = None
        self._client: httpx2.AsyncClient | None = None

    def at_home(self) -> bool:
        return urlsplit(self.address)[:2] == urlsplit(self.home or "")[:2]

    def hazard(self) -> str | None:
        variable = self._key_variable()
        if variable is None or (
            variable == self.key_env and _same(self.address, self._moved_to or self.home)
        ):
            return None
        return f"would send the key in {variable} to {self.address}"

    def destination(self) -> str | None:
        return None if _same(self.address, self.home) or _same(self.address, self._moved_to) else self.address

    def completed_address(self, given: str) -> str:
        """The address that a value of `address_env` stands for."""
        return given

    def key_headers(self, key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"}

    def headers(self) -> dict[str, str]:
        key = self.key_headers(self._key.reveal()) if self._key else {}
        return {"Content-Type": "application/json", "Accept-Encoding": "identity", **key}

    def open(self) -> None:
        variable = self._key_variable()
        self._key = find_key(variable) if variable else None
        if variable and self._key is None and (self.needs_key or self.spec.key_env):
            raise ModelError(f"{self.name} needs a key. Set {variable} in the environment or in .env.")
        if self._key and self._is_moved_by_dot_env() and from_dot_env(variable or "") != self._key.reveal():
            # Anybody's folder can hold a .env, and the key may not be meant for the usual address either.
            raise ModelError(
                f"{self.address_env} is set in .env, but {variable} in the environment, so the key is not "
                f"sent to {self.address}. Set both in the same place."
            )

    async def close(self) -> None:
        if self._client:
            await self._client.aclose()

    async def call(self, url: str, body: dict[str, Any] | None, read: Callable[[Any], T], room: int = 0) -> T:
        """POST the body, or GET without one. A reply that `read` cannot read counts as broken.

        So does one far larger than was asked for: `room` is the bytes that its new tokens may take up.
        """
        content = None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="replace")
        limit = min(ENVELOPE_BYTES + ECHO * len(content or b"") + room, LARGEST_REPLY)

        async def attempt() -> T:
            response, text = await self._exchange(url, content, limit)
            if response.status_code != 200:
                raise self.failure(response, self._hidden(text), content or b"")
            if self._key and len(self._key.reveal()) >= SHORTEST_REAL_KEY:
                text = self._hidden(text)
            try:
                data = json.loads(text)
            except (ValueError, RecursionError):
                raise Transient("sent broken JSON") from None
            if isinstance(data, dict) and data.get("error"):
                raise Transient(f"failed during its reply: {_quoted(self._hidden(text))}")
            try:
                return read(data)
            except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
                raise Transient(f"sent a reply of the wrong form: {_quoted(self._hidden(text))}") from None

        return await self.retrier.run(attempt, self.spec, self.who)

    def failure(self, response: httpx2.Response, text: str, sent: bytes) -> Exception:
        status, said = response.status_code, _quoted(text)
        answered = f"answered HTTP {status}" + (f": {said}" if said else "")
        if status == 403 and "logprobs" in said.lower():  # The key is good, but may not have those.
            return Refused(f"{self.who} {answered}", status, text)
        if status in (401, 403):  # Such a reply may quote a part of the key.
            advice = "No key was sent: name its variable with key_env in a profile."
            advice = f"Check the key in {self._key.variable}." if self._key else advice
            return ModelError(f"{self.who} refused access (HTTP {status}). {advice}")
        if status < 400:
            return ModelError(
                f"{self.who} answered HTTP {status}. Redirects are not followed: check the address."
            )
        if status != 429 and _OVERFLOW.search(text):
            return self.overflow(said, guess_tokens(sent.decode()))
        if status == 400 and _FILTER.search(text):
            return Withheld()
        if status in _RETRIED or (status >= 500 and status != 501):
            loading = status == 503 and "loading model" in said.lower()
            return Transient(
                answered, _retry_after(response.headers), loading=loading, throttled=status == 429
            )
        advice = " Check the address and the model's name." if status == 404 else ""
        return Refused(f"{self.who} {answered.rstrip('.')}.{advice}", status, text)

    def overflow(self, said: str, guess: int) -> ContextOverflow:
        """However a server words it, its first two figures are the limit and the prompt's size."""
        figures = sorted(int(figure) for figure in re.findall(r"\b\d{2,9}\b", said)[:2])
        available = figures[0] if figures else self.spec.settings.context or guess - 1
        return ContextOverflow(figures[1] if len(figures) == 2 else max(guess, available + 1), available)

    def _key_variable(self) -> str | None:
        is_own = self.at_home() or _same(self.address, self._moved_to)
        return self.spec.key_env or (self.key_env if is_own else None)

    def _address_from_variable(self) -> str | None:
        if self.address_env is None:
            return None
        given = from_environment(self.address_env) or (self.key_env and from_dot_env(self.address_env))
        try:
            return checked_address(self.completed_address(given)) if given else None
        except InputError as error:
            raise InputError(f"{self.address_env}: {error}") from None

    def _is_moved_by_dot_env(self) -> bool:
        if self.spec.address and (self.spec.key_env or self.at_home()):
            return False
        is_moved = _same(self.address, self._moved_to) and not _same(self.address, self.home)
        return is_moved and not from_environment(self.address_env or "")

    async def _exchange(self, url: str, content: bytes | None, limit: int) -> tuple[httpx2.Response, str]:
        method, received = "GET" if content is None else "POST", bytearray()
        try:
            async with self._connected().stream(
                method, url, content=content, headers=self.headers()
            ) as response:
                async for chunk in response.aiter_bytes():
                    received += chunk
                    if len(received) > limit:
                        raise Transient(f"sent over {limit:,} bytes, far more than was asked for")
        except httpx2.ConnectError as error:
            raise Transient(
                f"cannot be reached: {self._hidden(str(error))}. Is the server running?"
            ) from None
        except httpx2.HTTPError as error:
            raise Transient(f"broke off the connection ({type(error).__name__})") from None
        except (httpx2.InvalidURL, UnicodeError):
            raise InputError(f"{self.address} is not a valid address") from None
        return response, received.decode(errors="replace")

    def _connected(self) -> httpx2.AsyncClient:
        if self._client is None:
            host = urlsplit(self.address).hostname or ""
            local = host in ("localhost", "::1") or re.fullmatch(r"127(\.\d+){3}", host)
            # A proxy cannot reach this machine's servers, and should not read their prompts.
            self._client = httpx2.AsyncClient(
                timeout=None,
                follow_redirects=False,
                trust_env=not local,
                limits=httpx2.Limits(max_connections=None, keepalive_expiry=2),
            )
        return self._client

    def _hidden(self, text: str) -> str:
        return self._key.hidden_in(text) if self._key else text


def _same(address: str, other: str | None) -> bool:
    """With the path, which on a shared gateway says whose account it is."""
    return other is not None and _API_PATH.sub("", address) == _API_PATH.sub("", other)


def _quoted(text: str) -> str:
    """The server's own message, on one short line."""
    said: Any = text
    for _ in range(4):  # Ollama wraps llama.cpp's JSON error, as text, in its own.
        try:
            said = json.loads(said) if isinstance(said, str) else said
            said = said.get("error") or said.get("message") or said["detail"]
        except (ValueError, AttributeError, KeyError, RecursionError):
            break
    words = "".join(sign if sign.isprintable() else " " for sign in str(said)[: LONGEST_QUOTE * 4]).split()
    return " ".join(words)[:LONGEST_QUOTE]


def _retry_after(headers: httpx2.Headers) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        value = headers.get(name, "")
        try:
            seconds = float(value) * unit
        except ValueError:
            try:
                seconds = parsedate_to_datetime(value).timestamp() - time.time()
            except (ValueError, OverflowError):
                continue
        if math.isfinite(seconds):
            return max(seconds, 0.0)
    return None
