"""The game24 tree on the published puzzles, one at a time. `--model random` is the control.

python benchmarks/game24.py 24.csv [--model random] [--start 901 --limit 25]
"""

import argparse
import json
import resource
import statistics
import sys
import time
from pathlib import Path

from rich.console import Console
from rich.progress import track

from tot_lang import load
from tot_lang.analysis import grading
from tot_lang.data import read_problems
from tot_lang.events import Proposed


def measure(problems, model, seed):
    thoughts, rows = 0, []

    def count(event):
        nonlocal thoughts
        thoughts += isinstance(event, Proposed) and event.kind == "thought"

    with load("game24", model=model, seed=seed, runs=None, on_event=count) as tree:
        for problem in track(problems, console=Console(stderr=True), transient=True):
            result = tree(**problem.inputs)
            rows.append((bool(grading.grade(problem, result.answer).correct), result.status, result.usage))
    usages = [usage for _, _, usage in rows]
    return {
        "n": len(rows),
        "correct": sum(correct for correct, _, _ in rows),
        "verified": sum(status == "verified" for _, status, _ in rows),
        "wrong_verified": sum(status == "verified" and not correct for correct, status, _ in rows),
        "mean_thoughts": round(thoughts / len(rows), 1),
        "mean_calls": round(statistics.mean(usage.calls for usage in usages), 1),
        "mean_tokens_evaluated": round(statistics.mean(usage.tokens_evaluated for usage in usages)),
        "correct_within_a_minute": sum(correct and usage.seconds <= 60 for correct, _, usage in rows),
        "slowest_seconds": max(usage.seconds for usage in usages),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="24.csv of princeton-nlp/tree-of-thought-llm")
    parser.add_argument("--start", type=int, default=1, help="the first rank")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--model", help="left out: the default model")
    parser.add_argument("--seed", type=int, default=0)
    flags = parser.parse_args()
    began = time.monotonic()
    data = read_problems(flags.data, ["numbers"], ["numbers"])
    problems = [problem for problem in data.problems if problem.number >= flags.start][: flags.limit]
    report = measure(problems, flags.model, flags.seed)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    cost = {
        "seconds": round(time.monotonic() - began, 1),
        "cpu_seconds": round(time.process_time(), 1),
        "peak_megabytes": round(peak / 10**6),
    }
    print(json.dumps({"model": flags.model or "default", "seed": flags.seed} | report | cost))


if __name__ == "__main__":
    main()
