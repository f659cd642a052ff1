"""From conclusions to answers: their type, the callback, validation, and the status that they earn."""

import math
from collections.abc import Sequence

from tot_lang.concurrency import together
from tot_lang.events import Status, rendered
from tot_lang.lang.criteria.call import Call
from tot_lang.lang.criteria.learned import learned
from tot_lang.lang.program import Question
from tot_lang.search.answers.agreeing import note_sameness
from tot_lang.search.answers.second_look import second_look
from tot_lang.search.code_calls import CALLBACK
from tot_lang.search.evaluate.judging import Failures, explain, judge, mean_grade
from tot_lang.search.run import Run
from tot_lang.search.state import SearchNode
from tot_lang.tree import UNGRADED
from tot_lang.user_code.runner import Unknown

CALLBACK_TIMEOUT = 30.0
REWARD = "reward"


async def validate(run: Run, conclusions: Sequence[SearchNode]) -> Failures:
    """Accepts those that pass, and returns the others."""
    if not conclusions:
        return {}
    program = run.program
    failures = {} if program.world_defines("answer") else _parse(run, conclusions)

    def living() -> list[SearchNode]:
        return [node for node in conclusions if node not in failures]

    changed = set()
    for node, result in await _call_back(run, living()):
        if isinstance(result, Unknown):
            failures[node] = result.reason
        elif rendered(result) != rendered(node.value):
            changed.add(node)
        node.value = result
    failures |= await judge(run, living(), program.criteria["validation"])
    if not program.steps:  # The conclusions are then the branches. A question would not be shown them.
        graded = [one for one in program.criteria["graded"] if not isinstance(one, Question)]
        failures |= await judge(run, living(), graded)
    else:
        failures |= await judge(run, living(), learned(program))
    if code := program.reward:
        reward = Call(group="graded", index=0, label=code.name, code=code, own_name=REWARD)
        failures |= await judge(run, living(), [reward])

    statuses = {node: _status(run, node, is_changed=node in changed) for node in living()}
    for node in statuses:
        run.tree.settle(node, "evaluated", _score(node))
    # What code has proved is not put to the model again.
    failures |= await second_look(run, [node for node in statuses if statuses[node][0] == "unverified"])
    await note_sameness(run, living())
    for node in living():
        run.tree.accept(node, node.value, *statuses[node])
    return {node: failures[node] for node in conclusions if node in failures}


def _parse(run: Run, conclusions: Sequence[SearchNode]) -> Failures:
    failures = {}
    for node in conclusions:
        try:
            node.value = run.program.conclusion.parse(node.text)
        except Exception as error:  # A type of the user's may raise anything.
            failures[node] = f"it is not of its type: {error}"
    return failures


async def _call_back(run: Run, nodes: Sequence[SearchNode]) -> list[tuple[SearchNode, object]]:
    if not (code := run.program.callback):
        return []
    results = await together(run.compute(CALLBACK, code, node, CALLBACK_TIMEOUT) for node in nodes)
    named = [Unknown(f"{code.name} {one.reason}") if isinstance(one, Unknown) else one for one in results]
    return list(zip(nodes, named, strict=True))


def _status(run: Run, node: SearchNode, *, is_changed: bool) -> tuple[Status, str]:
    program = run.program
    assert node.parent is not None
    # A world proves its own answer. It says nothing about one that the model or a callback made.
    outcome = node.parent.outcome if program.world_defines("answer") and not is_changed else None
    is_one_line_of_play = run.is_game and node.parent.depth > 0
    judged = [(criterion, node.judgements[criterion.name]) for criterion in program.criteria["validation"]]
    doubts = [f"doubt: {explain(one)}" for _, one in judged if not one.passed]
    by_world = outcome is not None and outcome.proved and not is_one_line_of_play
    proofs = [outcome.reason or "the world proved it"] if outcome and by_world else []
    proofs += [
        f"{one.label}: {one.reason}" if one.reason else f"{one.label} passed"
        for criterion, one in judged
        if one.passed and criterion.proves
    ]
    conditions = [f'"{one.label}"' for criterion, one in judged if criterion.is_condition]
    if proofs and conditions:
        caveat = f"but only the model has checked {', '.join(conditions)}"
        return "unverified", "; ".join([*proofs, caveat, *doubts])
    if proofs:
        is_range = outcome is not None and outcome.kind == "underdetermined"
        return "underdetermined" if is_range else "verified", "; ".join([*proofs, *doubts])
    notes = [outcome.reason] if outcome and outcome.reason else []
    passed = [
        (f"{one.label} ({one.reason})" if one.reason else one.label)
        if one.by == "code"
        else f'the model on "{one.label}"'
        for _, one in judged
        if one.passed
    ]
    notes += [f"passed {', '.join(passed)}"] if passed else []
    unproved = "one line of play proves no game" if is_one_line_of_play else "no code has proved this answer"
    return "unverified", "; ".join([*notes, unproved, *doubts])


def _score(node: SearchNode) -> float | None:
    """Its own grade times its reward, or with neither its last thought's; halved for each doubt."""
    assert node.parent is not None
    reward = node.judgements[REWARD].value if REWARD in node.judgements else None
    grade = mean_grade(one for name, one in node.judgements.items() if name != REWARD)
    own = [value for value in (grade, reward) if value is not None]
    score = math.prod(own) if own else node.parent.score
    if doubts := sum(not judged.passed for judged in node.judgements.values()):
        return (UNGRADED if score is None else score) / 2.0**doubts
    return score
