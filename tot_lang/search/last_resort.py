"""What a search that found no answer can still give: its strategy's offer, or its world's partial answer."""

from tot_lang.events import Status
from tot_lang.search.result import has_no_solution
from tot_lang.search.run import Offer, Run, score_of
from tot_lang.worlds.runner import Unknown


async def fall_back(run: Run, stopped_by: str) -> None:
    if run.found or not (offer := run.offer or await _partial(run, stopped_by)):
        return
    status: Status = "verified" if offer.proved else "unverified"
    run.accept(offer.node, offer.value, status, offer.evidence, offer.node.score)


async def _partial(run: Run, stopped_by: str) -> Offer | None:
    program = run.program
    # An answer that the tree's own callback and validation have not seen is not the tree's answer.
    if program.callback or program.criteria["validation"] or not program.world_defines("partial"):
        return None
    if (root := run.journal.tree.root).stage == "proposed":  # The time ran out while it was being judged.
        run.settle(root, "evaluated")
    nodes = run.journal.tree.nodes.values()
    living = [node for node in nodes if node.kind != "conclusion" and node.stage in ("evaluated", "expanded")]
    if run.rules is None or not living or has_no_solution(run, stopped_by):
        return None
    node = max(living, key=lambda node: (node.depth, score_of(node)))
    value = await run.rules.partial(run.positions[node.id].state)
    if value is None or isinstance(value, Unknown):
        return None
    return Offer(node, value, "the search ended before any line was complete; this is the furthest one")
