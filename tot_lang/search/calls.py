"""A run's model calls: each made once, within the token budget, and logged as soon as it is done."""

import hashlib
import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import astuple, dataclass, replace

from tot_lang.engines.base import Engine
from tot_lang.errors import ContextOverflow, InputError
from tot_lang.events import Called, Phase
from tot_lang.query import Choice, Completion, Opening, Query, Weights
from tot_lang.search.budget import Budget
from tot_lang.search.journal import Halt, Journal
from tot_lang.search.waves import together
from tot_lang.tree import ROOT

GetEngine = Callable[[], Awaitable[Engine]]


@dataclass(frozen=True, slots=True)
class Request:
    """A query on behalf of a node. A Choice is weighed; any other shape is generated."""

    node: str
    query: Query


def query_key(query: Query) -> str:
    """Stored in logs, so it must stay the same for the same query."""
    messages = [(message.role, message.content) for message in query.prompt.messages]
    shape = query.shape.options if isinstance(query.shape, Choice) else astuple(query.shape)
    sampling = (query.max_tokens, float(query.temperature), query.seed, query.role)
    text = json.dumps([query.prompt.text, messages, type(query.shape).__name__, shape, sampling])
    return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()


def overflow_reason(call: Called) -> str | None:
    return str(ContextOverflow(*call.overflow)) if call.overflow else None


class Calls:
    def __init__(
        self, get_engine: GetEngine, journal: Journal, budget: Budget, opening: Opening | None
    ) -> None:
        self.phase: Phase = "select"
        self._get_engine = get_engine
        self._engine: Engine | None = None
        self._journal = journal
        self._budget = budget
        self._opening = opening
        # An overflow is not remembered, since the run may have been resumed with a larger context.
        self._done = {e.key: e for e in journal.earlier if isinstance(e, Called) and not e.overflow}

    async def ask(self, requests: Sequence[Request]) -> list[Called]:
        """Send one wave. The model is loaded by the first wave that needs it."""
        keys = [query_key(request.query) for request in requests]
        waiting: dict[str, Request] = {}
        for key, request in zip(keys, requests, strict=True):
            if key not in self._done:
                waiting.setdefault(key, request)
        while waiting:
            await self._journal.checkpoint()
            self._budget.check_time()
            if self._engine is None:
                with self._budget.paused():
                    self._engine = await self._get_engine()
            admitted = self._admit(self._engine, waiting)
            await together(self._call(self._engine, key, waiting.pop(key)) for key in admitted)
        return [self._done[key] for key in keys]

    def _admit(self, engine: Engine, waiting: dict[str, Request]) -> list[str]:
        """The first requests whose worst case fits, so that the order of replies cannot matter."""
        if self._budget.limits.tokens is None:
            return list(waiting)
        room = self._budget.limits.tokens - self._journal.tree.usage.tokens_requested
        admitted: list[str] = []
        for key, request in waiting.items():
            needed = engine.most_tokens(request.query)
            if needed > room:
                if admitted:
                    break
                self._journal.notice(
                    f"the next call may take {needed} tokens, and the budget had {room} left"
                )
                raise Halt("tokens")
            room -= needed
            admitted.append(key)
        return admitted

    async def _call(self, engine: Engine, key: str, request: Request) -> None:
        query, overflow = replace(request.query, opening=self._opening), None
        options = list(query.shape.options) if isinstance(query.shape, Choice) else None
        reply: Completion | Weights
        try:
            reply = await (engine.weigh(query) if options else engine.generate(query))
        except ContextOverflow as error:
            if request.node == ROOT:
                raise InputError(f"{error}: shorten the input or the examples, or raise --context") from None
            reply, overflow = Weights(()), [error.needed, error.available]
        prompt, root = query.prompt.flat(), self._journal.tree.started.prompt
        shared = len(root) if prompt.startswith(root) else 0
        completion = reply if isinstance(reply, Completion) else None
        self._done[key] = call = Called(
            key=key,
            node=request.node,
            role=query.role,
            phase=self.phase,
            shared=shared,
            prompt=prompt[shared:],
            requested=reply.spent.requested,
            evaluated=reply.spent.evaluated,
            generated=reply.spent.generated,
            cost=reply.spent.cost,
            model=reply.model or None,
            text=completion.text if completion else None,
            finish=completion.finish if completion else None,
            logprob=completion.logprob if completion else None,
            options=options,
            probabilities=list(reply.probabilities) if isinstance(reply, Weights) else None,
            overflow=overflow,
        )
        self._journal.emit(call)
        for notice in reply.notices:
            self._journal.notice(notice)
