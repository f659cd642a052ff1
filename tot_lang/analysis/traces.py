"""A run's lines of thought as rows for fine-tuning."""

from collections.abc import Iterator
from typing import Any

from tot_lang.tree import Node, Tree

Row = dict[str, Any]


def chats(tree: Tree, *, verified_only: bool) -> Iterator[Row]:
    """One conversation for each answer that passed."""
    for node in _answers(tree, verified_only):
        assert node.answered is not None
        turns = [("user", _problem(tree)), ("assistant", _written(node))]
        messages = [{"role": role, "content": content} for role, content in turns]
        yield {
            "messages": messages,
            "status": node.answered.status,
            "score": node.score,
            **_origin(tree, node),
        }


def labelled_steps(tree: Tree, *, verified_only: bool) -> Iterator[Row]:
    """One row for each line that ended. A step is true if it led to an answer, and false if it was rejected.

    A line is left out if one of its steps is neither, since nothing has shown that step to be good or bad.
    """
    good = _leading_to_answers(tree, verified_only)
    for node in tree.walk():
        if node.parent in good and (_is_rejected(node) or (node.answered and node in good)):
            path = node.path()
            steps = {
                "completions": [one.written().rstrip("\n") for one in path],
                "labels": [one in good for one in path],
            }
            yield {"prompt": _problem(tree), **steps, "judged_by": _judge(node), **_origin(tree, node)}


def preference_pairs(tree: Tree, *, verified_only: bool) -> Iterator[Row]:
    """Each rejected step, against the best of its siblings that led to an answer."""
    good = _leading_to_answers(tree, verified_only)
    for node in tree.walk():
        if better := [child for child in node.children if child in good]:
            chosen = max(better, key=lambda child: child.score or 0.0)
            prompt = f"{_problem(tree)}\n" + "".join(map(Node.written, node.path()))
            for rejected in filter(_is_rejected, node.children):
                pair = {"chosen": chosen.written(), "rejected": rejected.written()}
                yield {"prompt": prompt, **pair, "judged_by": _judge(rejected), **_origin(tree, rejected)}


def _answers(tree: Tree, verified_only: bool) -> list[Node]:
    return [
        node
        for node in tree.walk()
        if node.answered and not (verified_only and node.answered.status == "unverified")
    ]


def _leading_to_answers(tree: Tree, verified_only: bool) -> set[Node]:
    return {one for node in _answers(tree, verified_only) for one in (tree.root, *node.path())}


def _is_rejected(node: Node) -> bool:
    return node.stage in ("pruned", "soft_pruned") and not node.children


def _judge(node: Node) -> str:
    if node.answered:
        return "model" if node.answered.status == "unverified" else "code"
    return next((judged.by for judged in node.judgements.values() if not judged.passed), "code")


def _problem(tree: Tree) -> str:
    return (tree.started.problem or tree.started.prompt).rstrip("\n")


def _written(node: Node) -> str:
    return "".join(map(Node.written, node.path())).rstrip("\n")


def _origin(tree: Tree, node: Node) -> Row:
    return {"run": tree.started.run, "node": node.id}
