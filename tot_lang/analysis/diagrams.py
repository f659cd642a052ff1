"""A run's tree as Graphviz DOT and as Mermaid."""

import re
import textwrap
from collections.abc import Iterator

from tot_lang.narration import fate, printable, says
from tot_lang.tree import Node, Tree

_FILLS = {"final": "#c8f0cd", "pruned": "#f8d4d4", "soft_pruned": "#f5ead0", "merged": "#e6e6e6"}
_PLAIN = "#ffffff"
# Mermaid draws nothing beyond these, and a diagram cannot raise them for itself.
MERMAID_EDGES, MERMAID_CHARACTERS = 500, 50_000
_ROOM_AROUND_NODES = 400


def dot(tree: Tree) -> Iterator[str]:
    chosen = _chosen(tree)
    yield "digraph tree {"
    yield '  node [shape=box, style="rounded,filled", fontname="sans-serif"];'
    for node in tree.walk():
        lines = (re.sub(r'["\\]', r"\\\g<0>", line).replace("&", "&amp;") for line in _label(tree, node))
        label = "\\n".join(lines)
        yield f'  "{node.id}" [label="{label}", fillcolor="{_FILLS.get(node.stage, _PLAIN)}"];'
        if node.parent:
            yield f'  "{node.parent.id}" -> "{node.id}"{" [penwidth=3]" if node in chosen else ""};'
    yield "}"


def mermaid(tree: Tree) -> Iterator[str]:
    """Of a tree that is too large: the chosen line, then the nodes nearest to the root."""
    chosen, nodes = _chosen(tree), list(tree.walk())
    drawn: dict[Node, list[str]] = {}
    room = MERMAID_CHARACTERS - _ROOM_AROUND_NODES
    for node in sorted(nodes, key=lambda one: (one not in chosen, one.id.count(".")))[: MERMAID_EDGES + 1]:
        lines = list(_statements(tree, node, node in chosen))
        room -= sum(
            len(line.encode("utf-16-le", "replace")) // 2 + 1 for line in lines
        )  # As JavaScript counts.
        if room < 0:
            break
        drawn[node] = lines
    yield "flowchart TD"
    for node in nodes:
        yield from drawn.get(node, ())
    if left_out := len(nodes) - len(drawn):
        yield f'  more["{left_out} more nodes are beyond what Mermaid draws. The dot format has them all."]'
    for stage, fill in _FILLS.items():
        yield f"  classDef {stage} fill:{fill},color:#000"


def _statements(tree: Tree, node: Node, is_chosen: bool) -> Iterator[str]:
    # Entity codes keep a thought from being read as markup, or as the end of its label.
    lines = (
        re.sub(r"[^\w .,:/+=?()-]|_", lambda sign: f"#{ord(sign[0])};", line) for line in _label(tree, node)
    )
    yield f'  {_name(node)}["{"<br>".join(lines)}"]' + (f":::{node.stage}" if node.stage in _FILLS else "")
    if node.parent:
        yield f"  {_name(node.parent)} {'==>' if is_chosen else '-->'} {_name(node)}"


def _name(node: Node) -> str:
    return "n" + node.id.replace(".", "_")


def _chosen(tree: Tree) -> set[Node]:
    finished = tree.finished
    return set(tree.nodes[finished.node].path()) if finished and finished.node in tree.nodes else set()


def _label(tree: Tree, node: Node) -> list[str]:
    parts = [says(node) if node.parent else tree.started.tree, f"({note})" if (note := fate(node)) else ""]
    return [
        printable(line) for part in parts for line in textwrap.wrap(part, 40, max_lines=6, placeholder=" …")
    ]
