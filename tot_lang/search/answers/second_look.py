"""For answers that no code has proved: an attempt to refute each, and the discriminator."""

from collections.abc import Sequence

from tot_lang.events import Judged, worded
from tot_lang.lang.criteria.ask import chance_of_yes
from tot_lang.lang.criteria.judges import NO_REPLY
from tot_lang.lang.deliberation import consistency_query, objection_query, refuted_query
from tot_lang.search.evaluate.judging import Failures
from tot_lang.search.run import Run
from tot_lang.search.state import SearchNode
from tot_lang.tree import score_of


async def second_look(run: Run, nodes: Sequence[SearchNode]) -> Failures:
    asked = run.program.deliberation
    failures = await _refute(run, nodes) if asked.objection else {}
    standing = [node for node in nodes if node not in failures]
    chances = await _discriminate(run, standing) if asked.consistent else {}
    for node in nodes if asked.objection or asked.consistent else ():
        score = score_of(node) * chances[node] if node in chances else node.score
        run.tree.settle(node, "reflected", score, reason=failures.get(node))
    return failures


async def _refute(run: Run, nodes: Sequence[SearchNode]) -> Failures:
    program, failures = run.program, {}
    written = await run.model.ask_whole(
        [(n.id, objection_query(program, n.view, worded(n.value))) for n in nodes]
    )
    objections = {
        node: call.text
        for node, call in zip(nodes, written, strict=True)
        if call.text and call.finish == "stop"
    }
    if len(objections) < len(nodes):
        run.notice(f"an answer was not refuted, since {NO_REPLY}")
    weighed = await run.ask(
        [(n.id, refuted_query(program, n.view, worded(n.value), text)) for n, text in objections.items()]
    )
    for (node, text), call in zip(objections.items(), weighed, strict=True):
        chance = chance_of_yes(call)
        stands = chance is not None and chance <= 0.5
        run.tree.journal.emit(
            Judged(node.id, "refute", "refuted", "model", stands, value=chance, reason=text)
        )
        if not stands:
            failures[node] = NO_REPLY if chance is None else text
    return failures


async def _discriminate(run: Run, nodes: Sequence[SearchNode]) -> dict[SearchNode, float]:
    calls = await run.ask([(n.id, consistency_query(run.program, n.view, worded(n.value))) for n in nodes])
    chances = {node: chance_of_yes(call) for node, call in zip(nodes, calls, strict=True)}
    for node, chance in chances.items():
        head, reason = (node.id, "discriminator", "consistent"), NO_REPLY if chance is None else None
        run.tree.journal.emit(Judged(*head, "model", chance is not None, value=chance, reason=reason))
    return {node: chance or 0.0 for node, chance in chances.items()}
