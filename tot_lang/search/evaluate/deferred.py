"""Questions that wait until a thought is about to be selected.

A vital or fatal question can only kill. Where the ranking needs no question, asking one of a thought that is
ranked too low to be selected changes nothing, so the best are asked first, and the rest only if those die.
"""

from collections.abc import Iterable

from tot_lang.lang.criteria.vote import votes
from tot_lang.lang.program import Question
from tot_lang.search.evaluate.judging import judge
from tot_lang.search.run import Run
from tot_lang.search.state import SearchNode

UNASKED = "its questions wait until it is selected"


def deferred_questions(run: Run) -> list[Question]:
    program, reasoning = run.program, run.program.spec.reasoning
    # With these, a thought's death bears on other thoughts, or a thought is an answer without being selected.
    entangled = program.world or reasoning.revise.max or reasoning.novelty
    if not run.declared.selects or entangled or program.questions("graded") or votes(program):
        return []
    return program.questions("vital", "fatal")


async def ask_deferred(run: Run, nodes: Iterable[SearchNode]) -> bool:
    """Returns whether any of the nodes died."""
    if not (owing := [node for node in nodes if node.stage == "evaluated" and node.owes_answers]):
        return False
    failures = await judge(run, owing, run.program.questions("vital", "fatal"))
    for node in owing:
        node.owes_answers, node.rejected = False, failures.get(node)
        if node.rejected:
            run.tree.settle(node, "pruned", reason=node.rejected)  # With no score, as if it had died at once.
        else:
            run.tree.settle(node, "evaluated", node.score)
    return bool(failures)
