"""A user's edits, applied between iterations."""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace

from tot_lang.events import Edited, Given
from tot_lang.lang.prompts import noted
from tot_lang.search.evaluate.deferred import ask_deferred
from tot_lang.search.loop import grow
from tot_lang.search.run import Run
from tot_lang.search.select import Frontier
from tot_lang.search.state import SearchNode


class Steering:
    def __init__(self, edits: Iterable[Edited], frontier: Frontier) -> None:
        self._edits = deque(edits)
        self._frontier = frontier
        self.added: list[SearchNode] = []  # New leaves that the strategy has not been told of.

    async def apply_due(self, run: Run) -> None:
        while self._edits and self._edits[0].iteration <= run.budget.iteration:
            edit = self._edits.popleft()
            if leaves := await _apply(run, edit):
                self.added += leaves
                self._frontier.note([run.tree.nodes[edit.node]], leaves)


async def _apply(run: Run, edit: Edited) -> list[SearchNode]:
    """Returns the new leaves."""
    node = run.tree.nodes.get(edit.node)
    run.tree.news.clear()
    if node is None or (edit.kind != "prune" and node.stage not in ("evaluated", "expanded")):
        run.notice(f"node {edit.node} was no longer open, so an edit ({edit.kind}) was left out")
    elif edit.kind == "prune":
        _prune(run, node, "removed by the user" + (f": {edit.reason}" if edit.reason else ""))
    elif edit.kind == "note":
        await ask_deferred(run, node.walk())  # A note bears only on what comes after it.
        for one in node.walk():
            one.view = replace(one.view, opening=noted(one.view.opening, edit.text or ""))
    elif edit.kind == "thought":
        return await _add_thought(run, node, edit.text or "")
    else:
        count = len(node.children)
        leaves = await grow(run, [node])
        if len(node.children) == count:
            run.notice(f"node {node.id} has no other move to try")
        return leaves
    return []


def _prune(run: Run, top: SearchNode, reason: str) -> None:
    run.tree.remove(top.walk(), reason)
    # The node's own state stays closed. Those below it may be reached by other lines.
    top.rejected, below = reason, set(top.walk()) - {top}
    run.tree.twins = {key: node for key, node in run.tree.twins.items() if node not in below}


async def _add_thought(run: Run, node: SearchNode, text: str) -> list[SearchNode]:
    was_open, concludes = node.stage == "evaluated", node.concludes
    run.tree.given[node.id] = [Given(text, likelihood=1.0)]
    leaves = await grow(run, [node])
    await ask_deferred(run, leaves)  # The user hears at once how their thought fared.
    node.concludes = concludes
    if was_open and node.stage == "expanded":  # The model has yet to have its turn there.
        run.tree.settle(node, "evaluated", node.score)
    return [leaf for leaf in leaves if leaf.stage == "evaluated"]
