"""OpenAI's chat protocol: a tree is a model, and the last user message is its first input."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from tot_lang.errors import InputError
from tot_lang.events import Event, Finished, Proposed, worded
from tot_lang.server.bodies import NewSession, ProblemContext
from tot_lang.server.disconnection import disconnected
from tot_lang.server.errors import JsonReply, as_json, openai_error
from tot_lang.server.refusal import Refusal
from tot_lang.server.routes import All, EventStream
from tot_lang.server.session import Session
from tot_lang.store import read_tree_of
from tot_lang.tree import Usage

router = APIRouter(prefix="/v1", responses={"4XX": {"description": "Refused, in OpenAI's form."}})
_HEARTBEAT_SECONDS = 15


class _Lenient(BaseModel):
    """Clients send sampling settings and much else, which are the tree's own business."""

    model_config = ConfigDict(extra="ignore", use_attribute_docstrings=True)


class ContentPart(_Lenient):
    type: str
    text: str = ""


class ChatMessage(_Lenient):
    role: str
    content: str | list[ContentPart] | None = None


class StreamOptions(_Lenient):
    include_usage: bool = False


class ChatRequest(_Lenient):
    model: str
    """An offered tree."""
    messages: list[ChatMessage]
    """The last user message is the tree's first input. The others are not read."""
    inputs: dict[str, Any] = {}
    """Its other inputs."""
    profile: str | None = None
    seed: int | None = Field(None, ge=0, lt=2**32)
    n: Literal[1] | None = None
    stream: bool | None = None
    stream_options: StreamOptions | None = None

    def problem(self) -> str:
        content = next((one.content for one in reversed(self.messages) if one.role == "user"), None) or ""
        if isinstance(content, list):
            if other := next((part.type for part in content if part.type != "text"), None):
                raise InputError(f"a tree reads only text, and the message has a part of type {other!r:.40}")
            content = "\n".join(part.text for part in content)
        if not content.strip():
            raise InputError("messages has no user message with any text")
        return content


@router.get("/models")
async def list_models(sessions: All) -> JsonReply:
    """The offered trees, as OpenAI's clients list models."""
    return JsonReply({"object": "list", "data": [_model(tree.name) for tree in sessions.catalog.trees()]})


@router.get("/models/{model}")
async def read_model(model: str, sessions: All) -> JsonReply:
    """One offered tree."""
    _require_offered(model, sessions)
    return JsonReply(_model(model))


@router.post("/chat/completions")
async def complete_chat(asked: ChatRequest, sessions: All, request: Request) -> Response:
    """Search to the end. The content is the answer alone, and `tot` has its status, evidence and link."""
    _require_offered(asked.model, sessions)
    new = NewSession(
        tree=asked.model,
        problem_context=ProblemContext(problem_statement=asked.problem()),
        inputs=asked.inputs,
        profile=asked.profile,
        seed=asked.seed or 0,
    )
    completion = _Completion(asked, str(request.base_url))
    session = await sessions.complete(new, completion.observe)
    completion.watch(session, request)
    if asked.stream:
        return EventStream(completion.chunks(session), headers={"Cache-Control": "no-store"})
    status, body = await completion.outcome(session)
    return JsonReply(body, status)


def _model(name: str) -> dict[str, object]:
    return {"id": name, "object": "model", "created": 0, "owned_by": "tot_lang"}


def _require_offered(model: str, sessions: All) -> None:
    try:
        sessions.catalog.program(model)
    except InputError as error:
        raise Refusal(404, str(error), code="model_not_found") from None


class _Completion:
    def __init__(self, asked: ChatRequest, address: str) -> None:
        self._asked, self._address, self._created = asked, address, int(time.time())
        self._loop = asyncio.get_running_loop()
        self._thoughts: asyncio.Queue[str | None] = asyncio.Queue()

    def observe(self, event: Event) -> None:
        """Called on the search's thread."""
        if self._asked.stream and isinstance(event, Proposed) and event.parent is not None:
            lines = [
                *filter(None, [event.thinking]),
                ("⇒ " if event.kind == "conclusion" else "") + event.text,
            ]
            self._loop.call_soon_threadsafe(self._thoughts.put_nowait, "\n".join(lines) + "\n")

    def watch(self, session: Session, request: Request) -> None:
        """A search that nobody waits for any more is cancelled."""

        async def until_one_ends() -> None:
            waits = [asyncio.create_task(one) for one in (session.stopped(), disconnected(request))]
            try:
                await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
                await session.cancel()
            finally:
                for one in waits:
                    one.cancel()
                self._thoughts.put_nowait(None)

        self._watching = asyncio.create_task(until_one_ends())

    async def outcome(self, session: Session) -> tuple[int, dict[str, Any]]:
        await asyncio.shield(self._watching)
        if session.failure:
            return session.failure.status, openai_error(session.failure.status, str(session.failure))
        if session.closed:
            return 503, openai_error(503, "the search was deleted, or the server is stopping")
        tree = await asyncio.to_thread(read_tree_of, session.folder)
        finished = tree.finished or Finished("no_answer", "the search was cancelled", "interrupted", 0)
        link = f"{self._address}#session={session.id}"
        about = {name: getattr(finished, name) for name in ("status", "evidence", "confidence", "stopped_by")}
        extras = {"usage": _usage(tree.usage), "tot": about | {"run": session.id, "link": link}}
        if finished.status == "no_answer":  # Not 5xx, which clients would try again.
            return 422, openai_error(
                422, f"no answer: {finished.evidence}", "no_answer", extras["tot"]
            ) | extras
        message = {"role": "assistant", "content": finished.words or worded(finished.answer)}
        choice = {"index": 0, "message": message, "finish_reason": "stop", "logprobs": None}
        return 200, self._head(session, "chat.completion") | {"choices": [choice]} | extras

    async def chunks(self, session: Session) -> AsyncIterator[bytes]:
        head = self._head(session, "chat.completion.chunk")

        def chunk(delta: dict[str, str], finish: str | None = None, **more: object) -> bytes:
            return _data(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}], **more})

        yield chunk({"role": "assistant"})
        while True:
            try:
                if (thought := await asyncio.wait_for(self._thoughts.get(), _HEARTBEAT_SECONDS)) is None:
                    break
                yield chunk({"reasoning_content": thought})
            except TimeoutError:
                yield b":\n\n"
        status, body = await self.outcome(session)
        if status != 200:
            yield _data(body)
            return
        yield chunk({"content": body["choices"][0]["message"]["content"]})
        yield chunk({}, "stop", tot=body["tot"])
        if self._asked.stream_options and self._asked.stream_options.include_usage:
            yield _data(head | {"choices": [], "usage": body["usage"]})
        yield b"data: [DONE]\n\n"

    def _head(self, session: Session, kind: str) -> dict[str, Any]:
        return {
            "id": f"chatcmpl-{session.id}",
            "object": kind,
            "created": self._created,
            "model": self._asked.model,
        }


def _data(body: object) -> bytes:
    return b"data: %s\n\n" % as_json(body)


def _usage(usage: Usage) -> dict[str, Any]:
    """Over all the model's calls."""
    prompt = usage.tokens_requested - usage.tokens_generated
    cached = min(prompt, max(0, usage.tokens_requested - usage.tokens_evaluated))
    return {
        "prompt_tokens": prompt,
        "completion_tokens": usage.tokens_generated,
        "total_tokens": usage.tokens_requested,
        "prompt_tokens_details": {"cached_tokens": cached},
    }
