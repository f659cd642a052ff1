"""A tree drawn in a terminal."""

from collections.abc import Callable, Iterator

from rich.text import Text

from tot_lang.narration import MARKS, fate, printable, says
from tot_lang.tree import Node, Tree

_STYLES = {
    "proposed": "dim",
    "merged": "dim",
    "soft_pruned": "dim",
    "pruned": "red",
    "final": "bold green",
    "expanded": "cyan",
}


def draw(tree: Tree, shown: Callable[[Node], bool] = lambda _: True) -> Iterator[Text]:
    """One line a node. Children that are not `shown` are counted on their parent's line."""
    if not tree.nodes:
        return
    stack = [(tree.root, "", "")]
    while stack:
        node, connector, indent = stack.pop()
        below = [*node.sub_trees, *node.children]
        children = [child for child in below if shown(child)]
        hidden = len(below) - len(children)
        line = Text(connector, style="")
        line.append(MARKS[node.stage], _STYLES.get(node.stage))
        line.append(printable(f" {node.id} "), "dim")
        line.append(
            printable(says(node) if node.parent else tree.started.tree), "bold" if node.answered else None
        )
        if notes := ", ".join(filter(None, [fate(node), f"{hidden} more" if hidden else ""])):
            line.append(printable(f"  [{notes}]"), "dim")
        yield line
        for position, child in enumerate(reversed(children)):
            stack.append(
                (child, indent + ("├─" if position else "└─"), indent + ("│ " if position else "  "))
            )
