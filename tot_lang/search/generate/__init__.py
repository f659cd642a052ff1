"""The generate phase: what to ask of each leaf, the texts that come, and the nodes that they make."""

from collections import Counter
from collections.abc import Sequence

from tot_lang.search.generate.nodes import NewNodes, make_nodes
from tot_lang.search.generate.requests import BranchRequest, conclusion_request, thought_requests, with_shapes
from tot_lang.search.generate.writing import Written, write
from tot_lang.search.review import SortedLeaves
from tot_lang.search.run import Run
from tot_lang.search.state import SearchNode

__all__ = ["BranchRequest", "conclude_finished", "generate", "generate_again"]


async def generate(run: Run, reviewed: SortedLeaves, branches: int | None) -> NewNodes:
    await run.enter("generate", reviewed.leaves)
    by_world = reviewed.finished if run.program.world_defines("answer") else []
    requests = await thought_requests(run, reviewed.growing, branches)
    for leaf in () if by_world else reviewed.finished:
        if with_shapes(run, leaf, [run.program.conclusion]):
            requests.append(conclusion_request(run, leaf, branches))
    replies = await write(run, requests)
    _mark_expanded(run, replies)
    for leaf in reviewed.leaves:
        if (
            leaf.concludes and leaf.may_go_on and leaf.stage == "evaluated"
        ):  # It has reached the greatest depth.
            run.tree.settle(leaf, "expanded", leaf.score)
    return await make_nodes(run, replies, by_world)


async def generate_again(run: Run, revisions: Sequence[BranchRequest]) -> NewNodes:
    spec, counts = run.program.spec, Counter[SearchNode]()

    def has_turn(request: BranchRequest) -> bool:
        counts[request.leaf] += 1
        most = (spec.reasoning if request.kind == "thought" else spec.answer).revise.branches
        return most is None or counts[request.leaf] <= most

    revisions = list(filter(has_turn, revisions))
    await run.enter("generate", [request.leaf for request in revisions])
    return await make_nodes(run, await write(run, revisions), [])


async def conclude_finished(run: Run, nodes: Sequence[SearchNode]) -> NewNodes:
    """The world's answers at its complete states; but in a game, the other side may avoid those."""
    answers = run.program.world_defines("answer") and not run.declared.plays_game
    return await make_nodes(
        run, [], [n for n in nodes if answers and n.stage == "evaluated" and n.is_complete and not n.children]
    )


def _mark_expanded(run: Run, replies: Sequence[Written]) -> None:
    by_leaf: dict[SearchNode, list[Written]] = {}
    for reply in replies:
        by_leaf.setdefault(reply.request.leaf, []).append(reply)
    for leaf, own in by_leaf.items():
        leaf.growth.expansions += 1
        leaf.growth.resamples |= any(reply.request.is_sampled for reply in own)
        if all(reply.failure for reply in own):
            run.tree.prune(leaf, own[0].failure or "")
        elif any(reply.candidates for reply in own) and leaf.stage == "evaluated":
            run.tree.settle(leaf, "expanded", leaf.score)
