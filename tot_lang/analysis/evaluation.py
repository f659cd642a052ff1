"""A tree on a data set, beside its baselines. Each result is stored as it comes, so an eval resumes."""

import hashlib
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tot_lang.analysis import baselines, grading
from tot_lang.analysis.jobs import Bench, Emit, Recipe, Workers
from tot_lang.analysis.ledger import Arm, Evaluation, Ledger, Record, Scored
from tot_lang.api.shared import SharedModel
from tot_lang.api.tree_of_thoughts import TreeOfThoughts, altered
from tot_lang.data import Problem, read_problems
from tot_lang.engines.base import EngineSettings
from tot_lang.errors import InputError
from tot_lang.events import rendered
from tot_lang.search.result import Result
from tot_lang.store import CONFIG, Unwritable


def data_hash(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:24]
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def problems_of(evaluation: Evaluation) -> dict[int, Problem]:
    path = Path(evaluation.data)
    if data_hash(path) != evaluation.data_hash:
        raise InputError(
            f"{path} has changed since this eval, so its answers may not fit. Run the eval anew."
        )
    problems = {
        one.number: one for one in read_problems(path, evaluation.columns, evaluation.required).problems
    }
    return {number: problems[number] for number in evaluation.numbers}


def recipe_of(evaluation: Evaluation, folder: Path, changes: Mapping[str, Any]) -> Recipe:
    options = {**evaluation.options, **changes, "overrides": evaluation.settings[0]}
    return Recipe(evaluation.tree, folder / CONFIG, evaluation.folder, evaluation.code_hash, options)


def evaluate(ledger: Ledger, workers: Workers, on_scored: Callable[[Scored], None]) -> None:
    """Score what the ledger still lacks. The arms run one after another, so each has its own time."""
    evaluation = ledger.evaluation
    assert evaluation is not None
    problems = problems_of(evaluation)
    done = {(one.setting, one.arm, one.number): one for one in ledger.all(Scored)}
    last = time.monotonic()

    def emit(record: Record) -> None:
        nonlocal last
        assert isinstance(record, Scored)
        began, last = last, time.monotonic()
        scored = record.model_copy(update={"elapsed": round(last - began, 3)})
        ledger.add(scored)
        done[scored.setting, scored.arm, scored.number] = scored
        on_scored(scored)

    for setting, overrides in enumerate(evaluation.settings):
        for arm in evaluation.arms:
            jobs = [
                _Solve(
                    setting,
                    overrides,
                    arm,
                    problem,
                    {**problem.inputs, **evaluation.common},
                    done[setting, "tree", number].tokens_requested if arm == "vote" else 0,
                    evaluation.last_memory,
                )
                for number, problem in problems.items()
                if (setting, arm, number) not in done
            ]
            workers.run(jobs, emit)


@dataclass(frozen=True)
class _Solve:
    setting: int
    overrides: Mapping[str, Any]
    arm: Arm
    problem: Problem
    inputs: dict[str, object]
    tokens: int
    last_memory: int | None

    async def run(self, bench: Bench, emit: Emit) -> None:
        tree = bench.variant((self.setting, self.arm), lambda: self._tree(bench))
        try:
            if self.arm == "vote":
                vote = await baselines.vote(tree, self.inputs, self.tokens)
                scored = self._scored(vote.winner or vote.chains[0], vote.chains, vote.share)
            else:
                result = await tree.acall(**self.inputs)
                scored = self._scored(result, [result], result.confidence)
        except Unwritable as error:
            # The eval stops and is resumed as a whole, so the advice for one run does not hold.
            raise Unwritable(error.folder, error.cause) from None
        except InputError as error:
            scored = self._scored(None, [], None).model_copy(update={"refusal": str(error)})
        emit(scored)

    def _tree(self, bench: Bench) -> TreeOfThoughts:
        tree = bench.tree(self.overrides, (self.setting, self.arm))
        if self.arm == "tree":
            return altered(tree, last_memory=self.last_memory)
        if self.arm == "random":
            control = tree.using(overrides={"initial.memory": False})
            return altered(control, model=SharedModel("random", EngineSettings(), None), runs=None)
        return altered(
            baselines.plain(tree) if self.arm == "chain" else baselines.for_voting(tree), runs=None
        )

    def _scored(self, result: Result | None, lines: Sequence[Result], confidence: float | None) -> Scored:
        problem = self.problem
        grade = grading.grade(problem, result.answer if result else None)
        return Scored(
            setting=self.setting,
            arm=self.arm,
            number=problem.number,
            expected=rendered(problem.expected),
            answer=rendered(result.answer) if result else None,
            status=result.status if result else None,
            grade=grade.correct,
            correct=grade.correct,
            any_correct=any(
                grading.grade(problem, answer).correct for line in lines for answer in line.answers
            ),
            confidence=confidence,
            measures=dict(grade.measures),
            run=result.run.name if result and result.run else None,
            lines=len(lines),
            tokens_requested=sum(line.usage.tokens_requested for line in lines),
            tokens_evaluated=sum(line.usage.tokens_evaluated for line in lines),
        )
