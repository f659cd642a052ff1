"""Weighing options that differ in length.

Every further token makes an option less likely, so the shortest would win whatever the question. Each
option's probability is therefore divided by its prior: the probability that it has after no question at all.
"""

import re
from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import Any

from tot_lang.concurrency import together
from tot_lang.query import Choice, Prompt, Query, Spent, Weights

NO_QUESTION = Prompt("Answer:")
ALIKE_WITHIN = 3  # Characters: yes and no, or (A) and (B), need no allowance.
_LEAST = 1e-300


def prior_query(query: Query) -> Query | None:
    """The query for the options' priors, if they need them."""
    shape = query.shape
    if not isinstance(shape, Choice) or not shape.allow_for_prior or not shape.options:
        return None
    lengths = list(map(len, shape.options))
    if max(lengths) - min(lengths) <= ALIKE_WITHIN or _are_shown(shape, query.prompt):
        return None
    return replace(query, prompt=NO_QUESTION, shape=Choice(shape.options), fixed_opening=None, negligible=0.0)


async def allowing_for_prior(weigh: Callable[[Query], Coroutine[Any, Any, Weights]], query: Query) -> Weights:
    """`weigh` gives the plain probabilities of whole options."""
    if (unasked := prior_query(query)) is None:
        return await weigh(query)
    asked, prior = await together(map(weigh, (replace(query, negligible=0.0), unasked)))
    gains = [
        max(p, _LEAST) / max(q, _LEAST) for p, q in zip(asked.probabilities, prior.probabilities, strict=True)
    ]
    first, second, whole = asked.spent, prior.spent, sum(gains)
    cost = None if first.cost is None or second.cost is None else first.cost + second.cost
    spent = Spent(first.requested + second.requested, first.evaluated + second.evaluated, 0, cost)
    return replace(asked, probabilities=tuple(gain / whole for gain in gains), spent=spent)


def _are_shown(choice: Choice, prompt: Prompt) -> bool:
    """In a list or as examples' answers. The model then copies one, and its length costs nothing."""
    text = prompt.flat()
    shown = [
        option
        for option in set(choice.options)
        if option in text and re.search(rf"(?<!\w){re.escape(option)}(?!\w)", text)
    ]
    cue = text.rpartition("\n")[2].rstrip()
    return len(shown) > 1 or any(f"\n{cue} {option}\n" in text or f"\n{option}\n" in text for option in shown)
