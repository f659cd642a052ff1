"""An engine in front of another. A subclass overrides the calls that it changes."""

from collections.abc import Sequence

from tot_lang.engines.base import Engine, Reading, Traits
from tot_lang.errors import ModelError
from tot_lang.query import Completion, Query, Weights


class WrappedEngine(Engine):
    """Closing it leaves the inner engine open, for whoever opened that."""

    def __init__(self, inner: Engine) -> None:
        self.name, self.capabilities, self.interior = inner.name, inner.capabilities, inner.interior
        self.inner, self.files = inner, inner.files

    async def generate(self, query: Query) -> Completion:
        return await self.inner.generate(query)

    async def weigh(self, query: Query) -> Weights:
        return await self.inner.weigh(query)

    async def read(self, query: Query, layers: Sequence[int]) -> Reading:
        return await self.inner.read(query, layers)

    async def traits(self) -> Traits:
        return await self.inner.traits()

    def keep_states(self, layers: Sequence[int]) -> None:
        self.inner.keep_states(layers)

    def most_tokens(self, query: Query) -> int:
        return self.inner.most_tokens(query)

    def tokens(self, query: Query, reply: str = "") -> Sequence[Sequence[int]] | None:
        return self.inner.tokens(query, reply)

    def outage(self) -> ModelError | None:
        return self.inner.outage()
