"""tot export."""

import json
import sys
from argparse import Namespace
from pathlib import Path

from tot_lang.analysis import diagrams, traces
from tot_lang.analysis.labels import labelled_runs
from tot_lang.errors import InputError
from tot_lang.files import write_output
from tot_lang.store import find_run, read_tree_of

ROWS = {"chat": traces.chats, "steps": traces.labelled_steps, "pairs": traces.preference_pairs}
DIAGRAMS = {"dot": diagrams.dot, "mermaid": diagrams.mermaid}


def export(flags: Namespace) -> int:
    folders = [find_run(run, Path(flags.runs), or_eval=flags.format in ROWS) for run in flags.run]
    if flags.format in DIAGRAMS:
        if len(folders) > 1:
            raise InputError(f"a diagram shows one run, not {len(folders)}")
        lines = list(DIAGRAMS[flags.format](read_tree_of(folders[0])))
    else:
        runs = labelled_runs(folders, verified_only=flags.verified, memory=flags.memory)
        lines = [json.dumps(row) for run in runs for row in ROWS[flags.format](run)]
    if not lines:
        needs = (
            "verified"
            if flags.verified
            else "verified, graded right by an eval, or accepted (tot memory accept)"
        )
        rival = ", and a wrong step beside its line" if flags.format == "pairs" else ""
        print(
            f"There is nothing to export: {flags.format} needs an answer that is {needs}{rival}.",
            file=sys.stderr,
        )
        return 1
    text = "".join(f"{line}\n" for line in lines)
    if flags.output is None:
        sys.stdout.write(text)
    else:
        write_output(Path(flags.output), text)
    return 0
