"""The word_problem tree beside one greedy equation, and beside itself with no model.

    python benchmarks/word_problem.py SVAMP.json --start 301 --limit 200

With --keep FILE each result is stored as it comes, and a second run goes on from there. Delete the file
after changing the tree.
"""

import argparse
import ast
import asyncio
import json
import math
import operator
import statistics
from fractions import Fraction
from pathlib import Path

from tqdm import tqdm

from tot_lang import InputError, TreeOfThoughts, load
from tot_lang.analysis.datasets import read_problems
from tot_lang.api.tree_of_thoughts import program_of

VERSION = 1
OPERATIONS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
ROWS = {
    "the tree": ("tree", lambda reply: reply),
    "one greedy equation, the model's own result": ("equation", lambda reply: reply.partition("=")[2]),
    "the same, code doing the arithmetic": ("equation", lambda reply: calculate(reply.partition("=")[0])),
    "the tree on `--model random`": ("random", lambda reply: reply),
}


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
    for step in thoughts[1::2]:
        left, sign, right = step.split()
        result = f"{calculate(step):g}"
        expression = f"{origins.get(left, left)} {sign} {origins.get(right, right)}"
        origins[result] = f"({expression})"
    return f"{expression} = {result}"


def open_method(method, model):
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


async def measure(tree, problems, on_result):
    async def solve(problem):
        try:
            result = await tree.acall(**problem.inputs)
        except InputError:
            return {"number": problem.number, "reply": None, "tokens": 0}
        return {"number": problem.number, "reply": result.answer, "tokens": result.usage.tokens_evaluated}

    tasks = [asyncio.create_task(solve(problem)) for problem in problems]
    for task in tqdm(asyncio.as_completed(tasks), total=len(tasks), disable=None, leave=False):
        on_result(await task)


def results_of(method, problems, flags):
    """Each problem's reply and tokens, by its number."""
    origin = {"version": VERSION, "data": flags.data.name, "method": method, "model": flags.model}
    lines = flags.keep.read_text(encoding="utf-8").splitlines() if flags.keep and flags.keep.exists() else []
    results = {row["number"]: row for row in map(json.loads, lines) if origin.items() <= row.items()}

    def keep(row):
        results[row["number"]] = row
        if flags.keep:
            with flags.keep.open("a", encoding="utf-8") as file:
                print(json.dumps(origin | row), file=file)

    with open_method(method, flags.model) as tree:
        asyncio.run(measure(tree, [problem for problem in problems if problem.number not in results], keep))
    return results


def wilson(right, n, z=1.96):
    margin = z * math.sqrt(right * (n - right) / n + z * z / 4)
    return [(right + z * z / 2 + side * margin) / (n + z * z) for side in (-1, 1)]


def main():
    methods = ["tree", "equation", "random"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="SVAMP.json, or a GSM8K file")
    parser.add_argument("--start", type=int, default=1, help="the first problem, from 1")
    parser.add_argument("--limit", type=int, default=200)
    parser.add_argument("--model", help="left out: the default model")
    parser.add_argument("--methods", nargs="+", choices=methods, default=methods)
    parser.add_argument("--keep", type=Path, help="a JSON Lines file for the results")
    flags = parser.parse_args()
    data = read_problems(flags.data, ["problem"], ["problem"])
    problems = [problem for problem in data.problems if problem.number >= flags.start][: flags.limit]
    if not problems:
        parser.error(f"{flags.data} has no problem from number {flags.start} on")
    results, n = {method: results_of(method, problems, flags) for method in flags.methods}, len(problems)
    print(f"{n} problems from number {flags.start}\n")
    print("| method | right | 95% Wilson interval | tokens evaluated a problem |\n|---|--:|--:|--:|")
    for label, (method, answer_of) in ROWS.items():
        if method in results:
            rows = [results[method][problem.number] for problem in problems]
            answers = [None if row["reply"] is None else answer_of(row["reply"]) for row in rows]
            right = sum(bool(one.grade(answer).correct) for one, answer in zip(problems, answers, strict=True))
            (low, high), tokens = wilson(right, n), statistics.mean(row["tokens"] for row in rows)
            print(f"| {label} | {right} ({right / n:.1%}) | {low:.0%}–{high:.0%} | {tokens:.0f} |")


if __name__ == "__main__":
    main()
