"""A second look at answers that no code has proved: an attempt to refute each, and the discriminator."""

from collections.abc import Sequence

from tot_lang.events import Judged, worded
from tot_lang.lang.deliberation import consistency_query, objection_query, refuted_query
from tot_lang.lang.prompts import View
from tot_lang.search.calls import Request
from tot_lang.search.judging import Case, chance_of_yes
from tot_lang.search.run import Run, score_of

_NO_REPLY = "the model gave no usable reply"


async def reflect(run: Run, cases: Sequence[Case]) -> None:
    asked = run.program.deliberation
    if asked.objection:
        await _refute(run, cases)
    if asked.consistent:
        await _discriminate(run, [case for case in cases if case.failure is None])
    for case in cases if asked.objection or asked.consistent else ():
        judged = case.node.judgements.get("discriminator")
        score = case.node.score if judged is None else score_of(case.node) * (judged.value or 0.0)
        run.settle(case.node, "reflected", score, reason=case.failure)


def _about(run: Run, case: Case) -> tuple[View, str]:
    return run.positions[case.node.id].view, worded(case.subject)


async def _refute(run: Run, cases: Sequence[Case]) -> None:
    program = run.program
    written = await run.calls.ask(
        [Request(case.node.id, objection_query(program, *_about(run, case))) for case in cases]
    )
    objections = [(case, call.text) for case, call in zip(cases, written, strict=True) if call.text]
    if len(objections) < len(cases):
        run.journal.notice(f"an answer was not refuted, since {_NO_REPLY}")
    weighed = await run.calls.ask(
        [Request(case.node.id, refuted_query(program, *_about(run, case), text)) for case, text in objections]
    )
    for (case, text), call in zip(objections, weighed, strict=True):
        chance = chance_of_yes(call)
        stands = chance is not None and chance <= 0.5
        run.journal.emit(
            Judged(case.node.id, "refute", "refuted", "model", stands, value=chance, reason=text)
        )
        if not stands:
            case.failure = _NO_REPLY if chance is None else text


async def _discriminate(run: Run, cases: Sequence[Case]) -> None:
    requests = [Request(case.node.id, consistency_query(run.program, *_about(run, case))) for case in cases]
    for case, call in zip(cases, await run.calls.ask(requests), strict=True):
        chance = chance_of_yes(call)
        head = (
            case.node.id,
            "discriminator",
            "consistent",
        )
        run.journal.emit(
            Judged(
                *head, "model", chance is not None, value=chance, reason=_NO_REPLY if chance is None else None
            )
        )
