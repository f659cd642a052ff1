"""Whether the search's own time and memory grow in step with its nodes, on --model random.

    python benchmarks/bookkeeping.py [--nodes N] [--json]

Each workload runs at a tenth of the size and at full size, each in a process of its own, with
its log written to disk.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time

from tot_lang import load

OUT_OF_REACH = {"numbers": "2 3 5 7 11 13", "target": 1_000_003}
WORKLOADS = {
    "open_question, mcts": ("open_question", "mcts", {"question": "Why?"}),
    "game24, mcts": ("game24", "mcts", OUT_OF_REACH),
    "game24, best_first": ("game24", "best_first", OUT_OF_REACH),
}


def measure(workload: str, nodes: int) -> dict[str, float]:
    tree, strategy, inputs = WORKLOADS[workload]
    overrides = {
        "reasoning.search": {"strategy": strategy, "width": 16, "branches": 4, "max_iterations": None},
        "reasoning.budget": {"nodes": nodes},
    }
    proposed = 0

    def count(event: object) -> None:
        nonlocal proposed
        proposed += getattr(event, "parent", None) is not None

    began = time.perf_counter()
    with (
        tempfile.TemporaryDirectory() as runs,
        load(tree, model="random", runs=runs, overrides=overrides, on_event=count) as ask,
    ):
        ask(**inputs)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return {"nodes": proposed, "seconds": round(time.perf_counter() - began, 2), "peak_mb": round(peak)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--nodes", type=int, default=100_000)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--one", help=argparse.SUPPRESS)
    flags = parser.parse_args()
    if flags.one:
        print(json.dumps(measure(flags.one, flags.nodes)))
        return
    report = {}
    for workload in WORKLOADS:
        small, large = (
            json.loads(
                subprocess.check_output([sys.executable, __file__, "--one", workload, "--nodes", str(size)])
            )
            for size in (flags.nodes // 10, flags.nodes)
        )
        report[workload] = {
            "small": small,
            "large": large,
            "time_ratio": round(large["seconds"] / small["seconds"], 1),
        }
        if not flags.json:
            print(f"{workload}: {small} then {large}: {report[workload]['time_ratio']} times as long")
    if flags.json:
        print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
