"""Claims about a whole tree, checked from its nodes and its world's word alone. No strategy is believed."""

from tot_lang.search.run import Run
from tot_lang.search.state import GameLine, SearchNode

_Bounds = tuple[float, float]
_ANY: _Bounds = (0.0, 1.0)


def has_no_solution(run: Run) -> bool:
    """Whether every state that legal moves reach was looked at, and each line was closed by the world."""
    if not (run.world and run.world.exhaustive):
        return False
    seen, waiting = {run.tree.root}, [run.tree.root]
    while waiting:
        node = waiting.pop()
        if node.is_dead:
            continue
        if node.is_complete or (moves := _successors(run, node)) is None or None in moves:
            return False
        fresh = {reached for reached in moves if reached and reached not in seen}
        seen |= fresh
        waiting += fresh
    return True


def is_best_play(run: Run, line: GameLine) -> bool:
    """Whether proved ends pin the game to the line's value, whatever lies behind the moves not tried."""
    if not (run.world and run.world.exhaustive):
        return False
    bounds: dict[SearchNode, _Bounds] = {}
    for node in sorted(run.tree.root.walk(), key=lambda node: -node.depth):
        bounds[node] = _bounds(run, node, bounds)
    states = [run.tree.root, *map(run.tree.twin_of, line.moves)]
    is_line = all(move.parent is state for move, state in zip(line.moves, states, strict=False))
    return is_line and states[-1].is_complete and all(bounds[one] == (line.value,) * 2 for one in states)


def _bounds(run: Run, node: SearchNode, deeper: dict[SearchNode, _Bounds]) -> _Bounds:
    """The least and the most that the side that moves first can be getting from here."""
    if node.stage == "pruned" or node.outcome is None or node.may_go_on:
        return _ANY
    if node.is_complete:
        score = node.outcome.score
        return (score, score) if node.outcome.proved and score is not None else _ANY
    replies = [
        deeper[reached] if reached and reached.depth == node.depth + 1 else _ANY
        for reached in _successors(run, node) or [None]
    ]
    best = min if node.depth % 2 else max
    return best(low for low, _ in replies), best(high for _, high in replies)


def _successors(run: Run, node: SearchNode) -> list[SearchNode | None] | None:
    """What each legal move leads to, or None in its place if it was not made; None if none were listed."""
    if node.growth.moves is None:
        return None
    children = {child.text: child for child in reversed(node.children) if child.kind == "thought"}
    made = [children.get(move) for move in node.growth.moves]
    return [child and run.tree.twin_of(child) for child in made if not (child and child.is_illegal)]
