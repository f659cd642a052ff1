"""The word_problem tree with and without a learned judge, on rows that the judge has not seen.

python benchmarks/learned_judge.py SVAMP.json --fit 50 150 300 --limit 200
"""

import argparse
import asyncio
import tempfile
from itertools import compress
from pathlib import Path

from tqdm import tqdm

from tot_lang import InputError, load
from tot_lang.analysis import grading
from tot_lang.analysis.lessons import gather
from tot_lang.analysis.statistics import auroc, wilson
from tot_lang.api.tree_of_thoughts import program_of
from tot_lang.data import read_problems
from tot_lang.learning.judge_file import dumps
from tot_lang.learning.judge_fitting import fit
from tot_lang.tree import Tree


async def lessons_from(tree, problems):
    lessons = []
    for problem in tqdm(problems, "lessons", disable=None):

        async def is_right(answer, problem=problem):
            return grading.grade(problem, answer).correct

        try:
            lessons.append(await gather(tree, problem.inputs, is_right))
        except InputError:  # The tree refuses the problem.
            continue
    return lessons


def with_judge(tree, lessons, path):
    path.write_bytes(dumps(fit(lessons).judge))
    own = [item.model_dump(exclude_unset=True) for item in program_of(tree).spec.reasoning.graded.items]
    return tree.using(overrides={"reasoning.graded.items": [*own, {"learned": str(path)}]})


async def solve(tree, problem):
    """Whether it is right, its score, and its own tokens."""
    grown = Tree()
    try:
        result = await tree.using(on_event=grown.apply).acall(**problem.inputs)
    except InputError:
        return False, 0.0, 0
    is_right = bool(grading.grade(problem, result.answer).correct)
    return is_right, grown.nodes[grown.finished.node].score or 0.0, result.usage.tokens_own


def report(name, results):
    right, scores, tokens = zip(*results, strict=True)
    low, high = wilson(sum(right), len(right))
    area = auroc(list(compress(scores, right)), list(compress(scores, (not one for one in right))))
    figures = f"{sum(right)} of {len(right)} | {low:.0%}–{high:.0%} | {area or float('nan'):.2f}"
    print(f"| {name} | {figures} | {sum(tokens) / len(tokens):.0f} |")


async def measure(tree, problems, sizes, limit):
    lessons, unseen = await lessons_from(tree, problems[: max(sizes)]), problems[max(sizes) :][:limit]
    with tempfile.TemporaryDirectory() as folder:
        trees = {"no judge": tree} | {
            f"fitted on {size} rows": with_judge(tree, lessons[:size], Path(folder, f"{size}.safetensors"))
            for size in sizes
        }
        # Problem by problem, so that the trees share its cache.
        rows = [
            [await solve(one, problem) for one in trees.values()] for problem in tqdm(unseen, disable=None)
        ]
    print("| judge | right | 95% interval | AUROC | own tokens a problem |\n|---|--:|--:|--:|--:|")
    for name, results in zip(trees, zip(*rows, strict=True), strict=True):
        report(name, results)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--fit", type=int, nargs="+", default=[300], help="how many of the first rows")
    parser.add_argument("--limit", type=int, help="how many of the later rows")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    with load("word_problem", model=arguments.model, runs=None) as tree:
        problems = read_problems(arguments.data, ["problem"], ["problem"]).problems
        asyncio.run(measure(tree, problems, arguments.fit, arguments.limit))


if __name__ == "__main__":
    main()
