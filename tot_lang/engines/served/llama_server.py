"""llama.cpp's own server, through its native routes."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import httpx2

from tot_lang.engines.base import Capabilities, Traits
from tot_lang.engines.chat_template import LARGE, PLAIN_REQUEST, ChatTemplate, Marks, switches
from tot_lang.engines.provider import ModelSpec
from tot_lang.engines.served.backend import (
    BYTES_PER_ENTRY,
    NO_PENALTIES,
    Reply,
    Request,
    Scores,
    finish_named,
    mean,
    most_bytes,
    usage,
)
from tot_lang.engines.served.engine import provider_of
from tot_lang.engines.served.gbnf import to_gbnf
from tot_lang.engines.served.http import HttpBackend
from tot_lang.engines.served.retrying import Transient
from tot_lang.engines.served.token_paths import TokenPaths, Tokens
from tot_lang.errors import ModelError
from tot_lang.query import Json, Message, Prompt, Shape, Text, Thinking
from tot_lang.shapes.spans import in_standard_words

NEAR_TOKENS = 64
WIDER_SEARCHES = (2_000, 1_000_000)
# The server's defaults would cut the distribution short.
_WHOLE_DISTRIBUTION = {"top_k": 0, "top_p": 1.0, "min_p": 0.0, "repeat_penalty": 1.0, **NO_PENALTIES}
_MARK = "\ufdd0"  # Unicode keeps this character for programs' own use.
# How the template begins that the server shows for a model with none.
_STAND_IN = "{%- for message in messages -%}\n  {{- '<|im_start|>' + message.role"

T = TypeVar("T")


@dataclass(frozen=True)
class _Tokenized:
    """A prompt's tokens, but for its last stretch of text, which is tokenized along with what follows it."""

    tokens: tuple[int, ...]
    text: str
    controls: bool  # Whether the text holds the template's control tokens.


class LlamaServer(HttpBackend):
    capabilities = Capabilities(seeds=False)  # Its logits drift with what its other slots are doing.
    remarks = ("checks and retries the rare shape that GBNF cannot say, such as a repeat of 2,000.",)
    home = "http://127.0.0.1:8080"
    key_env = "LLAMA_API_KEY"
    needs_name = False
    concurrency = 1  # Until the server has said how many slots it has.

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        self._root = self.address.removesuffix("/v1")
        self._properties: Any = None
        self._chat_template: ChatTemplate | None = None
        self._traits: Traits | None = None

    def continues(self, prompt: Prompt) -> bool:
        return True

    def enforces(self, shape: Shape) -> bool:
        return isinstance(shape, Json) or to_gbnf(shape) is not None

    def failure(self, response: httpx2.Response, text: str, sent: bytes) -> Exception:
        if response.status_code == 500 and "context size has been exceeded" in text.lower():
            self.gate.resize(max(self.gate.limit - 1, 1))
            return Transient("ran out of the context that its slots share; start it with a larger -c")
        return super().failure(response, text, sent)

    async def complete(self, request: Request) -> Reply:
        tokens, _ = await self._tokens(await self._opening(request.prompt), "")
        body = {
            "prompt": tokens,
            "n_predict": request.max_tokens,
            "temperature": request.temperature,
            "seed": request.seed,
            "stop": list(request.stop),
            "n_probs": 1,
            **_WHOLE_DISTRIBUTION,
        }
        endings: tuple[str, ...] = ()
        if request.prompt.thinking and request.prompt.thinking.is_open and (marks := await self._marks()):
            # The mark may be a control token, which the server would otherwise not spell.
            body |= {"stop": [marks.end_of_thinking], "preserved_tokens": [marks.end_of_thinking]}
            request = replace(request, shape=None)
        if request.shape and (gbnf := to_gbnf(request.shape)):
            endings = () if isinstance(request.shape, Text) else gbnf.endings
            body |= {"grammar": gbnf.whole(request.lead, endings), "stop": [*request.stop, *endings]}
        elif isinstance(request.shape, Json):
            body["json_schema"] = json.loads(in_standard_words(request.shape.schema))
        reply = await self._post("/completion", body | {"cache_prompt": True}, _reply, most_bytes(request))
        # The server misses a stop string in a token that ends inside a character.
        ends = [end for ending in endings if (end := reply.text.find(ending)) >= 0]
        return replace(reply, text=reply.text[: min(ends)], finish="stop") if ends else reply

    async def score(self, prompt: Prompt, texts: Sequence[str]) -> Scores:
        """The server has no route for this, but reports the raw probability of a token that it must write."""
        opening = await self._opening(prompt)
        tokens, _ = await self._tokens(opening, "")
        wholes = [await self._tokens(opening, text) for text in texts]
        partial = set().union(*(found for _, found in wholes))
        paths = TokenPaths(tokens, [whole for whole, _ in wholes])
        for path in sorted(paths.paths):  # Neighbours share the most cache.
            while (known := paths.known(path)) < len(path):
                end = next((at for at in range(known, len(path)) if path[at] in partial), len(path))
                if end > known:
                    await self._force(paths, path[:known], path[known:end], NEAR_TOKENS)
                # It reports nothing for a token that ends inside a character, but lists it among the others.
                for width in WIDER_SEARCHES:
                    if paths.known(path) == known:
                        await self._force(paths, path[:known], (), width)
                if paths.known(path) == known:
                    raise ModelError(f"{self.who} reports no probabilities, so it cannot weigh options")
        return paths.scores()

    async def _force(self, paths: TokenPaths, before: Tokens, forced: Tokens, width: int) -> None:
        def read(data: Any) -> None:
            paths.evaluated += _reply(data).spent.evaluated - 1  # The last token is not run.
            reached = before
            for entry in data.get("completion_probabilities") or ():
                if not entry["top_logprobs"]:  # A draft model wrote it.
                    break
                for each in (entry, *entry["top_logprobs"]):
                    paths.record(reached, each["id"], each["logprob"])
                reached += (entry["id"],)

        body = {
            "prompt": [*paths.prompt, *before],
            "n_predict": len(forced) or 1,
            "n_probs": width,
            "temperature": 0,
            "grammar": "root ::= " + (" ".join(f"<[{token}]>" for token in forced) or '"a"'),
            "cache_prompt": True,
        }
        await self._post("/completion", body, read, (len(forced) + 1) * width * BYTES_PER_ENTRY)

    async def _props(self) -> Any:
        if self._properties is None:
            named = {"model": self.spec.name} if self.spec.name else None
            url = str(httpx2.URL(f"{self._root}/props", params=named))
            self._properties = await self.call(
                url, None, lambda data: data | {"slots": int(data["total_slots"])}
            )
            if self.spec.concurrency is None:
                self.gate.resize(max(self._properties["slots"], 1))
        return self._properties

    async def _marks(self) -> Marks | None:
        if self._chat_template is None:
            props = await self._props()
            keys = ("chat_template", "bos_token", "eos_token")
            self._chat_template = ChatTemplate(*(str(props.get(key) or "") for key in keys))
        return self._chat_template.marks

    async def traits(self) -> Traits:
        if self._traits is None:
            marks, source = await self._marks(), str((await self._props()).get("chat_template") or "")
            is_own = bool(source) and not source.startswith(_STAND_IN)
            wraps = is_own and ChatTemplate(source).is_needed(await self._parameters())
            self._traits = Traits(is_own, wraps, marks.end_of_thinking if marks else "")
        return self._traits

    async def _parameters(self) -> int:
        def read(data: Any) -> int:
            named = (each for each in data["data"] if each["id"] == self.spec.name)  # A router has many.
            return int((next(named, data["data"][0]).get("meta") or {}).get("n_params", LARGE))

        return await self.call(f"{self._root}/v1/models", None, read)

    async def _opening(self, prompt: Prompt) -> _Tokenized:
        if (await self.traits()).wraps_plain and not prompt.messages:
            prompt = Prompt(prompt.text, PLAIN_REQUEST)
        if not prompt.messages:
            return _Tokenized((), prompt.text or "\n", controls=False)
        thinking = prompt.thinking if await self._marks() else None
        messages = (thinking or prompt).messages
        texts = [*(turn.content for turn in messages), thinking.text.strip() if thinking else ""]
        written = "\n".join([*texts, prompt.text])
        if await self._tokenize(written, controls=True) == await self._tokenize(written, controls=False):
            return _Tokenized((), await self._template(messages, thinking) + prompt.text, controls=True)
        # The user's text spells a control token, so it is tokenized apart from the template's.
        marked = [replace(turn, content=f"{_MARK}{at}{_MARK}") for at, turn in enumerate(messages)]
        thinking = thinking and replace(thinking, text=f"{_MARK}{len(messages)}{_MARK}")
        tokens: list[int] = []
        for at, part in enumerate((await self._template(marked, thinking)).split(_MARK)):
            text = texts[int(part)] if at % 2 else part
            tokens += (await self._tokenize(text, controls=not at % 2, first=not at))[0]
        return _Tokenized(tuple(tokens), prompt.text, controls=False)

    async def _tokens(self, opening: _Tokenized, more: str) -> tuple[list[int], set[int]]:
        text = opening.text + more
        tokens, partial = await self._tokenize(text, controls=opening.controls, first=not opening.tokens)
        return [*opening.tokens, *tokens], partial

    async def _tokenize(
        self, text: str, *, controls: bool, first: bool = False
    ) -> tuple[list[int], set[int]]:
        """The tokens, and those among them that are not whole characters."""

        def read(data: Any) -> tuple[list[int], set[int]]:
            partial = {each["id"] for each in data["tokens"] if not isinstance(each["piece"], str)}
            return [int(each["id"]) for each in data["tokens"]], partial

        body = {"content": text, "add_special": first, "parse_special": controls, "with_pieces": True}
        return await self._post("/tokenize", body, read)

    async def _template(self, messages: Sequence[Message], thinking: Thinking | None) -> str:
        body = {
            "messages": [{"role": turn.role, "content": turn.content} for turn in messages],
            "chat_template_kwargs": switches(thinking is not None),
        }
        markup = await self._post("/apply-template", body, lambda data: str(data["prompt"]))
        return marks.ended(markup, thinking) if (marks := await self._marks()) else markup

    async def _post(self, route: str, body: dict[str, Any], read: Callable[[Any], T], room: int = 0) -> T:
        named = {"model": self.spec.name} if self.spec.name else {}  # A router needs it; others ignore it.
        return await self.call(self._root + route, body | named, read, room)


def _reply(data: Any) -> Reply:
    finish = finish_named(data["stop_type"])
    if finish == "length" and data["truncated"]:
        finish = "context"
    spent = usage(data["tokens_evaluated"], data["tokens_predicted"], data["timings"].get("cache_n"))
    written = (entry["logprob"] for entry in data.get("completion_probabilities") or () if entry["token"])
    return Reply(data["content"], finish, spent, mean(written))


LLAMA_SERVER = provider_of(LlamaServer)
