"""tot view."""

import contextlib
import json
import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from tot_lang.analysis.baselines import plain
from tot_lang.analysis.overlays import categories
from tot_lang.api.records import copied_source
from tot_lang.api.tree_of_thoughts import from_source
from tot_lang.api.trust import reopening_options, require_shipped_code
from tot_lang.cli.progress import Progress
from tot_lang.errors import InputError
from tot_lang.events import Event
from tot_lang.explorer.page import saved_page
from tot_lang.explorer.tree_file import read_tree_file
from tot_lang.explorer.tree_json import tree_json
from tot_lang.files import write_output
from tot_lang.lang.source import overridden
from tot_lang.narration import printable
from tot_lang.store import CONFIG, LOG, find_run, fold, read_events
from tot_lang.tree import Tree

DEFAULT_PAGE = "tree.html"
_MODEL_FLAGS = ("model", "runtime", "threads", "context", "gpu_layers", "allow_exec")


def view(flags: Namespace) -> int:
    if flags.model and not flags.plain:
        raise InputError("--model names the model for the plain chain; add --plain")
    folder, events, overlay = _read(flags.run, Path(flags.runs))
    tree = fold(events, folder) if folder else Tree(events)
    if flags.json:
        text = json.dumps(tree_json(tree, overlay, calls=True), indent=1) + "\n"
        if flags.output is None:
            sys.stdout.write(text)
            return 0
    else:
        text = saved_page(events, overlay, _beside(flags, tree, folder))
    output = Path(flags.output or DEFAULT_PAGE)
    if output.name == LOG or output.absolute() == Path(flags.run).absolute():
        raise InputError(f"writing {output} would destroy a tree; choose another name with -o")
    write_output(output, text)
    print(printable(str(output)))
    return 0


def _read(name: str, runs: Path) -> tuple[Path | None, list[Event], dict[str, Any]]:
    """A run or a file in the JSON form: its folder if it is a run, its events and its categories."""
    path = Path(name)
    if path.name != LOG and (path.suffix == ".json" or os.path.isfile(path)):  # noqa: PTH113 (it never raises)
        return None, *read_tree_file(path)
    folder = find_run(name, runs)
    return folder, read_events(folder), categories(folder)


def _beside(flags: Namespace, tree: Tree, folder: Path | None) -> list[Event]:
    if flags.plain:
        if folder is None:
            raise InputError("--plain needs a run, which has a copy of its tree. For a file, use --beside.")
        return _run_plain(flags, tree, folder)
    if flags.beside is None:
        return []
    other, events, _ = _read(flags.beside, Path(flags.runs))
    theirs, ours = (fold(events, other) if other else Tree(events)).started.inputs, tree.started.inputs
    for name in sorted(ours.keys() & theirs.keys()):
        if ours[name] != theirs[name]:
            raise InputError(f"{flags.beside} is about another problem: its input '{name}' differs")
    return events


def _run_plain(flags: Namespace, tree: Tree, folder: Path) -> list[Event]:
    started = tree.started
    if started.live:
        raise InputError(f"{folder} was run with live Python objects, so its tree cannot be loaded again")
    source = copied_source(folder / CONFIG, started.tree, started.folder)
    stored = {**started.settings, "model": tree.model, "overrides": started.overrides, "seed": started.seed}
    given = {name: getattr(flags, name) for name in _MODEL_FLAGS} | {"strict": flags.strict or None}
    settings = reopening_options(folder, source, stored, given, started.inputs)
    if not flags.allow_exec:
        require_shipped_code(overridden(source, started.overrides), folder)
    events: list[Event] = []
    with (
        from_source(source, runs=None, **settings) as searching,
        contextlib.closing(Progress(quiet=flags.quiet)) as progress,
    ):

        def watch(event: Event) -> None:
            events.append(event)
            progress(event)

        plain(searching).using(on_event=watch)(**started.inputs)
    return events
