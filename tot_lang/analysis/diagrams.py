"""A run's tree as Graphviz DOT and as Mermaid."""

import re
import textwrap
from collections.abc import Iterator

from tot_lang.narration import fate, printable, says
from tot_lang.tree import Node, Tree

_FILLS = {"final": "#c8f0cd", "pruned": "#f8d4d4", "soft_pruned": "#f5ead0", "merged": "#e6e6e6"}
_PLAIN = "#ffffff"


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
    chosen = _chosen(tree)
    yield "flowchart TD"
    for node in tree.walk():
        # Entity codes keep a thought from being read as markup, or as the end of its label.
        lines = (
            re.sub(r"[^\w .,:/+=?()-]|_", lambda sign: f"#{ord(sign[0])};", line)
            for line in _label(tree, node)
        )
        yield f'  {_name(node)}["{"<br>".join(lines)}"]' + (
            f":::{node.stage}" if node.stage in _FILLS else ""
        )
        if node.parent:
            yield f"  {_name(node.parent)} {'==>' if node in chosen else '-->'} {_name(node)}"
    for stage, fill in _FILLS.items():
        yield f"  classDef {stage} fill:{fill},color:#000"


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
