"""tot export."""

import json
import sys
from argparse import Namespace
from pathlib import Path

from tot_lang.analysis import diagrams, traces
from tot_lang.cli.output import write_file
from tot_lang.errors import InputError
from tot_lang.store import find_run, read_tree_of

ROWS = {"chat": traces.chats, "steps": traces.labelled_steps, "pairs": traces.preference_pairs}
DIAGRAMS = {"dot": diagrams.dot, "mermaid": diagrams.mermaid}


def export(flags: Namespace) -> int:
    folders = [find_run(run, Path(flags.runs)) for run in flags.run]
    if flags.format in DIAGRAMS:
        if len(folders) > 1:
            raise InputError(f"a diagram shows one run, not {len(folders)}")
        lines = list(DIAGRAMS[flags.format](read_tree_of(folders[0])))
    else:
        rows = (
            row
            for folder in folders
            for row in ROWS[flags.format](read_tree_of(folder), verified_only=flags.verified)
        )
        lines = [json.dumps(row) for row in rows]
    if not lines:
        needs = "a verified answer" if flags.verified else "an answer"
        rival = " and a rejected step beside its line" if flags.format == "pairs" else ""
        print(f"There is nothing to export: {flags.format} needs a run with {needs}{rival}.", file=sys.stderr)
        return 1
    text = "".join(f"{line}\n" for line in lines)
    if flags.output is None:
        sys.stdout.write(text)
    else:
        write_file(Path(flags.output), text)
    return 0
