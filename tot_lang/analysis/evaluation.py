"""A tree on a data set."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from tot_lang.analysis.datasets import Grade, Problem
from tot_lang.api.tree_of_thoughts import TreeOfThoughts
from tot_lang.errors import InputError
from tot_lang.search.result import Result
from tot_lang.search.waves import together


@dataclass(frozen=True)
class Scored:
    """One problem's result, or why the tree refused it."""

    problem: Problem
    result: Result | None
    grade: Grade
    any_correct: bool = False
    refusal: str | None = None


@dataclass(frozen=True)
class Summary:
    n: int
    correct: int  # Of the answers that were returned.
    any_correct: int  # Problems where some answer that passed was right, returned or not.
    verified: int
    wrong_verified: int
    no_answer: int
    refused: int
    ungraded: int
    tokens_requested: int
    tokens_evaluated: int
    measures: dict[str, float]  # Means of what the data set measures beside right and wrong.


async def evaluate(
    tree: TreeOfThoughts,
    problems: Sequence[Problem],
    common: Mapping[str, object],
    concurrency: int,
    on_scored: Callable[[Scored], None],
) -> list[Scored]:
    """Problems run side by side and share the engine's batches. `common` inputs go to them all."""
    tree, turns = tree, asyncio.Semaphore(concurrency)

    async def solve(problem: Problem) -> Scored:
        try:
            async with turns:
                result = await tree.acall(**{**problem.inputs, **common})
        except InputError as error:
            scored = Scored(problem, None, problem.grade(None), refusal=str(error))
        else:
            any_correct = any(problem.grade(answer).correct for answer in result.answers)
            scored = Scored(problem, result, problem.grade(result.answer), any_correct)
        on_scored(scored)
        return scored

    return await together(solve(problem) for problem in problems)


def summarise(scored: Sequence[Scored]) -> Summary:
    results = [one.result for one in scored if one.result]
    verified = [one for one in scored if one.result and one.result.status == "verified"]
    names = dict.fromkeys(name for one in scored for name in one.grade.measures)
    return Summary(
        measures={
            name: sum(one.grade.measures.get(name, 0) for one in scored) / len(scored) for name in names
        },
        n=len(scored),
        correct=sum(one.grade.correct is True for one in scored),
        any_correct=sum(one.any_correct for one in scored),
        verified=len(verified),
        wrong_verified=sum(one.grade.correct is False for one in verified),
        no_answer=sum(result.status == "no_answer" for result in results),
        refused=len(scored) - len(results),
        ungraded=sum(one.grade.correct is None for one in scored),
        tokens_requested=sum(result.usage.tokens_requested for result in results),
        tokens_evaluated=sum(result.usage.tokens_evaluated for result in results),
    )
