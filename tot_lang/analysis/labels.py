"""What is known to be right or wrong in stored runs. All else has no label."""

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tot_lang.analysis.ledger import Scored, Study
from tot_lang.api.records import copied_source
from tot_lang.events import Event, Settled
from tot_lang.lang.source import overridden
from tot_lang.lang.spec.initial import DEFAULT_MEMORY
from tot_lang.lang.validate import validate
from tot_lang.memory import Memory, trajectory_of
from tot_lang.store import CONFIG, DEFAULT_RUNS, LOG, fold, read_events
from tot_lang.tree import Node, Tree

Judge = Literal["code", "model", "grade", "user"]

# A log has no verdict for a world's step or a callback, only these words for one that gave none.
_UNDECIDED = re.compile(
    r"\b(raised \w|timed out after \d|crashed its process|could not be loaded in a worker|was cancelled)"
    r"|^blocked$"
)


@dataclass(frozen=True)
class Labelled:
    """A run, with its right answers and its wrong steps, and who said so of each."""

    tree: Tree
    right: dict[Node, Judge]
    wrong: dict[Node, Judge]


def labelled_runs(
    folders: Iterable[Path], *, verified_only: bool, memory: str | None = None
) -> Iterator[Labelled]:
    """Each folder is a run or an eval. `memory` holds the accepted answers, in place of each run's own."""
    grades = functools.cache(grades_in)
    entries = functools.cache(lambda file: Memory(file).entries())
    for folder in dict.fromkeys(run.resolve() for one in folders for run in runs_in(one)):
        events = read_events(folder)
        tree, scored = fold(events, folder), grades(folder.parent.parent).get(folder.name)
        right: dict[Node, Judge] = {
            node: "code"
            for node in tree.walk()
            if node.answered and node.answered.status in ("verified", "underdetermined")
        }
        returned, is_right = returned_answer(tree), graded_right(tree, scored)
        if is_right is False:  # The tree's code and the data's label disagree, and either may be mistaken.
            right = {}
        if returned and returned not in right and not verified_only:
            if is_right:
                right[returned] = "grade"
            elif any(
                (entry.run, entry.trajectory) == (tree.started.run, trajectory_of(tree))
                for entry in entries(memory or memory_file(folder, tree))
            ):
                right[returned] = "user"
        yield Labelled(tree, right, _wrong_steps(tree, events))


def runs_in(folder: Path) -> list[Path]:
    """A run itself, or those runs of an eval's tree that gave an answer and were not graded wrong."""
    if (folder / LOG).exists():
        return [folder]
    return [
        folder / DEFAULT_RUNS / run
        for run, scored in grades_in(folder).items()
        if scored.correct is not False and scored.status not in (None, "no_answer")
    ]


def grades_in(folder: Path) -> dict[str, Scored]:
    """By the run's name. It is empty if the folder is no eval."""
    return {one.run: one for one in Study(folder).results() if one.run and one.arm == "tree"}


def returned_answer(tree: Tree) -> Node | None:
    finished = tree.finished
    return (
        tree.nodes[finished.node] if finished and finished.node and finished.status != "no_answer" else None
    )


def graded_right(tree: Tree, scored: Scored | None) -> bool | None:
    """None if it is ungraded, or if the run has since been resumed to another answer."""
    is_same = scored and tree.finished and tree.finished.answer == scored.answer
    return scored.correct if scored and is_same else None


def memory_file(folder: Path, tree: Tree) -> str:
    """The run's own memory if it had one."""
    source = overridden(copied_source(folder / CONFIG, tree.started.tree, None), tree.started.overrides)
    own = validate(source).spec.initial.memory
    return own.file if own else DEFAULT_MEMORY


def _wrong_steps(tree: Tree, events: Sequence[Event]) -> dict[Node, Judge]:
    passed = {event.node for event in events if isinstance(event, Settled) and event.stage == "evaluated"}
    pruned = (node for node in tree.walk() if node.stage == "pruned" and not node.children)
    return {node: judge for node in pruned if (judge := _rejected_by(tree, node, node.id in passed))}


def _rejected_by(tree: Tree, node: Node, had_passed: bool) -> Judge | None:
    """None if it was dropped for want of a verdict, of tokens or of depth, which says nothing against it."""
    failed = [judged for judged in node.judgements.values() if not judged.passed]
    if any(one.verdict == "unknown" or (one.verdict is None and one.value is None) for one in failed):
        return None
    if failed:
        return "code" if any(one.by == "code" for one in failed) else "model"
    calls = tree.calls.get(node.parent.id, ()) if node.parent else ()
    was_cut = any(
        call.finish not in (None, "stop") and (call.text or "").strip() == node.text.strip() for call in calls
    )
    return None if had_passed or was_cut or _UNDECIDED.search(node.reason or "") else "code"
