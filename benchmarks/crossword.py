"""The crossword tree on a model, beside the same tree with no model.

    python benchmarks/crossword.py minis mini0505_0_100_5.json --pool mini0505.json
    python benchmarks/crossword.py minis mini0505_0_100_5.json
    python benchmarks/crossword.py large --words /usr/share/dict/words
    python benchmarks/crossword.py pool mini0505.json > pool.txt

The pool is every word of every puzzle in a file, sorted. It is the only use of their answers.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from tqdm import tqdm

from tot_lang import load
from tot_lang.analysis.datasets import read_problems
from tot_lang.worlds.crossword import build_ipuz

# Model-written, and far easier than a newspaper's.
LARGE = {
    "anchor": "It keeps a ship in place",
    "apron": "A cook's protective garment",
    "attic": "The room under the roof",
    "barrel": "A large wooden cask",
    "beard": "Hair on the chin",
    "bridge": "A way across a river",
    "candle": "A wax light with a wick",
    "castle": "A fortified royal home",
    "comet": "An icy body with a tail, seen in the sky",
    "desert": "A dry, sandy region",
    "eagle": "A large bird of prey",
    "elbow": "The joint in the middle of the arm",
    "envelope": "A cover for a letter",
    "forest": "A large area of trees",
    "glacier": "A slow river of ice",
    "harvest": "The gathering of crops",
    "honey": "What bees make",
    "island": "Land with water all round it",
    "ladder": "It has rungs",
    "lemon": "A sour yellow fruit",
    "library": "A place to borrow books",
    "mirror": "A looking glass",
    "needle": "A tool for sewing",
    "nest": "A bird's home",
    "oar": "A pole for rowing",
    "onion": "A bulb that makes cooks cry",
    "orchard": "A field of fruit trees",
    "oven": "Where bread is baked",
    "pilot": "One who flies a plane",
    "rain": "Water that falls from clouds",
    "saddle": "A rider's seat",
    "spider": "It spins a web",
    "tailor": "One who makes suits",
    "tea": "A drink made from leaves",
    "thunder": "The sound after lightning",
    "tunnel": "An underground passage",
    "umbrella": "It is opened to keep dry",
    "violin": "A fiddle",
    "winter": "The coldest season",
    "wool": "A sheep's coat",
}


def problems_in(path):
    return read_problems(path, ["puzzle"], ["puzzle"]).problems


def pooled(path):
    grids = [problem.expected.lower().split() for problem in problems_in(path)]
    words = {word for rows in grids for word in (*rows, *map("".join, zip(*rows, strict=True)))}
    return "\n".join(sorted(words))


def large_puzzle():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.jsonl")
        path.write_text(build_ipuz((clue, word) for word, clue in LARGE.items()))
        return problems_in(path)


def measure(problems, words, model, seed):
    """One row of the table. Puzzles run one at a time."""
    with load("crossword", model=model, seed=seed, runs=None) as tree:
        waiting = tqdm(problems, unit="puzzle", disable=None, leave=False)
        results = [tree(**problem.inputs, words=words) for problem in waiting]
    grades = [problem.grade(result.answer) for problem, result in zip(problems, results, strict=True)]
    return [
        f"{model or 'default'}, seed {seed}",
        *(f"{statistics.mean(one.measures[name] for one in grades):.1%}" for name in ("letters", "words")),
        sum(grade.correct for grade in grades),
        sum(result.status == "verified" for result in results),
        f"{statistics.mean(result.usage.calls for result in results):.0f}",
        f"{statistics.mean(result.usage.tokens_evaluated for result in results):.0f}",
        f"{statistics.mean(result.usage.seconds for result in results):.1f}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("task", choices=["minis", "large", "pool"])
    parser.add_argument("data", type=Path, nargs="?", help="a file of princeton-nlp/tree-of-thought-llm")
    lists = parser.add_mutually_exclusive_group()
    lists.add_argument("--pool", type=Path, help="the list is every word of this file's puzzles")
    lists.add_argument("--words", type=Path, help="the list is this file")
    parser.add_argument("--start", type=int, default=1)
    parser.add_argument("--limit", type=int)
    parser.add_argument("--model", help="left out: the default model")
    parser.add_argument("--controls", type=int, default=3, help="how many seeds the random control gets")
    flags = parser.parse_args()
    if flags.task != "large" and not flags.data:
        parser.error(f"{flags.task} needs a data file")
    if flags.task == "pool":
        print(pooled(flags.data))
        return
    words = pooled(flags.pool) if flags.pool else flags.words and flags.words.read_text(encoding="utf-8")
    problems = large_puzzle() if flags.task == "large" else problems_in(flags.data)
    problems = problems[flags.start - 1 :][: flags.limit]
    print(f"n = {len(problems)}; calls, tokens evaluated and seconds are means\n")
    print("| model | letters | words | games | verified | calls | tokens | seconds |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    controls = [("random", seed) for seed in range(flags.controls)]
    for model, seed in dict.fromkeys([(flags.model, 0), *controls]):
        print("|", " | ".join(map(str, measure(problems, words, model, seed))), "|", flush=True)


if __name__ == "__main__":
    main()
