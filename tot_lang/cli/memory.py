"""tot memory."""

import textwrap
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from tot_lang.api.records import copied_source
from tot_lang.cli.report import print_json
from tot_lang.errors import InputError
from tot_lang.events import worded
from tot_lang.lang.source import overridden
from tot_lang.lang.spec.initial import DEFAULT_MEMORY
from tot_lang.lang.validate import validate
from tot_lang.memory import Memory
from tot_lang.narration import printable
from tot_lang.store import CONFIG, find_run, read_tree_of


def _memory(flags: Namespace) -> Memory:
    return Memory(flags.memory or DEFAULT_MEMORY)


def list_(flags: Namespace) -> int:
    memory = _memory(flags)
    entries = memory.entries(flags.tree)
    if flags.json:
        print_json({"entries": [asdict(entry) for entry in entries]})
        return 0
    for entry in entries:
        problem = ", ".join(map(worded, entry.trajectory.inputs.values()))
        shown = " ⇒ ".join(textwrap.shorten(text, 70) for text in (problem, entry.trajectory.answer))
        print(printable(f"{entry.id:>4}  {entry.tree}  {entry.status}  {shown}"))
    print(f"{len(entries)} in {memory.file}")
    return 0


def clear(flags: Namespace) -> int:
    memory = _memory(flags)
    print(f"Removed {memory.clear(flags.tree)} from {memory.file}")
    return 0


def accept(flags: Namespace) -> int:
    folder = find_run(flags.run, Path(flags.runs))
    run = read_tree_of(folder)
    source = overridden(copied_source(folder / CONFIG, run.started.tree, None), run.started.overrides)
    own = validate(source).spec.initial.memory
    memory = Memory(own.file) if own and not flags.memory else _memory(flags)
    if run.finished is None or run.finished.status == "no_answer":
        raise InputError(f"{folder} has no answer to accept")
    print(
        f"Kept in {memory.file}"
        if memory.keep(run)
        else f"{memory.file} already has a verified answer to that problem"
    )
    return 0
