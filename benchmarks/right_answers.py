"""Seconds to a right answer: three shipped trees beside a careful script against llama-server.

Both sides have the same weights, threads, examples and checks, and each runs at several efforts. A tree's
`ratio` is the script's seconds to reach its own best accuracy, by ours to reach the same; 0 if we never do.
LLAMA_SERVER names a llama-server built natively from the same llama.cpp; see docs/performance.md.
The function tree runs code that the model wrote, in no sandbox.
"""

import argparse
import asyncio
import importlib.util
import json
import os
import resource
import sqlite3
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

from comparison import careful_script
from comparison.llama_server import LlamaServer

from tot_lang import load
from tot_lang.api.tree_of_thoughts import program_of
from tot_lang.engines.llamacpp.cores import physical_cores
from tot_lang.engines.llamacpp.model_files import locate_model
from tot_lang.engines.registry import DEFAULT_MODEL
from tot_lang.errors import TotError

PROBLEMS = Path(__file__).with_name("problems")
SCRIPTS = {
    "sql": careful_script.Sql,
    "function": careful_script.Function,
    "word_problem": careful_script.WordProblem,
}
SAMPLES = (1, 4, 16)
OURS_AT_ONCE, THEIRS_AT_ONCE = 16, 8  # Problems. Each of the script's holds its own copy of the opening.
# A reply that its limit cuts gets four times as much, which is the script's limit too.
FIRST_PASS = {
    "reasoning.search.strategy": "doubling",
    "reasoning.search.stop": "verified",
    "answer.revise.max": 0,
    "answer.conclusion.max_tokens": 16,
}
# Our efforts, as overrides of the shipped trees.
EFFORTS = {
    "sql": {
        "1 query": {"reasoning.search.branches": 1},
        "4 queries": {"reasoning.search.branches": 4},
        "as shipped": {},
    },
    "function": {
        "up to 4 bodies": FIRST_PASS | {"reasoning.search.max_iterations": 3},
        "up to 8": FIRST_PASS | {"reasoning.search.max_iterations": 4},
        "up to 28": FIRST_PASS | {"reasoning.search.max_iterations": 6},
    },
    "word_problem": {
        "cut at 0.3": {"reasoning.search.negligible": 0.3},
        "as shipped": {},
        "exact": {"reasoning.search.negligible": 0},
    },
}
# Neither side is timed while it loads the model and reads the opening, on this problem.
WARM_UP = {
    "sql": {"question": "list one thing"},
    "function": {"stub": "def same(x):", "tests": "assert same(1) == 1"},
    "word_problem": {"problem": "Two and 3 make what?"},
}


def is_right(tree, answer, row):
    if answer is None:
        return False
    if tree == "sql":
        return SCRIPTS[tree].checks["same_rows"](answer, row["answer"], row["database"])
    if tree == "function":
        return SCRIPTS[tree].checks["passes_hidden"](answer, row["hidden_tests"], 2, 1000)
    return abs(answer - float(row["answer"])) < 1e-6


class Race:
    """One tree's problems, for both sides."""

    def __init__(self, tree, options, database, folder):
        self.tree, self.options, self.folder = tree, options, folder
        common = {"database": str(database)} if tree == "sql" else {}
        lines = Path(getattr(options, tree)).read_text(encoding="utf-8").splitlines()
        self.rows = [json.loads(line) | common for line in lines[: options.limit]]
        self.warm_up = WARM_UP[tree] | common
        self.problems = [{name: row[name] for name in self.warm_up} for row in self.rows]

    def ours(self, effort):
        settings = {"model": str(self.options.model), "threads": self.options.threads, "runs": None}
        settings |= {"max_concurrent": self.options.at_once or OURS_AT_ONCE, "allow_exec": True}
        with load(self.tree, overrides=EFFORTS[self.tree][effort], **settings) as tree:
            tree(**self.warm_up)
            began = time.perf_counter()
            results = tree.map(self.problems)
            seconds = time.perf_counter() - began
        tokens = sum(one.usage.tokens_evaluated + one.usage.tokens_rejected for one in results)
        point = self._point("tot_lang", effort, [one.answer for one in results], seconds, tokens)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
        return point | {"peak_gb": round(peak, 2)}

    async def theirs(self, samples):
        options, at_once = self.options, self.options.at_once or THEIRS_AT_ONCE
        slots = at_once + careful_script.spare_slots(samples, at_once)
        # Its cache in RAM would clear the idle slots, and with them the opening.
        flags = "--flash-attn", "on", "--cache-ram", 0, "--slot-save-path", self.folder
        with closing(LlamaServer(options.model, options.threads, slots, 16384, *flags)) as server:
            async with server.client() as client:
                script = SCRIPTS[self.tree](program_of(load(self.tree)), client, samples, at_once)
                await script.warm_up(self.warm_up)
                began = time.perf_counter()
                answers = await script.solve_all(self.problems)
                seconds = time.perf_counter() - began
        return self._point("llama-server", f"n = {samples}", answers, seconds, script.tokens)

    def _point(self, side, effort, answers, seconds, tokens):
        right = sum(is_right(self.tree, *one) for one in zip(answers, self.rows, strict=True))
        figures = f"{right} of {len(self.rows)} right, {seconds:.1f} s, {tokens:,} tokens"
        print(f"{self.tree}, {side}, {effort}: {figures}", file=sys.stderr)
        return {"effort": effort, "right": right, "seconds": round(seconds, 2), "tokens": tokens}

    def run(self):
        """The sides take turns, so that a drift in the machine's speed falls on both."""
        ours, theirs = [], []
        for effort, samples in zip(EFFORTS[self.tree], SAMPLES, strict=True):
            with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:  # As each of their servers is.
                ours.append(fresh.submit(self.ours, effort).result())
            theirs.append(asyncio.run(self.theirs(samples)))
        return {"ratio": ratio(ours, theirs), "n": len(self.rows), "tot_lang": ours, "llama-server": theirs}


def ratio(ours, theirs):
    best = max(point["right"] for point in theirs)

    def seconds_to_reach(points):
        return min((point["seconds"] for point in points if point["right"] >= best), default=float("inf"))

    return round(seconds_to_reach(theirs) / seconds_to_reach(ours), 2)


def plot(results, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(3.2 * len(results), 3), layout="constrained")
    for place, (tree, result) in enumerate(results.items(), 1):
        axes = figure.add_subplot(1, len(results), place)
        for side, colour in (("tot_lang", "#1f6feb"), ("llama-server", "#7d8590")):
            points = sorted((one["seconds"] / result["n"], one["right"]) for one in result[side])
            axes.plot(*zip(*points, strict=True), "o-", color=colour, label=side)
        axes.set(title=tree, xlabel="seconds a problem", ylabel=f"right of {result['n']}")
        axes.set(xlim=(0, None), ylim=(0, result["n"]))
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].legend(frameon=False)
    figure.savefig(path, dpi=100)


def parsed_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--trees", nargs="+", choices=list(SCRIPTS), default=list(SCRIPTS))
    for tree in SCRIPTS:
        own = PROBLEMS / f"{tree}.jsonl"
        flag, text = f"--{tree.replace('_', '-')}", f"other rows, with the columns of problems/{own.name}"
        parser.add_argument(flag, type=Path, default=own, metavar="FILE", help=text)
    parser.add_argument("--database", type=Path, metavar="FILE", help="the SQLite file of other rows for sql")
    parser.add_argument("--limit", type=int, default=40, help="problems for each tree")
    parser.add_argument("--at-once", type=int, help="problems that each side has in hand")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--threads", type=int, default=physical_cores())
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--plot", metavar="FILE", help="also draw accuracy against seconds, with matplotlib")
    options = parser.parse_args()
    if not os.environ.get("LLAMA_SERVER"):
        parser.error("LLAMA_SERVER must name a native llama-server: see docs/performance.md")
    if options.plot and not importlib.util.find_spec("matplotlib"):
        parser.error("--plot needs matplotlib: pip install matplotlib")
    try:
        options.model = locate_model(options.model)
    except TotError as error:
        parser.exit(error.exit_status, f"{error}\n")
    return options


def main():
    options = parsed_options()
    with tempfile.TemporaryDirectory() as folder:
        with closing(sqlite3.connect(school := Path(folder, "school.sqlite"))) as database:
            database.executescript((PROBLEMS / "school.sql").read_text(encoding="utf-8"))
        results = {
            tree: Race(tree, options, options.database or school, folder).run() for tree in options.trees
        }
    peak = max(point["peak_gb"] for result in results.values() for point in result["tot_lang"])
    print(f"tot_lang's peak memory: {peak:.2f} GB", file=sys.stderr)
    lines = (f"{tree}: ratio {result['ratio']}" for tree, result in results.items())
    print(json.dumps(results, indent=2) if options.json else "\n".join(lines))
    if options.plot:
        plot(results, options.plot)


if __name__ == "__main__":
    main()
