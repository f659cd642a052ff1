"""Which unproved answers are the same answer, and how much of the search stands behind each."""

import asyncio
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass

from tot_lang.meaning import sentences
from tot_lang.meaning.agreement import Alike, by_meaning, by_words, exact_key, groups, prose_among
from tot_lang.meaning.numbers import read_number
from tot_lang.query import Regex, Text
from tot_lang.search.run import Run
from tot_lang.search.state import Answer
from tot_lang.tree import score_of
from tot_lang.worlds.runner import in_thread


@dataclass(frozen=True)
class AnswerGroup:
    """Answers that agree, best first."""

    members: list[Answer]
    lines: int
    share: float  # Of all the lines' scores.


def by_score(run: Run) -> list[Answer]:
    return sorted(
        run.tree.answers, key=lambda one: (one.answered.status == "unverified", -score_of(one.node))
    )


def agreeing(run: Run, alike: Alike = by_words) -> list[AnswerGroup]:
    answers = by_score(run)
    # Equal samples share one node, but each of them is a voice.
    lines = [math.prod(node.copies for node in one.node.path()) for one in answers]
    weights = [count * score_of(one.node) for count, one in zip(lines, answers, strict=True)]
    weights = weights if any(weights) else list(map(float, lines))
    total = sum(weights)
    return [
        AnswerGroup(
            [answers[n] for n in group], sum(lines[n] for n in group), sum(weights[n] for n in group) / total
        )
        for group in groups(_ballots(run, answers), alike)
    ]


async def likeness(run: Run) -> Alike:
    """How this run's prose is compared: by the sentence model, or by its words without that extra."""
    if not (texts := prose_among(_ballots(run, by_score(run)))):
        return by_words
    if not sentences.is_installed():
        extra = 'that needs the extra, as in pip install "tot_lang[meaning]"'
        run.notice(f"answers were compared by their words, not their meaning: {extra}")
        return by_words
    return by_meaning(texts, await asyncio.wrap_future(in_thread(lambda: sentences.similarities(texts))))


def _ballots(run: Run, answers: Sequence[Answer]) -> list[object]:
    """What each answer is compared by. Equal results always get the same."""
    first: dict[str, object] = {}
    return [
        first.setdefault(json.dumps(one.answered.answer, sort_keys=True), _ballot(run, one))
        for one in answers
    ]


def _ballot(run: Run, answer: Answer) -> object:
    program, result, text = run.program, answer.answered.answer, answer.node.text
    # A record that a callback has built round the conclusion says what the conclusion says.
    if program.callback and isinstance(result, dict) and exact_key(text) in map(exact_key, result.values()):
        result = text
    shape = Text() if program.world_defines("answer") else program.conclusion.shape
    is_free = isinstance(shape, Text) and not answer.node.is_ranked
    is_number = isinstance(shape, Regex) and read_number(result) is not None
    return result if is_free or is_number else [result]  # Inside a list, a text agrees only with its equal.
