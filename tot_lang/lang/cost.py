"""What a tree can cost, known before any model is loaded."""

import math
from dataclasses import dataclass

from tot_lang.lang.criteria.learned import learned
from tot_lang.lang.criteria.vote import votes
from tot_lang.lang.deliberation import PLANNING_TRIES
from tot_lang.lang.preview import Preview
from tot_lang.lang.program import MOST_REPEATS, MOST_TOOL_CALLS, Group, Program, Step
from tot_lang.query import Choice, Query

BYTES_PER_TOKEN = 3.5
TYPICAL_DEPTH = 4
TYPICAL_MOVES = 20
TYPICAL_MOVE_TOKENS = 4
_TRIES = 2  # A reply that is cut is written once more.


@dataclass(frozen=True)
class Cost:
    most_calls: int | None  # None: nothing but time bounds them.
    opening_tokens: int
    iteration_requested: int
    iteration_evaluated: int
    unshared: dict[str, int]  # For each query with a user's prefix, the tokens that it must evaluate anew.


def most_calls(program: Program) -> int | None:
    """A true bound, whatever the model, the checks and the strategy do; --explain is apart."""
    reasoning, answer = program.spec.reasoning, program.spec.answer
    search, plan = reasoning.search, reasoning.plan
    # A group of n siblings is asked about at most n times, so a vote costs at most one call a thought.
    per_thought = len(program.questions("vital", "fatal", "graded")) + len(votes(program)) + plan.criteria
    per_result = (
        len(program.questions("validation")) + (_TRIES + 1) * bool(answer.refute) + bool(answer.discriminator)
    )
    per_thought, per_result = per_thought + len(learned(program)), per_result + len(learned(program))
    review = len(program.questions("stopping"))
    branches = max(search.branches.max, plan.routes)
    by_world = program.world_defines("answer")
    # A world that lists moves may still leave some states to free writing, so its steps count as sampled.
    ranked = [search.branches.all or (isinstance(s.shape, Choice) and not s.moves) for s in program.steps]
    inner = [most_calls(one) for one in program.sub_trees]
    if None in inner:
        return reasoning.budget.tokens
    a_sample = _TRIES * (1 + MOST_TOOL_CALLS * any(step.tools for step in program.steps))
    thinks = any(step.think for step in program.steps)
    a_sample += thinks + sum(filter(None, inner))
    by_step = [
        int(s.rank) + thinks if r else a_sample * branches for s, r in zip(program.steps, ranked, strict=True)
    ]
    kinds = by_step + [_TRIES * branches] * plan.actions
    writing = min(a_sample * branches, sum(kinds)) if program.repeats else max(kinds, default=0)
    growing = writing + branches * (per_thought + by_world * per_result) if program.steps else 0
    growing *= _attempts(reasoning.revise.max)
    attempts = _attempts(answer.revise.max)
    writes = 1 if isinstance(program.conclusion.shape, Choice) else _TRIES
    writes += bool(program.conclusion.think)
    closing = (
        per_result if by_world else (1 if program.steps else branches) * attempts * (writes + per_result)
    )
    once = _TRIES * PLANNING_TRIES * (plan.routes + plan.actions + plan.criteria)
    once += 2 * (answer.tournament.max - 1) if answer.tournament else 0
    if not growing + closing + review:
        return once
    # A state at which a line may stop is both concluded and grown.
    an_iteration = growing + closing if program.world else max(growing, closing)
    bounds = [reasoning.budget.tokens]
    if (iterations := program.limits.iterations) is not None:
        best_lines = search.width * closing if program.repeats and not program.world_defines("judge") else 0
        bounds.append(once + best_lines + iterations * search.width * (review + an_iteration))
    if reasoning.budget.nodes is not None:
        per_node = a_sample + max(1, len(kinds) * program.repeats) + review + per_thought + per_result
        bounds.append(once + (reasoning.budget.nodes + 1) * per_node)
    return min((bound for bound in bounds if bound is not None), default=None)


def _attempts(revisions: int) -> int:
    return 1 + revisions + MOST_REPEATS * bool(revisions)


def _tokens(text: str) -> int:
    return math.ceil(len(text.encode("utf-8", "replace")) / BYTES_PER_TOKEN)


def _reply_tokens(step: Step) -> int:
    if step.lists_options:
        return TYPICAL_MOVE_TOKENS
    if isinstance(step.shape, Choice):
        return _tokens(max(step.shape.options, key=len))
    return step.max_tokens // 2


def estimate(program: Program, preview: Preview) -> Cost:
    """Tokens for one iteration in mid-search, taking replies to be half as long as they may be."""
    search, opening = program.spec.reasoning.search, preview.opening.flat()
    step = program.steps[-1] if program.steps else program.conclusion
    reasoning = _reply_tokens(step) * (TYPICAL_DEPTH if program.repeats else len(program.steps)) // 2
    options = (
        TYPICAL_MOVES
        if step.lists_options
        else len(step.shape.options)
        if isinstance(step.shape, Choice)
        else 0
    )
    children = min(search.branches.max, options or search.branches.max)

    def whole(query: Query) -> int:
        return _tokens(query.prompt.flat()) + reasoning

    def fresh(query: Query) -> int:
        text, stem = query.prompt.flat(), opening.rstrip("\n")
        return _tokens(text[len(stem) :]) if text.startswith(stem) else whole(query)

    replies = (options or children) * _reply_tokens(step)
    asks = step.rank or not options
    requested = asks * ((1 if options else children) * (_tokens(opening) + reasoning) + replies)
    evaluated = asks * replies
    times: dict[Group, int] = {"vital": children, "fatal": children, "graded": children, "stopping": 1}
    for criterion in program.questions(*times):
        requested += times[criterion.group] * whole(preview.queries[criterion.name])
        evaluated += times[criterion.group] * fresh(preview.queries[criterion.name])
    for vote in votes(program):
        rounds, query = min(vote.rounds, children), preview.queries[vote.name]
        requested += rounds * (whole(query) + replies)
        evaluated += rounds * (fresh(query) + replies)
    wrapped = [one.name for one in program.questions(*times) if one.wrap.prefix]
    wrapped += ["conclusion"] if program.conclusion_wrap.prefix and "conclusion" in preview.queries else []
    unshared = {name: whole(preview.queries[name]) for name in wrapped}
    width = search.width
    return Cost(most_calls(program), _tokens(opening), requested * width, evaluated * width, unshared)
