"""New thoughts: through the world, merged with their twins, then judged and scored."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace

from tot_lang.events import Judged
from tot_lang.lang import prompts
from tot_lang.search.judging import Case, Judges
from tot_lang.search.proposing import Order, Proposal
from tot_lang.search.rules import Arrival
from tot_lang.search.run import Run
from tot_lang.tree import Node
from tot_lang.worlds.runner import Unknown
from tot_lang.worlds.world import Verdict


class Thoughts:
    """The thoughts of one iteration."""

    def __init__(self, run: Run, judges: Judges) -> None:
        self._run = run
        self._judges = judges
        self.new: list[Node] = []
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
        if proposal.defect or isinstance(arrival, Verdict | Unknown):
            node = run.add(order.leaf, "thought", proposal.text, view, proposal.likelihood)
            reason = proposal.defect or getattr(arrival, "reason", "") or "the move is illegal"
            run.prune(node, reason, by_rules=isinstance(arrival, Verdict))
            return
        view = prompts.extended(order.step, view, proposal.text, arrival.seen if arrival else {})
        node = run.add(
            order.leaf, "thought", proposal.text, view, proposal.likelihood, arrival and arrival.state
        )
        key = (
            state_key(run, arrival, node.depth)
            if arrival
            else (order.leaf.id, " ".join(proposal.text.split()))
        )
        twin = run.twins.get(key)
        if twin is not None and twin.depth <= node.depth:
            self._merged.append((node, twin))
            position = run.positions[twin.id]
            if proposal.ranked and twin.parent is node.parent and twin.stage == "proposed":
                position.likelihood = min(1.0, (position.likelihood or 0) + (proposal.likelihood or 0))
            return
        run.twins[key] = node
        if twin is None:
            self.new.append(node)
        else:
            self._heirs.append((node, twin))

    async def evaluate(self) -> list[Node]:
        """Returns the nodes from which the search may go on."""
        run, program = self._run, self._run.program
        cases = [Case(node, node.text) for node in self.new]
        refuted = await judge_by_world(run, cases)
        await self._judges.judge(
            cases,
            [*program.criteria["vital"], *program.criteria["fatal"], *program.criteria["graded"]],
            lambda criterion, case: prompts.criterion_query(
                program, criterion, run.positions[case.node.id].view
            ),
        )
        for case in cases:
            position = run.positions[case.node.id]
            position.rejected = case.failure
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
            if criterion.ask or criterion.call:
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
            run.prune(node, position.rejected, by_rules=by_rules)
            return
        assert node.parent is not None
        along = run.program.spec.reasoning.graded.along_path
        grades = () if along == "last" else run.positions[node.parent.id].path_grades
        position.path_grades = grades = grades if position.grade is None else (*grades, position.grade)
        score = None if not grades else math.prod(grades) if along == "product" else sum(grades) / len(grades)
        run.settle(node, "evaluated", score)


def state_key(run: Run, arrival: Arrival, depth: int) -> Hashable:
    """With a list of steps, what can follow a state also depends on how many steps are left."""
    return (None if run.program.repeats else depth, arrival.key)


async def judge_by_world(run: Run, cases: Sequence[Case]) -> set[Node]:
    """Returns the nodes that the world has shown to be dead."""
    if run.rules is None or not run.program.world_defines("judge"):
        return set()
    refuted = set()
    outcomes = await run.rules.judge([run.positions[case.node.id].state for case in cases])
    for case, outcome in zip(cases, outcomes, strict=True):
        head = (case.node.id, "world", "world")
        if isinstance(outcome, Unknown):
            case.failure = outcome.reason
            run.journal.emit(Judged(*head, "code", False, "unknown", reason=outcome.reason))
            continue
        run.positions[case.node.id].outcome = outcome
        if outcome.state is not None:
            _refine(run, case, run.rules.arrival(outcome.state))
        if outcome.kind == "dead":
            case.failure = outcome.reason or "the world found it dead"
            refuted.add(case.node)
        elif outcome.reason or outcome.score is not None:
            score = None if outcome.score is None else float(outcome.score)
            weight = None if score is None else 1.0
            run.journal.emit(Judged(*head, "code", True, "yes", score, weight, outcome.reason or None))
    return refuted


def _refine(run: Run, case: Case, arrival: Arrival | Unknown) -> None:
    position = run.positions[case.node.id]
    if isinstance(arrival, Unknown):
        case.failure = arrival.reason
    else:
        position.state, position.view = arrival.state, replace(position.view, state=arrival.seen)
