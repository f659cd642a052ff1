"""The game24 tree on a model, beside the same tree with no model.

    python benchmarks/game24.py 24.csv --start 901 --limit 100

Puzzles run one at a time, so that each has the model to itself for its minute.
"""

import argparse
import statistics
from collections import Counter
from pathlib import Path

from tqdm import tqdm

from tot_lang import load
from tot_lang.analysis.datasets import read_problems

SECONDS = 60


def measure(problems, model, seed):
    """One row of the table."""
    events, results, overrides = Counter(), [], {"reasoning.budget.seconds": SECONDS}

    def count(event):
        events[type(event).__name__, getattr(event, "kind", None)] += 1

    with load("game24", model=model, seed=seed, runs=None, on_event=count, overrides=overrides) as tree:
        for problem in tqdm(problems, unit="puzzle", disable=None, leave=False):
            results.append(tree(**problem.inputs))
    right = [problem.grade(result.answer).correct for problem, result in zip(problems, results, strict=True)]
    seconds = [result.usage.seconds for result in results]
    return [
        f"{model or 'default'}, seed {seed}",
        sum(right),
        sum(result.status == "verified" and not ok for result, ok in zip(results, right, strict=True)),
        f"{events['Proposed', 'thought'] / len(problems):.1f}",
        f"{statistics.mean(result.usage.calls for result in results):.2f}",
        f"{statistics.mean(result.usage.tokens_evaluated for result in results):.0f}",
        f"{statistics.mean(seconds):.2f}",
        f"{max(seconds):.2f}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="24.csv of princeton-nlp/tree-of-thought-llm")
    parser.add_argument("--start", type=int, default=901, help="the first rank")
    parser.add_argument("--limit", type=int, default=100)
    parser.add_argument("--model", help="left out: the default model")
    parser.add_argument("--controls", type=int, default=3, help="how many seeds the random control gets")
    flags = parser.parse_args()
    data = read_problems(flags.data, ["numbers"], ["numbers"])
    problems = [problem for problem in data.problems if problem.number >= flags.start][: flags.limit]
    print(f"{len(problems)} puzzles from rank {flags.start}; thoughts, calls, tokens and seconds are means\n")
    print(
        f"| model | solved in {SECONDS} s | wrong verified | thoughts | calls | tokens | seconds | slowest |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for model, seed in [(flags.model, 0), *(("random", seed) for seed in range(flags.controls))]:
        print("|", " | ".join(map(str, measure(problems, model, seed))), "|", flush=True)


if __name__ == "__main__":
    main()
