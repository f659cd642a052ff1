"""From conclusions to answers: the callback, validation, and the status that they earn."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import ValidationError

from tot_lang.events import Answered, Status, rendered, worded
from tot_lang.lang import prompts
from tot_lang.lang.prompts import Attempt
from tot_lang.search.judging import Case, Judges, explain
from tot_lang.search.proposing import Order
from tot_lang.search.run import Found, Run
from tot_lang.search.waves import together
from tot_lang.tree import Node
from tot_lang.worlds.runner import Unknown

CALLBACK_TIMEOUT = 30.0
UNGRADED = 0.5


@dataclass(frozen=True)
class Rejected:
    """A leaf whose conclusion failed, with every attempt that it has made in this line."""

    leaf: Node
    attempts: tuple[Attempt, ...]


class Conclusions:
    """The conclusions of one wave."""

    def __init__(self, run: Run, judges: Judges) -> None:
        self._run = run
        self._judges = judges
        self.cases: list[Case] = []
        self._rejected: list[Rejected] = []

    def add_written(self, orders: Sequence[Order]) -> None:
        run = self._run
        for order in orders:
            for proposal in order.proposals:
                node = self._add(order.leaf, proposal.text, proposal.likelihood)
                if node is None:
                    return
                run.positions[node.id].attempts = order.attempts
                twin = run.twins.setdefault((order.leaf.id, "conclusion", proposal.text), node)
                if twin is not node:
                    run.settle(node, "merged", twin.score, twin)
                    if order.attempts and twin.reason:
                        self._reject(node, twin.reason)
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
                run.settle(leaf, "expanded", leaf.score)
                self.cases.append(Case(node, answer))

    def _add(self, leaf: Node, text: str, likelihood: float | None) -> Node | None:
        run, position = self._run, self._run.positions[leaf.id]
        if run.room() == 0:
            run.cut_short = True
            return None
        node = run.add(leaf, "conclusion", text, position.view, likelihood)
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

    async def validate(self) -> list[Rejected]:
        run, program = self._run, self._run.program
        if callback := program.callback:
            living = [case for case in self.cases if case.failure is None]
            results = await together(self._judges.call(callback, case, CALLBACK_TIMEOUT) for case in living)
            for case, result in zip(living, results, strict=True):
                case.subject = result
                case.failure = f"{callback.name} {result.reason}" if isinstance(result, Unknown) else None
        await self._judges.judge(
            self.cases,
            program.criteria["validation"],
            lambda criterion, case: prompts.validation_query(
                program, criterion, run.positions[case.node.id].view, worded(case.subject)
            ),
        )
        for case in self.cases:
            if case.failure is None:
                self._accept(case)
            else:
                run.prune(case.node, case.failure)
                self._reject(case.node, case.failure)
        return self._rejected

    def _reject(self, node: Node, reason: str) -> None:
        assert node.parent is not None
        attempts = (*self._run.positions[node.id].attempts, Attempt(node.text, reason))
        self._rejected.append(Rejected(node.parent, attempts))

    def _accept(self, case: Case) -> None:
        run, node = self._run, case.node
        assert node.parent is not None
        doubts = [explain(judged) for judged in node.judgements.values() if not judged.passed]
        score = node.parent.score
        if doubts:
            score = (UNGRADED if score is None else score) / 2 ** len(doubts)
        status, evidence = self._status(node, node.parent)
        evidence = "; ".join([evidence, *(f"doubt: {doubt}" for doubt in doubts)])
        answered = Answered(node.id, status, evidence, rendered(case.subject), score)
        run.journal.emit(answered)
        run.found.append(Found(node, case.subject, answered))

    def _status(self, node: Node, leaf: Node) -> tuple[Status, str]:
        program = self._run.program
        # A world proves its own answer. It says nothing about a conclusion that the model wrote.
        outcome = self._run.positions[leaf.id].outcome if program.world_defines("answer") else None
        if outcome and outcome.kind == "underdetermined":
            return "underdetermined", outcome.reason
        proofs = [outcome.reason or "the world proved it"] if outcome and outcome.proved else []
        passed = []
        for criterion in program.criteria["validation"]:
            judged = node.judgements[criterion.name]
            if judged.passed and criterion.proves:
                proofs.append(
                    f"{judged.label}: {judged.reason}" if judged.reason else f"{judged.label} passed"
                )
            elif judged.passed:
                passed.append(judged.label if criterion.call else f'the model on "{judged.label}"')
        if proofs:
            return "verified", "; ".join(proofs)
        notes = [outcome.reason] if outcome and outcome.reason else []
        notes += [f"passed {', '.join(passed)}"] if passed else []
        return "unverified", "; ".join([*notes, "no code has proved this answer"])
