"""Which nodes of a run to study."""

import itertools
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from tot_lang.errors import InputError
from tot_lang.tree import Node, Tree, score_of


@dataclass(frozen=True)
class Selection:
    depths: Collection[int] = (1, 2)
    per_problem: int = 8
    spread: bool = True  # Over branch ranks; otherwise along the best paths.
    dead: bool = False
    ids: Collection[str] = ()  # In place of all the above.


def ranks(tree: Tree) -> dict[Node, int]:
    """Each thought's place among its distinct siblings, from 1: by score, then in the order proposed.

    Where no sibling has a score, that is the model's own order, whatever became of them.
    """
    places: dict[Node, int] = {}
    for node in tree.walk():
        thoughts = [
            child for child in node.children if child.kind == "thought" and not _repeats_sibling(tree, child)
        ]
        if any(child.score is not None for child in thoughts):
            thoughts.sort(key=lambda child: (child.score is None, -score_of(child)))
        places |= {child: place for place, child in enumerate(thoughts, 1)}
    return places


def _repeats_sibling(tree: Tree, node: Node) -> bool:
    return node.stage == "merged" and tree.nodes[node.same_as or node.id].parent is node.parent


def winning_line(tree: Tree) -> list[Node]:
    """The line of the answer that the run returned."""
    ending = tree.finished
    return tree.nodes[ending.node].path() if ending and ending.node and ending.status != "no_answer" else []


def led_to_success(tree: Tree, is_right: bool | None) -> set[Node]:
    """The nodes above a verified answer, and above the returned one if that `is_right`."""
    if is_right is False:  # Then the tree's own proofs are not to be trusted.
        return set()
    lines = [node.path() for node in tree.walk() if node.answered and node.answered.status != "unverified"]
    return {node for line in [*lines, winning_line(tree) if is_right else []] for node in line}


def select(tree: Tree, places: dict[Node, int], selection: Selection) -> dict[Node, bool]:
    """The nodes, each with whether it would have been taken even if it were not on the winning line."""
    if selection.ids:
        for id in selection.ids:
            if tree.nodes.get(id) not in places:
                raise InputError(
                    f"{tree.started.run} has no thought '{id}' of its own. tot show lists its nodes."
                )
        return {tree.nodes[id]: True for id in selection.ids}
    stages = ("evaluated", "expanded", "final", *(("pruned", "soft_pruned") if selection.dead else ()))
    winners = [node for node in winning_line(tree) if node in places and node.depth in selection.depths]
    candidates = [node for node in places if node.depth in selection.depths and node.stage in stages]
    candidates.sort(key=lambda node: (sum(places.get(one, 1) for one in node.path()), -score_of(node)))
    queues = defaultdict(list)
    for node in candidates:
        queues[places[node] if selection.spread else 0, node.depth].append(node)
    in_turn = itertools.chain.from_iterable(itertools.zip_longest(*(queues[key] for key in sorted(queues))))
    ordered = [node for node in in_turn if node]
    others = [node for node in ordered if node not in winners]
    chosen = {*winners, *others[: max(0, selection.per_problem - len(winners))]}
    sample = set(ordered[: selection.per_problem])
    return {node: node in sample for node in [*ordered, *winners] if node in chosen}
