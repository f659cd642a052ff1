"""The no-model control: uniform over what the constraints allow."""

import asyncio
import math
import string
import zlib
from random import Random

from tot_lang.engines.base import Engine
from tot_lang.errors import ModelError
from tot_lang.query import Choice, Completion, Query, Spent, Text, Weights

BYTES_PER_TOKEN = 3
LONGEST_TOKEN = 16
# Every text is equally likely, so a likelihood criterion prefers none.
LOGPROB = -math.log(256)


class RandomEngine(Engine):
    """Replies depend on the query's seed and prompt alone, whatever its temperature."""

    name = "random"

    async def generate(self, query: Query) -> Completion:
        await asyncio.sleep(0)  # A search that never yields could not be cancelled.
        prompt = query.prompt.flat().encode(errors="replace")
        rng = Random(query.seed << 32 | zlib.crc32(prompt))
        shape = query.shape
        if isinstance(shape, Choice):
            text = rng.choice(_options(query))
            return Completion(text, "stop", LOGPROB, Spent(self.most_tokens(query), 0, _tokens(text)))
        aim = query.max_tokens * BYTES_PER_TOKEN
        if isinstance(shape, Text):
            text = _line(shape, rng, aim)
            reason = None if text else "it is blank"
        else:
            from tot_lang.engines.random_walk import walk

            text, reason = walk(shape, rng, aim, query.max_tokens * LONGEST_TOKEN)
        generated = min(_tokens(text), query.max_tokens)
        spent = Spent(len(prompt) // BYTES_PER_TOKEN + 1 + generated, 0, generated)
        return Completion(text, "misfit" if reason else "stop", LOGPROB, spent, reason=reason or "")

    async def weigh(self, query: Query) -> Weights:
        await asyncio.sleep(0)
        count = len(_options(query))
        return Weights((1 / count,) * count, Spent(self.most_tokens(query)))


def _options(query: Query) -> tuple[str, ...]:
    if not isinstance(query.shape, Choice) or not query.shape.options:
        raise ModelError("only a choice with at least one option can be weighed")
    return query.shape.options


def _tokens(text: str) -> int:
    return len(text.encode(errors="replace")) // BYTES_PER_TOKEN + 1


def _line(shape: Text, rng: Random, most: int) -> str:
    """A few made-up words, in which no stop string can begin."""
    taken = {stop[0] for stop in shape.stop if stop}
    letters = [letter for letter in string.ascii_lowercase if letter not in taken] or ["?"]
    words = ("".join(rng.choices(letters, k=rng.randint(2, 6))) for _ in range(rng.randint(1, 4)))
    return ("" if " " in taken else " ").join(words)[:most].rstrip()
