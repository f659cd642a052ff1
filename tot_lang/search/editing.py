"""A user's edits, applied between iterations."""

from dataclasses import replace

from tot_lang.events import NEXT_STAGES, Edited, Given
from tot_lang.lang.prompts import noted
from tot_lang.search.deferring import ask_deferred
from tot_lang.search.iteration import iterate
from tot_lang.search.judging import Judges
from tot_lang.search.run import Run
from tot_lang.tree import Node


async def apply_edit(run: Run, judges: Judges, edit: Edited) -> list[Node]:
    """Returns the new leaves."""
    node = run.journal.tree.nodes.get(edit.node)
    run.news.clear()
    if node is None or (edit.kind != "prune" and node.stage not in ("evaluated", "expanded")):
        run.journal.notice(f"node {edit.node} was no longer open, so an edit ({edit.kind}) was left out")
    elif edit.kind == "prune":
        _prune(run, node, "removed by the user" + (f": {edit.reason}" if edit.reason else ""))
    elif edit.kind == "note":
        await ask_deferred(run, judges, node.walk())  # A note bears only on what comes after it.
        for position in (run.positions[one.id] for one in node.walk()):
            position.view = replace(position.view, opening=noted(position.view.opening, edit.text or ""))
    elif edit.kind == "thought":
        return await _add_thought(run, judges, node, edit.text or "")
    else:
        count = len(node.children)
        leaves = await iterate(run, judges, [node], None)
        if len(node.children) == count:
            run.journal.notice(f"node {node.id} has no other move to try")
        return leaves
    return []


def _prune(run: Run, top: Node, reason: str) -> None:
    gone = set(top.walk())
    for node in top.walk():
        if node.stage in NEXT_STAGES:
            run.prune(node, reason)
    # The node's own state stays closed. Those below it may be reached by other lines.
    run.positions[top.id].rejected = reason
    run.twins = {key: node for key, node in run.twins.items() if node is top or node not in gone}
    run.found = [found for found in run.found if found.node not in gone]
    run.has_proof = any(found.answered.status != "unverified" for found in run.found)
    run.offer = None if run.offer and run.offer.node in gone else run.offer


async def _add_thought(run: Run, judges: Judges, node: Node, text: str) -> list[Node]:
    position, was_open = run.positions[node.id], node.stage == "evaluated"
    concludes, run.given[node.id] = position.concludes, [Given(text, likelihood=1.0)]
    leaves = await iterate(run, judges, [node], None)
    await ask_deferred(run, judges, leaves)  # The user hears at once how their thought fared.
    position.concludes = concludes
    if was_open and node.stage == "expanded":  # The model has yet to have its turn there.
        run.settle(node, "evaluated", node.score)
    return [leaf for leaf in leaves if leaf.stage == "evaluated"]
