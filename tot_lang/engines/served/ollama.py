"""Ollama, through its native routes."""

import json
import re
from contextlib import suppress
from typing import Any

from tot_lang.engines.base import Capabilities
from tot_lang.engines.served.backend import (
    NO_PENALTIES,
    Finish,
    Reply,
    Request,
    candidates,
    finish_named,
    finish_unsaid,
    mean,
    most_bytes,
    usage,
)
from tot_lang.engines.served.engine import provider_of
from tot_lang.engines.served.http import HttpBackend
from tot_lang.engines.served.retrying import Transient
from tot_lang.engines.served.wording import chat_messages
from tot_lang.errors import ContextOverflow
from tot_lang.query import Choice, Json, Prompt
from tot_lang.shapes.spans import in_standard_words

DEFAULT_CONTEXT = 8192
DEFAULT_PORT = 11434
_LOOPING = re.compile(r"(.{1,40}?)\1{29}\Z", re.DOTALL)
_LONGEST_LOOP = 40 * 30


class Ollama(HttpBackend):
    capabilities = Capabilities(frozenset({"json", "choice"}), ranking=False, seeds=False)
    home = f"http://127.0.0.1:{DEFAULT_PORT}"
    address_env = "OLLAMA_HOST"
    reads_control_tokens = True
    concurrency = 2  # It runs one at a time unless told otherwise, and a queue would eat the timeout.

    @property
    def context(self) -> int:
        return self.spec.settings.context or DEFAULT_CONTEXT

    def completed_address(self, given: str) -> str:
        """Without a scheme, the host and the port each have a default. 0.0.0.0 is how the server listens."""
        given = given.strip().strip("\"'").strip()
        if "://" not in given:
            place, slash, path = given.partition("/")
            place = f"[{place}]" if place.count(":") > 1 and "[" not in place else place
            place = place if re.search(r":\d+$", place) else f"{place}:{DEFAULT_PORT}"
            given = f"http://{place}{slash}{path}"
        return re.sub(r"//(0\.0\.0\.0(?=[:/]|$)|(?=:))", "//127.0.0.1", given, count=1)

    def continues(self, prompt: Prompt) -> bool:
        return not prompt.messages  # Many of its templates close an assistant's turn that was left open.

    def overflow(self, said: str, guess: int) -> ContextOverflow:
        """It may give no figures, and then the size is a guess."""
        return ContextOverflow(max(super().overflow(said, guess).needed, self.context + 1), self.context)

    async def complete(self, request: Request) -> Reply:
        options = {
            "num_predict": request.max_tokens,
            "temperature": request.temperature,
            "seed": request.seed,
            # It reports no candidates if the token that it happens to draw is empty, such as the end token.
            "top_k": 1 if request.top else 0,
            "top_p": 1.0,
            "min_p": 0.0,
            "repeat_penalty": 1.0,
            **NO_PENALTIES,
            "num_ctx": self.context,
            "num_thread": self.spec.settings.threads,
            "num_gpu": self.spec.settings.gpu_layers,
            "stop": list(request.stop) or None,
        }
        body: dict[str, Any] = {
            "model": self.spec.name,
            "options": {name: value for name, value in options.items() if value is not None},
            "stream": False,
            "think": False,
            # Otherwise it drops the middle of a long prompt without a word.
            "truncate": False,
            "shift": False,
            "logprobs": True,
            "top_logprobs": request.top,
        }
        if isinstance(request.shape, Json):
            body["format"] = json.loads(in_standard_words(request.shape.schema))
        elif isinstance(request.shape, Choice):
            body["format"] = {"enum": sorted(request.shape.options)}
        if request.prompt.messages:
            route, body["messages"] = "chat", chat_messages(request.prompt)
        else:  # An empty prompt would only load the model.
            route, body["prompt"], body["raw"] = "generate", request.prompt.text or "\n", True
        url = f"{self.address.removesuffix('/v1').removesuffix('/api')}/api/{route}"
        return await self.call(url, body, lambda data: self._reply(data, request), most_bytes(request))

    def _reply(self, data: Any, request: Request) -> Reply:
        text = data["message"]["content"] if "message" in data else data["response"]
        if isinstance(request.shape, Choice):
            with suppress(ValueError):
                text = option if isinstance(option := json.loads(text), str) else text
        spent = usage(data.get("prompt_eval_count", 0), data.get("eval_count", 0))
        finish: Finish
        if data["done"]:
            is_said = "done_reason" in data
            finish = finish_named(data["done_reason"]) if is_said else finish_unsaid(spent, request)
        elif _LOOPING.search(text[-_LONGEST_LOOP:]):
            finish = "length"  # It cuts a model that repeats one token, as it would on every retry.
        else:
            raise Transient("broke off its reply (its runner ended early)")
        if finish == "length" and spent.requested >= self.context:
            finish = "context"
        entries = data.get("logprobs") or []
        thought = bool(data.get("message", data).get("thinking"))
        return Reply(
            text, finish, spent, mean(each["logprob"] for each in entries), candidates(entries), thought
        )


OLLAMA = provider_of(Ollama)
