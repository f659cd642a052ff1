"""Asking the model for each ranking once. It is no sample, so trials that share it stay independent."""

import asyncio
from collections.abc import Callable

from tot_lang.analysis.ledger import Ranking
from tot_lang.api.shared import SharedModel
from tot_lang.engines.base import Engine
from tot_lang.engines.wrapping import WrappedEngine
from tot_lang.query import Query, Spent, Weights
from tot_lang.search.calls import query_key


class RememberingModel(SharedModel):
    """For one event loop at a time. `known` gains each new ranking, which `on_ranking` is also given."""

    def __init__(self, model: SharedModel, known: dict[str, Ranking]) -> None:
        self.name, self.settings, self.runtime = model.name, model.settings, model.runtime
        self.known = known
        self.on_ranking: Callable[[Ranking], None] = lambda ranking: None
        self._model = model
        self._asking: dict[str, asyncio.Event] = {}

    async def engine(self) -> Engine:
        engine = await self._model.engine()
        # Without exact probabilities a ranking is made of sampled votes, which must not be used twice.
        is_exact = engine.capabilities.probabilities and engine.capabilities.ranking
        return _Remembering(engine, self) if is_exact else engine

    async def weigh(self, engine: Engine, query: Query) -> Weights:
        key = query_key(query)
        while key in self._asking:
            await self._asking[key].wait()
        if known := self.known.get(key):
            return Weights(tuple(known.probabilities), Spent(known.requested))
        self._asking[key] = asyncio.Event()
        try:
            weights = await engine.weigh(query)
            if weights.probabilities:
                probabilities, requested = list(weights.probabilities), weights.spent.requested
                self.known[key] = Ranking(
                    model=self.name, key=key, probabilities=probabilities, requested=requested
                )
                self.on_ranking(self.known[key])
            return weights
        finally:
            self._asking.pop(key).set()

    def close(self) -> None:
        self._model.close()


class _Remembering(WrappedEngine):
    def __init__(self, engine: Engine, model: RememberingModel) -> None:
        super().__init__(engine)
        self._model = model

    async def weigh(self, query: Query) -> Weights:
        return await self._model.weigh(self.inner, query)
