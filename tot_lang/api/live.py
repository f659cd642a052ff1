"""A search that a user runs, pauses and edits. Each of those resumes an ordinary run."""

import contextlib
import functools
import inspect
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import cast

from tot_lang.api import running
from tot_lang.api.running import Setup
from tot_lang.api.tree_of_thoughts import TreeOfThoughts, altered, setup_of
from tot_lang.errors import InputError
from tot_lang.events import Edited, EditKind, Event, Limits, Reviewed
from tot_lang.lang import deliberation, prompts
from tot_lang.lang.criteria.ask import chance_of_yes
from tot_lang.search.budget import PAUSED, Budget
from tot_lang.search.calls import ModelCalls
from tot_lang.search.code_calls import CodeCalls, Kept
from tot_lang.search.journal import Halt, Journal, OnEvent, Stop
from tot_lang.search.legal_moves import legal_moves
from tot_lang.search.problem import begin, pose
from tot_lang.search.result import Result
from tot_lang.search.state import SearchNode
from tot_lang.search.world_calls import WorldCalls
from tot_lang.store import RunLog, read_events, read_tree_of
from tot_lang.tree import ROOT, Node, Tree

MAX_EDIT_CHARACTERS = 10_000
SEARCHES_KEPT = 16


@functools.lru_cache(SEARCHES_KEPT)
def _kept(folder: Path) -> Kept:
    """What a search's code has returned, for as long as this process lives: not all of it fits in a log."""
    return {}


def _halt(iteration: int, nodes: int) -> None:
    raise Halt(PAUSED)


class LiveSearch:
    """It does one thing at a time. `on_event` gets exactly the events that are logged."""

    def __init__(self, tree: TreeOfThoughts, folder: Path, on_event: OnEvent | None = None) -> None:
        self.folder = folder
        self._setup = replace(setup_of(tree), on_event=on_event, kept=_kept(folder.absolute()))
        self._pausing = False

    @classmethod
    async def create(
        cls, tree: TreeOfThoughts, inputs: Mapping[str, object], on_event: OnEvent | None = None
    ) -> "LiveSearch":
        """Log the root, and load no model."""
        result = await altered(tree, on_event=on_event, gate=_halt).acall(**inputs)
        assert result.run is not None
        return cls(tree, result.run, on_event)

    async def run(self, *, expansions: int | None = None, iterations: int | None = None) -> Result:
        """Go on for at most this many more selected nodes, or iterations."""
        begun = selected = 0
        self._pausing = False

        def gate(iteration: int, nodes: int) -> None:
            nonlocal begun, selected
            begun, selected = begun + bool(nodes), selected + nodes
            if iterations is not None and begun > iterations:
                raise Halt(PAUSED)
            if expansions is not None and selected > expansions:
                raise Halt("expansions")

        def on_event(event: Event) -> object:
            reply = self._setup.on_event(event) if self._setup.on_event else None
            return _then_stop(reply) if self._pausing else reply

        return await running.resume(replace(self._setup, gate=gate, on_event=on_event), self.folder)

    def pause(self) -> None:
        self._pausing = True

    async def edit(self, kind: EditKind, node: str = ROOT, text: str = "", reason: str = "") -> Result:
        """Log an edit and apply it, without growing the tree any further."""
        tree = read_tree_of(self.folder)
        _check(self._setup, kind, _find(tree, node), text, reason)
        is_at_cap = tree.finished is not None and tree.finished.stopped_by == "expansions"

        def gate(iteration: int, nodes: int) -> None:
            if iteration:
                raise Halt("expansions" if is_at_cap else PAUSED)

        edit = Edited(0, kind, node, text.strip() or None, reason.strip() or None)
        return await running.resume(replace(self._setup, gate=gate), self.folder, edit)

    async def moves(self, node: str) -> tuple[str, ...]:
        """Those that its world lists there. This logs nothing, so the search may be running meanwhile."""
        setup = self._setup
        if setup.program.world is None or not setup.program.world_defines("moves"):
            return ()
        setup.require_consent(setup.program)
        tree = Tree(read_events(self.folder), SearchNode)
        target = cast("SearchNode", _find(tree, node))
        _, start, _ = await begin(setup.program, tree.started.inputs)
        journal = Journal(None, None, tree, self.folder.name)
        code = CodeCalls(setup.runner, journal, strict=False, kept=dict(setup.kept or {}))
        return await legal_moves(WorldCalls(setup.program.world, code), start, target)

    async def review_pruning(self, node: str, reason: str = "") -> Reviewed:
        with contextlib.closing(RunLog(self.folder)) as log:
            tree = read_tree_of(self.folder)
            journal = Journal(log, self._setup.on_event, tree, tree.started.run or self.folder.name)
            _check(self._setup, "prune", target := _find(tree, node), "", reason)
            view = (await pose(self._setup.program, tree.started.inputs, tree.started.recalled or ())).view
            line = prompts.reasoned(replace(view, reasoning="".join(one.written() for one in target.path())))
            calls = ModelCalls(self._setup.model.engine, journal, Budget(Limits()), opening=None)
            calls.phase = "review"
            asked = deliberation.removal_query(line, target.text, reason)
            chance = chance_of_yes((await calls.ask([(node, asked)]))[0])
            approved, why = chance is not None and chance >= 0.5, "the model gave no usable reply"
            if chance is not None:
                (call,) = await calls.ask_whole(
                    [(node, deliberation.removal_reason_query(asked, approved=approved))]
                )
                why = call.text if call.text and call.finish == "stop" else why
            journal.emit(review := Reviewed(node, approved, why, chance))
            await journal.flush()
            return review


async def _then_stop(reply: object) -> None:
    if inspect.isawaitable(reply):
        await reply
    raise Stop


def _find(tree: Tree, node: str) -> Node:
    if node not in tree.nodes:
        raise InputError(f"there is no node {node!r:.60}")
    if tree.nodes[node].root is not tree.root:
        raise InputError(f"node {node} is in a sub-tree, which is searched as one step and cannot be edited")
    return tree.nodes[node]


def _check(setup: Setup, kind: EditKind, node: Node, text: str, reason: str) -> None:
    if max(len(text), len(reason)) > MAX_EDIT_CHARACTERS:
        raise InputError(f"a text may have at most {MAX_EDIT_CHARACTERS:,} characters")
    if kind in ("note", "thought") and not text.strip():
        raise InputError(f"a {kind} needs a text")
    if kind == "prune":
        if node.parent is None:
            raise InputError("the root cannot be pruned")
        return
    if node.kind == "conclusion" or node.stage in ("merged", "soft_pruned", "pruned"):
        what = "a conclusion" if node.kind == "conclusion" else node.stage.replace("_", "-")
        raise InputError(f"node {node.id} is {what}, so nothing can follow it. Choose a living thought.")
    is_concluded = any(child.kind == "conclusion" for child in node.children)
    if kind != "note" and is_concluded and setup.program.world_defines("answer"):
        raise InputError(f"node {node.id} is a finished state, so nothing can follow it")
    program = setup.program
    is_counted = not program.repeats and not any(step.each for step in program.steps)
    if kind == "thought" and is_counted and node.depth >= len(program.steps):
        raise InputError(
            f"the tree has no step after depth {node.depth}, so only the model's answer can follow"
        )
