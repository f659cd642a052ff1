"""Putting criteria to nodes: code first, then the model, and nothing more once a node has failed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

from tot_lang.code import Code
from tot_lang.errors import ConfigError, Diagnostic
from tot_lang.events import Called, Judged
from tot_lang.lang.program import Criterion
from tot_lang.lang.prompts import criterion_query
from tot_lang.query import Query
from tot_lang.search.calls import Request, overflow_reason
from tot_lang.search.problem import arguments
from tot_lang.search.run import Run
from tot_lang.search.waves import together
from tot_lang.tree import Node
from tot_lang.worlds.runner import Unknown
from tot_lang.worlds.world import Verdict

MAX_REASON_CHARACTERS = 2_000


@dataclass(slots=True)
class Case:
    """A node under judgement. `subject` is what its checks are given: the thought, or the result."""

    node: Node
    subject: Any
    failure: str | None = None


class Judges:
    def __init__(self, run: Run) -> None:
        self._run = run
        # A resumed run keeps its earlier verdicts: a check may be slow, or may time out only sometimes.
        self._earlier = {
            (event.node, event.criterion): event
            for event in run.journal.earlier
            if isinstance(event, Judged) and event.by == "code"
        }

    async def judge(
        self, cases: Sequence[Case], criteria: Sequence[Criterion], query: Callable[[Criterion, Case], Query]
    ) -> None:
        for criterion in criteria:
            await self.check(cases, criterion)
        # Questions that can kill go one at a time; the rest cannot spare each other, so they go together.
        questions = [criterion for criterion in criteria if criterion.ask]
        harmless = [criterion for criterion in questions if criterion.group == "graded" or criterion.advisory]
        for wave in [*([criterion] for criterion in questions if criterion not in harmless), harmless]:
            pairs = [(criterion, case) for case in cases if case.failure is None for criterion in wave]
            calls = await self._run.calls.ask(
                [Request(case.node.id, query(one, case)) for one, case in pairs]
            )
            for (criterion, case), call in zip(pairs, calls, strict=True):
                self._record(criterion, case, _read(criterion, case.node, call))

    def about_line(self, criterion: Criterion, case: Case) -> Query:
        """The `query` for criteria about the reasoning up to a node."""
        return criterion_query(self._run.program, criterion, self._run.positions[case.node.id].view)

    async def check(self, cases: Sequence[Case], criterion: Criterion) -> None:
        if criterion.call:
            living = [case for case in cases if case.failure is None]
            judgements = await together(self._check(criterion, criterion.call, case) for case in living)
            for case, judged in zip(living, judgements, strict=True):
                self._record(criterion, case, judged)

    async def call(self, code: Code, case: Case, timeout: float) -> Any:
        position = self._run.positions[case.node.id]
        offered = {**position.view.values, "thoughts": list(position.view.thoughts)}
        if self._run.rules:
            offered["state"] = position.state
        return await self._run.runner.call(code, (case.subject,), arguments(code, offered), timeout)

    async def _check(self, criterion: Criterion, code: Code, case: Case) -> Judged:
        # A callback runs again on resuming, and an old verdict does not cover what it gives now.
        is_same = not (self._run.program.callback and case.node.kind == "conclusion")
        if (
            is_same
            and self._run.journal.repeated(case.node)
            and (earlier := self._earlier.get((case.node.id, criterion.name)))
        ):
            return earlier
        result = await self.call(code, case, criterion.timeout)
        graded = criterion.group == "graded"
        verdict: Literal["yes", "no", "unknown"] | None = None
        value = None
        if isinstance(result, Unknown):
            verdict, passed = "unknown", False
        elif _is_truth(result) or (isinstance(result, Verdict) and _is_truth(result.ok)):
            verdict, passed = "yes" if result else "no", graded or bool(result) == criterion.expect
            value = float(bool(result)) if graded else None
        elif graded and isinstance(result, Real) and 0 <= float(result) <= 1:
            passed, value = True, float(result)
        else:
            wanted = "a number from 0 to 1, a bool" if graded else "True, False"
            message = f"{code.name} returned {result!r:.80} for {case.subject!r:.80}"
            raise ConfigError([Diagnostic(code.place, message, f"Return {wanted} or Verdict(ok, reason).")])
        reason = str(getattr(result, "reason", ""))[:MAX_REASON_CHARACTERS] or None
        weight = criterion.weight if graded else None
        return Judged(
            case.node.id, criterion.name, criterion.label, "code", passed, verdict, value, weight, reason
        )

    def _record(self, criterion: Criterion, case: Case, judged: Judged) -> None:
        self._run.journal.emit(judged)
        if not judged.passed and not criterion.advisory and case.failure is None:
            case.failure = explain(judged)


def _is_truth(value: object) -> bool:
    return isinstance(value, bool) or (type(value).__module__, type(value).__name__) == ("numpy", "bool")


def chance_of_yes(call: Called) -> float | None:
    if not call.probabilities or not call.options:
        return None
    return sum(
        p for option, p in zip(call.options, call.probabilities, strict=True) if option.lower() == "yes"
    )


def _read(criterion: Criterion, node: Node, call: Called) -> Judged:
    head = (node.id, criterion.name, criterion.label)
    if not call.probabilities or not call.options:
        return Judged(*head, "model", False, reason=overflow_reason(call) or "the model gave no usable reply")
    weighed = list(zip(call.options, call.probabilities, strict=True))
    if criterion.group == "graded":
        grade = sum((int(option) - 1) / 8 * probability for option, probability in weighed)
        return Judged(*head, "model", True, value=grade, weight=criterion.weight)
    yes = chance_of_yes(call) or 0.0
    # An even chance is no answer against the node.
    return Judged(*head, "model", yes >= 0.5 if criterion.expect else yes <= 0.5, value=yes)


def explain(judged: Judged) -> str:
    """Why a criterion failed, in words that serve both the user and a revised attempt."""
    if judged.by == "model" and judged.value is not None:
        answer, chance = ("yes", judged.value) if judged.value > 0.5 else ("no", 1 - judged.value)
        return f'the model said {answer} ({chance:.0%}) to "{judged.label}"'
    if judged.verdict == "unknown":
        return f"{judged.label} {judged.reason}"
    return judged.reason or f"{judged.label} said {judged.verdict}"
