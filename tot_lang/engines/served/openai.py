"""OpenAI's chat API, and the services that copy it."""

from typing import Any, ClassVar
from urllib.parse import urlsplit

import httpx2

from tot_lang.engines.base import Capabilities
from tot_lang.engines.served.adaptive import AdaptiveBackend
from tot_lang.engines.served.backend import (
    Reply,
    Request,
    candidates,
    finish_named,
    finish_unsaid,
    guess_prompt,
    guess_tokens,
    mean,
    usage,
)
from tot_lang.engines.served.engine import provider_of
from tot_lang.engines.served.retrying import Transient, Withheld
from tot_lang.engines.served.strict_schema import strict_schema, unwrapped
from tot_lang.engines.served.wording import chat_messages
from tot_lang.errors import ModelError
from tot_lang.query import Json, Regex, Shape

ROOM_TO_FINISH = 16
_AZURE_HOSTS = (".openai.azure.com", ".services.ai.azure.com", ".cognitiveservices.azure.com")
_CAPS = ("max_tokens", "max_completion_tokens")


class Compatible(AdaptiveBackend):
    """An unknown server may ignore a schema without a word, so none is sent."""

    capabilities = Capabilities(frozenset(), ranking=False, seeds=False)
    remarks: ClassVar[tuple[str, ...]] = ("votes instead, if its model turns out to give no probabilities.",)
    optional: ClassVar[tuple[str, ...]] = ("temperature", "seed", "logprobs", "top_logprobs", *_CAPS)
    base_path: ClassVar[str] = "/v1"  # For an address without a path.
    cap: ClassVar[str] = "max_tokens"

    @property
    def base(self) -> str:
        address = self.address.removesuffix("/chat/completions")
        return address if urlsplit(address).path else address + self.base_path

    def lowered(self, request: Request) -> tuple[str, dict[str, Any]]:
        body = self.sampling(request) | {"messages": chat_messages(request.prompt)}
        if self.gives_probabilities:
            body |= {"logprobs": True} | ({"top_logprobs": request.top} if request.top else {})
        return f"{self.base}/chat/completions", body | (
            self.enforcing(request.shape) if request.shape else {}
        )

    def sampling(self, request: Request) -> dict[str, Any]:
        caps = [cap for cap in (self.cap, *_CAPS) if cap not in self.dropped]
        if not caps:
            raise ModelError(f"{self.who} refuses to limit a reply to {request.max_tokens} tokens")
        temperature = min(request.temperature, 2.0)
        return {
            "model": self.spec.name,
            caps[0]: request.max_tokens,
            "temperature": temperature,
            "seed": request.seed,
        }

    def enforcing(self, shape: Shape) -> dict[str, Any]:
        assert isinstance(shape, Json)
        schema = {"name": "reply", "strict": True, "schema": strict_schema(shape.schema)}
        return {"response_format": {"type": "json_schema", "json_schema": schema}}

    def reply(self, data: Any, request: Request) -> Reply:
        choice, counts = data["choices"][0], data.get("usage") or {}
        is_said = "finish_reason" in choice
        said = finish_named(choice["finish_reason"]) if is_said else None  # A filtered one has no message.
        message = choice["message"]
        text = message.get("content") or ""
        entries = (choice.get("logprobs") or {}).get("content") or []
        hidden = (counts.get("completion_tokens_details") or {}).get("reasoning_tokens")
        spent = usage(
            counts.get("prompt_tokens") or guess_prompt(request.prompt),
            counts.get("completion_tokens", guess_tokens(text)),
            (counts.get("prompt_tokens_details") or counts).get("cached_tokens"),
        )
        thought = bool(hidden or message.get("reasoning_content") or message.get("reasoning"))
        finish = said or finish_unsaid(spent, request)
        if message.get("refusal"):
            raise Withheld
        if choice.get("error"):
            raise Transient("failed during its reply")
        # vLLM and SGLang write null for a reply that a stop string ended at once, and name that string.
        is_explained = thought or entries or choice.get("stop_reason") or choice.get("matched_stop")
        if message.get("content") is None and finish == "stop" and not is_explained:
            raise Transient("sent a null reply")
        if request.top and text and not candidates(entries):
            self.gives_probabilities = False
        return Reply(
            self.unwrapped(request, text),
            finish,
            spent,
            mean(entry["logprob"] for entry in entries),
            candidates(entries),
            thought,
            () if counts else (f"{self.name} reports no usage, so its token counts are guesses",),
        )

    def unwrapped(self, request: Request, text: str) -> str:
        return unwrapped(request.shape.schema, text) if isinstance(request.shape, Json) else text


class OpenAI(Compatible):
    capabilities = Capabilities(frozenset({"json"}), ranking=False, seeds=False)
    home: ClassVar[str | None] = "https://api.openai.com/v1"
    address_env = "OPENAI_BASE_URL"
    key_env = "OPENAI_API_KEY"
    needs_key = True
    cap = "max_completion_tokens"

    async def complete(self, request: Request) -> Reply:
        cap = max(request.max_tokens, self.least_cap)
        try:
            return await super().complete(request)
        except OutOfTokens:
            if cap < ROOM_TO_FINISH:  # Even one that does not think needs a few tokens to end its message.
                self.least_cap = max(self.least_cap, ROOM_TO_FINISH)
                return await self.complete(request)
            return Reply("", "length", usage(guess_prompt(request.prompt), request.max_tokens), thought=True)

    def failure(self, response: httpx2.Response, text: str, sent: bytes) -> Exception:
        # A reasoning model that spends its cap on thinking may answer 400 and not an empty reply.
        if response.status_code == 400 and "could not finish the message" in text.lower():
            return OutOfTokens()
        return super().failure(response, text, sent)


class OutOfTokens(Exception):
    pass


class Azure(OpenAI):
    home = None
    address_env = "AZURE_OPENAI_ENDPOINT"
    key_env = "AZURE_OPENAI_API_KEY"
    base_path = "/openai/v1"

    def at_home(self) -> bool:
        parts = urlsplit(self.address)
        return parts.scheme == "https" and (parts.hostname or "").endswith(_AZURE_HOSTS)

    def completed_address(self, given: str) -> str:
        return _below(given, self.base_path)

    def key_headers(self, key: str) -> dict[str, str]:
        return {"api-key": key}


class Groq(Compatible):
    capabilities = Capabilities(frozenset({"json"}), probabilities=False, ranking=False, seeds=False)
    remarks = ("enforces JSON on some models only; on the others, replies are checked and retried.",)
    home = "https://api.groq.com/openai/v1"
    address_env = "GROQ_BASE_URL"
    key_env = "GROQ_API_KEY"
    needs_key = True
    base_path = "/openai/v1"
    cap = "max_completion_tokens"

    def completed_address(self, given: str) -> str:
        return _below(given, self.base_path)


class Together(Compatible):
    """It has log-probabilities, but in a form of its own that is not documented for chat."""

    capabilities = Capabilities(frozenset({"json", "regex"}), probabilities=False, ranking=False, seeds=False)
    remarks = ("enforces shapes on some models only; on the others, replies are checked and retried.",)
    home = "https://api.together.xyz/v1"
    address_env = "TOGETHER_BASE_URL"
    key_env = "TOGETHER_API_KEY"
    needs_key = True

    def enforcing(self, shape: Shape) -> dict[str, Any]:
        if isinstance(shape, Regex):
            return {"response_format": {"type": "regex", "pattern": shape.pattern}}
        return super().enforcing(shape)


def _below(address: str, path: str) -> str:
    """These providers' own clients add the path to whatever the variable holds."""
    return address.rstrip("/").removesuffix(path) + path


COMPATIBLE = provider_of(Compatible)
OPENAI = provider_of(OpenAI)
AZURE = provider_of(Azure)
GROQ = provider_of(Groq)
TOGETHER = provider_of(Together)
