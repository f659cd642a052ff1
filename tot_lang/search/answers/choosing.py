"""Which of the answers is returned."""

import json
from dataclasses import dataclass

from tot_lang.events import Judged, worded
from tot_lang.lang.criteria.vote import shares
from tot_lang.lang.template import Template
from tot_lang.meaning.agreement import Alike, by_words
from tot_lang.search.answers.agreeing import AnswerGroup, agreeing, by_score, likeness
from tot_lang.search.answers.confidence import confidence
from tot_lang.search.journal import Stop
from tot_lang.search.run import Run
from tot_lang.search.state import Answer


@dataclass(frozen=True)
class Chosen:
    answers: list[Answer]  # The distinct ones, best first.
    confidence: float | None = None
    withheld: Answer | None = None  # The best one, if it has too little confidence to be returned.


async def choose(run: Run, *, may_ask: bool) -> Chosen:
    if run.tree.has_proof or not run.tree.answers:
        return choose_at_once(run)
    ordered = _ordered(run, await likeness(run))
    question, spec = run.program.deliberation.match, run.program.spec.answer.tournament
    if may_ask and question and spec and len(ordered) > 1:
        entrants = [group.members[0] for group in ordered[: spec.max]]
        try:
            async with run.budget.timed():
                await run.enter("review", [answer.node for answer in entrants])
                champion = await _tournament(run, entrants, question)
            ordered.sort(key=lambda group: group.members[0] is not champion)
        except Stop as stop:
            run.notice(f"the tournament was not played out: stopped by {stop.by}")
    return _first_of(run, ordered)


def choose_at_once(run: Run) -> Chosen:
    """With no model, as when the run has failed. A proof needs no confidence."""
    if run.tree.has_proof or not run.tree.answers:
        voted = _ordered(run, by_words) if run.votes_on_proofs else []
        return Chosen(_distinct([*(one for group in voted for one in group.members), *by_score(run)]))
    return _first_of(run, _ordered(run, by_words))


def _ordered(run: Run, alike: Alike) -> list[AnswerGroup]:
    by_agreement = run.program.spec.answer.choose == "agreement"
    return sorted(agreeing(run, alike), key=lambda group: -group.share if by_agreement else 0)


def _first_of(run: Run, ordered: list[AnswerGroup]) -> Chosen:
    answers, trust = [answer for group in ordered for answer in group.members], confidence(run, ordered)
    if (trust or 0.0) < (run.program.spec.answer.min_confidence or 0.0):
        return Chosen([], trust, answers[0])
    return Chosen(_distinct(answers), trust)


def _distinct(answers: list[Answer]) -> list[Answer]:
    distinct: dict[str, Answer] = {}
    for answer in answers:
        distinct.setdefault(json.dumps(answer.answered.answer, sort_keys=True), answer)
    return list(distinct.values())


async def _tournament(run: Run, entrants: list[Answer], question: Template) -> Answer:
    """A knock-out, best seed against worst. A tie goes to the better seed."""
    round_ = 0
    while len(entrants) > 1:
        round_ += 1
        half = len(entrants) // 2
        byes, playing = entrants[: len(entrants) % 2], entrants[len(entrants) % 2 :]
        matches = list(zip(playing[:half], reversed(playing[half:]), strict=True))
        contests = [(run.tree.root, [worded(one.value) for one in match]) for match in matches]
        entrants = byes
        for match, result in zip(matches, await shares(run, contests, question, 2, "review"), strict=True):
            entrants.append(winner := match[bool(result) and result[1] > result[0]])
            for one, rival, share in zip(match, reversed(match), result, strict=False):
                head = (one.node.id, f"tournament_{round_}", f"preferred to {rival.node.id}")
                run.tree.journal.emit(Judged(*head, "model", one is winner, value=share))
    return entrants[0]
