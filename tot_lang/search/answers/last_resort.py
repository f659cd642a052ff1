"""What a search that accepted no conclusion can still give: its game's best line, or a partial answer."""

import itertools

from tot_lang.search.answers.proofs import has_no_solution, is_best_play
from tot_lang.search.run import Run
from tot_lang.search.state import GameLine
from tot_lang.tree import score_of
from tot_lang.user_code.runner import Unknown

_ALIVE = ("evaluated", "expanded")


async def fall_back(run: Run) -> None:
    program, tree = run.program, run.tree
    # An answer that the tree's own callback and validation have not seen is not the tree's answer.
    if tree.answers or program.callback or program.criteria["validation"]:
        return
    if tree.game_line:
        _accept_line(run, tree.game_line)
    elif run.world and program.world_defines("partial") and not has_no_solution(run):
        if tree.root.stage == "proposed":  # The time ran out while it was being judged.
            tree.settle(tree.root, "evaluated")
        living = [node for node in tree.own_nodes() if node.kind != "conclusion" and node.stage in _ALIVE]
        # A world may look ahead, and would then answer with the very line that the user has pruned.
        above = {one for node in tree.own_nodes() if node.is_removed for one in (tree.root, *node.path())}
        living = [node for node in living if node not in above]
        node = max(living, key=lambda node: (node.depth, score_of(node)), default=None)
        value = node and await run.world.partial(node)
        if node and value is not None and not isinstance(value, Unknown):
            evidence = "the search ended before any line was complete; this is the furthest one"
            tree.accept(node, value, "unverified", evidence)


def _accept_line(run: Run, line: GameLine) -> None:
    moves = [move.text for move in line.moves]
    answer = {"move": moves[0], "line": moves, "value": line.value}
    *_, node = run.tree.root, *itertools.takewhile(lambda move: move.stage in _ALIVE, line.moves)
    if node.stage not in _ALIVE:
        return
    if is_best_play(run, line):
        run.tree.accept(
            node, answer, "verified", "every line that could change the choice was played to a proved end"
        )
    else:
        depth = f"{line.plies} {'ply' if line.plies == 1 else 'plies'}"
        run.tree.accept(
            node, answer, "unverified", f"the best against the replies that were tried, {depth} deep"
        )
