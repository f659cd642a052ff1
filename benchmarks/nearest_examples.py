"""Examples from a file, with no language model: how near the picks are, what they share, and their cost.

    python benchmarks/nearest_examples.py near TRAIN.jsonl TEST.jsonl INPUT
    python benchmarks/nearest_examples.py scale --rows 100000

`near` counts the test rows whose picks hold their answer's form: an object's keys, or a text without its
quoted values. It also counts the examples left to evaluate once shared beginnings are cached.
"""

import argparse
import asyncio
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np

from tot_lang import TreeOfThoughts
from tot_lang.api.tree_of_thoughts import program_of
from tot_lang.data import read_problems
from tot_lang.learning.examples import WordIndex, in_prompt_order, ranked
from tot_lang.meaning import sentences
from tot_lang.search.problem import pose

LETTERS = str.maketrans("0123456789", "ghijklmnop")
ORDERS = {"nearest last": lambda picks: picks[::-1], "shipped": in_prompt_order, "the file's": sorted}


def form(answer):
    return str(sorted(answer)) if isinstance(answer, dict) else re.sub(r"'[^']*'", "?", str(answer))


def near(flags):
    train, test = (
        read_problems(file, [flags.input], [flags.input], columns={"answer": flags.answer}).problems
        for file in (flags.train, flags.test)
    )
    known, asked = ([row.inputs[flags.input] for row in rows] for rows in (train, test))
    index = WordIndex.of(known)
    words = np.array([index.similarities(text) for text in asked])
    scores = {"first": words * 0, "words": words}
    if sentences.is_installed():
        scores["meaning"] = sentences.vectors(asked) @ sentences.vectors(known).T
    picks = {}
    print(f"{len(train)} rows, {len(test)} problems; the right form is in the nearest, and in {flags.k}")
    for name, matrix in scores.items():
        picks[name] = [
            list(islice(ranked(row, index.too_like(text, row * 0)), flags.k))
            for text, row in zip(asked, matrix, strict=True)
        ]
        hits = [
            [form(train[at].expected) == form(row.expected) for at in picked]
            for row, picked in zip(test, picks[name], strict=True)
        ]
        print(f"{name:>14}: {sum(hit[0] for hit in hits):4} {sum(map(any, hits)):4}")
    for name, order in ORDERS.items():
        lines = [order(picked) for picked in picks["words"]]
        distinct = {tuple(line[: end + 1]) for line in lines for end in range(len(line))}
        print(f"{name:>14}: {len(distinct)} of {sum(map(len, lines))} examples evaluated")


def sentence(rng):
    return " ".join(f"w{int(rng.paretovariate(0.3)) % 30_000:x}".translate(LETTERS) for _ in range(12))


def scale(flags):
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "train.jsonl")
        rows = ({"arg": sentence(rng), "answer": rng.choice("abc")} for _ in range(flags.rows))
        file.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
        for name in ("first process", "second process"):
            print(name, end=": ", flush=True)
            command = [sys.executable, __file__, "pose", str(file)]
            subprocess.run(command, env=os.environ | {"TOT_CACHE": folder}, check=True)
        print(f"on disk: {sum(one.stat().st_size for one in Path(folder).glob('examples/*')) / 1e6:.0f} MB")


async def posing(file):
    tree = TreeOfThoughts(
        {"examples": {"from": file}}, {"steps": []}, {"conclusion": {"choice": list("abc")}}
    )
    rng, seconds = random.Random(1), []
    for _ in range(201):
        began = time.process_time()
        await pose(program_of(tree), {"arg": sentence(rng)}, may_store=True)
        seconds.append(time.process_time() - began)
    print(f"{seconds[0]:.2f} CPU s to a prompt, then {statistics.median(seconds[1:]) * 1000:.1f} ms each")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("near")
    for name in ("train", "test", "input"):
        command.add_argument(name)
    command.add_argument("--answer", default="answer", help="its column")
    command.add_argument("-k", type=int, default=6)
    command.set_defaults(run=near)
    command = commands.add_parser("scale")
    command.add_argument("--rows", type=int, default=100_000)
    command.set_defaults(run=scale)
    command = commands.add_parser("pose", help="one process of `scale`")
    command.add_argument("file")
    command.set_defaults(run=lambda flags: asyncio.run(posing(flags.file)))
    flags = parser.parse_args()
    flags.run(flags)


if __name__ == "__main__":
    main()
