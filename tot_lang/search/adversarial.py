"""Alpha-beta search. Scores are for the side that moves first; the other side's best reply is the lowest."""

import itertools
import math
from collections.abc import AsyncIterator
from dataclasses import dataclass

from tot_lang.search.run import Offer, score_of
from tot_lang.search.search import Search
from tot_lang.tree import Node

MAX_PLIES = 200


@dataclass(frozen=True)
class _Line:
    value: float
    moves: tuple[Node, ...] = ()
    can_deepen: bool = False  # Some line that was looked at ended only at the horizon.
    exact: bool = False  # Every line that was looked at ended in a proved state.


async def adversarial(search: Search) -> None:
    """One ply deeper each time, so that any budget leaves the answer of the last whole depth."""
    for plies in range(1, min(search._settings.max_depth or MAX_PLIES, MAX_PLIES) + 1):
        line = await _best_line(search, search.root, plies, -math.inf, math.inf)
        if not line.moves:
            return
        _offer(search, line, plies)
        if not line.can_deepen:
            return


async def _best_line(search: Search, node: Node, plies: int, alpha: float, beta: float) -> _Line:
    outcome = search._run.positions[node.id].outcome
    if outcome and outcome.kind == "dead":  # No answer can follow, which is the worst for the first side.
        return _Line(0.0)
    if outcome and outcome.kind != "open":
        is_scored = outcome.score is not None
        return _Line(
            score_of(node) if outcome.score is None else outcome.score, exact=outcome.proved and is_scored
        )
    if plies == 0:
        return _Line(score_of(node), can_deepen=True)
    sign, best, can_deepen, exact = -1 if node.depth % 2 else 1, None, False, True
    async for move, reached in _moves(search, node, sign):
        reply = await _best_line(search, reached, plies - 1, alpha, beta)
        can_deepen, exact = can_deepen or reply.can_deepen, exact and reply.exact
        if best is None or sign * reply.value > sign * best.value:
            best = _Line(reply.value, (move, *reply.moves))
        alpha, beta = (max(alpha, best.value), beta) if sign > 0 else (alpha, min(beta, best.value))
        if alpha >= beta:
            break
    else:
        exact &= not search._run.positions[node.id].has_untried
    return _Line(best.value, best.moves, can_deepen, exact) if best else _Line(score_of(node))


async def _moves(search: Search, node: Node, sign: int) -> AsyncIterator[tuple[Node, Node]]:
    """Each move with the node that holds its state, likeliest first. Later ones are made only if needed."""
    run, seen = search._run, 0
    while True:
        fresh, seen = node.children[seen:], len(node.children)
        pairs = [
            (move, run.journal.tree.nodes[move.same_as] if move.stage == "merged" and move.same_as else move)
            for move in fresh
        ]
        for move, reached in sorted(pairs, key=lambda pair: -sign * score_of(pair[1])):
            position = run.positions[reached.id]
            is_dead = position.outcome is not None and position.outcome.kind == "dead"
            # A state that passed its own evaluation counts, even if it then proved to have no move.
            if is_dead or reached.stage in ("evaluated", "expanded") or position.concludes is not None:
                yield move, reached
        if len(node.children) == seen:
            if node.stage != "evaluated" and not search.has_untried(node):
                return
            await search.expand([node])
            if len(node.children) == seen:
                return


def _offer(search: Search, line: _Line, plies: int) -> None:
    run, moves = search._run, [move.text for move in line.moves]
    proved = line.exact and run.exhaustive and run.rules is not None and run.rules.exhaustive
    evidence = (
        "every line that could change the choice was played to a proved end"
        if proved
        else f"the best against the replies that were tried, {plies} {'ply' if plies == 1 else 'plies'} deep"
    )
    own = [*itertools.takewhile(lambda move: move.stage in ("evaluated", "expanded"), line.moves)]
    answer = {"move": moves[0], "line": moves, "value": line.value}
    run.offer = Offer(own[-1] if own else search.root, answer, evidence, proved)
