"""The word_problem tree beside one greedy equation, and beside itself with no model.

    python benchmarks/word_problem.py SVAMP.json --start 301 --limit 200

With --keep FILE each result is stored as it comes, and a second run goes on from there. Delete the file
after changing the tree.
"""

import argparse
import ast
import asyncio
import contextlib
import heapq
import json
import math
import operator
import statistics
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from rich.console import Console
from rich.progress import track

from tot_lang import InputError, TreeOfThoughts, load
from tot_lang.analysis import grading
from tot_lang.api.tree_of_thoughts import program_of
from tot_lang.data import read_problems
from tot_lang.engines.random import RandomEngine
from tot_lang.tree import Tree

OPERATIONS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
SIDE_BY_SIDE = 8
METHODS = ["tree", "equation", "random", "approving"]
# Each row's method, and the answers to grade in one of that method's results.
ROWS = {
    "the tree": ("tree", lambda result: result["answers"][:1]),
    "any of the tree's answers": ("tree", lambda result: result["answers"]),
    "the tree without its doubts": ("tree", lambda result: result["likeliest"]),
    "one greedy equation": ("equation", lambda result: [one.partition("=")[2] for one in result["answers"]]),
    "the same, code doing the arithmetic": (
        "equation",
        lambda result: [calculate(one.partition("=")[0]) for one in result["answers"]],
    ),
    "the tree on `--model random`": ("random", lambda result: result["answers"][:1]),
    "the same, with a judge that approves everything": ("approving", lambda result: result["answers"][:1]),
}


class Approving(RandomEngine):
    async def weigh(self, query):
        weights, options = await super().weigh(query), query.shape.options
        if "Yes" in options:
            return replace(weights, probabilities=tuple(float(option == "Yes") for option in options))
        return weights


def calculate(expression):
    def value(node):
        if isinstance(node, ast.BinOp):
            return OPERATIONS[type(node.op)](value(node.left), value(node.right))
        return Fraction(str(node.value))

    try:
        return float(value(ast.parse(expression.strip(), mode="eval").body))
    except (SyntaxError, KeyError, AttributeError, ValueError, ZeroDivisionError):
        return None


def as_equation(thoughts):
    """A worked example's steps, nested into one equation."""
    origins = {}
    for step in thoughts[:-1:2]:
        left, sign, right = step.split()
        result = f"{calculate(step):g}"
        expression = f"{origins.get(left, left)} {sign} {origins.get(right, right)}"
        origins[result] = f"({expression})"
    return f"{expression} = {result}"


def open_method(method, model):
    if method == "approving":
        judged = {"answer.validation.items": ["Is this the right answer?"]}
        return load("word_problem", model=Approving(), runs=None, overrides=judged)
    if method != "equation":
        return load("word_problem", model="random" if method == "random" else model, runs=None)
    examples = [
        {"inputs": dict(example.inputs), "answer": as_equation(example.thoughts)}
        for example in program_of(load("word_problem")).examples
    ]
    shape = {"regex": r"[0-9(][0-9.()+*/ -]* = -?[0-9]+(\.[0-9]+)?", "temperature": 0, "max_tokens": 80}
    return TreeOfThoughts(
        {"inputs": {"problem": "str"}, "examples": examples, "prompt": "Problem: ${problem}\n"},
        {"steps": [], "search": {"branches": 1}},
        {"callback_prompt": {"suffix": "Equation: "}, "conclusion": shape},
        max_iterations=1,
        model=model,
        runs=None,
    )


def likeliest(grown):
    """The answer that the model alone favours: doubts lower only the last move's score."""
    finals = [node for node in grown.walk() if node.answered and node.depth > 2]
    return [node.answered.answer for node in heapq.nlargest(1, finals, lambda node: node.parent.parent.score)]


async def measure(tree, problems, on_result):
    turns = asyncio.Semaphore(SIDE_BY_SIDE)

    async def solve(problem):
        row, grown = {"number": problem.number, "status": "refused", "answers": [], "tokens": 0}, Tree()
        async with turns:
            with contextlib.suppress(InputError):
                result = await tree.using(on_event=grown.apply).acall(**problem.inputs)
                row.update(status=result.status, answers=result.answers, tokens=result.usage.tokens_evaluated)
        return row | {"likeliest": likeliest(grown)}

    tasks = [asyncio.create_task(solve(problem)) for problem in problems]
    for task in track(
        asyncio.as_completed(tasks), total=len(tasks), console=Console(stderr=True), transient=True
    ):
        on_result(await task)


def results_of(method, problems, flags):
    """Each problem's answers and tokens, by its number."""
    origin = {"data": flags.data.name, "method": method, "model": flags.model}
    lines = flags.keep.read_text(encoding="utf-8").splitlines() if flags.keep and flags.keep.exists() else []
    results = {row["number"]: row for row in map(json.loads, lines) if origin.items() <= row.items()}

    def keep(row):
        results[row["number"]] = row
        if flags.keep:
            with flags.keep.open("a", encoding="utf-8") as file:
                print(json.dumps(origin | row), file=file)

    waiting = [problem for problem in problems if problem.number not in results]
    with open_method(method, flags.model) as tree:
        asyncio.run(measure(tree, waiting, keep))
    return results


def wilson(right, n, z=1.96):
    margin = z * math.sqrt(right * (n - right) / n + z * z / 4)
    return [(right + z * z / 2 + side * margin) / (n + z * z) for side in (-1, 1)]


def cells(problems, results, answers_of):
    """Answers and tokens are means over the problems."""
    rows, n = [results[problem.number] for problem in problems], len(problems)
    right = [
        any(grading.grade(problem, answer).correct for answer in answers_of(row))
        for problem, row in zip(problems, rows, strict=True)
    ]
    low, high = wilson(sum(right), n)
    return " | ".join(
        [
            f"{sum(right)} ({sum(right) / n:.1%})",
            f"{low:.0%}–{high:.0%}",
            f"{statistics.mean(len(answers_of(row)) for row in rows):.1f}",
            str(sum(row["status"] == "verified" and not ok for row, ok in zip(rows, right, strict=True))),
            str(sum(row["status"] == "refused" for row in rows)),
            f"{statistics.mean(row['tokens'] for row in rows):.0f}",
        ]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="SVAMP.json, or a GSM8K file")
    parser.add_argument("--start", type=int, default=1, help="the first problem, from 1")
    parser.add_argument("--limit", type=int, default=200)
    parser.add_argument("--model", help="left out: the default model")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--keep", type=Path, help="a JSON Lines file for the results")
    flags = parser.parse_args()
    data = read_problems(flags.data, ["problem"], ["problem"])
    problems = [problem for problem in data.problems if problem.number >= flags.start][: flags.limit]
    if not problems:
        parser.error(f"{flags.data} has no problem from number {flags.start} on")
    results = {method: results_of(method, problems, flags) for method in flags.methods}
    print(f"{len(problems)} problems from number {flags.start}\n")
    print(
        "| method | right | 95% Wilson | answers graded | wrong and `verified` | refused | tokens evaluated |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    for label, (method, answers_of) in ROWS.items():
        if method in results:
            print(f"| {label} | {cells(problems, results[method], answers_of)} |")


if __name__ == "__main__":
    main()
