"""The extract tree on SNIPS, beside a vote of four, unconstrained JSON and a dictionary.

FOLDER has NAME.schema.json, NAME.train.jsonl and NAME.validate.jsonl for GetWeather and BookRestaurant.
A slot is right if its field and its whole value are.
"""

import argparse
import asyncio
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

import tot_lang
from tot_lang.analysis.baselines import plain
from tot_lang.engines.registry import DEFAULT_MODEL

NAMES = ("GetWeather", "BookRestaurant")
WAYS = ("tree", "vote", "unconstrained")
AT_ONCE = 3
TOLD = (
    "Each JSON object has only the fields that its text states, in the text's own words and order.\n"
    "The last text's fields are among: "
)


def lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def dictionary(train: list[dict]) -> Callable[[str], dict]:
    """With no model: each value seen in training, the longest first, under its commonest field."""
    fields = defaultdict(Counter)
    for row in train:
        for field, value in row["answer"].items():
            fields[value.lower()][field] += 1
    known = "|".join(map(re.escape, sorted(fields, key=len, reverse=True)))
    pattern = re.compile(rf"(?<!\w)(?:{known})(?!\w)", re.IGNORECASE)
    return lambda text: {fields[value.lower()].most_common(1)[0][0]: value for value in pattern.findall(text)}


def as_object(answer: object) -> dict:
    try:
        answer = json.loads(answer) if isinstance(answer, str) else answer
    except ValueError:
        return {}
    return {key: value for key, value in answer.items() if value} if isinstance(answer, dict) else {}


async def measure(
    base: tot_lang.TreeOfThoughts, name: str, start: int, options: argparse.Namespace
) -> list[dict]:
    schema = json.loads((options.folder / f"{name}.schema.json").read_text("utf-8"))
    train = (options.folder / f"{name}.train.jsonl").resolve()
    picked = {"initial.examples": {"from": str(train), "k": options.nearest}} if options.nearest else {}
    tree = base.using(overrides=picked)
    # With no mask to offer it the fields, the model must be told them.
    told = TOLD + ", ".join(schema["properties"]) + "."
    every = {
        "tree": tree,
        "vote": tree.using(overrides={"reasoning.search.branches": 4, "reasoning.search.temperature": 0.7}),
        "unconstrained": plain(
            tree.using(overrides={"answer.conclusion.json": None, "initial.preamble": told})
        ),
    }
    ways = {way: every[way] for way in options.ways}
    look_up = dictionary(lines(train))

    async def solve(row: dict) -> dict:
        results = await asyncio.gather(*(way.acall(text=row["text"], schema=schema) for way in ways.values()))
        given = {way: as_object(result.answer) for way, result in zip(ways, results, strict=True)}
        return row | {"given": given | {"dictionary": look_up(row["text"])}}

    rows = lines(options.folder / f"{name}.{options.split}.jsonl")[
        start : min(start + AT_ONCE, options.limit)
    ]
    return await asyncio.gather(*map(solve, rows))


def report(rows: list[dict]) -> None:
    wanted = sum(len(row["answer"]) for row in rows)
    print(f"n = {len(rows)}, with {wanted} slots")
    for way in rows[0]["given"]:
        slots = [(row, key, value) for row in rows for key, value in row["given"][way].items()]
        right = sum(row["answer"].get(key) == value for row, key, value in slots)
        invented = sum(str(value) not in row["text"] for row, _, value in slots)
        score = 2 * right / (len(slots) + wanted)
        print(
            f"{way:14} {right:4} right of {len(slots):4} given, {invented:3} not in the text, F1 {score:.2f}"
        )


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--split", default="validate")
    parser.add_argument("--limit", type=int, default=100, help="rows of each schema")
    parser.add_argument("--nearest", type=int, default=0, help="examples from the training rows")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    parser.add_argument("--keep", type=Path, help="a file of the results so far, to go on from")
    options = parser.parse_args()
    rows = lines(options.keep) if options.keep and options.keep.exists() else []
    with tot_lang.load("extract", model=options.model, runs=None) as base:
        for start in range(len(rows) // len(NAMES), options.limit, AT_ONCE):
            for name in NAMES:
                rows += await measure(base, name, start, options)
            if options.keep:
                options.keep.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    report(rows)


if __name__ == "__main__":
    asyncio.run(main())
