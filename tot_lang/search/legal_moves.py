"""The moves that a world lists at a logged node, found without running the search."""

from typing import Any

from tot_lang.query import Choice
from tot_lang.search.state import SearchNode, line_digest
from tot_lang.search.world_calls import Arrival, WorldCalls
from tot_lang.user_code.world import Outcome


async def legal_moves(world: WorldCalls, start: Any, node: SearchNode) -> tuple[str, ...]:
    """Its line is played again from the state `start`."""
    for one in (node.root, *node.path()):
        one.digest = line_digest(one.parent.digest if one.parent else b"", one.id, one.text)
        one.world_state = start
        if one.parent:
            if not isinstance(arrival := (await world.step([(one.parent, one.text)]))[0], Arrival):
                return ()
            one.world_state = arrival.state
        if isinstance(outcome := (await world.judge([one]))[0], Outcome) and outcome.state is not None:
            one.world_state = outcome.state
    (moves,) = await world.moves([node])
    return moves.options if isinstance(moves, Choice) else ()
