"""From candidates to nodes: through the world, and each set beside the twin that it may have."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from tot_lang.events import NEXT_STAGES, worded
from tot_lang.lang import prompts
from tot_lang.meaning.words import restates
from tot_lang.query import Choice
from tot_lang.search.generate.requests import BranchRequest, revision
from tot_lang.search.generate.writing import Candidate, Written
from tot_lang.search.run import Run
from tot_lang.search.state import SearchNode
from tot_lang.search.world_calls import Arrival
from tot_lang.user_code.runner import Unknown
from tot_lang.user_code.world import Verdict

SIBLINGS_COMPARED = 32  # For novelty: the latest ones, so that its cost stays linear.


@dataclass(frozen=True)
class NewNodes:
    """What the generate phase hands to the evaluate phase."""

    thoughts: list[SearchNode] = field(default_factory=list)  # Those that need judging.
    conclusions: list[SearchNode] = field(default_factory=list)
    merged: list[tuple[SearchNode, SearchNode]] = field(default_factory=list)  # Each with its twin.
    shortcuts: list[tuple[SearchNode, SearchNode]] = field(default_factory=list)  # Each with a deeper twin.
    requests: dict[SearchNode, BranchRequest] = field(default_factory=dict)  # What asked for each.
    revisions: list[BranchRequest] = field(default_factory=list)  # Of those that were rejected at once.


async def make_nodes(run: Run, replies: Sequence[Written], finished: Sequence[SearchNode]) -> NewNodes:
    """`finished` are the leaves whose conclusion the world gives."""
    maker = _Maker(run)
    # Conclusions come first, so that a nearly spent node budget goes to answers.
    for reply in replies:
        for candidate in reply.candidates if reply.request.kind == "conclusion" else ():
            maker.add_conclusion(reply.request, candidate)
    for leaf, answer in zip(finished, await run.world.answer(finished) if run.world else (), strict=True):
        maker.add_worlds_answer(leaf, answer)
    # Shallower first, so that of two equal states in one wave the right one is kept.
    thoughts = sorted(
        (one for one in replies if one.request.kind == "thought"), key=lambda r: r.request.leaf.depth
    )
    pairs = [(reply.request, candidate) for reply in thoughts for candidate in reply.candidates]
    moves = [(request.leaf, candidate.text) for request, candidate in pairs if not candidate.defect]
    arrivals = iter(await run.world.step(moves) if run.world else ())
    for request, candidate in pairs:
        maker.add_thought(request, candidate, None if candidate.defect else next(arrivals, None))
    return maker.new


def set_aside(run: Run, request: BranchRequest | None, node: SearchNode, reason: str) -> list[BranchRequest]:
    """The revision of a node that is about to be rejected, if it gets one."""
    again = request and revision(run, request, node, reason)
    if again and node.stage != "reflected":
        run.tree.settle(node, "reflected", reason=reason)
    return [again] if again else []


class _Maker:
    def __init__(self, run: Run) -> None:
        self._run, self._tree = run, run.tree
        self.new = NewNodes()

    def add_conclusion(self, request: BranchRequest, candidate: Candidate) -> None:
        if not self._run.budget.allow_nodes(1):
            return
        leaf = request.leaf
        node = self._add(request, candidate, leaf.view, leaf.world_state)
        if candidate.defect:
            self._reject(node, candidate.defect)
            return
        twin = self._tree.twins.setdefault(("conclusion", leaf.id, node.text), node)
        if twin is node:
            self.new.conclusions.append(node)
            return
        self._tree.settle(node, "merged", twin.score, twin)
        twin.copies += request.is_sampled and not request.attempts
        if request.attempts and twin.stage == "pruned":
            self._ask_again(node, twin.reason or "")

    def add_worlds_answer(self, leaf: SearchNode, answer: Any) -> None:
        if isinstance(answer, Unknown):
            self._tree.prune(leaf, answer.reason)
        elif self._run.budget.allow_nodes(1):
            node = self._tree.add(leaf, "conclusion", worded(answer), leaf.view, leaf.world_state)
            node.value = answer
            self.new.conclusions.append(node)
            if leaf.stage == "evaluated" and not leaf.may_go_on:
                self._tree.settle(leaf, "expanded", leaf.score)

    def add_thought(
        self, request: BranchRequest, candidate: Candidate, arrival: Arrival | Verdict | Unknown | None
    ) -> None:
        if not self._run.budget.allow_nodes(1):
            return
        if candidate.defect:
            self._tree.prune(self._add(request, candidate, request.leaf.view), candidate.defect)
        elif isinstance(arrival, Verdict | Unknown):
            node = self._add(request, candidate, request.leaf.view)
            node.is_illegal = isinstance(arrival, Verdict)
            self._reject(node, arrival.reason or "the move is illegal")
        else:
            view = prompts.extended(
                request.step, request.leaf.view, candidate.text, arrival.seen if arrival else {}
            )
            self._place(self._add(request, candidate, view, arrival and arrival.state), request, arrival)

    def _add(
        self, request: BranchRequest, candidate: Candidate, view: prompts.View, world_state: Any = None
    ) -> SearchNode:
        node = self._tree.add(
            request.leaf,
            request.kind,
            candidate.text,
            view,
            world_state,
            likelihood=candidate.likelihood,
            action=request.step.action,
            thinking=candidate.thinking,
            revises=request.attempts[-1].node if request.attempts else None,
        )
        node.prompt = request.prompt if request.given is None and request.step.asks_model else None
        node.is_by_code = not request.step.asks_model
        node.is_ranked, self.new.requests[node] = isinstance(request.shape, Choice), request
        return node

    def _place(self, node: SearchNode, request: BranchRequest, arrival: Arrival | None) -> None:
        by_text = (
            request.leaf.id,
            request.step.action,
            node.text if "\n" in node.text else " ".join(node.text.split()),
        )
        key = self._run.state_key(arrival.key, node.depth) if arrival else by_text
        twin = self._tree.twins.get(key)
        if twin is not None and twin.depth <= node.depth:
            self._merge(node, request, twin)
            return
        self._tree.twins[key] = node
        if request.given and request.given.blocked:
            # It stays the twin of its state, so no other line can pass through that either.
            node.rejected = "blocked"
            self._tree.prune(node, "blocked")
        elif twin is not None:
            self.new.shortcuts.append((node, twin))
        elif original := self._restated(node):
            reason = f'it only restates "{original.text}"'
            self.new.revisions.extend(set_aside(self._run, request, node, reason))
            self._tree.settle(node, "soft_pruned", same_as=original, reason=reason)
        else:
            self.new.thoughts.append(node)

    def _merge(self, node: SearchNode, request: BranchRequest, twin: SearchNode) -> None:
        self.new.merged.append((node, twin))
        if twin.parent is node.parent:
            twin.copies += request.is_sampled and not request.attempts
            if node.is_ranked and twin.stage == "proposed":
                twin.chance = min(1.0, (twin.chance or 0) + (node.likelihood or 0))
        if request.has_tried(node.text):
            self._ask_again(node, twin.reason or "")

    def _restated(self, node: SearchNode) -> SearchNode | None:
        if node.is_ranked or node.parent is None or not self._run.program.spec.reasoning.novelty:
            return None
        siblings = node.parent.children[-SIBLINGS_COMPARED - 1 : -1]
        others = [*reversed(node.parent.path()), *(one for one in siblings if one.stage in NEXT_STAGES)]
        return next((other for other in others if restates(node.text, other.text)), None)

    def _reject(self, node: SearchNode, reason: str) -> None:
        self.new.revisions.extend(set_aside(self._run, self.new.requests[node], node, reason))
        self._tree.prune(node, reason)

    def _ask_again(self, node: SearchNode, reason: str) -> None:
        if again := revision(self._run, self.new.requests[node], node, reason):
            self.new.revisions.append(again)
