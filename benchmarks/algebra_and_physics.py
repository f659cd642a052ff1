"""The algebra or the physics tree beside the plain model, and beside itself with no model.

    python benchmarks/algebra_and_physics.py physics

The problems in problems/ are model-labelled. Tune on those of --tuning, and report on the others.
"""

import argparse
import asyncio
import json
import math
import re
import statistics
from pathlib import Path

from rich.console import Console
from rich.progress import track

from tot_lang import InputError, TreeOfThoughts, load
from tot_lang.lang.source import read_tree
from tot_lang.user_code.expressions import parse, symbol, to_sympy
from tot_lang.worlds.physics.problem import read_values

PROBLEMS = Path(__file__).parent / "problems"
TOLERANCE = 0.01  # It lets g be 9.8, and a result have three digits.
RANDOM_SEEDS = 3
LABELS = {
    "tree": "the tree",
    "random": f"the tree on `--model random`, mean of {RANDOM_SEEDS} seeds",
    "plain": "the plain model, one greedy working",
    "written": "the tree, with the model writing each line",
}
WRITTEN = {"reasoning.world": "tot_lang.worlds.algebra:WrittenAlgebra", "reasoning.budget.nodes": 16}
# The problems of the tree's own examples, worked as a textbook would.
PLAIN_PHYSICS = [
    "a = (v - u)/t = (11 - 2)/6 = 1.5\nAnswer: 1.5 m/s^2",
    "T = 2 pi sqrt(m/k) = 2 pi sqrt(0.25/100) = 0.3142\nAnswer: 0.3142 s",
    "dy/du = a * 3 * cos(3u)\nAnswer: 3a*cos(3u)",
    "F = m g = 70 * 9.81 = 686.7\np = F/A = 686.7/0.02 = 34335\nAnswer: 34335 Pa",
]


def roots(text):
    """Without SymPy, so that the tree is not graded by its own solver."""
    text = text.strip(" .").lower()
    words = next((words for words in ("no solution", "all real numbers") if text.startswith(words)), "")
    parts = re.split(r",| or | and ", re.sub(rf"^{words}s?( except)?", "", text) if words else text)
    values = [part.rpartition("=")[2].replace("±", sign) for part in parts if part.strip() for sign in "+-"]
    return words, {round(parse(value).size, 2) for value in values}


def same_quantity(expected, answer):
    wanted, given = read_values(expected)[0], read_values(answer.rpartition("=")[2])[0]
    return (
        wanted.type == given.type
        and math.isclose(wanted.number + wanted.zero, given.number + given.zero, rel_tol=TOLERANCE)
        and math.isclose(wanted.uncertainty, given.uncertainty, rel_tol=5 * TOLERANCE)
    )


def formulas(text):
    """The right-hand sides, at values that make a chance agreement unlikely."""
    sides = [parse(part.rpartition("=")[2].strip(" .`")) for part in text.split(",")]
    points = {symbol(name): math.log(sum(name.encode())) for side in sides for name in side.variables}
    return sorted(round(float(to_sympy(side).subs(points)), 6) for side in sides)


def is_right(row, answer):
    try:
        if "equation" in row:
            return roots(row["answer"]) == roots(answer or "")
        if "`" in row["problem"] and "±" not in row["answer"]:
            return formulas(row["answer"]) == formulas(answer or "")
        return same_quantity(row["answer"], answer or "")
    except (ValueError, TypeError):
        return False


def plain_model(name, model):
    initial = dict(read_tree(name).data["initial"])
    if name == "physics":
        problems = [example.partition("\n")[0] for example in initial["examples"]]
        initial["examples"] = list(map("\n".join, zip(problems, PLAIN_PHYSICS, strict=True)))
    working = r"(([^A\n]|A[^n\n])[^\n]*\n){0,8}Answer: [^\n]+\n"
    return TreeOfThoughts(
        {key: initial[key] for key in ("inputs", "examples", "prompt")},
        {"steps": [], "search": {"branches": 1}},
        {
            "callback_prompt": {"suffix": ""},
            "conclusion": {"regex": working, "temperature": 0, "max_tokens": 400},
            "callback_fn": lambda text: text.rpartition("Answer: ")[2].strip(),
        },
        max_iterations=1,
        model=model,
        runs=None,
    )


async def solve_all(tree, rows):
    async def solve(row):
        try:
            return await tree.acall(**{key: value for key, value in row.items() if key != "answer"})
        except InputError:
            return None

    tasks = [asyncio.create_task(solve(row)) for row in rows]
    return [await task for task in track(tasks, console=Console(stderr=True), transient=True)]


def measure(name, method, model, rows, verbose):
    """One line of the table."""
    if method == "plain":
        tree = plain_model(name, model)
    else:
        overrides = WRITTEN if method == "written" else None
        tree = load(name, model="random" if method == "random" else model, runs=None, overrides=overrides)
    seeds, scores = range(RANDOM_SEEDS if method == "random" else 1), []
    with tree:
        for seed in seeds:
            for row, result in zip(rows, asyncio.run(solve_all(tree.using(seed=seed), rows)), strict=True):
                right = bool(result) and is_right(row, result.answer)
                verified = bool(result) and result.status == "verified"
                costs = (len(result.path), result.usage.tokens_evaluated) if result else (0, 0)
                scores.append((right, verified, verified and not right, *costs))
                if verbose and not right:
                    print(f"{method}: {row} got {result and (result.answer, result.evidence)}")
    *counts, moves, tokens = zip(*scores, strict=True)
    cells = [f"{sum(count) / len(seeds):.3g}" for count in counts]
    cells += [f"{statistics.mean(moves):.1f}", f"{statistics.mean(tokens):.0f}"]
    return f"| {LABELS[method]} | {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tree", choices=["algebra", "physics"])
    parser.add_argument("--tuning", action="store_true", help="use the problems for tuning")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--model", help="left out: the default model")
    parser.add_argument("--methods", nargs="+", choices=LABELS, default=["tree", "random", "plain"])
    parser.add_argument("--verbose", action="store_true", help="show each miss")
    flags = parser.parse_args()
    if "written" in flags.methods and flags.tree != "algebra":
        parser.error("the method written is only for algebra")
    path = PROBLEMS / f"{flags.tree}{'_tuning' if flags.tuning else ''}.jsonl"
    rows = list(map(json.loads, path.read_text(encoding="utf-8").splitlines()))[: flags.limit]
    print(f"| method | right, of {len(rows)} | verified | wrongly verified | moves | tokens evaluated |")
    print("|---|--:|--:|--:|--:|--:|")
    for method in flags.methods:
        print(measure(flags.tree, method, flags.model, rows, flags.verbose), flush=True)


if __name__ == "__main__":
    main()
