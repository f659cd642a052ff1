"""Texts for new nodes: sampled from the model, drawn from its ranking of options, or made by code."""

import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from tot_lang.concurrency import together
from tot_lang.events import Called
from tot_lang.lang.criteria.learned import learned
from tot_lang.lang.program import ROOM_WHEN_CUT
from tot_lang.lang.template import Template, look_up
from tot_lang.query import Choice, Query
from tot_lang.search.generate.requests import BranchRequest
from tot_lang.search.generate.thinking import with_thinking
from tot_lang.search.generate.tools import Sample, as_thought, use_tools
from tot_lang.search.run import Run
from tot_lang.user_code.runner import Unknown
from tot_lang.user_code.world import Verdict

COVERED_MASS = 0.9  # A range of branches takes ranked options until they hold this much probability.


@dataclass(frozen=True, slots=True)
class Candidate:
    """A text that is about to become a node."""

    text: str
    likelihood: float | None = None
    defect: str | None = None  # Why it cannot be used.
    thinking: str | None = None


@dataclass(frozen=True)
class Written:
    request: BranchRequest
    candidates: tuple[Candidate, ...] = ()
    failure: str | None = None  # Why the leaf can have no children.


async def write(run: Run, requests: Sequence[BranchRequest]) -> list[Written]:
    """A first wave for all, and a second for the requests whose samples differ."""
    first = [1 if one.temperature == 0 else min(one.most, max(one.least, 2)) for one in requests]
    replies, spent = await _wave(run, requests, first, 0)
    more = [_wanted_more(reply) for reply in replies]
    if not any(more):
        return replies
    later, _ = await _wave(run, requests, more, spent)
    return [
        Written(one.request, one.candidates + other.candidates, one.failure or other.failure)
        if count
        else one
        for one, other, count in zip(replies, later, more, strict=True)
    ]


def _wanted_more(reply: Written) -> int:
    """None if the first samples agree, and all the rest if they all differ."""
    count, distinct = len(reply.candidates), len({candidate.text for candidate in reply.candidates})
    if not reply.request.is_sampled or count < 2:
        return 0
    return math.ceil((reply.request.most - count) * (distinct - 1) / (count - 1))


async def _wave(
    run: Run, requests: Sequence[BranchRequest], wanted: Sequence[int], spent: int
) -> tuple[list[Written], int]:
    """Nothing is asked that the node budget could not keep. `spent` counts the nodes that are promised."""
    counts = []
    for request, count in zip(requests, wanted, strict=True):
        count = min(count, 1) if isinstance(request.shape, Choice) else count
        counts.append(0 if request.given else run.budget.allow_nodes(count, promised=spent))
        spent += counts[-1]
    queries = [_queries(run, request, count) for request, count in zip(requests, counts, strict=True)]
    asked = [(request, query) for request, own in zip(requests, queries, strict=True) for query in own]
    asked = await with_thinking(run, asked)
    calls = await run.model.ask_whole([(request.leaf.id, query) for request, query in asked])
    samples = iter(
        await use_tools(run, [Sample(*one, (call,)) for one, call in zip(asked, calls, strict=True)])
    )
    by_code = [one for one, count in zip(requests, counts, strict=True) if count and not one.step.asks_model]
    made = dict(zip(map(id, by_code), await together(_by_code(run, one) for one in by_code), strict=True))
    replies = [
        made.get(id(request)) or _reply(run, request, [next(samples) for _ in own], is_allowed=count > 0)
        for request, own, count in zip(requests, queries, counts, strict=True)
    ]
    return replies, spent


async def _by_code(run: Run, request: BranchRequest) -> Written:
    leaf, step = request.leaf, request.step
    made: str | tuple[str, float] | Verdict | Unknown
    if step.tree:
        scope, name = leaf.view.scope(**step.bound), step.tree.program.name
        inputs = {key: _value(template, scope) for key, template in step.tree.inputs.items()}
        made = await run.solve_sub_tree(run, leaf, step.tree.program, inputs)
    else:
        assert step.call is not None
        name, purpose = step.call.name, f"step_{step.action}"
        made = await run.compute(
            purpose, step.call, leaf, step.timeout, as_thought, leaf.view.last_thought, step.bound
        )
    if isinstance(made, Unknown | Verdict):
        return Written(request, failure=f"{name}{'' if isinstance(made, Unknown) else ':'} {made.reason}")
    return Written(request, (Candidate(made, 1.0) if isinstance(made, str) else Candidate(*made),))


def _value(template: Template, scope: Mapping[str, object]) -> object:
    """A template that is one name alone hands over the value itself, be it a list or an object."""
    is_one_name = len(template.parts) == len(template.paths) == 1
    return look_up(template.paths[0], scope, template.place) if is_one_name else template.render(scope)


def _queries(run: Run, request: BranchRequest, count: int) -> list[Query]:
    leaf, step, shape = request.leaf, request.step, request.shape
    if isinstance(shape, Choice):
        pool, is_known = request.pool or shape, (request.kind, step.action) in leaf.growth.untried
        needs_model = count and not is_known and step.rank and len(pool.options) > 1
        # A learned judge runs the options whole anyway, and was fitted on their exact likelihoods.
        negligible = 0.0 if learned(run.program) else run.program.spec.reasoning.search.negligible
        return [Query(request.prompt, pool, negligible=negligible)] if needs_model else []
    if not step.asks_model:
        return []
    numbers = range(leaf.growth.samples + 1, leaf.growth.samples + count + 1)
    leaf.growth.samples += count
    # Where conclusions vote, the model's one likeliest reply is always among them.
    has_greedy = run.program.conclusions_vary and run.program.spec.answer.choose == "agreement"
    greedy = Query(request.prompt, shape, step.max_tokens)
    return [
        replace(greedy, temperature=request.temperature, seed=run.seed_for(leaf.id, number))
        if request.temperature and not (has_greedy and number == 1)
        else greedy
        for number in numbers
    ]


def _reply(run: Run, request: BranchRequest, samples: Sequence[Sample], *, is_allowed: bool) -> Written:
    calls = [sample.calls[-1] for sample in samples]
    failure = next((call.too_long for call in calls if call.overflow), None)
    if request.given:
        return Written(request, (Candidate(request.given.text, request.given.likelihood),))
    if not isinstance(request.shape, Choice):
        return Written(
            request, tuple(_written(one) for one in samples if not one.calls[-1].overflow), failure
        )
    if not is_allowed:
        return Written(request)
    if failure or (calls and not calls[0].probabilities):
        return Written(request, failure=failure or "the model gave no usable ranking")
    if not (options := request.shape.options):
        return Written(request, failure="there is nothing to choose from")
    untried, key = request.leaf.growth.untried, (request.kind, request.step.action)
    if key not in untried:
        even = [(option, 1 / len(options)) for option in options]
        untried[key] = _ranking(run, request, options, calls[0]) if calls else even
    thinking = samples[0].thinking if samples else None
    return Written(request, tuple(replace(one, thinking=thinking) for one in _draw(request, untried[key])))


def _written(sample: Sample) -> Candidate:
    call, limit = sample.calls[-1], sample.request.step.max_tokens
    defects = {
        "misfit": call.misfit or f"it did not fit its shape within {limit} tokens",
        "length": f"it was cut off unfinished, even with {ROOM_WHEN_CUT} times its max_tokens of {limit}",
        "context": "the context ran out while it was being written",
    }
    return Candidate(
        sample.text, sample.likelihood, sample.defect or defects.get(call.finish or ""), sample.thinking
    )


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
