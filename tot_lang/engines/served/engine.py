"""The engine of every served model: a back end, and emulation for what it lacks."""

import weakref
from collections.abc import Awaitable, Callable
from dataclasses import replace
from random import Random
from typing import TypeVar

from tot_lang.engines.base import Engine, Traits
from tot_lang.engines.own_loop import OwnLoop
from tot_lang.engines.provider import Provider
from tot_lang.engines.served import control_tokens
from tot_lang.engines.served.asking import Asker
from tot_lang.engines.served.backend import Backend
from tot_lang.engines.served.pacing import InFlight
from tot_lang.engines.served.retrying import Filtered
from tot_lang.engines.served.weighing import Weighing, score, softmax
from tot_lang.errors import ModelError
from tot_lang.query import Choice, Completion, Query, Weights

T = TypeVar("T")


def provider_of(backend: type[Backend]) -> Provider:
    return Provider(
        lambda spec: ServedEngine(backend(spec)),
        backend.capabilities,
        backend.check,
        lambda spec: backend(spec).hazard(),
        lambda spec: backend(spec).destination(),
    )


class ServedEngine(Engine):
    def __init__(self, backend: Backend) -> None:
        backend.open()
        self.name = backend.name
        self.capabilities = backend.capabilities
        self._backend = backend
        self._asker = Asker(backend)
        self._in_flight = InFlight()
        self._loop = OwnLoop(self.name, backend.close)
        self._close = weakref.finalize(self, self._loop.close)  # At exit too, so that no command outlives us.

    async def generate(self, query: Query) -> Completion:
        query = self._as_text(query)
        ranks = isinstance(query.shape, Choice) and _options(query) and self._backend.scores(query.prompt)
        return await self._call(
            lambda: self._choose(query) if ranks else self._asker.write(query),
            lambda why: Completion("", "misfit", notices=(why,), reason=why),
        )

    async def weigh(self, query: Query) -> Weights:
        query = self._as_text(query)
        return await self._call(
            Weighing(self._asker, query, _options(query)).weights, lambda why: Weights((), notices=(why,))
        )

    async def traits(self) -> Traits:
        return await self._loop.run(self._backend.traits)

    def most_tokens(self, query: Query) -> int:
        """A high guess, with every retry and vote. It allows for thinking once the model has thought."""
        query = self._as_text(query)
        if not isinstance(query.shape, Choice):
            return self._asker.most_tokens(query)
        weighing = Weighing(self._asker, query, _options(query)).most_tokens()
        return (
            weighing if self._backend.scores(query.prompt) else max(weighing, self._asker.most_tokens(query))
        )

    def outage(self) -> ModelError | None:
        return self._backend.retrier.outage()

    def close(self) -> None:
        self._close()

    async def _call(self, work: Callable[[], Awaitable[T]], if_filtered: Callable[[str], T]) -> T:
        async def call() -> T:
            async with self._in_flight.call():
                try:
                    return await work()
                except Filtered as error:
                    return if_filtered(str(error))

        return await self._loop.run(call)

    def _as_text(self, query: Query) -> Query:
        if not self._backend.reads_control_tokens:
            return query
        return replace(query, prompt=control_tokens.disarmed(query.prompt))

    async def _choose(self, query: Query) -> Completion:
        """Among whole options: a grammar would commit to the likeliest first token."""
        options = sorted(set(_options(query)))
        scores = await score(self._asker, query, options)
        places = range(len(options))
        if query.temperature > 0:
            [at] = Random(query.seed).choices(places, softmax(scores.logprobs, query.temperature))
        else:
            at = max(places, key=scores.logprobs.__getitem__)
        logprob = scores.logprobs[at] / max(scores.lengths[at], 1)
        return Completion(options[at], "stop", logprob, replace(scores.spent, generated=scores.lengths[at]))


def _options(query: Query) -> tuple[str, ...]:
    if not isinstance(query.shape, Choice) or not query.shape.options:
        raise ModelError("only a choice with at least one option can be weighed")
    return query.shape.options
