"""Ways to weigh options that differ in length, on labelled sets.

`sense` is problems/unequal_options.jsonl, which is model-labelled. The others need --snips (a folder with
GetWeather and BookRestaurant as NAME.train.jsonl) and --bbh (logical_deduction_three_objects.json).
The default way was chosen on --part 0, and `sense` has only that part.
"""

import argparse
import asyncio
import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from tot_lang.engines.base import Engine, EngineSettings
from tot_lang.engines.registry import DEFAULT_MODEL, open_engine
from tot_lang.query import Choice, Prompt, Query

Row = tuple[str, str, tuple[str, ...], str]  # Its set, the question, the options and the right one.
INTENTS = [
    ("Weather", "Book a table at a restaurant for a meal"),
    ("Find out what the weather is going to be like", "Restaurant"),
]
SLOTS = {
    "city": "city",
    "state": "state",
    "country": "country",
    "timeRange": "time",
    "condition_description": "weather condition",
    "condition_temperature": "temperature",
    "geographic_poi": "geographic point of interest",
}


def lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def rows(snips: Path | None, bbh: Path | None, part: int) -> Iterator[Row]:
    def share(items: list, size: int) -> list:
        return items[:size] if part == 0 else items[size * (2 * part - 1) : size * (2 * part + 1)]

    for row in lines(Path(__file__).parent / "problems" / "unequal_options.jsonl") if part == 0 else ():
        yield "sense", f"Question: {row['question']}\n", tuple(row["options"]), row["answer"]
    if snips:
        weather, booking = (lines(snips / f"{name}.train.jsonl") for name in ("GetWeather", "BookRestaurant"))
        for right, requests in enumerate((weather, booking)):
            for number, row in enumerate(share(requests, 12)):
                options = INTENTS[number % 2]
                yield (
                    "intent",
                    f"Request: {row['text']}\nWhat is the request about?\n",
                    options,
                    options[right],
                )
        for slot, name in SLOTS.items():
            for row in share([row for row in weather if slot in row["answer"]], 3):
                question = f'Request: {row["text"]}\nWhat is "{row["answer"][slot]}" in this request?\n'
                yield "slot", question, tuple(SLOTS.values()), name
    for row in share(json.loads(bbh.read_text("utf-8"))["examples"], 15) if bbh else ():
        story, listed = row["input"].split("\nOptions:\n")
        options = tuple(line[len("(A) ") :] for line in listed.split("\n"))
        question = story.rpartition("paragraph. ")[2] + "\nWhich is true?\n"
        yield "deduction", question, options, options["ABC".index(row["target"][1])]


async def picks(engine: Engine, question: str, options: tuple[str, ...]) -> dict[str, str]:
    async def weighed(text: str, *, prior: bool = False) -> tuple[float, ...]:
        return (await engine.weigh(Query(Prompt(text + "Answer:"), Choice(options, prior)))).probabilities

    async def mean(option: str) -> float:
        reply = await engine.generate(Query(Prompt(question + "Answer:"), Choice((option,))))
        return -math.inf if reply.logprob is None else reply.logprob

    shown = question + "Options:\n" + "".join(f"- {option}\n" for option in options)
    ways = {
        "plain probability": weighed(question),
        "mean over tokens": asyncio.gather(*map(mean, options)),
        "options shown": weighed(shown),
        "over its prior": weighed(question, prior=True),
    }
    scores = await asyncio.gather(*ways.values())
    return {way: options[each.index(max(each))] for way, each in zip(ways, scores, strict=True)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--snips", type=Path)
    parser.add_argument("--bbh", type=Path)
    parser.add_argument("--part", type=int, default=1)
    arguments = parser.parse_args()
    right: dict[str, Counter] = defaultdict(Counter)
    with closing(open_engine(arguments.model, EngineSettings(threads=arguments.threads))) as engine:
        for name, question, options, answer in rows(arguments.snips, arguments.bbh, arguments.part):
            right["n"][name] += 1
            right["by chance"][name] += 1 / len(options)
            for way, pick in asyncio.run(picks(engine, question, options)).items():
                right[way][name] += pick == answer
    for way, counts in right.items():
        print(f"{way:18}", "  ".join(f"{name} {count:3.0f}" for name, count in counts.items()))


if __name__ == "__main__":
    main()
