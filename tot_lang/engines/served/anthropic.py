"""Anthropic's Messages API."""

from typing import Any

from tot_lang.engines.base import Capabilities
from tot_lang.engines.served.adaptive import AdaptiveBackend
from tot_lang.engines.served.backend import Reply, Request, finish_named, usage
from tot_lang.engines.served.engine import provider_of
from tot_lang.engines.served.strict_schema import strict_schema, unwrapped
from tot_lang.engines.served.wording import chat_messages
from tot_lang.query import Json, Spent


class Anthropic(AdaptiveBackend):
    capabilities = Capabilities(frozenset({"json"}), probabilities=False, ranking=False, seeds=False)
    home = "https://api.anthropic.com"
    address_env = "ANTHROPIC_BASE_URL"
    key_env = "ANTHROPIC_API_KEY"
    needs_key = True

    def key_headers(self, key: str) -> dict[str, str]:
        return {"x-api-key": key}

    def headers(self) -> dict[str, str]:
        return super().headers() | {"anthropic-version": "2023-06-01"}

    def lowered(self, request: Request) -> tuple[str, dict[str, Any]]:
        messages = chat_messages(request.prompt)
        body: dict[str, Any] = {
            "model": self.spec.name,
            "max_tokens": request.max_tokens,
            "temperature": min(request.temperature, 1.0),
            "messages": [turn for turn in messages if turn["role"] != "system"],
        }
        if system := "\n\n".join(turn["content"] for turn in messages if turn["role"] == "system"):
            # Every query of a tree has the same one.
            body["system"] = [{"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}]
        if isinstance(request.shape, Json):
            schema = strict_schema(request.shape.schema)
            body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        return f"{self.address.removesuffix('/v1')}/v1/messages", body

    def reply(self, data: Any, request: Request) -> Reply:
        finish = finish_named(data["stop_reason"])
        text = "".join(block["text"] for block in data["content"] if block["type"] == "text")
        return Reply(
            unwrapped(request.shape.schema, text) if isinstance(request.shape, Json) else text,
            finish,
            anthropic_usage(data["usage"]),
            thought=any(block["type"].endswith("thinking") for block in data["content"]),
        )


def anthropic_usage(counts: Any, cost: float | None = None) -> Spent:
    """Its `input_tokens` leaves out what was read from the cache or written to it."""
    cached = counts.get("cache_read_input_tokens") or 0
    read = counts["input_tokens"] + cached + (counts.get("cache_creation_input_tokens") or 0)
    return usage(read, counts["output_tokens"], cached, cost)


ANTHROPIC = provider_of(Anthropic)
