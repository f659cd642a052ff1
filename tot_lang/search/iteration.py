"""One turn of the loop on the selected leaves: review, generate, evaluate."""

from collections.abc import Sequence

from tot_lang.errors import ConfigError, Diagnostic
from tot_lang.lang import prompts
from tot_lang.lang.prompts import Attempt
from tot_lang.lang.spec import MAX_BRANCHES
from tot_lang.query import Choice
from tot_lang.search.conclusions import Conclusions, Rejected
from tot_lang.search.judging import Case, Judges
from tot_lang.search.proposing import Order, propose
from tot_lang.search.run import Run
from tot_lang.search.thoughts import Thoughts
from tot_lang.tree import Node
from tot_lang.worlds.runner import Unknown


async def iterate(run: Run, judges: Judges, leaves: list[Node]) -> list[Node]:
    """Returns the new leaves."""
    by_world = run.program.world_defines("answer")
    await run.enter("review", leaves)
    await _review(run, judges, leaves)
    leaves = [leaf for leaf in leaves if leaf.stage != "pruned"]
    ready = [leaf for leaf in leaves if run.positions[leaf.id].concludes]

    await run.enter("generate", leaves)
    orders = await _thought_orders(run, [leaf for leaf in leaves if not run.positions[leaf.id].concludes])
    closing = [] if by_world else [_conclusion_order(run, leaf) for leaf in ready]
    await _fill(run, orders + closing)
    thoughts, conclusions = Thoughts(run, judges), Conclusions(run, judges)
    # Conclusions come first, so that a nearly spent node budget goes to answers.
    conclusions.add_written(closing)
    await conclusions.add_from_world(ready if by_world else [])
    await thoughts.add(orders)

    await run.enter("evaluate", [*(case.node for case in conclusions.cases), *thoughts.new])
    rejected = await conclusions.validate()
    living = await thoughts.evaluate()
    if by_world:
        # A world's answer costs nothing, so a finished state need not wait to be selected.
        conclusions = Conclusions(run, judges)
        await conclusions.add_from_world([node for node in living if _is_complete(run, node)])
        await conclusions.validate()
    else:
        await _revise(run, judges, rejected)
    return [node for node in living if node.stage == "evaluated"]


def _is_complete(run: Run, node: Node) -> bool:
    outcome = run.positions[node.id].outcome
    return outcome is not None and outcome.kind != "open"


async def _review(run: Run, judges: Judges, leaves: Sequence[Node]) -> None:
    program, max_depth = run.program, run.program.spec.reasoning.search.max_depth
    cases = []
    for leaf in leaves:
        position = run.positions[leaf.id]
        if position.concludes is not None:
            continue
        at_end = program.step(leaf.depth) is None or (max_depth is not None and leaf.depth >= max_depth)
        if program.world_defines("judge"):
            position.concludes = _is_complete(run, leaf)
            if at_end and not position.concludes:
                run.prune(leaf, f"it is unfinished at the greatest depth, {leaf.depth}")
        elif at_end or leaf.depth == 0 or not program.criteria["stopping"]:
            position.concludes = at_end
        else:
            cases.append(Case(leaf, leaf.text))
    await judges.judge(
        cases,
        program.criteria["stopping"],
        lambda criterion, case: prompts.criterion_query(program, criterion, run.positions[case.node.id].view),
    )
    for case in cases:
        run.positions[case.node.id].concludes = case.failure is None
        if case.failure and any(one.verdict == "unknown" for one in case.node.judgements.values()):
            run.prune(case.node, case.failure)


async def _thought_orders(run: Run, leaves: Sequence[Node]) -> list[Order]:
    program, branches = run.program, run.program.spec.reasoning.search.branches
    listed = None
    if run.rules and program.world_defines("moves"):
        listed = await run.rules.moves([run.positions[leaf.id].state for leaf in leaves])
    orders = []
    for leaf, moves in zip(leaves, listed or [None] * len(leaves), strict=True):
        if isinstance(moves, Unknown):
            run.prune(leaf, moves.reason)
        elif moves == Choice(()):
            run.prune(leaf, "it has no legal move", by_rules=True)
        elif step := program.step(leaf.depth):
            position = run.positions[leaf.id]
            run.exhaustive &= isinstance(moves, Choice)
            shape = moves or step.shape_at(position.view.scope())
            if branches.min == MAX_BRANCHES and not isinstance(shape, Choice):
                place = program.source.place(("reasoning", "search", "branches"))
                message = f"branches is all, but the world lists no moves at node {leaf.id}"
                raise ConfigError([Diagnostic(place, message, "Give a number.")])
            prompt = prompts.thought_prompt(step, position.view)
            temperature = step.temperature_for(shape, varied=True)
            order = Order(leaf, step, shape, prompt, branches.min, branches.max, temperature)
            if run.rules and isinstance(moves, Choice) and position.untried is None:
                order.pool = run.rules.pool(position.state, moves)
            orders.append(order)
    return orders


def _conclusion_order(run: Run, leaf: Node, attempts: tuple[Attempt, ...] = ()) -> Order:
    """Reasoning has one conclusion. Without any reasoning, the conclusions are themselves the branches."""
    program, search = run.program, run.program.spec.reasoning.search
    step, varied = program.conclusion, not program.steps and not attempts
    least, most = (search.branches.min, search.branches.max) if varied else (1, 1)
    temperature = step.temperature_for(step.shape, varied=not program.steps)
    prompt = prompts.conclusion_prompt(program, run.positions[leaf.id].view, attempts)
    shape = step.shape_at(run.positions[leaf.id].view.scope())
    return Order(leaf, step, shape, prompt, least, most, temperature, attempts)


async def _fill(run: Run, orders: Sequence[Order]) -> None:
    await propose(run, orders)
    for order in orders:
        position = run.positions[order.leaf.id]
        position.expansions += 1
        if not order.attempts:
            position.resamples = order.temperature > 0 and not isinstance(order.shape, Choice)
        if order.failure:
            run.prune(order.leaf, order.failure)
        elif order.proposals and order.leaf.stage == "evaluated":
            run.settle(order.leaf, "expanded", order.leaf.score)


async def _revise(run: Run, judges: Judges, rejected: Sequence[Rejected]) -> None:
    settings = run.program.spec
    while rejected := [one for one in rejected if len(one.attempts) <= settings.answer.revise.max]:
        if run.found and settings.reasoning.search.stop == "first":
            return
        await run.enter("generate", [one.leaf for one in rejected])
        orders = [_conclusion_order(run, one.leaf, one.attempts) for one in rejected]
        await _fill(run, orders)
        conclusions = Conclusions(run, judges)
        conclusions.add_written(orders)
        await run.enter("evaluate", [case.node for case in conclusions.cases])
        rejected = await conclusions.validate()
