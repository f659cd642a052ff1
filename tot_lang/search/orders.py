"""What to ask of each leaf: which kinds of step, in what shape, and how many."""

import random
from collections.abc import Sequence
from dataclasses import replace

from tot_lang.errors import ConfigError, Diagnostic
from tot_lang.lang import prompts
from tot_lang.lang.program import Step
from tot_lang.lang.prompts import Attempt
from tot_lang.lang.spec.base import MAX_BRANCHES
from tot_lang.lang.template import Template
from tot_lang.query import Choice, Shape, Text
from tot_lang.search.proposing import Order, Proposal
from tot_lang.search.run import Run
from tot_lang.tree import Node
from tot_lang.worlds.runner import Unknown


async def thought_orders(run: Run, leaves: Sequence[Node], branches: int | None) -> list[Order]:
    handed = [order for leaf in leaves for order in _given_orders(run, leaf)]
    leaves = [leaf for leaf in leaves if run.given.pop(leaf.id, None) is None]
    listed = None
    if run.rules and run.program.world_defines("moves"):
        listed = await run.rules.moves([run.positions[leaf.id].state for leaf in leaves])
    orders = []
    for leaf, moves in zip(leaves, listed or [None] * len(leaves), strict=True):
        if isinstance(moves, Unknown):
            run.prune(leaf, moves.reason)
        elif moves == Choice(()):
            run.prune(leaf, "it has no legal move", by_rules=True)
        else:
            run.exhaustive &= isinstance(moves, Choice)
            dealt = _deal(run, leaf, *_range(run, branches))
            orders += [_thought_order(run, leaf, step, moves, least, most) for step, least, most in dealt]
    return handed + orders


def free_step(action: str, prompt: str) -> Step:
    """The prompt is literal text, so a `${` that the model wrote stays as it is."""
    return Step(Text(), str, 48, None, Template((prompt,)), Template(("\n",)), action=action)


def _given_orders(run: Run, leaf: Node) -> list[Order]:
    orders = []
    for given in run.given.get(leaf.id, ()):
        run.exhaustive = False
        step = run.program.step(leaf.depth, given.action)
        if given.action and (step is None or step.action != given.action):
            step = free_step(given.action, (given.line or "").removesuffix(f"{given.text}\n"))
        assert step is not None
        order = Order(leaf, step, Choice((given.text,)), run.positions[leaf.id].view.opening, 0, 0, 0.0)
        order.proposals = [Proposal(given.text, given.likelihood, ranked=True, blocked=given.blocked)]
        orders.append(order)
    return orders


def _range(run: Run, branches: int | None) -> tuple[int, int]:
    declared = run.program.spec.reasoning.search.branches
    return (branches, branches) if branches else (declared.min, declared.max)


def _deal(run: Run, leaf: Node, least: int, most: int) -> list[tuple[Step, int, int]]:
    """Branches go round the actions like cards, in an order that is the node's own."""
    steps, position = list(run.program.steps_after(leaf.depth)), run.positions[leaf.id]
    if len(steps) == 1 or least == MAX_BRANCHES:
        return [(step, least, most) for step in steps]
    random.Random(run.seed_for(leaf, "actions")).shuffle(steps)
    first, count = position.dealt, len(steps)
    position.dealt += most
    return [
        (steps[(first + turn) % count], len(range(turn, least, count)), len(range(turn, most, count)))
        for turn in range(min(count, most))
    ]


def _thought_order(run: Run, leaf: Node, step: Step, moves: Shape | None, least: int, most: int) -> Order:
    program, position = run.program, run.positions[leaf.id]
    shape = moves or step.shape_at(position.view.scope())
    if program.spec.reasoning.search.branches.min == MAX_BRANCHES and not isinstance(shape, Choice):
        place = program.source.place(("reasoning", "search", "branches"))
        message = f"branches is all, but the world lists no moves at node {leaf.id}"
        raise ConfigError([Diagnostic(place, message, "Give a number.")])
    prompt = prompts.thought_prompt(program, step, position.view)
    order = Order(leaf, step, shape, prompt, least, most, step.temperature_for(shape, varied=True))
    if run.rules and isinstance(moves, Choice) and not position.untried:
        order.pool = run.rules.pool(position.state, moves)
    return order


def thought_again(run: Run, order: Order, attempts: tuple[Attempt, ...]) -> Order:
    prompt = prompts.thought_prompt(run.program, order.step, run.positions[order.leaf.id].view, attempts)
    return replace(order, prompt=prompt, least=1, most=1, attempts=attempts, proposals=[], failure=None)


def conclusion_order(
    run: Run, leaf: Node, branches: int | None = None, attempts: tuple[Attempt, ...] = ()
) -> Order:
    """Reasoning has one conclusion. Without any reasoning, the conclusions are themselves the branches."""
    program, view = run.program, run.positions[leaf.id].view
    step = program.conclusion
    least, most = (1, 1) if program.steps or attempts else _range(run, branches)
    temperature = step.temperature_for(step.shape, varied=not program.steps)
    prompt = prompts.conclusion_prompt(program, view, attempts)
    return Order(leaf, step, step.shape_at(view.scope()), prompt, least, most, temperature, attempts)
