"""Ollama, through its native routes."""

import asyncio
import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from tot_lang.engines.base import Capabilities, Traits
from tot_lang.engines.chat_template import LARGE, PLAIN_REQUEST, needs_template, up_to_reply
from tot_lang.engines.provider import ModelSpec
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
from tot_lang.engines.served.http import HttpBackend, Refused
from tot_lang.engines.served.retrying import Transient
from tot_lang.engines.served.wording import chat_messages
from tot_lang.errors import ContextOverflow
from tot_lang.query import Choice, Json, Prompt
from tot_lang.shapes.spans import in_standard_words

DEFAULT_CONTEXT = 8192
DEFAULT_PORT = 11434
_LOOPING = re.compile(r"(.{1,40}?)\1{29}\Z", re.DOTALL)
_LONGEST_LOOP = 40 * 30
_SHOWN_BYTES = 8_000_000  # A model's description lists all its tensors.
_BOS = re.compile(r"\A<(s|bos|\|begin_of_text\||\|startoftext\||\uff5cbegin\u2581of\u2581sentence\uff5c)>")


class _Template(NamedTuple):
    traits: Traits
    before_plain: str = ""  # What goes before a plain prompt.
    leaves_thinking_open: bool = False  # Whatever `think` says, so that its chats too are sent as raw text.


class Ollama(HttpBackend):
    capabilities = Capabilities(frozenset({"json", "choice"}), ranking=False, seeds=False)
    home = f"http://127.0.0.1:{DEFAULT_PORT}"
    address_env = "OLLAMA_HOST"
    reads_control_tokens = True
    concurrency = 2  # It runs one at a time unless told otherwise, and a queue would eat the timeout.

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        self._template: _Template | None = None
        self._reading_template = asyncio.Lock()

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

    async def traits(self) -> Traits:
        return (await self._known_template()).traits

    async def complete(self, request: Request) -> Reply:
        body, template = self._body(request), await self._known_template()
        if isinstance(request.shape, Json):
            body["format"] = json.loads(in_standard_words(request.shape.schema))
        elif isinstance(request.shape, Choice):
            body["format"] = {"enum": sorted(request.shape.options)}
        route = "generate"
        if not request.prompt.messages:  # An empty prompt would only load the model.
            body |= {"prompt": template.before_plain + request.prompt.text or "\n", "raw": True}
        elif template.leaves_thinking_open:
            body |= {"prompt": up_to_reply(await self._rendered(request.prompt)), "raw": True}
        else:
            route, body["messages"] = "chat", chat_messages(request.prompt)
        return await self.call(
            self._url(route), body, lambda data: self._reply(data, request), most_bytes(request)
        )

    async def _known_template(self) -> _Template:
        async with self._reading_template:
            if self._template is None:
                try:
                    self._template = await self._read_template()
                except Refused:  # The call itself will say what is wrong, if anything is.
                    return _Template(Traits())
            return self._template

    async def _read_template(self) -> _Template:
        def is_needed(data: Any) -> bool:
            parameters = int((data.get("model_info") or {}).get("general.parameter_count", LARGE))
            return needs_template(parameters, thinks="thinking" in (data.get("capabilities") or ()))

        if not await self.call(self._url("show"), {"model": self.spec.name}, is_needed, _SHOWN_BYTES):
            return _Template(Traits(wraps_plain=False))
        markup = await self._rendered(Prompt("", PLAIN_REQUEST))
        if not markup:  # An old server, or a model in its cloud.
            return _Template(Traits(wraps_plain=False))
        if markup.strip() == PLAIN_REQUEST[0].content:
            return _Template(Traits(has_template=False, wraps_plain=False))
        opening = up_to_reply(markup)
        return _Template(Traits(has_template=True, wraps_plain=True), opening, opening != markup)

    async def _rendered(self, prompt: Prompt) -> str:
        """The template's output, without the first token, which the server puts before raw text itself."""

        def read(data: Any) -> str:
            return _BOS.sub("", (data.get("_debug_info") or {}).get("rendered_template") or "")

        body = self._body(Request(prompt, 1)) | {
            "messages": chat_messages(prompt),
            "_debug_render_only": True,
        }
        return await self.call(self._url("chat"), body, read)

    def _url(self, route: str) -> str:
        return f"{self.address.removesuffix('/v1').removesuffix('/api')}/api/{route}"

    def _body(self, request: Request) -> dict[str, Any]:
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
        return {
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
