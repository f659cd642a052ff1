"""One turn of the loop on the selected leaves: review, generate, evaluate."""

from collections.abc import Sequence

from tot_lang.search.conclusions import Conclusions
from tot_lang.search.deferring import ask_deferred
from tot_lang.search.judging import Case, Judges
from tot_lang.search.orders import conclusion_order, thought_orders
from tot_lang.search.proposing import Order, propose
from tot_lang.search.run import Run
from tot_lang.search.thoughts import Thoughts
from tot_lang.tree import Node


async def iterate(run: Run, judges: Judges, leaves: list[Node], branches: int | None) -> list[Node]:
    """Returns the new leaves."""
    by_world = run.program.world_defines("answer")
    await run.enter("review", leaves)
    await ask_deferred(run, judges, leaves)  # A user may grow a node that the strategy had passed over.
    await _review(run, judges, [leaf for leaf in leaves if leaf.stage != "pruned"])
    leaves = [leaf for leaf in leaves if leaf.stage != "pruned"]
    ready = [leaf for leaf in leaves if run.positions[leaf.id].concludes]

    await run.enter("generate", leaves)
    growing = [leaf for leaf in leaves if not run.positions[leaf.id].concludes]
    orders = await thought_orders(run, growing, branches)
    closing = [] if by_world else [conclusion_order(run, leaf, branches) for leaf in ready]
    await _fill(run, orders + closing)
    thoughts, conclusions = Thoughts(run, judges), Conclusions(run, judges)
    # Conclusions come first, so that a nearly spent node budget goes to answers.
    conclusions.add_written(closing)
    await conclusions.add_from_world(ready if by_world else [])
    await thoughts.add(orders)

    await run.enter("evaluate", [*(case.node for case in conclusions.cases), *thoughts.new])
    await conclusions.validate()
    living = await thoughts.evaluate()
    await _revise_conclusions(run, judges, conclusions.again)
    living += await _revise_thoughts(run, judges, thoughts.again)
    living = list(dict.fromkeys(living))
    if by_world and not run.program.has_opponent:
        # A world's answer costs nothing, so a finished state need not wait to be selected.
        conclusions = Conclusions(run, judges)
        await conclusions.add_from_world(
            [node for node in living if node.stage == "evaluated" and _is_complete(run, node)]
        )
        await conclusions.validate()
    return [node for node in living if node.stage == "evaluated"]


def _is_complete(run: Run, node: Node) -> bool:
    outcome = run.positions[node.id].outcome
    return outcome is not None and outcome.kind != "open"


async def _review(run: Run, judges: Judges, leaves: Sequence[Node]) -> None:
    program, max_depth = run.program, run.program.spec.reasoning.search.max_depth
    cases = []
    for leaf in leaves:
        position = run.positions[leaf.id]
        if leaf.id in run.given and not _is_complete(run, leaf):
            position.concludes = False
        if position.concludes is not None:
            continue
        at_end = program.step(leaf.depth) is None or (max_depth is not None and leaf.depth >= max_depth)
        at_end |= leaf.action is not None and any(
            s.concludes and s.action == leaf.action for s in program.steps
        )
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
        judges.about_line,
    )
    for case in cases:
        run.positions[case.node.id].concludes = case.failure is None
        if case.failure and any(one.verdict == "unknown" for one in case.node.judgements.values()):
            run.prune(case.node, case.failure)


async def _fill(run: Run, orders: Sequence[Order]) -> None:
    await propose(run, [order for order in orders if not order.proposals])
    by_leaf: dict[Node, list[Order]] = {}
    for order in orders:
        by_leaf.setdefault(order.leaf, []).append(order)
    for leaf, own in by_leaf.items():
        position = run.positions[leaf.id]
        position.expansions += 1
        position.resamples |= any(order.is_sampled for order in own)
        if all(order.failure for order in own):
            run.prune(leaf, own[0].failure or "")
        elif any(order.proposals for order in own) and leaf.stage == "evaluated":
            run.settle(leaf, "expanded", leaf.score)


async def _revise_thoughts(run: Run, judges: Judges, orders: Sequence[Order]) -> list[Node]:
    living = []
    while orders and not is_answered(run):
        await run.enter("generate", [order.leaf for order in orders])
        await propose(run, orders)
        thoughts = Thoughts(run, judges)
        await thoughts.add(orders)
        await run.enter("evaluate", thoughts.new)
        living += await thoughts.evaluate()
        orders = thoughts.again
    return living


async def _revise_conclusions(run: Run, judges: Judges, orders: Sequence[Order]) -> None:
    while orders and not is_answered(run):
        await run.enter("generate", [order.leaf for order in orders])
        await propose(run, orders)
        conclusions = Conclusions(run, judges)
        conclusions.add_written(orders)
        await run.enter("evaluate", [case.node for case in conclusions.cases])
        await conclusions.validate()
        orders = conclusions.again


def is_answered(run: Run) -> bool:
    """Whether the search has what its `stop` asks for."""
    stop = run.program.stop
    return stop != "exhaust" and bool(run.news - {"unverified"} if stop == "verified" else run.news)
