"""A tree's world, called safely: what it raises becomes Unknown, and what it returns is checked."""

import inspect
import json
import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tot_lang.code import Code
from tot_lang.concurrency import together
from tot_lang.errors import ConfigError, Diagnostic
from tot_lang.query import Choice, Json, Regex
from tot_lang.search.code_calls import CodeCalls
from tot_lang.search.state import SearchNode
from tot_lang.user_code.runner import Unknown
from tot_lang.user_code.world import Outcome, Verdict


@dataclass(frozen=True, slots=True)
class Arrival:
    """A state, with its key and its view."""

    state: Any
    key: Hashable
    seen: Mapping[str, object]


class WorldCalls:
    def __init__(self, world: Code, calls: CodeCalls) -> None:
        self._world = world
        self._calls = calls
        self.exhaustive = bool(world.target.exhaustive)

    async def moves(self, nodes: Sequence[SearchNode]) -> list[Choice | Regex | Json | Unknown | None]:
        return [self._shape(moves) for moves in await self._each("moves", nodes)]

    async def pool(self, node: SearchNode, moves: Choice) -> Choice:
        """The options that the model ranks: the world's pool, and any legal move that it lacks."""
        if (pool := await self._here("pool", node.world_state)) is None:
            return moves
        if not _are_moves(pool):
            raise self._misuse("pool", pool, "Return a list of texts, or None.")
        return Choice(tuple(dict.fromkeys([*pool, *moves.options])))

    async def step(self, moves: Sequence[tuple[SearchNode, str]]) -> list[Arrival | Verdict | Unknown]:
        states = await self._each("step", [node for node, _ in moves], [(move,) for _, move in moves])
        return [one if isinstance(one, Verdict | Unknown) else await self.arrival(one) for one in states]

    async def judge(self, nodes: Sequence[SearchNode]) -> list[Outcome | Unknown]:
        outcomes = await self._each("judge", nodes)
        for outcome in outcomes:
            if not isinstance(outcome, Outcome | Unknown):
                raise self._misuse("judge", outcome, "Return Outcome.open(), .dead(why) or .complete(why).")
            if isinstance(outcome, Outcome) and not 0 <= (outcome.score or 0) <= 1:
                raise self._misuse("judge", outcome, "Give a score from 0 to 1.")
        return outcomes

    async def answer(self, nodes: Sequence[SearchNode]) -> list[Any]:
        answers = await self._each("answer", nodes)
        if any(answer is None for answer in answers):
            raise self._misuse("answer", None, "Return the answer.")
        return answers

    async def partial(self, node: SearchNode) -> Any:
        return (await self._each("partial", [node]))[0]

    async def arrival(self, state: Any) -> Arrival | Unknown:
        key, seen = await self._here("key", state), await self._here("view", state)
        if failed := next((one for one in (key, seen) if isinstance(one, Unknown)), None):
            return failed
        try:
            hash(key)
        except TypeError:
            raise self._misuse(
                "key", key, "Use tuples or a frozen dataclass as the state, or define key."
            ) from None
        if not isinstance(seen, Mapping):
            raise self._misuse("view", seen, "Return a dict.")
        return Arrival(state, key, seen)

    def _shape(self, moves: Any) -> Choice | Regex | Json | Unknown | None:
        if moves is None or isinstance(moves, Unknown):
            return moves
        if shape := shape_of(moves):
            return shape
        raise self._misuse("moves", moves, "Return a list of texts, a compiled regex, a JSON Schema or None.")

    async def _each(
        self, method: str, nodes: Sequence[SearchNode], more: Sequence[tuple[str, ...]] = ()
    ) -> list[Any]:
        pairs = list(zip(nodes, more or [()] * len(nodes), strict=True))
        if hasattr(getattr(self._world.target, method), "is_default"):
            return [getattr(self._world.target, method)(node.world_state) for node in nodes]
        if timeout := getattr(self._world.target, "timeout", None):
            return await together(self._in_worker(method, node, rest, timeout) for node, rest in pairs)
        calls = (self._here(method, node.world_state, *rest) for node, rest in pairs)
        if inspect.iscoroutinefunction(getattr(self._world.target, method)):
            return await together(calls)
        return [await call for call in calls]

    async def _here(self, method: str, *arguments: Any) -> Any:
        try:
            result = getattr(self._world.target, method)(*arguments)
            return await result if inspect.iscoroutine(result) else result
        except Exception as error:
            return self._named(method, Unknown.raised(error))

    async def _in_worker(self, method: str, node: SearchNode, rest: tuple[str, ...], timeout: float) -> Any:
        async def call() -> Any:
            result = await self._calls.runner.call(
                self._world, (node.world_state, *rest), {}, timeout, method
            )
            return self._named(method, result)

        return await self._calls.once(f"world.{method}", node, rest, call)

    def _named(self, method: str, result: Any) -> Any:
        name = f"{self._world.name}.{method}"
        self._calls.checked(name, result)
        return Unknown(f"{name} {result.reason}") if isinstance(result, Unknown) else result

    def _misuse(self, method: str, returned: object, suggestion: str) -> ConfigError:
        message = f"{self._world.name}.{method} returned {returned!r:.80}"
        return ConfigError([Diagnostic(self._world.place, message, suggestion)])


def _are_moves(moves: object) -> bool:
    return isinstance(moves, list | tuple) and all(isinstance(move, str) and move for move in moves)


def shape_of(moves: Any) -> Choice | Regex | Json | None:
    """What a world's `moves` returned, as a shape."""
    if isinstance(moves, re.Pattern):
        flags = "".join(letter for letter in "isx" if moves.flags & re.RegexFlag[letter.upper()])
        return Regex(f"(?{flags}:{moves.pattern})" if flags else moves.pattern)
    if isinstance(moves, Mapping):
        return Json(json.dumps(dict(moves), ensure_ascii=False, default=str))
    return Choice(tuple(dict.fromkeys(moves))) if _are_moves(moves) else None
