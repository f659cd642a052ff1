"""Asking the model each query about a row once, whichever variant or process asks it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeVar

from tot_lang.analysis.tune.state import Replied
from tot_lang.api.shared import SharedModel
from tot_lang.engines.base import Engine
from tot_lang.engines.wrapping import WrappedEngine
from tot_lang.query import Completion, Query, Spent, Weights
from tot_lang.search.calls import query_key

R = TypeVar("R", Completion, Weights)


class ReplayingModel(SharedModel):
    """A sample's seed is part of its query, so variants that share samples are also compared on them."""

    def __init__(
        self, model: SharedModel, row: int, known: Mapping[str, Replied], keep: Callable[[Replied], None]
    ) -> None:
        self.name, self.settings, self.runtime = model.name, model.settings, model.runtime
        self._model, self._row, self._known, self._keep = model, row, dict(known), keep

    async def engine(self) -> Engine:
        return _Replaying(await self._model.engine(), self._row, self._known, self._keep)

    def close(self) -> None:
        self._model.close()


class _Replaying(WrappedEngine):
    def __init__(
        self, engine: Engine, row: int, known: dict[str, Replied], keep: Callable[[Replied], None]
    ) -> None:
        super().__init__(engine)
        self._row, self._known, self._keep = row, known, keep

    async def generate(self, query: Query) -> Completion:
        key = query_key(query)
        if (known := self._known.get(key)) and known.completion:
            return _free(known.completion)
        completion = await self.inner.generate(query)
        self._add(Replied(row=self._row, key=key, completion=completion))
        return completion

    async def weigh(self, query: Query) -> Weights:
        key = query_key(query)
        if (known := self._known.get(key)) and known.weights:
            return _free(known.weights)
        weights = await self.inner.weigh(query)
        if weights.probabilities:
            self._add(Replied(row=self._row, key=key, weights=weights))
        return weights

    def _add(self, replied: Replied) -> None:
        self._known[replied.key] = replied
        self._keep(replied)


def _free(reply: R) -> R:
    return replace(reply, spent=Spent(reply.spent.requested, 0, reply.spent.generated))
