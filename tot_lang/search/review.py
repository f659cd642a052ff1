"""The review phase: which of the selected leaves already hold an answer."""

from dataclasses import dataclass

from tot_lang.lang.next_steps import next_steps
from tot_lang.search.evaluate.deferred import ask_deferred
from tot_lang.search.evaluate.judging import judge
from tot_lang.search.run import Run
from tot_lang.search.state import SearchNode


@dataclass(frozen=True)
class SortedLeaves:
    leaves: list[SearchNode]  # All that are still alive.
    growing: list[SearchNode]
    finished: list[SearchNode]


async def review(run: Run, leaves: list[SearchNode]) -> SortedLeaves:
    await run.enter("review", leaves)
    await ask_deferred(run, leaves)  # A user may grow a node that the strategy had passed over.
    for leaf in leaves:
        if leaf.id in run.tree.given and (leaf.may_go_on or not leaf.is_complete):
            leaf.concludes = False
        elif leaf.concludes is None and leaf.stage != "pruned":
            leaf.concludes = _without_asking(run, leaf)

    undecided = [leaf for leaf in leaves if leaf.concludes is None and leaf.stage != "pruned"]
    failures = await judge(run, undecided, run.program.criteria["stopping"])
    for leaf in undecided:
        leaf.concludes = leaf not in failures
        if leaf in failures and any(one.verdict == "unknown" for one in leaf.judgements.values()):
            run.tree.prune(leaf, failures[leaf])

    alive = [leaf for leaf in leaves if leaf.stage != "pruned"]
    return SortedLeaves(
        alive, [leaf for leaf in alive if not leaf.concludes], list(filter(_is_finished, alive))
    )


def _is_finished(leaf: SearchNode) -> bool:
    if leaf.may_go_on:
        return not any(child.kind == "conclusion" for child in leaf.children)
    return bool(leaf.concludes)


def _without_asking(run: Run, leaf: SearchNode) -> bool | None:
    """Whether it concludes, or None if that is for `stopping` to say."""
    program, max_depth = run.program, run.program.spec.reasoning.search.max_depth
    at_end = not next_steps(program, leaf.view) or (max_depth is not None and leaf.depth >= max_depth)
    at_end |= leaf.action is not None and any(s.concludes and s.action == leaf.action for s in program.steps)
    if program.world_defines("judge"):
        if at_end and not leaf.is_complete:
            run.tree.prune(leaf, f"it is unfinished at the greatest depth, {leaf.depth}")
        return leaf.is_complete and (at_end or not leaf.may_go_on)
    return at_end if at_end or leaf.depth == 0 or not program.criteria["stopping"] else None
