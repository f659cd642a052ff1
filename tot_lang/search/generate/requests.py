"""What to ask of each leaf: which kinds of step, in what shape, and how many."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tot_lang.errors import ConfigError, Diagnostic, InputError
from tot_lang.events import Given
from tot_lang.lang import prompts
from tot_lang.lang.criteria.learned import learned
from tot_lang.lang.next_steps import next_step, next_steps
from tot_lang.lang.planned import free_step
from tot_lang.lang.program import MOST_REPEATS, SAMPLING_TEMPERATURE, Step
from tot_lang.lang.prompts import Attempt
from tot_lang.lang.readings import readings
from tot_lang.query import Choice, Prompt, Shape, Text
from tot_lang.search.run import Run
from tot_lang.search.state import Kind, SearchNode
from tot_lang.user_code.runner import Unknown


@dataclass(frozen=True)
class BranchRequest:
    """The children that are wanted of one leaf, by one step."""

    leaf: SearchNode
    kind: Kind
    step: Step
    shape: Shape
    prompt: Prompt
    least: int
    most: int
    temperature: float
    pool: Choice | None = None  # The options to rank among, if they are more than the shape's.
    given: Given | None = None  # The child, where the model is not asked for it.
    attempts: tuple[Attempt, ...] = ()  # The rejected siblings that are in view.
    repeats: int = 0

    @property
    def is_sampled(self) -> bool:
        return self.temperature > 0 and not isinstance(self.shape, Choice)

    def has_tried(self, text: str) -> bool:
        return any(attempt.text.split() == text.split() for attempt in self.attempts)


async def thought_requests(
    run: Run, leaves: Sequence[SearchNode], branches: int | None
) -> list[BranchRequest]:
    requests = [
        _given(run, leaf, given)
        for leaf in leaves
        for given in run.tree.given.get(leaf.id, ())
        if next_steps(run.program, leaf.view)
    ]
    leaves = [leaf for leaf in leaves if run.tree.given.pop(leaf.id, None) is None]
    listed = await run.world.moves(leaves) if run.world else [None] * len(leaves)
    for leaf, moves in zip(leaves, listed, strict=True):
        leaf.growth.moves = moves.options if isinstance(moves, Choice) else None
        if isinstance(moves, Unknown):
            run.tree.prune(leaf, moves.reason)
        elif moves == Choice(()) and leaf.may_go_on:
            run.tree.settle(leaf, "expanded", leaf.score)
        elif moves == Choice(()):
            run.tree.prune(leaf, "it has no legal move")
        else:
            dealt = _deal(run, leaf, branches)
            steps = [one[0] for one in dealt]
            usable = steps if moves else with_shapes(run, leaf, steps)
            requests += [await thought_request(run, leaf, moves, *one) for one in dealt if one[0] in usable]
    return requests


def with_shapes(run: Run, leaf: SearchNode, steps: Sequence[Step]) -> list[Step]:
    """A thought from which no step can make its shape ends its own line, and not the search."""
    usable, fault = [], ""
    for step in steps:
        try:
            if step.template and leaf.depth:
                step.shape_at(leaf.view.scope())
            usable.append(step)
        except InputError as error:
            fault = str(error)
    if fault and not usable:
        run.tree.prune(leaf, fault)
    return usable


def conclusion_request(run: Run, leaf: SearchNode, branches: int | None) -> BranchRequest:
    """Reasoning has one conclusion. Without any reasoning, the conclusions are themselves the branches."""
    program, step = run.program, run.program.conclusion
    least, most = (1, 1) if program.steps else _range(run, branches)
    shape, prompt = step.shape_at(leaf.view.scope()), prompts.conclusion_prompt(program, leaf.view)
    for judge in learned(program):
        if (tagger := judge.tagger) and (options := tuple(readings(tagger, leaf.view.values, shape))):
            step, count = replace(step, rank=tagger.likelihood > 0), len(options)
            return BranchRequest(leaf, "conclusion", step, Choice(options), prompt, count, count, 0.0)
        if tagger:
            run.notice(f"{judge.label} has no reading in this shape, so the model writes the answer")
    temperature = step.temperature_for(shape, varied=program.conclusions_vary)
    return BranchRequest(leaf, "conclusion", step, shape, prompt, least, most, temperature)


def revision(run: Run, request: BranchRequest, node: SearchNode, reason: str) -> BranchRequest | None:
    """Another try at a rejected node, if the tree allows one."""
    program, view, is_thought = run.program, request.leaf.view, request.kind == "thought"
    if is_thought and (isinstance(request.shape, Choice) or not request.step.asks_model):
        return None  # The next option in the ranking takes its place, and code would say the same again.
    if request.has_tried(node.text):
        # The same words again are no new attempt. Sampling gives the next one a chance to differ.
        warmer = max(request.temperature, SAMPLING_TEMPERATURE)
        again = replace(request, repeats=request.repeats + 1, temperature=warmer)
        return again if again.repeats <= MOST_REPEATS else None
    attempts = (*request.attempts, Attempt(node.text, reason, node.id))
    if len(attempts) > (program.spec.reasoning if is_thought else program.spec.answer).revise.max:
        return None
    prompt = (
        prompts.thought_prompt(program, request.step, view, attempts)
        if is_thought
        else prompts.conclusion_prompt(program, view, attempts)
    )
    return replace(request, prompt=prompt, least=1, most=1, attempts=attempts)


def _given(run: Run, leaf: SearchNode, given: Given) -> BranchRequest:
    step = next_step(run.program, leaf.view, given.action)
    if given.action and (step is None or step.action != given.action):
        step = free_step(given.action, (given.line or "").removesuffix(f"{given.text}\n"))
    assert step is not None
    return BranchRequest(
        leaf, "thought", step, Choice((given.text,)), leaf.view.opening, 0, 0, 0.0, given=given
    )


def _range(run: Run, branches: int | None) -> tuple[int, int]:
    declared = run.program.spec.reasoning.search.branches
    return (branches, branches) if branches else (declared.min, declared.max)


def _deal(run: Run, leaf: SearchNode, branches: int | None) -> list[tuple[Step, int, int]]:
    """Branches go round the actions like cards, in an order that is the node's own."""
    steps, (least, most) = list(next_steps(run.program, leaf.view)), _range(run, branches)
    if len(steps) == 1 or (run.program.spec.reasoning.search.branches.all and not branches):
        return [(step, least, most) for step in steps]
    random.Random(run.seed_for(leaf.id, "actions")).shuffle(steps)
    first, count = leaf.growth.dealt, len(steps)
    leaf.growth.dealt += most
    return [
        (steps[(first + turn) % count], len(range(turn, least, count)), len(range(turn, most, count)))
        for turn in range(min(count, most))
    ]


async def thought_request(
    run: Run, leaf: SearchNode, moves: Shape | None, step: Step, least: int, most: int
) -> BranchRequest:
    program = run.program
    shape = moves or step.shape_at(leaf.view.scope())
    if not step.asks_model:
        return BranchRequest(leaf, "thought", step, shape, leaf.view.opening, 1, 1, 0.0)
    if isinstance(shape, Text):
        shape = replace(shape, pauses=tuple((tool.opens, tool.closes) for tool in step.tools))
    if program.spec.reasoning.search.branches.all and not isinstance(shape, Choice):
        place = program.source.place(("reasoning", "search", "branches"))
        message = f"branches is all, but the world lists no moves at node {leaf.id}"
        raise ConfigError([Diagnostic(place, message, "Give a number.")])
    pool = None
    if run.world and isinstance(moves, Choice) and not leaf.growth.untried:
        pool = await run.world.pool(leaf, moves)
    prompt, temperature = (
        prompts.thought_prompt(program, step, leaf.view),
        step.temperature_for(shape, varied=True),
    )
    return BranchRequest(leaf, "thought", step, shape, prompt, least, most, temperature, pool)
