"""One greedy reply to a tree's prompt, in its conclusion's shape: what a user would do with no search."""

import re
import time
from collections.abc import Mapping
from dataclasses import replace

from tot_lang.api.running import Setup
from tot_lang.engines.base import Engine
from tot_lang.errors import ContextOverflow, InputError
from tot_lang.lang.program import Program, Step
from tot_lang.lang.prompts import View, conclusion_prompt
from tot_lang.meaning.numbers import read_number
from tot_lang.query import Choice, Completion, Message, Prompt, Query, Text
from tot_lang.search.answers.validating import CALLBACK_TIMEOUT
from tot_lang.search.problem import arguments, pose
from tot_lang.search.result import Result
from tot_lang.tree import Tally, Usage
from tot_lang.user_code.runner import Unknown

_NUMBER = re.compile(r"(?:(?<![\w)])-)?\d+(?:,\d{3})*(?:[./]\d+)?")


async def plain_reply(setup: Setup, inputs: Mapping[str, object]) -> Result:
    """Of the tree it uses the prompt with its examples, the conclusion's cue and shape, and the callback."""
    program, engine = setup.program, await setup.model.engine()
    began = time.monotonic()
    problem = await pose(program, inputs)
    query = _query(program, problem.view)
    replies = [await _ask(engine, query)]
    if not replies[0].text.strip() and not query.prompt.messages:
        # Some chat models end their turn at once on bare text, and answer it inside their template.
        as_chat = Prompt("", (Message("user", query.prompt.text),))
        replies.append(await _ask(engine, replace(query, prompt=as_chat)))
    answer = _parsed(program.conclusion, replies[-1])
    if (code := program.callback) and not isinstance(answer, Unknown):
        named = arguments(code, {**problem.view.values, "thoughts": [], "state": problem.state})
        answer = await setup.runner.call(code, (answer,), named, CALLBACK_TIMEOUT)
    costs = [reply.spent.cost for reply in replies if reply.spent.cost is not None]
    usage = Usage(
        calls=len(replies),
        tokens_requested=sum(reply.spent.requested for reply in replies),
        tokens_evaluated=sum(reply.spent.evaluated for reply in replies),
        cost=sum(costs) if costs else None,
        seconds=round(time.monotonic() - began, 3),
        by_model={reply.model or setup.model.name: Tally() for reply in replies},
    )
    if isinstance(answer, Unknown):
        return Result(None, "no_answer", answer.reason, "exhausted", [], usage)
    return Result(answer, "unverified", "one reply, which nothing checked", "answer", [], usage, [answer])


def read_as_labelled(result: Result, expected: object) -> Result:
    """Where a world gives the tree's answers, the reply had no shape. "19 - 14 = 5" then means 5."""
    if not isinstance(result.answer, str) or read_number(expected) is None:
        return result
    numbers = [read_number(text) for text in _NUMBER.findall(result.answer)]
    if not numbers or (last := numbers[-1]) is None:
        return result
    answer = last.numerator if last.denominator == 1 else float(last)
    return replace(result, answer=answer, answers=[answer], evidence=f"the last number in {result.answer!r}")


def _query(program: Program, view: View) -> Query:
    """There is no last thought for a conclusion to be made of, so the reply takes its shape."""
    prompt = conclusion_prompt(program, view)
    for step in (program.conclusion, *program.steps[-1:]):
        names = {name.partition(".")[0] for name in step.template.names} if step.template else set()
        if step.asks_model and names.isdisjoint(("thought", "item")):
            return Query(prompt, step.shape_at(view.scope()), step.max_tokens)
    return Query(prompt, Text(), program.conclusion.max_tokens)


async def _ask(engine: Engine, query: Query) -> Completion:
    try:
        if not isinstance(query.shape, Choice):
            return await engine.generate(query)
        if not query.shape.options:
            return Completion("", "misfit")
        # Options are ranked whole, as the tree ranks them.
        weights = await engine.weigh(query)
    except ContextOverflow as error:
        raise InputError(f"{error}: shorten the input or the examples, or raise --context") from None
    chances = dict(zip(query.shape.options, weights.probabilities, strict=False))
    best = max(chances, key=chances.__getitem__, default="")
    return Completion(best, "stop" if best else "misfit", spent=weights.spent, model=weights.model)


def _parsed(step: Step, reply: Completion) -> object:
    if reply.finish not in ("stop", "length"):
        return Unknown(f"the reply did not fit its shape within {step.max_tokens} tokens")
    try:
        return step.parse(reply.text)
    except Exception as error:  # A user's own type may raise anything.
        return Unknown(f"the reply is not of its type: {error}")
