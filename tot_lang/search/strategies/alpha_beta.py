"""Alpha-beta search. Scores are for the side that moves first; the other side's best reply is the lowest."""

from __future__ import annotations

import math
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tot_lang.search.strategies.advice import advised, unfit_for_a_game
from tot_lang.tree import score_of

if TYPE_CHECKING:
    from tot_lang.search.state import SearchNode
    from tot_lang.search.strategies.search import Search

MAX_PLIES = 200


@dataclass(frozen=True)
class _Line:
    value: float
    moves: tuple[SearchNode, ...] = ()
    can_deepen: bool = False  # Some line that was looked at ended only at the horizon.


@advised(unfit_for_a_game)
async def adversarial(search: Search) -> None:
    """One ply deeper each time, so that any budget leaves the answer of the last whole depth."""
    search.play_game()
    for plies in range(1, min(search.settings.max_depth or MAX_PLIES, MAX_PLIES) + 1):
        line = await _best_line(search, search.root, plies, -math.inf, math.inf)
        while any(move.is_removed for move in line.moves):  # The user pruned it in the middle of this depth.
            line = await _best_line(search, search.root, plies, -math.inf, math.inf)
        if not line.moves:
            return
        search.propose_line(line.moves, line.value, plies)
        if not line.can_deepen:
            return


async def _best_line(search: Search, node: SearchNode, plies: int, alpha: float, beta: float) -> _Line:
    outcome = search.outcome(node)
    if outcome and outcome.kind == "dead":  # No answer can follow, which is the worst for the first side.
        return _Line(0.0)
    if outcome and outcome.kind != "open":
        return _Line(score_of(node) if outcome.score is None else outcome.score)
    if plies == 0:
        return _Line(score_of(node), can_deepen=True)
    sign, best, can_deepen = -1 if node.depth % 2 else 1, None, False
    async for move, reached in _moves(search, node, sign):
        reply = await _best_line(search, reached, plies - 1, alpha, beta)
        can_deepen |= reply.can_deepen
        if best is None or sign * reply.value > sign * best.value:
            best = _Line(reply.value, (move, *reply.moves))
        alpha, beta = (max(alpha, best.value), beta) if sign > 0 else (alpha, min(beta, best.value))
        if alpha >= beta:
            break
    return _Line(best.value, best.moves, can_deepen) if best else _Line(score_of(node))


async def _moves(search: Search, node: SearchNode, sign: int) -> AsyncIterator[tuple[SearchNode, SearchNode]]:
    """Each move with the node that holds its state, likeliest first. Later ones are made only if needed."""
    seen = 0
    while True:
        fresh, seen = node.children[seen:], len(node.children)
        pairs = [
            (move, search.twin(move)) for move in fresh if move.kind == "thought" and not move.is_removed
        ]
        for move, reached in sorted(pairs, key=lambda pair: -sign * score_of(pair[1])):
            # A state that passed its own evaluation counts, even if it then proved to have no move.
            if reached.is_dead or reached.stage in ("evaluated", "expanded") or reached.was_selected:
                yield move, reached
        if len(node.children) == seen:
            if node.stage != "evaluated" and not search.has_untried(node):
                return
            await search.expand([node])
            if len(node.children) == seen:
                return
