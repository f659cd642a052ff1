"""Finding a number that a server's constraint has changed inside JSON.

The model is asked to write on from each number with nothing enforced, which shows what it meant.
"""

import re
from collections.abc import Awaitable, Callable
from dataclasses import replace

from tot_lang.engines.served.backend import Reply, Request, total
from tot_lang.query import Completion, Json, Spent
from tot_lang.shapes import numbers
from tot_lang.shapes.matching import fits

LOOK_AHEAD = 16  # Tokens.
_ENDS = ("\n", "}", "]", '"', ", ")
_STRING_OR_NUMBER = re.compile(r'"(?:\\.|[^"\\])*"|(-?[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?)')
_OPENING_NUMBER = re.compile(r" ?(-?[0-9]+(?:\.[0-9]+)?)")
_LOWER_BOUND = re.compile(r'"(minimum|exclusiveMinimum)"\s*:')


class LookAhead:
    """For one enforced reply that fits its schema."""

    def __init__(self, ask: Callable[[Request], Awaitable[Reply]], request: Request, shape: Json) -> None:
        self._ask = ask
        self._request = request
        self._shape = shape
        self._spent: list[Spent] = []

    @property
    def spent(self) -> Spent:
        """As in the embedded engine, looking ahead is evaluated, but is no part of what was requested."""
        return replace(total(self._spent), requested=0, generated=0)

    async def checked(self, reply: Completion) -> Completion:
        text = reply.text
        found = [each for each in _STRING_OR_NUMBER.finditer(text) if each[1]]
        for number in found:
            before, after = text[: number.start()], text[number.end() :]
            meant = await self._longer(before, number[0]) or await self._lower(before, number[0])
            # What the schema takes was there to be drawn, and sampling passed it over.
            if not meant or fits(self._shape, before + meant + after):
                continue
            whole = before + numbers.ungrouped(meant) + after
            # A later number may be made of the digits that were cut.
            if number is found[-1] and fits(self._shape, whole):
                return replace(reply, text=whole)
            reason = f"the model meant {meant}, which its shape cannot hold"
            return replace(reply, finish="misfit", reason=reason)
        return reply

    async def _longer(self, before: str, number: str) -> str | None:
        more = numbers.going_on(await self._written_after(before + number))
        is_next_item = more.startswith(",") and numbers.in_list(before)
        return None if not more or is_next_item or numbers.changes_nothing(number, more) else number + more

    async def _lower(self, before: str, number: str) -> str | None:
        """A lower bound makes 5 of -5, and 50 of 5."""
        if not _LOWER_BOUND.search(self._shape.schema):
            return None
        free = _OPENING_NUMBER.match(await self._written_after(before))
        return free[1] if free and number.startswith(free[1].lstrip("-")) else None

    async def _written_after(self, text: str) -> str:
        request = self._request
        prompt = replace(request.prompt, text=(request.prompt.text + request.lead + text).rstrip(" "))
        reply = await self._ask(Request(prompt, LOOK_AHEAD, stop=_ENDS))
        self._spent.append(reply.spent)
        return reply.text
