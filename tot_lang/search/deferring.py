"""Questions that wait until a thought is about to be selected.

A vital or fatal question can only kill. Where the ranking needs no question, asking one of a thought that is
ranked too low to be selected changes nothing, so the best are asked first, and the rest only if those die.
"""

from collections.abc import Iterable

from tot_lang.lang.program import Criterion, Program
from tot_lang.search.judging import Case, Judges
from tot_lang.search.run import Run
from tot_lang.tree import Node

UNASKED = "its questions wait until it is selected"


def deferred_questions(program: Program) -> list[Criterion]:
    reasoning = program.spec.reasoning
    selects_the_best = program.strategy in ("beam", "best_first")
    ranking_asks = any(criterion.ask or criterion.vote for criterion in program.criteria["graded"])
    # With these, a thought's death bears on other thoughts, or a thought is an answer without being selected.
    entangled = program.world or reasoning.revise.max or reasoning.novelty
    if not selects_the_best or ranking_asks or reasoning.plan.criteria or entangled:
        return []
    return [one for one in (*program.criteria["vital"], *program.criteria["fatal"]) if one.ask]


async def ask_deferred(run: Run, judges: Judges, nodes: Iterable[Node]) -> bool:
    """Returns whether any of the nodes died."""
    owing = (node for node in nodes if node.stage == "evaluated" and run.positions[node.id].owes_answers)
    cases = [Case(node, node.text) for node in owing]
    if not cases:
        return False
    await judges.judge(
        cases,
        deferred_questions(run.program),
        judges.about_line,
    )
    for case in cases:
        position = run.positions[case.node.id]
        position.owes_answers, position.rejected = False, case.failure
        if case.failure:
            run.settle(case.node, "pruned", reason=case.failure)  # With no score, as if it had died at once.
        else:
            run.settle(case.node, "evaluated", case.node.score)
    return any(case.failure for case in cases)
