"""The last event of a run: its answer, or why there is none."""

from collections import Counter

from tot_lang.events import Finished, worded
from tot_lang.search.answers.choosing import Chosen
from tot_lang.search.answers.proofs import has_no_solution
from tot_lang.search.evaluate.judging import MODEL_SAID
from tot_lang.search.run import Run
from tot_lang.search.state import SearchNode
from tot_lang.tree import score_of

_STOPS = {
    "exhausted": "nothing was left to try",
    "interrupted": "the search was interrupted",
    "paused": "the search is paused",
    "callback": "a callback stopped the search",
    "evaluated": "the budget of evaluated tokens ran out",
}


def ending(run: Run, chosen: Chosen, stopped_by: str, error: str = "") -> Finished:
    seconds = round(run.budget.seconds, 3)
    if chosen.answers:
        best, words = chosen.answers[0].answered, worded(chosen.answers[0].value)
        return Finished(
            best.status,
            best.evidence,
            stopped_by,
            seconds,
            best.node,
            best.answer,
            confidence=chosen.confidence,
            words=None if words == worded(best.answer) else words,
        )
    if withheld := chosen.withheld:
        has = "no confidence" if chosen.confidence is None else f"a confidence of {chosen.confidence:.2f}"
        least = f"min_confidence is {run.program.spec.answer.min_confidence}"
        evidence = f"the best answer, {worded(withheld.value):.200}, has {has}, and {least}"
        return Finished(
            "no_answer", evidence, stopped_by, seconds, withheld.node.id, confidence=chosen.confidence
        )
    if stopped_by == "exhausted" and has_no_solution(run):
        cause = (
            run.tree.root.reason
            or f"every legal move was tried, through {len(run.tree.twins)} distinct states"
        )
        return Finished("no_answer", f"no solution exists: {cause}", stopped_by, seconds)
    line = best_line(run)
    return Finished(
        "no_answer", error or _why_none(run, stopped_by), stopped_by, seconds, line.id if line else None
    )


def best_line(run: Run) -> SearchNode | None:
    thoughts = [node for node in run.tree.own_nodes() if node.kind == "thought" and not node.owes_answers]
    living = [node for node in thoughts if node.stage in ("evaluated", "expanded")]
    return max(living, key=lambda node: (node.stage == "evaluated", score_of(node), node.depth), default=None)


def _why_none(run: Run, stopped_by: str) -> str:
    why = _STOPS.get(stopped_by, f"the budget of {stopped_by} ran out")
    made = [node for node in run.tree.own_nodes() if node.depth and node.stage != "merged"]
    ends = [node for node in made if node.kind == "conclusion"] or made
    if ends and all(node.stage == "pruned" and (node.reason or "").startswith(MODEL_SAID) for node in ends):
        why += f", and the model as judge rejected every {ends[0].kind}"
    reasons = Counter(node.reason for node in run.tree.own_nodes() if node.stage == "pruned")
    commonest = [
        f"{reason} ({count}×)" if count > 1 else f"{reason}" for reason, count in reasons.most_common(3)
    ]
    return f"{why}; {reasons.total()} pruned, such as: {'; '.join(commonest)}" if reasons else why
