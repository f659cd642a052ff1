"""Putting states to the world's judge."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from tot_lang.events import Judged
from tot_lang.search.judging import Case
from tot_lang.search.rules import Arrival
from tot_lang.search.run import Run
from tot_lang.tree import Node
from tot_lang.worlds.runner import Unknown


def state_key(run: Run, arrival: Arrival, depth: int) -> Hashable:
    """Depth matters where it says which steps are left, or whose turn it is."""
    return (None if run.program.repeats and not run.program.has_opponent else depth, arrival.key)


async def judge_by_world(run: Run, cases: Sequence[Case]) -> set[Node]:
    """Returns the nodes that the world has shown to be dead."""
    if run.rules is None or not run.program.world_defines("judge"):
        return set()
    refuted = set()
    outcomes = await run.rules.judge([run.positions[case.node.id].state for case in cases])
    for case, outcome in zip(cases, outcomes, strict=True):
        head = (case.node.id, "world", "world")
        if isinstance(outcome, Unknown):
            case.failure = outcome.reason
            run.journal.emit(Judged(*head, "code", False, "unknown", reason=outcome.reason))
            continue
        run.positions[case.node.id].outcome = outcome
        if outcome.state is not None:
            _refine(run, case, run.rules.arrival(outcome.state))
        if outcome.kind == "dead":
            case.failure = outcome.reason or "the world found it dead"
            refuted.add(case.node)
        elif outcome.reason or outcome.score is not None:
            score = None if outcome.score is None else float(outcome.score)
            weight = None if score is None else 1.0
            run.journal.emit(Judged(*head, "code", True, "yes", score, weight, outcome.reason or None))
    return refuted


def _refine(run: Run, case: Case, arrival: Arrival | Unknown) -> None:
    position = run.positions[case.node.id]
    if isinstance(arrival, Unknown):
        case.failure = arrival.reason
    else:
        position.state, position.view = arrival.state, replace(position.view, state=arrival.seen)
