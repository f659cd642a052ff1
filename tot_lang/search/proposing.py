"""The generate phase: texts for new nodes, sampled from the model or drawn from its ranking of options."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, field

from tot_lang.events import Called
from tot_lang.lang.program import Step
from tot_lang.lang.prompts import Attempt
from tot_lang.query import Choice, Prompt, Query, Shape
from tot_lang.search.calls import Request, overflow_reason
from tot_lang.search.run import Run
from tot_lang.tree import Node

COVERED_MASS = 0.9  # A dynamic width takes ranked options until they hold this much probability.


@dataclass(frozen=True, slots=True)
class Proposal:
    text: str
    likelihood: float | None = None
    defect: str | None = None  # Why the text cannot be used.
    ranked: bool = False
    blocked: bool = False


@dataclass
class Order:
    """What is wanted of one leaf, and then what came."""

    leaf: Node
    step: Step
    shape: Shape
    prompt: Prompt
    least: int
    most: int
    temperature: float
    attempts: tuple[Attempt, ...] = ()
    pool: Choice | None = None  # The options to rank among, if they are more than the shape's.
    proposals: list[Proposal] = field(default_factory=list)
    failure: str | None = None  # Why the leaf can have no children.

    @property
    def is_sampled(self) -> bool:
        return self.temperature > 0 and not isinstance(self.shape, Choice)


async def propose(run: Run, orders: Sequence[Order]) -> None:
    """Fill every order, in at most two waves."""
    room = run.room()
    wanted = [1 if order.temperature == 0 else min(order.most, max(order.least, 2)) for order in orders]
    room = await _wave(run, orders, wanted, room)
    sampled = [order for order in orders if order.is_sampled]
    more = [_wanted_more(order) for order in sampled]
    if any(more):
        await _wave(run, sampled, more, room)


def _wanted_more(order: Order) -> int:
    """None if the first samples agree, and all the rest if they all differ."""
    count, distinct = len(order.proposals), len({proposal.text for proposal in order.proposals})
    return math.ceil((order.most - count) * (distinct - 1) / (count - 1)) if count > 1 else 0


async def _wave(run: Run, orders: Sequence[Order], wanted: Sequence[int], room: int | None) -> int | None:
    """Returns the room that is left for nodes. Nothing is asked that the node budget could not keep."""
    asked: list[tuple[Order, Request]] = []
    ranked: list[Order] = []
    for order, count in zip(orders, wanted, strict=True):
        if isinstance(order.shape, Choice):
            count = 1
        if room is not None:
            run.cut_short |= count > room
            count = min(count, room)
            room -= count
        if not isinstance(order.shape, Choice):
            asked += [(order, _sample(run, order)) for _ in range(count)]
        elif count:
            ranked.append(order)
            if request := _ranking(run, order, order.shape):
                asked.append((order, request))
    for (order, _), call in zip(asked, await run.calls.ask([request for _, request in asked]), strict=True):
        if reason := overflow_reason(call):
            order.failure = reason
        elif call.options is None:
            order.proposals.append(_written(order, call))
        elif call.probabilities:
            _keep_ranking(run, order, call.options, call.probabilities)
        else:
            order.failure = "the model gave no usable ranking"
    for order in ranked:
        _draw(run, order)
    return room


def _sample(run: Run, order: Order) -> Request:
    position = run.positions[order.leaf.id]
    position.samples += 1
    seed = run.seed_for(order.leaf, position.samples) if order.temperature else 0
    return Request(
        order.leaf.id, Query(order.prompt, order.shape, order.step.max_tokens, order.temperature, seed)
    )


def _written(order: Order, call: Called) -> Proposal:
    defects = {
        "misfit": f"it did not fit its shape within {order.step.max_tokens} tokens",
        "context": "the context ran out while it was being written",
    }
    likelihood = None if call.logprob is None else math.exp(min(0.0, call.logprob))
    return Proposal(call.text or "", likelihood, defects.get(call.finish or ""))


def _ranking(run: Run, order: Order, choice: Choice) -> Request | None:
    untried = run.positions[order.leaf.id].untried
    if order.step.action in untried:
        return None
    pool = order.pool or choice
    if len(pool.options) <= 1 or not order.step.rank:
        untried[order.step.action] = [(option, 1 / len(choice.options)) for option in choice.options]
        return None
    return Request(order.leaf.id, Query(order.prompt, pool))


def _keep_ranking(run: Run, order: Order, options: Sequence[str], probabilities: Sequence[float]) -> None:
    """Gumbel noise makes the sorted list a sample without replacement; at temperature 0 it breaks ties."""
    draw = random.Random(run.seed_for(order.leaf, "ranking"))

    def priority(option: tuple[str, float]) -> tuple[float, float]:
        noise = -math.log(draw.expovariate(1.0) + 1e-300)
        return math.log(option[1] + 1e-300) + order.temperature * noise, noise

    assert isinstance(order.shape, Choice)
    chances = dict(zip(options, probabilities, strict=True))
    ranking = sorted(
        ((option, chances[option]) for option in order.shape.options), key=priority, reverse=True
    )
    run.positions[order.leaf.id].untried[order.step.action] = list(ranking)


def _draw(run: Run, order: Order) -> None:
    untried = run.positions[order.leaf.id].untried.get(order.step.action, [])
    uncovered = sum(likelihood or 0 for _, likelihood in untried) * COVERED_MASS
    count = 0
    while count < min(order.most, len(untried)) and (count < order.least or uncovered > 0):
        uncovered -= untried[count][1] or 0
        count += 1
    order.proposals += [Proposal(text, likelihood, ranked=True) for text, likelihood in untried[:count]]
    del untried[:count]
    if order.shape == Choice(()):
        order.failure = "there is nothing to choose from"
