"""tot eval."""

import sys
import time
from argparse import Namespace
from dataclasses import asdict, replace
from pathlib import Path

from tqdm import tqdm

from tot_lang.analysis import evaluation
from tot_lang.analysis.datasets import read_problems
from tot_lang.analysis.evaluation import Scored, Summary
from tot_lang.api.blocking import block_on
from tot_lang.api.tree_of_thoughts import load, program_of
from tot_lang.cli import options
from tot_lang.cli.report import print_json
from tot_lang.errors import InputError
from tot_lang.events import rendered
from tot_lang.lang.inputs import bind
from tot_lang.narration import printable

CONCURRENCY = 8


def evaluate(flags: Namespace) -> int:
    with load(
        flags.tree, **options.tree_options(flags) | {"max_concurrent": flags.concurrency or CONCURRENCY}
    ) as tree:
        program = program_of(tree)
        options.warn(program)
        common = options.named_inputs(flags, program)
        bind([replace(one, required=False) for one in program.inputs], (), common)
        inputs = [one for one in program.inputs if one.name not in common and not one.local]
        data = read_problems(
            Path(flags.data), [one.name for one in inputs], [one.name for one in inputs if one.required]
        )
        # Problems that run side by side would share the seconds that each was promised.
        concurrency = flags.concurrency or (1 if program.limits.seconds else CONCURRENCY)
        for skipped in data.skipped:
            print(printable(str(skipped), "\n"), file=sys.stderr)
        problems = [problem for problem in data.problems if problem.number >= flags.start][: flags.limit]
        if not problems:
            raise InputError(f"{flags.data} has no usable problem from number {flags.start} on")
        began = time.monotonic()
        with tqdm(total=len(problems), unit="problem", disable=flags.quiet, mininterval=1) as bar:

            def on_scored(one: Scored) -> None:
                if one.refusal:
                    bar.write(
                        printable(f"{flags.data}: problem {one.problem.number}: {one.refusal}"), sys.stderr
                    )
                bar.update()

            scored = block_on(evaluation.evaluate(tree, problems, common, concurrency, on_scored))
    summary, seconds = evaluation.summarise(scored), time.monotonic() - began
    if summary.refused == summary.n:
        raise InputError(f"{program.name} refused every problem in {flags.data}")
    if flags.json:
        print_json(
            asdict(summary) | {"seconds": round(seconds, 3), "problems": [_json(one) for one in scored]}
        )
    else:
        _print(summary, seconds)
    return 0


def _json(one: Scored) -> dict[str, object]:
    result = one.result
    return {
        "number": one.problem.number,
        "expected": rendered(one.problem.expected),
        "answer": rendered(result.answer) if result else None,
        "status": result.status if result else None,
        "confidence": result.confidence if result else None,
        "correct": one.grade.correct,
        "refusal": one.refusal,
        "run": str(result.run.absolute()) if result and result.run else None,
    }


def _print(summary: Summary, seconds: float) -> None:
    graded = summary.n - summary.ungraded
    if graded:
        print(f"returned answer right: {summary.correct} of {graded} ({summary.correct / graded:.1%})")
        print(
            f"any answer right:      {summary.any_correct} of {graded} ({summary.any_correct / graded:.1%})"
        )
    for name, mean in summary.measures.items():
        print(f"{name + ':':<23}{mean:.1%}")
    if summary.ungraded:
        print(f"no answer to compare:  {summary.ungraded}")
    print(f"verified:              {summary.verified}, of which wrong: {summary.wrong_verified}")
    print(
        f"no answer:             {summary.no_answer}"
        + (f", refused: {summary.refused}" if summary.refused else "")
    )
    tokens = f"{summary.tokens_evaluated:,} evaluated of {summary.tokens_requested:,} requested"
    print(f"tokens:                {tokens}")
    print(f"time:                  {seconds:.1f} s")
