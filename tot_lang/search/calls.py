"""A run's model calls: each made once, within the token budgets, and logged as soon as it is done."""

import asyncio
import contextlib
import hashlib
import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from tot_lang.concurrency import together
from tot_lang.engines.base import Engine
from tot_lang.errors import ContextOverflow, InputError, ModelError
from tot_lang.events import Called, Loaded, ModelFile, Phase
from tot_lang.lang.program import ROOM_WHEN_CUT
from tot_lang.lang.shapes import as_released
from tot_lang.query import (
    Choice,
    Completion,
    FixedOpening,
    Grammar,
    Json,
    Passage,
    Query,
    Regex,
    Shape,
    Text,
    Weights,
)
from tot_lang.search.budget import Budget
from tot_lang.search.consulting import ConsultingEngine
from tot_lang.search.journal import Halt, Journal
from tot_lang.search.own_tokens import OwnTokens
from tot_lang.tree import ROOT

GetEngine = Callable[[], Awaitable[Engine]]
# On behalf of the node with this id. A Choice is weighed, and the rest written. So is a Choice of one text,
# whose reply tells how likely the model finds that text.
Request = tuple[str, Query]


def query_key(query: Query) -> str:
    """Logs store it, so its parts are spelled out here, and a later part counts only where it is set."""
    messages = [(message.role, message.content) for message in query.prompt.messages]
    sampling = (query.max_tokens, float(query.temperature), query.seed, query.role)
    later = [part for part in (query.judge and query.judge.key, query.negligible) if part]
    text = json.dumps([query.prompt.text, messages, *_shape_key(query.shape), sampling, *later])
    return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()


def _shape_key(shape: Shape) -> tuple[str, Sequence[object]]:
    match shape:
        case Text():
            return "Text", [shape.stop, *(["goes on"] if shape.goes_on else [])]
        case Regex():
            return "Regex", [shape.pattern]
        case Choice():
            return "Choice", shape.options
        case Json():
            return "Json", [shape.schema, *shape.texts]
        case Grammar():
            return "Grammar", [shape.lark]
        case Passage():
            return "Passage", [shape.text]


class ModelCalls:
    def __init__(
        self, get_engine: GetEngine, journal: Journal, budget: Budget, opening: FixedOpening | None
    ) -> None:
        self.phase: Phase = "select"
        self._get_engine = get_engine
        self._engine: Engine | None = None
        self._journal = journal
        self._budget = budget
        self._opening = opening
        # An overflow is not remembered, since the run may have been resumed with a larger context.
        self._done = {e.key: e for e in journal.earlier if isinstance(e, Called) and not e.overflow}
        self._own = OwnTokens()
        self._uncounted = dict.fromkeys(self._done)  # Replayed calls, until `_own` has seen them.
        self._replayed: list[tuple[Query, Called]] = []
        self._one_wave = asyncio.Lock()
        self._was_cut_off = False

    async def ask(self, requests: Sequence[Request]) -> list[Called]:
        """Send one wave. The model is loaded by the first wave that needs it."""
        keys = [self._key(query) for _, query in requests]
        waiting: dict[str, Request] = {}
        for key, request in zip(keys, requests, strict=True):
            if key not in self._done:
                waiting.setdefault(key, request)
            elif self._uncounted.pop(key, False) is None:
                self._replayed.append((request[1], self._done[key]))
        if waiting:
            limits = self._budget.limits
            # Waves that ran side by side would each count on the same room.
            async with self._one_wave if limits.tokens or limits.evaluated else contextlib.nullcontext():
                await self._send(waiting)
        return [self._done[key] for key in keys]

    async def ask_whole(self, requests: Sequence[Request]) -> list[Called]:
        """Like `ask`, but a reply that its max_tokens cut is written again with more room."""
        calls = await self.ask(requests)
        cut = {index: requests[index] for index, call in enumerate(calls) if call.finish == "length"}
        if not cut:
            return calls
        roomier = [(node, replace(q, max_tokens=q.max_tokens * ROOM_WHEN_CUT)) for node, q in cut.values()]
        for index, call in zip(cut, await self.ask(roomier), strict=True):
            calls[index] = call
        return calls

    def outage(self) -> ModelError | None:
        """The model's failure, if that is what the calls were waiting for when their time ran out."""
        return self._engine.outage() if self._engine and self._was_cut_off else None

    def _key(self, query: Query) -> str:
        key = query_key(query)
        if key not in self._done and self._journal.tree.started.format == 1:
            earlier = query_key(replace(query, shape=as_released(query.shape)))
            return earlier if earlier in self._done else key
        return key

    async def _send(self, waiting: dict[str, Request]) -> None:
        while waiting:
            await self._journal.checkpoint()
            self._budget.check_time()
            if self._engine is None:
                with self._budget.paused():
                    engine = await self._get_engine()
                if self._engine is None:  # Another wave may have waited for it too.
                    self._engine = ConsultingEngine(engine)
                    self._record_weights(engine.files)
            while self._replayed:
                self._own.add(self._engine, *self._replayed.pop())
            admitted = self._admit(self._engine, waiting)
            try:
                await together(self._call(self._engine, key, *waiting.pop(key)) for key in admitted)
            except asyncio.CancelledError:
                self._was_cut_off = True
                raise

    def _record_weights(self, files: Sequence[ModelFile]) -> None:
        earlier = next((e.weights for e in reversed(self._journal.earlier) if isinstance(e, Loaded)), [])
        if not files or {one.fingerprint for one in files} == {one.fingerprint for one in earlier}:
            return
        self._journal.emit(Loaded(list(files)))
        if earlier:
            then, now = (
                " and ".join(f"{one.description} ({one.fingerprint[:8]})" for one in side)
                for side in (earlier, files)
            )
            self._journal.notice(f"the run goes on with other weights: {now}, after {then}")

    def _admit(self, engine: Engine, waiting: dict[str, Request]) -> list[str]:
        """The first requests whose worst case fits, so that the order of replies cannot matter."""
        limits, usage, admitted = self._budget.limits, self._journal.tree.usage, list(waiting)
        queries = [query for _, query in waiting.values()]
        for name, limit, used, needs in (
            ("tokens", limits.tokens, usage.tokens_requested, map(engine.most_tokens, queries)),
            ("evaluated", limits.evaluated, usage.tokens_own, self._own.at_most(engine, queries)),
        ):
            if limit is None:
                continue
            for count, needed in enumerate(needs):
                if needed > limit - used:
                    if not count:
                        left = f"the budget had {limit - used} left"
                        self._journal.notice(f"the next call may take {needed} tokens, and {left}")
                        raise Halt(name)
                    del admitted[count:]
                    break
                used += needed
        return admitted

    async def _call(self, engine: Engine, key: str, node: str, query: Query) -> None:
        options = list(query.shape.options) if isinstance(query.shape, Choice) else None
        if is_dictated := options is not None and len(options) == 1 and query.judge is None:
            options = None
        hinted, overflow = replace(query, fixed_opening=self._opening) if self._opening else query, None
        reply: Completion | Weights
        try:
            reply = await (engine.weigh(hinted) if options else engine.generate(hinted))
        except ContextOverflow as error:
            if node == ROOT:
                raise InputError(f"{error}: shorten the input or the examples, or raise --context") from None
            reply, overflow = Weights(()), [error.needed, error.available]
        prompt, root = query.prompt.flat(), self._journal.tree.started.prompt
        shared = len(root) if prompt.startswith(root) else 0
        completion = reply if isinstance(reply, Completion) else None
        if completion and is_dictated and not engine.capabilities.ranking:  # It was told what to write.
            completion = replace(completion, logprob=None)
        call = Called(
            key=key,
            node=node,
            role=query.role,
            phase=self.phase,
            shared=shared,
            prompt=prompt[shared:],
            requested=reply.spent.requested,
            evaluated=reply.spent.evaluated,
            generated=reply.spent.generated,
            rejected=reply.spent.rejected or None,
            cost=reply.spent.cost,
            model=reply.model or None,
            text=completion.text if completion else None,
            finish=completion.finish if completion else None,
            logprob=completion.logprob if completion else None,
            options=options,
            probabilities=list(reply.probabilities) if isinstance(reply, Weights) else None,
            scores=list(reply.scores) or None if isinstance(reply, Weights) else None,
            overflow=overflow,
            misfit=completion.reason or None if completion else None,
        )
        # It is counted from the call itself, which nobody has seen yet.
        object.__setattr__(call, "own", 0 if overflow else self._own.add(engine, query, call))
        self._done[key] = call
        self._journal.emit(call)
        for notice in reply.notices:
            self._journal.notice(notice)
