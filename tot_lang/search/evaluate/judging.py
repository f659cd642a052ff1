"""Putting nodes to their judges: the world, then code, then the model; none once a node has failed."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from tot_lang.concurrency import together
from tot_lang.events import Judged
from tot_lang.lang.program import Criterion
from tot_lang.search.run import Run
from tot_lang.search.state import SearchNode
from tot_lang.user_code.runner import Unknown

MODEL_SAID = "the model said"
Failures = dict[SearchNode, str]  # The nodes that failed, each with the reason.


async def judge(run: Run, nodes: Sequence[SearchNode], criteria: Sequence[Criterion]) -> Failures:
    failures: Failures = {}
    for wave in _waves(criteria):
        if not (living := [node for node in nodes if node not in failures]):
            break
        said = await together(criterion.judge(run, living) for criterion in wave)
        for criterion, judgements in zip(wave, said, strict=True):
            for judged in judgements:
                run.tree.journal.emit(judged)
                if not judged.passed and not criterion.advisory:
                    failures.setdefault(run.tree.nodes[judged.node], explain(judged))
    return failures


def _waves(criteria: Sequence[Criterion]) -> list[list[Criterion]]:
    """Criteria that can reject go one at a time. The rest cannot spare each other, so they go together."""
    waves: list[list[Criterion]] = []
    for criterion in sorted(criteria, key=lambda one: (one.turn, not one.waits_for_others)):
        if waves and not criterion.waits_for_others and not waves[-1][-1].waits_for_others:
            waves[-1].append(criterion)
        else:
            waves.append([criterion])
    return waves


async def judge_by_world(run: Run, nodes: Sequence[SearchNode]) -> Failures:
    """Also gives each node its outcome."""
    if run.world is None or not run.program.world_defines("judge"):
        return {}
    failures: Failures = {}
    for node, outcome in zip(nodes, await run.world.judge(nodes), strict=True):
        head = (node.id, "world", "world")
        if isinstance(outcome, Unknown):
            failures[node] = outcome.reason
            run.tree.journal.emit(Judged(*head, "code", False, "unknown", reason=outcome.reason))
            continue
        node.outcome = outcome
        if outcome.state is not None:
            if isinstance(arrival := await run.world.arrival(outcome.state), Unknown):
                failures[node] = arrival.reason
            else:
                node.world_state, node.view = arrival.state, replace(node.view, state=arrival.seen)
        if outcome.kind == "dead":
            failures[node] = outcome.reason or "the world found it dead"
        elif outcome.reason or outcome.score is not None:
            score = None if outcome.score is None else float(outcome.score)
            weight = None if score is None else 1.0
            run.tree.journal.emit(Judged(*head, "code", True, "yes", score, weight, outcome.reason or None))
    return failures


def mean_grade(judgements: Iterable[Judged]) -> float | None:
    grades = [(one.weight, one.value) for one in judgements if one.weight and one.value is not None]
    return (
        sum(weight * value for weight, value in grades) / sum(weight for weight, _ in grades)
        if grades
        else None
    )


def explain(judged: Judged) -> str:
    """Why a criterion failed, in words that serve both the user and a revised attempt."""
    if judged.by == "model" and judged.value is not None:
        answer, chance = ("yes", judged.value) if judged.value > 0.5 else ("no", 1 - judged.value)
        return f'{MODEL_SAID} {answer} ({chance:.0%}) to "{judged.label}"'
    if judged.verdict == "unknown":
        return f"{judged.label} {judged.reason}"
    return judged.reason or f"{judged.label} said {judged.verdict}"
