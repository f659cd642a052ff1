"""Texts for new nodes: sampled from the model, or drawn from its ranking of options."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass

from tot_lang.events import Called
from tot_lang.lang.program import ROOM_WHEN_CUT
from tot_lang.query import Choice, Query
from tot_lang.search.generate.requests import BranchRequest
from tot_lang.search.run import Run

COVERED_MASS = 0.9  # A range of branches takes ranked options until they hold this much probability.


@dataclass(frozen=True, slots=True)
class Candidate:
    """A text that is about to become a node."""

    text: str
    likelihood: float | None = None
    defect: str | None = None  # Why it cannot be used.


@dataclass(frozen=True)
class Reply:
    request: BranchRequest
    candidates: tuple[Candidate, ...] = ()
    failure: str | None = None  # Why the leaf can have no children.


async def write(run: Run, requests: Sequence[BranchRequest]) -> list[Reply]:
    """A first wave for all, and a second for the requests whose samples differ."""
    first = [1 if one.temperature == 0 else min(one.most, max(one.least, 2)) for one in requests]
    replies, spent = await _wave(run, requests, first, 0)
    more = [_wanted_more(reply) for reply in replies]
    if not any(more):
        return replies
    later, _ = await _wave(run, requests, more, spent)
    return [
        Reply(one.request, one.candidates + other.candidates, one.failure or other.failure) if count else one
        for one, other, count in zip(replies, later, more, strict=True)
    ]


def _wanted_more(reply: Reply) -> int:
    """None if the first samples agree, and all the rest if they all differ."""
    count, distinct = len(reply.candidates), len({candidate.text for candidate in reply.candidates})
    if not reply.request.is_sampled or count < 2:
        return 0
    return math.ceil((reply.request.most - count) * (distinct - 1) / (count - 1))


async def _wave(
    run: Run, requests: Sequence[BranchRequest], wanted: Sequence[int], spent: int
) -> tuple[list[Reply], int]:
    """Nothing is asked that the node budget could not keep. `spent` counts the nodes that are promised."""
    counts = []
    for request, count in zip(requests, wanted, strict=True):
        count = min(count, 1) if isinstance(request.shape, Choice) else count
        counts.append(0 if request.given else run.budget.allow_nodes(count, promised=spent))
        spent += counts[-1]
    queries = [_queries(run, request, count) for request, count in zip(requests, counts, strict=True)]
    asked = [
        (request.leaf.id, query) for request, own in zip(requests, queries, strict=True) for query in own
    ]
    calls = iter(await run.model.ask_whole(asked))
    replies = [
        _reply(run, request, [next(calls) for _ in own], is_allowed=count > 0)
        for request, own, count in zip(requests, queries, counts, strict=True)
    ]
    return replies, spent


def _queries(run: Run, request: BranchRequest, count: int) -> list[Query]:
    leaf, step, shape = request.leaf, request.step, request.shape
    if isinstance(shape, Choice):
        pool, is_known = request.pool or shape, (request.kind, step.action) in leaf.growth.untried
        needs_model = count and not is_known and step.rank and len(pool.options) > 1
        return [Query(request.prompt, pool)] if needs_model else []
    numbers = range(leaf.growth.samples + 1, leaf.growth.samples + count + 1)
    leaf.growth.samples += count
    seeds = [run.seed_for(leaf.id, number) if request.temperature else 0 for number in numbers]
    return [Query(request.prompt, shape, step.max_tokens, request.temperature, seed) for seed in seeds]


def _reply(run: Run, request: BranchRequest, calls: Sequence[Called], *, is_allowed: bool) -> Reply:
    failure = next((call.too_long for call in calls if call.overflow), None)
    if request.given:
        return Reply(request, (Candidate(request.given.text, request.given.likelihood),))
    if not isinstance(request.shape, Choice):
        return Reply(request, tuple(_written(request, call) for call in calls if not call.overflow), failure)
    if not is_allowed:
        return Reply(request)
    if failure or (calls and not calls[0].probabilities):
        return Reply(request, failure=failure or "the model gave no usable ranking")
    if not (options := request.shape.options):
        return Reply(request, failure="there is nothing to choose from")
    untried, key = request.leaf.growth.untried, (request.kind, request.step.action)
    if key not in untried:
        even = [(option, 1 / len(options)) for option in options]
        untried[key] = _ranking(run, request, options, calls[0]) if calls else even
    return Reply(request, _draw(request, untried[key]))


def _written(request: BranchRequest, call: Called) -> Candidate:
    limit = request.step.max_tokens
    defects = {
        "misfit": call.misfit or f"it did not fit its shape within {limit} tokens",
        "length": f"it was cut off unfinished, even with {ROOM_WHEN_CUT} times its max_tokens of {limit}",
        "context": "the context ran out while it was being written",
    }
    likelihood = None if call.logprob is None else math.exp(min(0.0, call.logprob))
    return Candidate(call.text or "", likelihood, defects.get(call.finish or ""))


def _ranking(
    run: Run, request: BranchRequest, options: Sequence[str], call: Called
) -> list[tuple[str, float]]:
    """Gumbel noise makes the sorted list a sample without replacement; at temperature 0 it breaks ties."""
    draw = random.Random(run.seed_for(request.leaf.id, "ranking"))

    def priority(option: tuple[str, float]) -> tuple[float, float]:
        noise = -math.log(draw.expovariate(1.0) + 1e-300)
        return math.log(option[1] + 1e-300) + request.temperature * noise, noise

    chances = dict(zip(call.options or (), call.probabilities or (), strict=True))
    return sorted(((option, chances[option]) for option in options), key=priority, reverse=True)


def _draw(request: BranchRequest, untried: list[tuple[str, float]]) -> tuple[Candidate, ...]:
    uncovered, count = sum(likelihood for _, likelihood in untried) * COVERED_MASS, 0
    while count < min(request.most, len(untried)) and (count < request.least or uncovered > 0):
        uncovered -= untried[count][1]
        count += 1
    drawn = tuple(Candidate(*option) for option in untried[:count])
    del untried[:count]
    return drawn
