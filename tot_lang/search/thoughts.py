"""New thoughts: through the world, merged with their twins, then judged and scored."""

import math
from collections.abc import Sequence
from dataclasses import replace

from tot_lang.events import NEXT_STAGES, Judged
from tot_lang.lang import prompts
from tot_lang.lang.prompts import Attempt
from tot_lang.meaning.words import restates
from tot_lang.query import Choice
from tot_lang.search.comparing import vote
from tot_lang.search.deferring import UNASKED, deferred_questions
from tot_lang.search.judging import Case, Judges
from tot_lang.search.orders import thought_again
from tot_lang.search.proposing import Order, Proposal
from tot_lang.search.rules import Arrival
from tot_lang.search.run import Run
from tot_lang.search.world_judging import judge_by_world, state_key
from tot_lang.tree import Node
from tot_lang.worlds.runner import Unknown
from tot_lang.worlds.world import Verdict

SIBLINGS_COMPARED = 32  # For novelty: the latest ones, so that its cost stays linear.


class Thoughts:
    """The thoughts of one iteration."""

    def __init__(self, run: Run, judges: Judges) -> None:
        self._run = run
        self._judges = judges
        self.new: list[Node] = []
        self.again: list[Order] = []  # Revisions of those that were rejected.
        self._orders: dict[Node, Order] = {}
        self._merged: list[tuple[Node, Node]] = []
        self._heirs: list[tuple[Node, Node]] = []  # New nodes, each with the deeper twin that it replaces.

    async def add(self, orders: Sequence[Order]) -> None:
        run = self._run
        # Shallower first, so that of two equal states in one wave the right one is kept.
        pairs = [
            (order, one) for order in sorted(orders, key=lambda o: o.leaf.depth) for one in order.proposals
        ]
        moves = [(run.positions[order.leaf.id].state, one.text) for order, one in pairs if one.defect is None]
        arrivals = iter(await run.rules.step(moves) if run.rules else ())
        for order, proposal in pairs:
            if run.room() == 0:
                run.cut_short = True
                break
            self._add(order, proposal, None if proposal.defect else next(arrivals, None))

    def _add(self, order: Order, proposal: Proposal, arrival: Arrival | Verdict | Unknown | None) -> None:
        run, view = self._run, self._run.positions[order.leaf.id].view
        is_illegal = isinstance(arrival, Verdict | Unknown)
        reached = arrival if isinstance(arrival, Arrival) else None
        if not (proposal.defect or is_illegal):
            view = prompts.extended(order.step, view, proposal.text, reached.seen if reached else {})
        node = run.add(
            order.leaf,
            "thought",
            proposal.text,
            view,
            proposal.likelihood,
            reached and reached.state,
            order.step.action,
            order.attempts,
        )
        self._orders[node] = order
        if proposal.defect:
            run.prune(node, proposal.defect)
        elif is_illegal:
            self._reject(
                node,
                getattr(arrival, "reason", "") or "the move is illegal",
                by_rules=isinstance(arrival, Verdict),
            )
        else:
            self._place(order, proposal, node, reached)

    def _place(self, order: Order, proposal: Proposal, node: Node, arrival: Arrival | None) -> None:
        run = self._run
        key = (
            state_key(run, arrival, node.depth)
            if arrival
            else (order.leaf.id, order.step.action, " ".join(proposal.text.split()))
        )
        twin = run.twins.get(key)
        if twin is not None and twin.depth <= node.depth:
            self._merged.append((node, twin))
            position = run.positions[twin.id]
            if proposal.ranked and twin.parent is node.parent and twin.stage == "proposed":
                position.likelihood = min(1.0, (position.likelihood or 0) + (proposal.likelihood or 0))
            position.copies += order.is_sampled and not order.attempts and twin.parent is node.parent
            return
        run.twins[key] = node
        if proposal.blocked:  # It stays the twin of its state, so no other line can pass through that either.
            run.positions[node.id].rejected = "blocked"
            run.prune(node, "blocked")
        elif twin is not None:
            self._heirs.append((node, twin))
        elif original := not proposal.ranked and self._restated(node):
            run.exhaustive = False
            reason = f'it only restates "{original.text}"'
            self._reflect(node, reason)
            run.settle(node, "soft_pruned", same_as=original, reason=reason)
        else:
            self.new.append(node)

    def _restated(self, node: Node) -> Node | None:
        if node.parent is None or not self._run.program.spec.reasoning.novelty:
            return None
        siblings = node.parent.children[-SIBLINGS_COMPARED - 1 : -1]
        others = [*reversed(node.parent.path()), *(one for one in siblings if one.stage in NEXT_STAGES)]
        return next((other for other in others if restates(node.text, other.text)), None)

    def _reject(self, node: Node, reason: str, *, by_rules: bool) -> None:
        self._reflect(node, reason)
        self._run.prune(node, reason, by_rules=by_rules)

    def _reflect(self, node: Node, reason: str) -> None:
        """A ranked option is not revised: the next one in its ranking takes its place."""
        run, order = self._run, self._orders[node]
        if len(order.attempts) < run.program.spec.reasoning.revise.max and not isinstance(
            order.shape, Choice
        ):
            run.settle(node, "reflected", reason=reason)
            self.again.append(
                thought_again(run, order, (*order.attempts, Attempt(node.text, reason, node.id)))
            )

    async def evaluate(self) -> list[Node]:
        """Returns the nodes from which the search may go on."""
        run, program = self._run, self._run.program
        cases = [Case(node, node.text) for node in self.new]
        refuted = await judge_by_world(run, cases)
        for node in self.new if run.rules else ():
            run.settle(node, "calculated")
        deferred = deferred_questions(program)
        criteria = [*program.criteria["vital"], *program.criteria["fatal"], *program.criteria["graded"]]
        await self._judges.judge(
            cases,
            [criterion for criterion in criteria if criterion not in deferred],
            self._judges.about_line,
        )
        await vote(run, [case.node for case in cases if case.failure is None])
        for case in cases:
            position = run.positions[case.node.id]
            position.rejected, position.owes_answers = case.failure, bool(deferred)
            position.grade = None if case.failure else self._grade(case.node)
            self._conclude(case.node, by_rules=case.node in refuted)
        for heir, twin in self._heirs:
            position, old = run.positions[heir.id], run.positions[twin.id]
            position.rejected, position.grade, position.outcome = old.rejected, old.grade, old.outcome
            if old.outcome and old.outcome.state is not None:
                position.state, position.view = old.state, replace(position.view, state=old.view.state)
            self._conclude(heir, by_rules=True)
            if twin.stage == "evaluated":
                run.settle(twin, "merged", twin.score, heir)
        living = [
            node for node in (*self.new, *(heir for heir, _ in self._heirs)) if node.stage == "evaluated"
        ]
        for node, twin in self._merged:
            run.settle(node, "merged", twin.score, twin)
            # Sampling a thought again is a vote for trying again what follows it.
            is_sibling = twin.parent is node.parent
            if is_sibling and twin.stage == "expanded" and run.positions[twin.id].resamples:
                run.settle(twin, "evaluated", twin.score)
                living.append(twin)
        return living

    def _grade(self, node: Node) -> float | None:
        run = self._run
        for criterion in run.program.criteria["graded"]:
            if criterion.ask or criterion.call or criterion.vote:
                continue
            if (likelihood := run.positions[node.id].likelihood) is None:
                run.journal.notice(
                    "the model gives no likelihoods, so that criterion is left out of the scores"
                )
                continue
            head = (node.id, criterion.name, criterion.label)
            run.journal.emit(Judged(*head, "model", True, value=likelihood, weight=criterion.weight))
        grades = [
            (one.weight, one.value)
            for one in node.judgements.values()
            if one.weight and one.value is not None
        ]
        return sum(w * value for w, value in grades) / sum(w for w, _ in grades) if grades else None

    def _conclude(self, node: Node, *, by_rules: bool) -> None:
        run, position = self._run, self._run.positions[node.id]
        if position.rejected is not None:
            self._reject(node, position.rejected, by_rules=by_rules)
            return
        assert node.parent is not None
        along = run.program.spec.reasoning.graded.along_path
        grades = () if along == "last" else run.positions[node.parent.id].path_grades
        position.path_grades = grades = grades if position.grade is None else (*grades, position.grade)
        score = None if not grades else math.prod(grades) if along == "product" else sum(grades) / len(grades)
        run.settle(node, "evaluated", score, reason=UNASKED if position.owes_answers else None)
