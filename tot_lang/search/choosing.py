"""Which of the answers is returned, and how far the lines agree on it."""

import asyncio
import json
import math
from dataclasses import dataclass

from tot_lang.errors import ModelError
from tot_lang.meaning import sentences
from tot_lang.meaning.agreement import by_meaning, groups, prose_among
from tot_lang.search.comparing import tournament
from tot_lang.search.journal import Stop
from tot_lang.search.run import Found, Run, score_of
from tot_lang.worlds.runner import in_thread


@dataclass(frozen=True)
class Camp:
    """Unproved answers that agree, best first, with their share of all the lines' scores."""

    members: list[Found]
    share: float


async def deliberate(run: Run, *, may_ask: bool) -> None:
    """The part of choosing that needs a model. Without it, `camps` still gives an order."""
    if run.has_proof:
        return
    await _learn_meanings(run)
    question, spec = run.program.deliberation.match, run.program.spec.answer.tournament
    if (
        may_ask
        and question
        and spec
        and len(entrants := [camp.members[0] for camp in camps(run)[: spec.max]]) > 1
    ):
        try:
            async with run.budget.timed():
                await run.enter("review", [found.node for found in entrants])
                run.champion = await tournament(run, entrants, question)
        except Stop as stop:
            run.journal.notice(f"the tournament was not played out: stopped by {stop.by}")


async def _learn_meanings(run: Run) -> None:
    texts = prose_among([found.answered.answer for found in _by_score(run)])
    if not texts:
        return
    fallback = "answers were compared by their words, not their meaning"
    if not sentences.is_installed():
        run.journal.notice(f'{fallback}: that needs the extra, as in pip install "tot_lang[meaning]"')
        return
    try:
        run.alike = by_meaning(
            texts, await asyncio.wrap_future(in_thread(lambda: sentences.similarities(texts)))
        )
    except ModelError as error:
        run.journal.notice(f"{fallback}: {error}")


def _by_score(run: Run) -> list[Found]:
    return sorted(run.found, key=lambda found: (found.answered.status == "unverified", -score_of(found.node)))


def _lines(run: Run, found: Found) -> int:
    """Equal samples share one node, but each of them is a voice."""
    return math.prod(run.positions[node.id].copies for node in found.node.path())


def camps(run: Run) -> list[Camp]:
    found = _by_score(run)
    weights: list[float] = [_lines(run, one) * score_of(one.node) for one in found]
    weights = weights if any(weights) else [_lines(run, one) for one in found]
    total = sum(weights)
    ordered = [
        Camp(
            [found[index] for index in group],
            sum(weights[index] for index in group) / total,
        )
        for group in groups([one.answered.answer for one in found], run.alike)
    ]
    if run.program.spec.answer.choose == "agreement":
        ordered.sort(key=lambda camp: -camp.share)
    return sorted(ordered, key=lambda camp: camp.members[0] is not run.champion)


def choose(run: Run) -> tuple[list[Found], float | None]:
    """The distinct answers, best first, and the confidence in the first.

    There is no confidence beside a proof, which needs none, or from a single line, which agrees with nothing.
    """
    ranked, confidence = _by_score(run), None
    if ranked and not run.has_proof:
        ordered = camps(run)
        ranked = [found for camp in ordered for found in camp.members]
        is_alone = len(ranked) == 1 and run.positions[ranked[0].node.id].copies == 1
        confidence = None if is_alone else ordered[0].share
    distinct: dict[str, Found] = {}
    for found in ranked:
        distinct.setdefault(json.dumps(found.answered.answer, sort_keys=True), found)
    return list(distinct.values()), confidence
