"""A session in full."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from tot_lang.analysis.overlays import categories
from tot_lang.explorer.tree_json import node_json, tree_json
from tot_lang.server.bodies import Candidate, Detail, Summary
from tot_lang.store import fold, read_events, read_tree_of
from tot_lang.tree import Node, score_of


def detail(folder: Path, summary: Summary) -> Detail:
    """The tree as it stood at the summary's last event."""
    tree = fold(read_events(folder)[: summary.events], folder)
    overlay = categories(folder)
    drawn = tree_json(tree, overlay)
    chosen = summary.result and summary.result.node
    ranked = sorted(tree.walk(), key=lambda node: (-score_of(node), -node.depth))
    answers = [node.answered for node in ranked if node.answered and node.stage == "final"]
    answers.sort(key=lambda answered: answered.node != chosen)
    return Detail(
        **dict(summary),
        format=drawn["format"],
        nodes=drawn["nodes"],
        frontier=[node.id for node in ranked if _is_open(node)],
        candidates=[Candidate.model_validate(answered, from_attributes=True) for answered in answers],
        usage=asdict(tree.usage),
        categories=overlay,
    )


def node_detail(folder: Path, node: str) -> dict[str, Any]:
    return node_json(read_tree_of(folder).nodes[node])


def _is_open(node: Node) -> bool:
    """The root is not judged until the search first runs."""
    if node.kind == "root" and node.stage == "proposed":
        return True
    return node.kind != "conclusion" and node.stage == "evaluated"
