"""The engine of a profile: it routes by role, falls back, and prices what was spent."""

import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from tot_lang.engines.base import Capabilities, Engine, Reading, Traits
from tot_lang.engines.profile import Lineup
from tot_lang.engines.provider import ModelSpec, Unreachable
from tot_lang.errors import ModelError
from tot_lang.query import Completion, Query, Role, Weights

# A model that could not be reached is left alone this long, so that each call need not wait for it to fail.
REST_SECONDS = 30.0

R = TypeVar("R", Completion, Weights)


class RoutedEngine(Engine):
    def __init__(
        self, name: str, lineups: Mapping[Role, Lineup], opener: Callable[[ModelSpec], Engine]
    ) -> None:
        self.name = name
        self._lineups = lineups
        self._engines: dict[ModelSpec, Engine] = {}
        self._resting_until: dict[ModelSpec, float] = {}
        self._first_failure: dict[ModelSpec, str] = {}  # Later ones would each be a new notice.
        try:
            for spec in dict.fromkeys(one.spec for lineup in lineups.values() for one in lineup):
                self._engines[spec] = opener(spec)
        except BaseException:
            self.close()
            raise
        first = [self._engines[lineup[0].spec].capabilities for lineup in lineups.values()]
        self.capabilities = Capabilities(
            frozenset.intersection(*(can.shapes for can in first)),
            all(can.probabilities for can in first),
            all(can.ranking for can in first),
            all(can.seeds for can in first),
        )
        # The model that writes is the one that is read. A fallback's states would mean something else.
        self._writer = self._engines[lineups["generate"][0].spec]
        self.interior = self._writer.interior
        self.files = tuple(dict.fromkeys(file for engine in self._engines.values() for file in engine.files))

    async def generate(self, query: Query) -> Completion:
        return await self._lineup(query.role, lambda engine: engine.generate(query))

    async def weigh(self, query: Query) -> Weights:
        return await self._lineup(query.role, lambda engine: engine.weigh(query))

    async def read(self, query: Query, layers: Sequence[int]) -> Reading:
        return await self._writer.read(query, layers)

    async def traits(self) -> Traits:
        return await self._writer.traits()

    def keep_states(self, layers: Sequence[int]) -> None:
        self._writer.keep_states(layers)

    def most_tokens(self, query: Query) -> int:
        return max(self._engines[one.spec].most_tokens(query) for one in self._lineups[query.role])

    def tokens(self, query: Query, reply: str = "") -> Sequence[Sequence[int]] | None:
        return self._engines[self._lineups[query.role][0].spec].tokens(query, reply)

    def outage(self) -> ModelError | None:
        """A model whose fallback has taken over holds no call up."""
        now = time.monotonic()
        for lineup in self._lineups.values():
            awake = next((one for one in lineup if now >= self._resting_until.get(one.spec, 0)), lineup[-1])
            if error := self._engines[awake.spec].outage():
                return error
        return None

    def close(self) -> None:
        for engine in self._engines.values():
            engine.close()

    async def _lineup(self, role: Role, call: Callable[[Engine], Awaitable[R]]) -> R:
        lineup = self._lineups[role]
        failures = []
        for one in lineup:
            if one != lineup[-1] and time.monotonic() < self._resting_until.get(one.spec, 0):
                continue
            engine = self._engines[one.spec]
            try:
                reply = await call(engine)
            except Unreachable as error:
                self._first_failure.setdefault(one.spec, str(error))
                self._resting_until[one.spec] = time.monotonic() + REST_SECONDS
                failures.append(str(error))
                continue
            spent = replace(reply.spent, cost=one.price.of(reply.spent)) if one.price else reply.spent
            notices = reply.notices
            if one != lineup[0]:
                notices += (f"the fallback {one.spec} took over: {self._first_failure[lineup[0].spec]}",)
            return replace(reply, model=reply.model or engine.name, spent=spent, notices=notices)
        raise Unreachable("\nIts fallback failed too: ".join(failures))
