"""A run's lines of thought as rows for fine-tuning."""

from collections.abc import Iterator
from typing import Any

from tot_lang.analysis.labels import Labelled
from tot_lang.query import continued
from tot_lang.tree import Node, Tree

Row = dict[str, Any]


def chats(run: Labelled) -> Iterator[Row]:
    """One conversation for each right answer."""
    tree = run.tree
    for node, judge in run.right.items():
        assert node.answered is not None
        turns = [("user", _problem(tree)), ("assistant", _line_to(tree, node).rstrip("\n"))]
        yield {
            "messages": [{"role": role, "content": content} for role, content in turns],
            "status": node.answered.status,
            "score": node.score,
            "judged_by": judge,
            **_origin(tree, node),
        }


def labelled_steps(run: Labelled) -> Iterator[Row]:
    """One row for each line that ended. A step is true if it led to a right answer, and false if it is wrong.

    A line is left out if one of its steps is neither, since nothing has shown that step to be good or bad.
    """
    tree, good, judges = run.tree, _leading_to_right_answers(run), run.wrong | run.right
    for node in tree.walk():
        if node.parent in good and node in judges:
            steps = {
                "completions": [_written(tree, one).rstrip("\n") for one in node.path()],
                "labels": [one in good for one in node.path()],
            }
            yield {"prompt": _problem(tree), **steps, "judged_by": judges[node], **_origin(tree, node)}


def preference_pairs(run: Labelled) -> Iterator[Row]:
    """Each wrong step, against the best of its siblings that led to a right answer."""
    tree, good = run.tree, _leading_to_right_answers(run)
    for node in tree.walk():
        if better := [child for child in node.children if child in good]:
            chosen = max(better, key=lambda child: child.score or 0.0)
            prompt = f"{_problem(tree)}\n{_line_to(tree, node)}"
            for rejected in (child for child in node.children if child in run.wrong):
                pair = {"chosen": _written(tree, chosen), "rejected": _written(tree, rejected)}
                yield {"prompt": prompt, **pair, "judged_by": run.wrong[rejected], **_origin(tree, rejected)}


def _leading_to_right_answers(run: Labelled) -> set[Node]:
    return {one for node in run.right for one in (run.tree.root, *node.path())}


def _problem(tree: Tree) -> str:
    return (tree.started.problem or tree.started.prompt).rstrip("\n")


def _line_to(tree: Tree, node: Node) -> str:
    return "".join(_written(tree, one) for one in node.path())


def _written(tree: Tree, node: Node) -> str:
    cue = _cue(tree, node.parent) if node.parent and node.kind == "conclusion" else None
    return node.written() if cue is None else f"{continued(cue, node.text)}\n"


def _cue(tree: Tree, leaf: Node) -> str | None:
    """What followed the reasoning when the model was first asked to conclude; None if a world concluded.

    It is read from the logged prompt, since filling in `callback_prompt.suffix` could take the tree's code.
    """
    first = next(child.text.strip() for child in leaf.children if child.kind == "conclusion")
    prompts = [
        tree.prompt(call)
        for call in tree.calls.get(leaf.id, ())
        if call.role == "generate" and first in [text.strip() for text in call.options or [call.text or ""]]
    ]
    if not prompts:
        return None
    rest = min(prompts, key=len)
    # A `prefix` may stand before the opening, and a user's note after it.
    opening = tree.started.prompt.rstrip("\n")
    if opening not in rest:  # In a chat, either stands among its turns.
        rest, opening = rest.rpartition("[assistant]\n")[2], ""
    for known in (opening, _line_to(tree, leaf).rstrip("\n")):
        rest = rest[rest.find(known) + len(known) :] if known in rest else rest
    return rest.lstrip("\n")


def _origin(tree: Tree, node: Node) -> Row:
    return {"run": tree.started.run, "node": node.id}
