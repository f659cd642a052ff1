"""vLLM and SGLang: OpenAI's routes, with constraints and exact log-probabilities added."""

import asyncio
import json
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from tot_lang.engines.base import Capabilities, Traits
from tot_lang.engines.chat_template import PLAIN_REQUEST, up_to_reply
from tot_lang.engines.provider import ModelSpec
from tot_lang.engines.served.backend import Reply, Request, Scores, mean
from tot_lang.engines.served.engine import provider_of
from tot_lang.engines.served.gbnf import to_gbnf
from tot_lang.engines.served.http import Refused
from tot_lang.engines.served.openai import Compatible
from tot_lang.engines.served.token_paths import TokenPaths, Tokens
from tot_lang.engines.served.wording import chat_messages
from tot_lang.query import Choice, Grammar, Json, Passage, Prompt, Regex, Shape, Spent, unanchored
from tot_lang.shapes.spans import in_standard_words

TOP_TOKENS = 20
_NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}


class GpuServer(Compatible):
    remarks: ClassVar[tuple[str, ...]] = ()
    concurrency = 64
    reads_control_tokens = True

    @property
    def root(self) -> str:
        return self.base.removesuffix("/v1")

    def continues(self, prompt: Prompt) -> bool:
        return True

    def enforces(self, shape: Shape) -> bool:
        return super().enforces(shape) and (isinstance(shape, Json) or to_gbnf(shape) is not None)

    @abstractmethod
    def constraint(self, kind: str, value: str) -> dict[str, Any]:
        """The fields that enforce a `json` schema, a `regex` or a `grammar`."""

    def lowered(self, request: Request) -> tuple[str, dict[str, Any]]:
        # Without these, the model's own generation settings would cut the distribution short.
        body = self.sampling(request) | {"top_p": 1.0, "top_k": -1, "min_p": 0.0, "stop": list(request.stop)}
        body |= {"repetition_penalty": 1.0} | self._shaped(request)
        if not request.prompt.messages:
            body |= {"prompt": request.prompt.text or "\n", "logprobs": request.top or 1}
            return f"{self.base}/completions", body
        messages = chat_messages(request.prompt)
        if request.prompt.text:
            messages.append({"role": "assistant", "content": request.prompt.text})
            body |= {"continue_final_message": True, "add_generation_prompt": False}
        body |= {"messages": messages, "logprobs": True, "top_logprobs": request.top, **_NO_THINKING}
        return f"{self.base}/chat/completions", body

    def reply(self, data: Any, request: Request) -> Reply:
        choice = data["choices"][0]
        if "message" in choice:
            return super().reply(data, request)
        as_chat = choice | {"message": {"content": choice["text"]}, "logprobs": None}
        reply = super().reply(data | {"choices": [as_chat]}, replace(request, top=0))
        return replace(reply, logprob=mean((choice.get("logprobs") or {}).get("token_logprobs") or ()))

    def unwrapped(self, request: Request, text: str) -> str:
        return text

    def _shaped(self, request: Request) -> dict[str, Any]:
        shape = request.shape
        if isinstance(shape, Json):
            return self.constraint("json", in_standard_words(shape.schema))
        if not isinstance(shape, Regex | Choice | Grammar | Passage) or (gbnf := to_gbnf(shape)) is None:
            return {}
        if gbnf.ends_in_number:  # A bare regex would make 3 of 3,400.
            endings = [end for end in gbnf.endings if end in ("\n", ". ", ", ")]
            return self.constraint("grammar", gbnf.whole(request.lead, endings)) | {"stop": endings}
        stop = ["\n"] if "\n" in gbnf.endings else []
        if isinstance(shape, Regex):
            pattern = unanchored(shape.pattern)
            return self.constraint("regex", rf"{request.lead}(?:{pattern})\n?") | {"stop": stop}
        return self.constraint("grammar", gbnf.whole(request.lead, ())) | {"stop": stop}


class Vllm(GpuServer):
    capabilities = Capabilities(seeds=False)
    home = "http://127.0.0.1:8000"
    key_env = "VLLM_API_KEY"

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        self._before_plain: str | None = None
        self._reading_template = asyncio.Lock()

    async def traits(self) -> Traits:
        wraps = bool(await self._plain_opening())
        return Traits(has_template=wraps or None, wraps_plain=wraps)

    async def complete(self, request: Request) -> Reply:
        return await super().complete(replace(request, prompt=await self._as_sent(request.prompt)))

    def lowered(self, request: Request) -> tuple[str, dict[str, Any]]:
        url, body = super().lowered(request)
        return url, body | ({"add_special_tokens": False} if self._before_plain and "prompt" in body else {})

    def constraint(self, kind: str, value: str) -> dict[str, Any]:
        return {"structured_outputs": {kind: json.loads(value) if kind == "json" else value}}

    async def score(self, prompt: Prompt, texts: Sequence[str]) -> Scores:
        prompt, opening = await self._as_sent(prompt), []
        if prompt.messages:
            opening = await self._tokenize({"messages": chat_messages(prompt), **_NO_THINKING})
        stem = prompt.text or ("" if opening else "\n")
        is_bare = not (opening or self._before_plain)
        bodies = ({"prompt": stem + text, "add_special_tokens": is_bare} for text in ("", *texts))
        tokens, *wholes = [opening + await self._tokenize(body) for body in bodies]
        paths = TokenPaths(tokens, wholes)
        # Asking about a prompt's own tokens bypasses the cache, so a judge's answer is first looked for
        # among the likeliest next tokens.
        if max(map(len, paths.paths)) <= 2 and len(paths.followers) <= 2:
            for before in paths.followers:
                body = {"prompt": [*paths.prompt, *before], "logprobs": TOP_TOKENS}
                await self._completions(
                    body | {"return_tokens_as_token_ids": True}, partial(_next, paths, before)
                )
        if missing := sorted({path for path in paths.paths if paths.known(path) < len(path)}):
            body = {"prompt": [[*paths.prompt, *path] for path in missing], "prompt_logprobs": 0}
            await self._completions(body, partial(_written, paths, missing))
        return paths.scores()

    async def _as_sent(self, prompt: Prompt) -> Prompt:
        return prompt if prompt.messages else Prompt(await self._plain_opening() + prompt.text)

    async def _plain_opening(self) -> str:
        """It shows no model's size, so each with a template gets plain prompts inside it.

        A reasoning parser also enforces no shape until the prompt has closed the thinking.
        """
        async with self._reading_template:
            if self._before_plain is None:
                try:
                    self._before_plain = await self._read_opening()
                except Refused as refusal:  # 400 is a model without a template.
                    self._before_plain = "" if refusal.status == 400 else None
            return self._before_plain or ""

    async def _read_opening(self) -> str:
        tokens = await self._tokenize({"messages": chat_messages(Prompt("", PLAIN_REQUEST)), **_NO_THINKING})
        body = {"model": self.spec.name, "tokens": tokens}
        markup = await self.call(f"{self.root}/detokenize", body, lambda data: str(data["prompt"]))
        # Mistral's own tokenizer reads no control tokens from text.
        is_exact = await self._tokenize({"prompt": markup, "add_special_tokens": False}) == tokens
        return up_to_reply(markup) if is_exact else ""

    async def _tokenize(self, body: dict[str, Any]) -> list[int]:
        named = body | {"model": self.spec.name}
        return await self.call(f"{self.root}/tokenize", named, lambda data: list(map(int, data["tokens"])))

    async def _completions(self, body: dict[str, Any], read: Callable[[Any], None]) -> None:
        fixed = {"model": self.spec.name, "max_tokens": 1, "temperature": 0}
        await self.call(f"{self.base}/completions", body | fixed, read)


def _next(paths: TokenPaths, before: Tokens, data: Any) -> None:
    for token, logprob in data["choices"][0]["logprobs"]["top_logprobs"][0].items():
        paths.record(before, int(token.removeprefix("token_id:")), logprob)
    cached = (data["usage"].get("prompt_tokens_details") or {}).get("cached_tokens") or 0
    paths.evaluated += data["usage"]["prompt_tokens"] - cached


def _written(paths: TokenPaths, asked: Sequence[Tokens], data: Any) -> None:
    for path, choice in zip(asked, sorted(data["choices"], key=lambda each: each["index"]), strict=True):
        for at, token in enumerate(path):
            paths.record(
                path[:at], token, choice["prompt_logprobs"][len(paths.prompt) + at][str(token)]["logprob"]
            )
    paths.evaluated += data["usage"]["prompt_tokens"]


class Sglang(GpuServer):
    capabilities = Capabilities(seeds=False)
    remarks = ("scores whole options only after a plain prompt; in a chat it picks from a list of them.",)
    home = "http://127.0.0.1:30000"
    needs_name = False

    def sampling(self, request: Request) -> dict[str, Any]:
        return super().sampling(request) | {"model": self.spec.name or "default"}

    def constraint(self, kind: str, value: str) -> dict[str, Any]:
        if kind == "json":
            schema = {"name": "reply", "schema": json.loads(value)}
            return {"response_format": {"type": "json_schema", "json_schema": schema}}
        return {"regex" if kind == "regex" else "ebnf": value}

    def scores(self, prompt: Prompt) -> bool:
        return not prompt.messages  # The route that scores text applies no chat template.

    async def score(self, prompt: Prompt, texts: Sequence[str]) -> Scores:
        url, stem = f"{self.root}/generate", prompt.text or "\n"
        nothing = {"sampling_params": {"max_new_tokens": 0, "temperature": 0}}
        # This fills the cache, which the options would otherwise all miss together.
        size, evaluated = await self.call(url, {"text": stem, **nothing}, _sizes)
        start = max(size - 2, 0)  # The prompt's last token may merge with an option.

        def read(data: Any) -> Scores:
            rows = [each["meta_info"]["input_token_logprobs"] for each in data]
            wholes = [[token for _, token, *_ in row] for row in rows]
            paths = TokenPaths(wholes[0], wholes[1:])
            for path, row in zip(paths.paths, rows[1:], strict=True):
                for at, (logprob, token, *_) in enumerate(row[len(paths.prompt) :]):
                    paths.record(path[:at], token, logprob)
            scores = paths.scores()
            spent = Spent(size + sum(scores.lengths), evaluated + sum(_sizes(each)[1] for each in data))
            return replace(scores, spent=spent)

        body = {"text": [stem + text for text in ("", *texts)], "return_logprob": True, **nothing}
        return await self.call(url, body | {"logprob_start_len": start}, read)


def _sizes(data: Any) -> tuple[int, int]:
    """The prompt's tokens, and those of them that were evaluated."""
    size = int(data["meta_info"]["prompt_tokens"])
    return size, size - int(data["meta_info"].get("cached_tokens") or 0)


VLLM = provider_of(Vllm)
SGLANG = provider_of(Sglang)
