"""Which unproved answers are the same answer, and how much of the search stands behind each."""

import asyncio
import hashlib
import json
import math
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from tot_lang.concurrency import in_thread, together
from tot_lang.events import rendered
from tot_lang.meaning import sentences
from tot_lang.meaning.agreement import Alike, by_meaning, by_words, exact_key, groups, prose_among
from tot_lang.meaning.numbers import read_number
from tot_lang.query import Regex, Text
from tot_lang.search.run import Run
from tot_lang.search.state import Answer, SearchNode
from tot_lang.tree import score_of
from tot_lang.user_code.runner import Unknown

SAME_BY_TIMEOUT = 30.0
DECIDED = 0.95  # Four lines to none reach it, as do six to one.
MOST_POLLED = 100  # Each poll compares all the answers.


@dataclass(frozen=True)
class AnswerGroup:
    """Answers that agree, best first."""

    members: list[Answer]
    lines: int
    share: float  # Of all the lines' scores.


async def note_sameness(run: Run, nodes: Sequence[SearchNode]) -> None:
    """Put each result to `same_by`. One on which that fails agrees with no other."""
    if code := run.program.same_by:
        said = await together(
            run.compute("same_by", code, node, SAME_BY_TIMEOUT, fingerprint) for node in nodes
        )
        for node, sameness in zip(nodes, said, strict=True):
            node.sameness = node.id if isinstance(sameness, Unknown) else sameness


def fingerprint(value: object) -> str:
    """Equal for values that Python finds equal, in whichever process they were made."""
    if isinstance(value, Set | Mapping):
        parts = sorted(map(fingerprint, value.items() if isinstance(value, Mapping) else value))
        text = f"{{{','.join(parts)}}}"
    elif isinstance(value, list | tuple):
        text = f"[{','.join(map(fingerprint, value))}]"
    elif isinstance(value, int | float | Fraction | Decimal) and value == value and abs(value) != math.inf:
        text = "/".join(map(hex, value.as_integer_ratio()))
    else:
        text = json.dumps(rendered(value), sort_keys=True)
    return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()


def is_decided(run: Run) -> bool:
    """Whether more samples could not plausibly change which answer most lines agree on."""
    spec, answers = run.program.spec, run.tree.answers
    if spec.answer.choose != "agreement" or spec.reasoning.search.stop or not 0 < len(answers) <= MOST_POLLED:
        return False
    if all(node.is_ranked for answer in answers for node in answer.node.path()):
        return False  # Options are listed, not sampled, so their number is no evidence.
    leader, *others = sorted(agreeing(run, lambda *_: False), key=lambda group: -group.share)
    ahead, behind = leader.lines, max((group.lines for group in others), default=0)
    # The chance that the leader is the likelier of the two, from a flat prior.
    draws = ahead + behind + 1
    doubt: float = sum(math.comb(draws, k) for k in range(behind + 1)) / 2**draws
    return 1 - doubt >= DECIDED


def by_score(run: Run) -> list[Answer]:
    return sorted(
        run.tree.answers, key=lambda one: (one.answered.status == "unverified", -score_of(one.node))
    )


def agreeing(run: Run, alike: Alike = by_words) -> list[AnswerGroup]:
    """Among the proved answers if there are any, and else among all."""
    answers = by_score(run)
    answers = [one for one in answers if one.answered.status != "unverified"] or answers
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
    if answer.node.sameness is not None:
        return [answer.node.sameness]
    # A record that a callback has built round the conclusion says what the conclusion says.
    if program.callback and isinstance(result, dict) and exact_key(text) in map(exact_key, result.values()):
        result = text
    shape = Text() if program.world_defines("answer") else program.conclusion.shape
    is_free = isinstance(shape, Text) and not answer.node.is_ranked
    is_number = isinstance(shape, Regex) and read_number(result) is not None
    return result if is_free or is_number else [result]  # Inside a list, a text agrees only with its equal.
