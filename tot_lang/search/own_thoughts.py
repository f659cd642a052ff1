"""A thought that the user writes. It is held to the model's shape, and scored as the model's own would be."""

import math
from dataclasses import replace

from tot_lang.events import Given, Proposed
from tot_lang.lang.next_steps import next_step
from tot_lang.meaning.moves import meant_move, wrong_sum
from tot_lang.query import Choice, Query, Regex, Shape, Text
from tot_lang.search.evaluate.deferred import ask_deferred
from tot_lang.search.evaluate.scoring import evaluate
from tot_lang.search.generate import conclude_finished
from tot_lang.search.generate.nodes import make_nodes
from tot_lang.search.generate.requests import BranchRequest, thought_request
from tot_lang.search.generate.writing import Candidate, Written
from tot_lang.search.loop import grow
from tot_lang.search.run import Run
from tot_lang.search.state import SearchNode
from tot_lang.search.world_calls import Arrival
from tot_lang.shapes.matching import misfit
from tot_lang.user_code.runner import Unknown
from tot_lang.user_code.world import Verdict

MOVES_NAMED = 6
MOST_MOVES_COMPARED = 300


async def add_thought(run: Run, node: SearchNode, text: str) -> list[SearchNode]:
    """Returns the new leaves. The node stays as it is, so the model may still have its turn there."""
    # Code that is written for the model's thoughts may fail on a person's, and that is no bug in it.
    with run.code.forgiving():
        leaves = await (_repeat_as_certain if _was_certain(run, node, text) else _add)(run, node, text)
        await ask_deferred(run, leaves)  # The user hears at once how their thought fared.
    return [leaf for leaf in leaves if leaf.stage == "evaluated"]


async def _add(run: Run, node: SearchNode, text: str) -> list[SearchNode]:
    await ask_deferred(run, [node])
    (moves,) = await run.world.moves([node]) if run.world else [None]
    step = next_step(run.program, node.view)
    if step is None or node.stage == "pruned" or isinstance(moves, Unknown):
        run.notice(f"nothing can follow node {node.id}, so a thought was left out")
        return []
    await run.enter("generate", [node])
    request = replace(await thought_request(run, node, moves, step, 1, 1), temperature=0.0)
    if fitting := await _as_it_fits(run, node, request.shape, text):
        candidate = Candidate(fitting, await _likelihood(run, request, fitting, is_listed=moves is not None))
    else:
        candidate = Candidate(text, defect=await _why_unfit(run, node, request.shape, text))
    living = (await evaluate(run, await make_nodes(run, [Written(request, (candidate,))], []))).living
    await evaluate(run, await conclude_finished(run, living), announce=False)
    return living


async def _as_it_fits(run: Run, node: SearchNode, shape: Shape, text: str) -> str | None:
    if isinstance(shape, Text):
        return text
    if isinstance(shape, Choice):
        return meant_move(text, shape.options) or await _with_same_effect(run, node, shape, text)
    return next((one for one in (text, text.lower()) if not misfit(shape, one)), None)


async def _with_same_effect(run: Run, node: SearchNode, moves: Choice, text: str) -> str | None:
    """A world may know spellings of its own, such as a1a8 for Ra8#."""
    if run.world is None or not isinstance(own := (await run.world.step([(node, text)]))[0], Arrival):
        return None
    listed = moves.options[:MOST_MOVES_COMPARED]
    reached = zip(listed, await run.world.step([(node, move) for move in listed]), strict=True)
    return next((move for move, one in reached if isinstance(one, Arrival) and one.key == own.key), None)


async def _why_unfit(run: Run, node: SearchNode, shape: Shape, text: str) -> str:
    if isinstance(shape, Choice) and (mistake := wrong_sum(text)):
        return mistake
    (refusal,) = await run.world.step([(node, text)]) if run.world else [None]
    if isinstance(refusal, Verdict) and refusal.reason:
        return refusal.reason
    if isinstance(shape, Choice):
        more = ", …" if len(shape.options) > MOVES_NAMED else ""
        return f"it is not among the moves here: {', '.join(shape.options[:MOVES_NAMED]) or 'none'}{more}"
    if isinstance(shape, Regex):
        return f"a thought here must match {shape.pattern:.200}"
    return misfit(shape, text) or ""


async def _likelihood(run: Run, request: BranchRequest, text: str, *, is_listed: bool) -> float | None:
    """Its share of the model's ranking, or its mean token's chance. None where no model can say."""
    node, shape = request.leaf, request.shape
    if not request.step.asks_model:
        return None
    if not isinstance(shape, Choice):
        (call,) = await run.model.ask([(node.id, Query(request.prompt, Choice((text,))))])
        return None if call.logprob is None else math.exp(min(0.0, call.logprob))
    pool = await run.world.pool(node, shape) if run.world and is_listed else shape
    if not request.step.rank or len(pool.options) == 1:
        return 1 / len(shape.options)
    (call,) = await run.model.ask([(node.id, Query(request.prompt, pool))])
    return dict(zip(call.options or (), call.probabilities or (), strict=False)).get(text)


def _was_certain(run: Run, node: SearchNode, text: str) -> bool:
    """Format 1 took a thought as it was typed, with a likelihood of 1, and its replay must do the same."""
    journal, logged = run.tree.journal, (f"{node.id}.{len(node.children) + 1}", text, 1.0)
    return journal.tree.started.format == 1 and any(
        isinstance(one, Proposed) and (one.node, one.text, one.likelihood) == logged
        for one in journal.earlier
    )


async def _repeat_as_certain(run: Run, node: SearchNode, text: str) -> list[SearchNode]:
    was_open, concludes = node.stage == "evaluated", node.concludes
    run.tree.given[node.id] = [Given(text, likelihood=1.0)]
    leaves = await grow(run, [node])
    node.concludes = concludes
    if was_open and node.stage == "expanded":
        run.tree.settle(node, "evaluated", node.score)
    return leaves
