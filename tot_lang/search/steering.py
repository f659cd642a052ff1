"""A user's edits, applied between iterations."""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace

from tot_lang.events import Edited, Entered
from tot_lang.lang.prompts import noted
from tot_lang.search.evaluate.deferred import ask_deferred
from tot_lang.search.loop import grow
from tot_lang.search.own_thoughts import add_thought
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
            news, answers = set(run.tree.news), len(run.tree.answers)
            run.tree.news.clear()
            if leaves := await _apply(run, edit):
                self.added += leaves
                self._frontier.note([run.tree.nodes[edit.node]], leaves)
            # Only a new leaf or a withdrawn answer opens an answered search again.
            elif len(run.tree.answers) >= answers and not _went_on(run):
                run.tree.news |= news


def _went_on(run: Run) -> bool:
    """Whether the log has a later iteration, which a replay must reach."""
    earlier = reversed(run.tree.journal.earlier)
    return any(isinstance(one, Entered) and one.iteration > run.budget.iteration for one in earlier)


async def _apply(run: Run, edit: Edited) -> list[SearchNode]:
    """Returns the new leaves."""
    node = run.tree.nodes.get(edit.node)
    if node is None or (edit.kind != "prune" and node.stage not in ("evaluated", "expanded")):
        run.notice(f"node {edit.node} was no longer open, so an edit ({edit.kind}) was left out")
    elif edit.kind == "prune":
        _prune(run, node, "removed by the user" + (f": {edit.reason}" if edit.reason else ""))
    elif edit.kind == "note":
        await ask_deferred(run, node.walk())  # A note bears only on what comes after it.
        for one in node.walk():
            one.view = replace(one.view, opening=noted(one.view.opening, edit.text or ""))
    elif edit.kind == "thought":
        return await add_thought(run, node, edit.text or "")
    else:
        count = len(node.children)
        leaves = await grow(run, [node])
        if len(node.children) == count:
            run.notice(f"node {node.id} has no other move to try")
        return leaves
    return []


def _prune(run: Run, top: SearchNode, reason: str) -> None:
    run.tree.remove(top.walk(), reason)
    for node in top.walk():
        node.is_removed = True
    # The node's own state stays closed. Those below it may be reached by other lines.
    top.rejected, below = reason, set(top.walk()) - {top}
    run.tree.twins = {key: node for key, node in run.tree.twins.items() if node not in below}
