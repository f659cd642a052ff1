"""tot memory."""

import textwrap
from argparse import Namespace
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from tot_lang.analysis.labels import graded_right, grades_in, memory_file, returned_answer, runs_in
from tot_lang.cli.report import print_json
from tot_lang.errors import InputError
from tot_lang.events import worded
from tot_lang.lang.spec.initial import DEFAULT_MEMORY
from tot_lang.memory import Memory
from tot_lang.narration import printable
from tot_lang.store import LOG, find_run, read_tree_of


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
    print(printable(f"{len(entries)} in {memory.file}"))
    return 0


def clear(flags: Namespace) -> int:
    memory = _memory(flags)
    print(printable(f"Removed {memory.clear(flags.tree)} from {memory.file}"))
    return 0


def accept(flags: Namespace) -> int:
    folder = find_run(flags.run, Path(flags.runs), or_eval=True)
    if not (folder / LOG).exists():
        return _accept_eval(flags, folder)
    run = read_tree_of(folder)
    memory = Memory(flags.memory or memory_file(folder, run))
    if returned_answer(run) is None:
        raise InputError(f"{folder} has no answer to accept")
    file = printable(str(memory.file))
    print(f"Kept in {file}" if memory.keep(run) else f"{file} already has a verified answer to that problem")
    return 0


def _accept_eval(flags: Namespace, folder: Path) -> int:
    grades, kept = grades_in(folder), Counter[Path]()
    for path in runs_in(folder):
        run = read_tree_of(path)
        if returned_answer(run) and graded_right(run, grades[path.name]):
            memory = Memory(flags.memory or memory_file(path, run))
            kept[memory.file] += memory.keep(run)
    if not kept:
        raise InputError(f"{folder} has no answer that was graded right")
    for file, count in kept.items():
        print(printable(f"Kept {count} in {file}, from the right ones among the eval's {len(grades)} runs"))
    return 0
