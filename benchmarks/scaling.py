"""Time per token and peak memory at ten times the width, the depth and the number of problems.

The tree is the compiled one of peers.py, and each size runs in a process of its own.
"""

import argparse
import json
import subprocess
import sys
from contextlib import closing

from comparison.trial import measure, open_ours, peak_gb
from comparison.workloads import ROOT, FullSize, declared

from tot_lang.engines.llamacpp.model_files import locate_model
from tot_lang.engines.registry import DEFAULT_MODEL

# Branches of each of two leaves, depth, and problems.
SIZES = {"base": (2, 2, 1), "10x width": (20, 2, 1), "10x depth": (2, 20, 1), "10x problems": (2, 2, 10)}


def run(model, branches, depth, problems):
    texts = [ROOT.replace("14 shelves", f"{14 + n} shelves") for n in range(problems)]
    with (
        closing(open_ours(locate_model(model), None)) as engine,
        declared(FullSize(engine), 2, branches, depth) as solve,
    ):
        return measure(engine, lambda: solve.map(texts)) | {"peak_gb": peak_gb()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--alone", choices=list(SIZES), help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.alone:
        print(json.dumps(run(options.model, *SIZES[options.alone])))
        return
    base = None
    print("size           tokens  seconds  time per token  peak memory  outside llama_decode")
    for size in SIZES:
        command = [sys.executable, __file__, "--model", options.model, "--alone", size]
        one = json.loads(subprocess.check_output(command))
        base = base or one
        pace = one["seconds"] / one["tokens_evaluated"] / (base["seconds"] / base["tokens_evaluated"])
        memory = one["peak_gb"] / base["peak_gb"] if one["peak_gb"] else float("nan")
        print(
            f"{size:<13}{one['tokens_evaluated']:>8,}{one['seconds']:>9.1f}{pace:>15.2f}x{memory:>12.2f}x"
            f"{one['outside_decode']:>22.1%}"
        )


if __name__ == "__main__":
    main()
