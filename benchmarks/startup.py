"""How long the commands take to answer, as the median of 5 runs after one that warms the caches."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

TOT = [sys.executable, "-m", "tot_lang"]
RUNS = {"game24": "4 9 10 13", "word_problem": "Ann has 12 pens and gives 5 away. How many are left?"}


def whole(command):
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def first_thought(tree):
    """Until the run's log, which the display is fed from, holds a node that has a parent."""
    with tempfile.TemporaryDirectory() as runs:
        start, seconds = time.perf_counter(), None
        command = [*TOT, "run", tree, RUNS[tree], "--runs", runs]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            while seconds is None and process.poll() is None:
                time.sleep(0.02)
                if any(b'"kind":"thought"' in log.read_bytes() for log in Path(runs).glob("*/events.jsonl")):
                    seconds = time.perf_counter() - start
        if seconds is None:
            raise SystemExit(f"{tree} logged no thought")
        return seconds


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    timers = {
        "python alone": lambda: whole([sys.executable, "-c", ""]),
        "tot --help": lambda: whole([*TOT, "--help"]),
    }
    for tree in RUNS:
        timers[f"tot check {tree}"] = lambda tree=tree: whole([*TOT, "check", tree])
        timers[f"tot run {tree}, first thought"] = lambda tree=tree: first_thought(tree)
    for name, timer in timers.items():
        warming, *times = [timer() for _ in range(6)]
        print(f"{name}: {median(times):.2f} s ({min(times):.2f}-{max(times):.2f}; the first, {warming:.2f})")


if __name__ == "__main__":
    main()
