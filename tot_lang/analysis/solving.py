"""One problem in one arm of an eval, as a job."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tot_lang.analysis import baselines
from tot_lang.analysis.grading import Grader
from tot_lang.analysis.jobs import Bench, Emit
from tot_lang.analysis.ledger import Arm, Scored
from tot_lang.analysis.plain_reply import plain_reply, read_as_labelled
from tot_lang.api.shared import SharedModel
from tot_lang.api.tree_of_thoughts import TreeOfThoughts, altered, program_of, setup_of
from tot_lang.data import Problem
from tot_lang.engines.base import EngineSettings
from tot_lang.errors import InputError
from tot_lang.events import rendered
from tot_lang.lang.inputs import bind
from tot_lang.search.result import Result
from tot_lang.store import Unwritable


@dataclass(frozen=True)
class _Attempt:
    """What an arm came to. With no result, the tree refused the problem."""

    result: Result | None = None
    lines: Sequence[Result] = ()
    confidence: float | None = None
    tokens_own: int = 0
    refusal: str | None = None


@dataclass(frozen=True)
class Solve:
    setting: int
    overrides: Mapping[str, Any]
    arm: Arm
    problem: Problem
    common: Mapping[str, object]
    last_memory: int | None
    tokens: int = 0  # What the vote may spend.
    begun: str | None = None  # The name of a run of this problem that was cut short.

    async def run(self, bench: Bench, emit: Emit) -> None:
        bench.enter((self.setting, self.arm))
        tree = bench.variant((self.setting, self.arm), lambda: self._tree(bench))
        inputs = {**self.problem.inputs, **self.common}
        try:
            inputs = bind(program_of(tree).inputs, (), inputs)
            attempt = await self._attempt(tree, inputs)
        except Unwritable as error:
            # The eval stops and is resumed as a whole, so the advice for one run does not hold.
            raise Unwritable(error.folder, error.cause) from None
        except InputError as error:
            if type(error) is not InputError:  # The disk or the memory failed, and the row is not at fault.
                raise
            attempt = _Attempt(refusal=str(error))
        emit(await self._scored(tree, bench.grader(tree), inputs, attempt))

    def _tree(self, bench: Bench) -> TreeOfThoughts:
        tree = bench.tree(self.overrides, (self.setting, self.arm))
        match self.arm:
            case "tree":
                return altered(tree, last_memory=self.last_memory)
            case "random":
                tree = tree.using(overrides={"initial.memory": False})
                tree = altered(tree, model=SharedModel("random", EngineSettings(), None))
            case "chain":
                tree = baselines.plain(tree)
            case "vote":
                tree = baselines.for_voting(tree)
        return altered(tree, runs=None, on_event=None, explain=False)

    async def _attempt(self, tree: TreeOfThoughts, inputs: Mapping[str, object]) -> _Attempt:
        if self.arm == "vote":
            vote = await baselines.vote(tree, inputs, self.tokens)
            return _Attempt(vote.winner, vote.chains, vote.share, vote.tokens_own)
        if self.arm == "plain":
            result = await plain_reply(setup_of(tree), inputs)
            if program_of(tree).world_defines("answer"):
                result = read_as_labelled(result, self.problem.expected)
            return _Attempt(result, [result], None, result.usage.tokens_requested)
        result = await self._resumed(tree) or await tree.acall(**inputs)
        return _Attempt(result, [result], result.confidence, result.usage.tokens_own)

    async def _resumed(self, tree: TreeOfThoughts) -> Result | None:
        runs = setup_of(tree).runs
        # A worker on another machine does not have the folder.
        if not (runs and self.begun and (runs / self.begun).is_dir()):
            return None
        try:
            return await tree.aresume(runs / self.begun)
        except InputError as error:
            if type(error) is not InputError:
                raise
            return None  # That a run cannot be resumed is no fault of its problem.

    async def _scored(
        self, tree: TreeOfThoughts, grader: Grader, inputs: Mapping[str, object], attempt: _Attempt
    ) -> Scored:
        result, lines, runner = attempt.result, attempt.lines, setup_of(tree).runner
        answer = result.answer if result else None
        mark = await grader.mark(runner, self.problem, inputs, answer)
        others = {json.dumps(rendered(other)): other for line in lines for other in line.answers}
        others.pop(json.dumps(rendered(answer)), None)
        any_correct = mark.correct
        for other in others.values():
            if any_correct is False:
                any_correct = bool((await grader.mark(runner, self.problem, inputs, other)).correct)
        costs = [line.usage.cost for line in lines if line.usage.cost is not None]
        return Scored(
            setting=self.setting,
            arm=self.arm,
            number=self.problem.number,
            inputs=rendered(self.problem.inputs),
            expected=rendered(grader.expected(self.problem)),
            answer=rendered(answer),
            status=result.status if result else None,
            grade=mark.grade,
            correct=mark.correct,
            any_correct=bool(any_correct),
            confidence=attempt.confidence,
            measures=dict(mark.measures),
            refusal=attempt.refusal,
            grade_failure=mark.failure,
            stopped_by=result.stopped_by if result else None,
            evidence=result.evidence if result else None,
            run=result.run.name if result and result.run else None,
            models=list(dict.fromkeys(model for line in lines for model in line.usage.by_model)),
            lines=len(lines),
            tokens_requested=sum(line.usage.tokens_requested for line in lines),
            tokens_evaluated=sum(line.usage.tokens_evaluated for line in lines),
            tokens_own=attempt.tokens_own,
            cost=sum(costs) if costs else None,
            seconds=round(sum(line.usage.seconds for line in lines), 3),
        )
