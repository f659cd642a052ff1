"""From conclusions to answers: the callback, validation, and the status that they earn."""

from collections.abc import Sequence

from pydantic import ValidationError

from tot_lang.events import Status, rendered, worded
from tot_lang.lang import prompts
from tot_lang.lang.program import Criterion, Wrap
from tot_lang.lang.prompts import Attempt
from tot_lang.search.judging import Case, Judges, explain
from tot_lang.search.orders import conclusion_order
from tot_lang.search.proposing import Order
from tot_lang.search.reflecting import reflect
from tot_lang.search.run import UNGRADED, Run
from tot_lang.search.waves import together
from tot_lang.tree import Node
from tot_lang.worlds.runner import Unknown

CALLBACK_TIMEOUT = 30.0
REWARD = "reward"


class Conclusions:
    """The conclusions of one wave."""

    def __init__(self, run: Run, judges: Judges) -> None:
        self._run = run
        self._judges = judges
        self.cases: list[Case] = []
        self._changed: set[Node] = set()  # By the callback.
        self.again: list[Order] = []  # Revisions of those that were rejected.

    def add_written(self, orders: Sequence[Order]) -> None:
        run = self._run
        for order in orders:
            for proposal in order.proposals:
                node = self._add(order.leaf, proposal.text, proposal.likelihood, order.attempts)
                if node is None:
                    return
                twin = run.twins.setdefault(("conclusion", order.leaf.id, proposal.text), node)
                if twin is not node:
                    run.settle(node, "merged", twin.score, twin)
                    run.positions[twin.id].copies += order.is_sampled and not order.attempts
                    if order.attempts and twin.stage == "pruned":
                        self._try_again(node, twin.reason or "")
                else:
                    self.cases.append(case := Case(node, proposal.text, proposal.defect))
                    self._parse(case)

    async def add_from_world(self, leaves: Sequence[Node]) -> None:
        run = self._run
        if not leaves or run.rules is None:
            return
        answers = await run.rules.answer([run.positions[leaf.id].state for leaf in leaves])
        for leaf, answer in zip(leaves, answers, strict=True):
            if isinstance(answer, Unknown):
                run.prune(leaf, answer.reason)
            elif node := self._add(leaf, worded(answer), None):
                if leaf.stage == "evaluated":
                    run.settle(leaf, "expanded", leaf.score)
                self.cases.append(Case(node, answer))

    def _add(
        self, leaf: Node, text: str, likelihood: float | None, attempts: tuple[Attempt, ...] = ()
    ) -> Node | None:
        run, position = self._run, self._run.positions[leaf.id]
        if run.room() == 0:
            run.cut_short = True
            return None
        node = run.add(leaf, "conclusion", text, position.view, likelihood, attempts=attempts)
        run.positions[node.id].state = position.state
        return node

    def _parse(self, case: Case) -> None:
        try:
            if case.failure is None:
                case.subject = self._run.program.conclusion.parse(case.subject)
        except ValidationError as error:
            case.failure = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        except Exception as error:
            case.failure = f"it is not of its type: {error}"

    async def validate(self) -> None:
        run, program = self._run, self._run.program
        if callback := program.callback:
            living = [case for case in self.cases if case.failure is None]
            results = await together(self._judges.call(callback, case, CALLBACK_TIMEOUT) for case in living)
            for case, result in zip(living, results, strict=True):
                if isinstance(result, Unknown) or rendered(result) != rendered(case.subject):
                    self._changed.add(case.node)
                case.subject = result
                case.failure = f"{callback.name} {result.reason}" if isinstance(result, Unknown) else None
        await self._judges.judge(
            self.cases,
            program.criteria["validation"],
            lambda criterion, case: prompts.validation_query(
                program, criterion, run.positions[case.node.id].view, worded(case.subject)
            ),
        )
        await self._reward([case for case in self.cases if case.failure is None])
        passed = {case.node: self._status(case.node) for case in self.cases if case.failure is None}
        for node in passed:
            run.settle(node, "evaluated", _score(node))
        # What code has proved is not put to the model again.
        await reflect(run, [case for case in self.cases if passed.get(case.node, ("",))[0] == "unverified"])
        for case in self.cases:
            node = case.node
            if case.failure is None:
                run.accept(node, case.subject, *passed[node], node.score)
                continue
            if self._try_again(node, case.failure) and node.stage != "reflected":
                run.settle(node, "reflected", reason=case.failure)
            run.prune(node, case.failure)

    async def _reward(self, cases: Sequence[Case]) -> None:
        if code := self._run.program.reward:
            criterion = Criterion("graded", 0, code.name, Wrap(), call=code, key=REWARD)
            await self._judges.check(cases, criterion)

    def _try_again(self, node: Node, reason: str) -> bool:
        run = self._run
        assert node.parent is not None
        attempts = (*run.positions[node.id].attempts, Attempt(node.text, reason, node.id))
        if run.program.world_defines("answer") or len(attempts) > run.program.spec.answer.revise.max:
            return False
        self.again.append(conclusion_order(run, node.parent, attempts=attempts))
        return True

    def _status(self, node: Node) -> tuple[Status, str]:
        program = self._run.program
        assert node.parent is not None
        # A world proves its own answer. It says nothing about one that the model or a callback made.
        is_its_own = program.world_defines("answer") and node not in self._changed
        outcome = self._run.positions[node.parent.id].outcome if is_its_own else None
        judged = [
            (criterion, node.judgements[criterion.name]) for criterion in program.criteria["validation"]
        ]
        doubts = [f"doubt: {explain(one)}" for _, one in judged if not one.passed]
        proofs = [outcome.reason or "the world proved it"] if outcome and outcome.proved else []
        proofs += [
            f"{one.label}: {one.reason}" if one.reason else f"{one.label} passed"
            for criterion, one in judged
            if one.passed and criterion.proves
        ]
        conditions = [f'"{one.label}"' for criterion, one in judged if criterion.is_condition]
        if proofs and conditions:
            caveat = f"but only the model has checked {', '.join(conditions)}"
            return "unverified", "; ".join([*proofs, caveat, *doubts])
        if proofs:
            is_range = outcome is not None and outcome.kind == "underdetermined"
            return "underdetermined" if is_range else "verified", "; ".join([*proofs, *doubts])
        notes = [outcome.reason] if outcome and outcome.reason else []
        passed = [
            (f"{one.label} ({one.reason})" if one.reason else one.label)
            if criterion.call
            else f'the model on "{one.label}"'
            for criterion, one in judged
            if one.passed
        ]
        notes += [f"passed {', '.join(passed)}"] if passed else []
        return "unverified", "; ".join([*notes, "no code has proved this answer", *doubts])


def _score(node: Node) -> float | None:
    """The reward, or else the last thought's score; halved for each advisory check that failed."""
    assert node.parent is not None
    score = node.judgements[REWARD].value if REWARD in node.judgements else node.parent.score
    if doubts := sum(not judged.passed for judged in node.judgements.values()):
        return (UNGRADED if score is None else score) / 2.0**doubts
    return score
