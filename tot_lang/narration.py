"""Nodes in words, for terminals: what each one says, and why it lived or died."""

import re

from tot_lang.events import Answered, Event, Judged, Noticed, Settled
from tot_lang.tree import Node, Tree

MARKS = {
    "proposed": "?",
    "calculated": "?",
    "evaluated": "○",
    "reflected": "?",
    "expanded": "●",
    "merged": "=",
    "soft_pruned": "~",
    "pruned": "✗",
    "final": "✓",
}
_UNDECIDED = ("proposed", "calculated", "reflected")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str, keep: str = "") -> str:
    """Control characters spelled out, so that a model's text cannot drive the terminal."""
    return _CONTROL.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def fate(node: Node) -> str:
    if node.answered:
        return f"{node.answered.status}: {node.answered.evidence}"
    if node.stage == "final":  # The answer of a sub-tree.
        return node.reason or ""
    if node.stage == "merged":
        return f"same as {node.same_as}"
    if node.stage in ("pruned", "soft_pruned"):
        return node.reason or "pruned"
    if node.stage in _UNDECIDED:
        return "not judged"
    score = [] if node.score is None else [f"score {node.score:.2f}"]
    if node.visits:
        score.append(
            f"reward {node.rewards / node.visits:.2f} in {node.visits} visit{'s' * (node.visits > 1)}"
        )
    return ", ".join([*score, *([node.reason or "open"] if node.stage == "evaluated" else [])])


def says(node: Node) -> str:
    notes = [*filter(None, [node.action]), *([f"revises {node.revises}"] if node.revises else [])]
    lead = "⇒ " if node.kind == "conclusion" else ""
    return f"{lead}({', '.join(notes)}) {node.text}" if notes else lead + node.text


def judgement(judged: Judged) -> str:
    number = None if judged.value is None else f"{judged.value:.2f}"
    if judged.weight is not None:
        found = f"{number} (weight {judged.weight:g})"
    else:
        found = judged.verdict or (f"yes with probability {number}" if number else "no reply")
    return f"{judged.label}: {found}, by {judged.by}" + (f": {judged.reason}" if judged.reason else "")


def as_note(text: str) -> str:
    """Later lines, such as a traceback's, are indented, so that none can pass for other output."""
    return "note: " + printable(text, "\n").replace("\n", "\n      ")


class Narrator:
    """Turns a run's events into one line for each node, as its fate is decided."""

    def __init__(self) -> None:
        self.tree = Tree()

    def tell(self, event: Event) -> str | None:
        self.tree.apply(event)
        if isinstance(event, Noticed):
            return as_note(event.text)
        if isinstance(event, Answered | Settled):
            node = self.tree.nodes[event.node]
            passing = (*_UNDECIDED, "evaluated" if node.kind == "conclusion" else "expanded")
            if node.parent is not None and node.stage not in passing:
                return printable(f"{MARKS[node.stage]} {node.id} {says(node)}  [{fate(node)}]")
        return None
