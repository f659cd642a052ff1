"""Asking the model each query about a row once, whichever candidate or process asks it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from tot_lang.analysis.tune.state import Replied
from tot_lang.api.shared import SharedModel
from tot_lang.engines.base import Engine, Reading
from tot_lang.errors import ModelError
from tot_lang.query import Completion, Query, Spent, Weights
from tot_lang.search.calls import query_key

R = TypeVar("R", Completion, Weights)


class ReplayingModel(SharedModel):
    """A sample's seed is part of its query, so candidates that share samples are also compared on them."""

    def __init__(
        self, model: SharedModel, row: int, known: Mapping[str, Replied], keep: Callable[[Replied], None]
    ) -> None:
        self.name, self.settings, self.runtime = model.name, model.settings, model.runtime
        self._model, self._row, self._known, self._keep = model, row, dict(known), keep

    async def engine(self) -> Engine:
        return _Replaying(await self._model.engine(), self._row, self._known, self._keep)

    def close(self) -> None:
        self._model.close()


class _Replaying(Engine):
    def __init__(
        self, engine: Engine, row: int, known: dict[str, Replied], keep: Callable[[Replied], None]
    ) -> None:
        self.name, self.capabilities, self.interior = engine.name, engine.capabilities, engine.interior
        self._engine, self._row, self._known, self._keep = engine, row, known, keep

    async def generate(self, query: Query) -> Completion:
        key = query_key(query)
        if (known := self._known.get(key)) and known.completion:
            return _free(known.completion)
        completion = await self._engine.generate(query)
        self._add(Replied(row=self._row, key=key, completion=completion))
        return completion

    async def weigh(self, query: Query) -> Weights:
        key = query_key(query)
        if (known := self._known.get(key)) and known.weights:
            return _free(known.weights)
        weights = await self._engine.weigh(query)
        if weights.probabilities:
            self._add(Replied(row=self._row, key=key, weights=weights))
        return weights

    def _add(self, replied: Replied) -> None:
        self._known[replied.key] = replied
        self._keep(replied)

    async def read(self, query: Query, layers: Sequence[int]) -> Reading:
        return await self._engine.read(query, layers)

    def keep_states(self, layers: Sequence[int]) -> None:
        self._engine.keep_states(layers)

    def most_tokens(self, query: Query) -> int:
        return self._engine.most_tokens(query)

    def tokens(self, query: Query, reply: str = "") -> Sequence[Sequence[int]] | None:
        return self._engine.tokens(query, reply)

    def outage(self) -> ModelError | None:
        return self._engine.outage()


def _free(reply: R) -> R:
    return replace(reply, spent=Spent(reply.spent.requested, 0, reply.spent.generated))
