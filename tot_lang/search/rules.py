"""A tree's world, called safely: what it raises becomes Unknown, and what it returns is checked."""

import json
import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tot_lang.code import Code, describe
from tot_lang.errors import ConfigError, Diagnostic
from tot_lang.query import Choice, Json, Regex
from tot_lang.search.waves import together
from tot_lang.worlds.runner import CodeRunner, Unknown
from tot_lang.worlds.world import Outcome, Verdict


@dataclass(frozen=True, slots=True)
class Arrival:
    state: Any
    key: Hashable
    seen: Mapping[str, object]


class Rules:
    def __init__(self, code: Code, runner: CodeRunner) -> None:
        self._code = code
        self._runner = runner
        self.exhaustive = bool(code.target.exhaustive)

    async def moves(self, states: Sequence[Any]) -> list[Choice | Regex | Json | Unknown | None]:
        return [self._moves(moves) for moves in await self._each("moves", [(state,) for state in states])]

    def pool(self, state: Any, moves: Choice) -> Choice:
        """The options that the model ranks: the world's pool, and any legal move that it lacks."""
        pool = _guarded(self._code.target.pool, (state,))
        if pool is None:
            return moves
        if not _are_moves(pool):
            raise self._misuse("pool", pool, "Return a list of texts, or None.")
        return Choice(tuple(dict.fromkeys([*pool, *moves.options])))

    async def step(self, moves: Sequence[tuple[Any, str]]) -> list[Arrival | Verdict | Unknown]:
        states = await self._each("step", moves)
        return [state if isinstance(state, Verdict | Unknown) else self.arrival(state) for state in states]

    async def judge(self, states: Sequence[Any]) -> list[Outcome | Unknown]:
        outcomes = await self._each("judge", [(state,) for state in states])
        for outcome in outcomes:
            if not isinstance(outcome, Outcome | Unknown):
                raise self._misuse("judge", outcome, "Return Outcome.open(), .dead(why) or .complete(why).")
            if isinstance(outcome, Outcome) and not 0 <= (outcome.score or 0) <= 1:
                raise self._misuse("judge", outcome, "Give a score from 0 to 1.")
        return outcomes

    async def answer(self, states: Sequence[Any]) -> list[Any]:
        answers = await self._each("answer", [(state,) for state in states])
        if any(answer is None for answer in answers):
            raise self._misuse("answer", None, "Return the answer.")
        return answers

    async def partial(self, state: Any) -> Any:
        return (await self._each("partial", [(state,)]))[0]

    def arrival(self, state: Any) -> Arrival | Unknown:
        world = self._code.target
        try:
            key, seen = world.key(state), world.view(state)
        except Exception as error:
            return Unknown(f"{self._code.name} raised {describe(error)}")
        try:
            hash(key)
        except TypeError:
            raise self._misuse(
                "key", key, "Use tuples or a frozen dataclass as the state, or define key."
            ) from None
        if not isinstance(seen, Mapping):
            raise self._misuse("view", seen, "Return a dict.")
        return Arrival(state, key, seen)

    def _moves(self, moves: Any) -> Choice | Regex | Json | Unknown | None:
        if moves is None or isinstance(moves, Unknown):
            return moves
        if shape := shape_of(moves):
            return shape
        raise self._misuse("moves", moves, "Return a list of texts, a compiled regex, a JSON Schema or None.")

    async def _each(self, method: str, subjects: Sequence[tuple[Any, ...]]) -> list[Any]:
        if timeout := getattr(self._code.target, "timeout", None):
            results = await together(
                self._runner.call(self._code, one, {}, timeout, method) for one in subjects
            )
        else:
            results = [_guarded(getattr(self._code.target, method), one) for one in subjects]
        name = f"{self._code.name}.{method}"
        return [Unknown(f"{name} {one.reason}") if isinstance(one, Unknown) else one for one in results]

    def _misuse(self, method: str, returned: object, suggestion: str) -> ConfigError:
        message = f"{self._code.name}.{method} returned {returned!r:.80}"
        return ConfigError([Diagnostic(self._code.place, message, suggestion)])


def _guarded(function: Any, subject: tuple[Any, ...]) -> Any:
    try:
        return function(*subject)
    except Exception as error:
        return Unknown(f"raised {describe(error)}")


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
