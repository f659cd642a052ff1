"""New nodes get their verdicts and scores."""

import math
from dataclasses import dataclass, replace

from tot_lang.search.answers.validating import validate
from tot_lang.search.evaluate.deferred import UNASKED, deferred_questions
from tot_lang.search.evaluate.judging import judge, judge_by_world, mean_grade
from tot_lang.search.generate.nodes import NewNodes, set_aside
from tot_lang.search.generate.requests import BranchRequest
from tot_lang.search.run import Run
from tot_lang.search.state import SearchNode


@dataclass(frozen=True)
class Evaluated:
    living: list[SearchNode]  # The thoughts from which the search may go on.
    conclusions_to_revise: list[BranchRequest]
    thoughts_to_revise: list[BranchRequest]


async def evaluate(run: Run, new: NewNodes, *, announce: bool = True) -> Evaluated:
    if announce:
        await run.enter("evaluate", [*new.conclusions, *new.thoughts])
    revisions = list(new.revisions)

    def reject(node: SearchNode, reason: str) -> None:
        revisions.extend(set_aside(run, new.requests.get(node), node, reason))
        run.tree.prune(node, reason)

    for node, reason in (await validate(run, new.conclusions)).items():
        reject(node, reason)

    await _judge_thoughts(run, new.thoughts)
    thoughts = [*new.thoughts, *(_take_over(node, twin) for node, twin in new.shortcuts)]
    for node in thoughts:
        if node.rejected is None:
            _score(run, node)
        else:
            reject(node, node.rejected)
    for node, twin in new.shortcuts:
        if twin.stage == "evaluated":
            run.tree.settle(twin, "merged", twin.score, node)

    return Evaluated(
        [node for node in thoughts if node.stage == "evaluated"] + _merge(run, new),
        [request for request in revisions if request.kind == "conclusion"],
        [request for request in revisions if request.kind == "thought"],
    )


async def _judge_thoughts(run: Run, nodes: list[SearchNode]) -> None:
    if not nodes:
        return
    failures = await judge_by_world(run, nodes)
    for node in nodes if run.world else ():
        run.tree.settle(node, "calculated")
    deferred, groups = deferred_questions(run), run.program.criteria
    criteria = [one for one in (*groups["vital"], *groups["fatal"], *groups["graded"]) if one not in deferred]
    failures |= await judge(run, [node for node in nodes if node not in failures], criteria)
    for node in nodes:
        node.rejected, node.owes_answers = failures.get(node), bool(deferred)
        node.grade = None if node.rejected else mean_grade(node.judgements.values())


def _take_over(node: SearchNode, twin: SearchNode) -> SearchNode:
    """A shorter line to a state that has been judged is not judged again."""
    node.rejected, node.grade, node.outcome = twin.rejected, twin.grade, twin.outcome
    if twin.outcome and twin.outcome.state is not None:
        node.world_state, node.view = twin.world_state, replace(node.view, state=twin.view.state)
    return node


def _score(run: Run, node: SearchNode) -> None:
    assert node.parent is not None
    along = run.program.spec.reasoning.graded.along_path
    keeps_score = node.is_by_code and node.grade is None
    grades = () if along == "last" and not keeps_score else node.parent.path_grades
    node.path_grades = grades = grades if node.grade is None else (*grades, node.grade)
    score = None if not grades else math.prod(grades) if along == "product" else sum(grades) / len(grades)
    run.tree.settle(node, "evaluated", score, reason=UNASKED if node.owes_answers else None)


def _merge(run: Run, new: NewNodes) -> list[SearchNode]:
    """Returns the twins that are open again: sampling a thought twice is a vote for trying on from it."""
    reopened = []
    for node, twin in new.merged:
        run.tree.settle(node, "merged", twin.score, twin)
        if twin.parent is node.parent and twin.stage == "expanded" and twin.growth.resamples:
            run.tree.settle(twin, "evaluated", twin.score)
            reopened.append(twin)
    return reopened
