"""The frozen workloads. Each takes an engine, so every peer gets the same prompts."""

import asyncio
from dataclasses import replace
from itertools import permutations

from tot_lang import TreeOfThoughts, load
from tot_lang.engines.wrapping import WrappedEngine
from tot_lang.query import Choice, Prompt, Query, Text

ROOT = """Solve each problem one step at a time, with one step on each line.

Problem: A baker makes 48 rolls and packs them in bags of 6. She sells 5 bags. How many bags are left?
Step: The rolls fill 48 / 6 = 8 bags.
Step: After the sale there are 8 - 5 = 3 bags.
Step: So 3 bags are left.

Problem: A tank holds 90 litres. One pipe adds 7 litres a minute and a leak loses 2 litres a minute. \
How long does the empty tank take to fill?
Step: Each minute the tank gains 7 - 2 = 5 litres.
Step: Filling it takes 90 / 5 = 18 minutes.
Step: So it takes 18 minutes.

Problem: Tom reads 9 pages a day. How many does he read in a week?
Step: He reads 63 pages.

Problem: A library has 14 shelves with 25 books on each. It lends out 68 books and gets 23 of them back. \
Then it buys 40 new books. How many books are in the library now?"""
JUDGE_PREFIX = "Read this attempt at a problem, and answer the question about it.\n\n"
CRITERIA = ("Is the arithmetic right?", "Does the last step help?", "Are the numbers from the problem?")
REVIEW_PREFIX = "Decide whether this attempt is finished.\n\n"
REVIEW = "Has the final answer been reached?"
THOUGHT_TOKENS = 20
TEMPERATURE = 0.8
THOUGHT = {"prompt": "Step:", "stop": [], "max_tokens": THOUGHT_TOKENS, "temperature": TEMPERATURE}
CONCLUSION = {"stop": [], "max_tokens": 4}

GAME24_OPENING = """Combine two numbers in each step until one is left. It must equal the goal.

Goal 10, from 2 3 4: 2 * 3
Goal 10, from 4 6: 4 + 6
Goal 18, from 1 2 5 7: 7 - 1
Goal 18, from 2 5 6: 5 - 2
Goal 18, from 3 6: 3 * 6
"""
HANDS = ("4 9 10 13", "1 3 4 6", "2 5 7 8", "3 3 8 8", "5 6 11 12")
HANDS += ("1 5 5 5", "2 7 9 10", "4 4 7 7", "3 6 8 13", "1 2 11 12")

STORIES = (
    "A farmer has {} hens and {} ducks. He sells {} hens. How many hens are left?",
    "A bus carries {} people. At a stop {} get on and {} get off. How many people are on the bus now?",
    "Mia picked {} apples, {} pears and {} plums. How many more apples than plums did she pick?",
    "A school has {} desks and {} rooms. Each room has {} lamps. How many lamps are there?",
)
NUMBERS = ((34, 12, 7), (58, 9, 15), (45, 21, 6), (72, 8, 14), (27, 16, 5))


def sampled(engine, quick, width=3, branches=4, depth=3):
    """Every criterion is asked of every thought, and the judges wrap the reasoning in their own prefix."""
    if quick:
        width, branches, depth = 1, 2, 2

    async def think(prompt, seed):
        query = Query(Prompt(prompt), Text(stop=()), THOUGHT_TOKENS, TEMPERATURE, seed)
        return f"{prompt} {(await engine.generate(query)).text}"

    async def judge(prefix, text, question):
        query = Query(Prompt(f"{prefix}{text}\n\n{question}\nAnswer:"), Choice(("yes", "no")))
        return (await engine.weigh(query)).probabilities[0]

    async def grow():
        leaves = [ROOT]
        for level in range(depth):
            prompts = [f"{leaf}\nStep:" for leaf in leaves for _ in range(branches)]
            texts = await asyncio.gather(*(think(one, 1000 * level + n) for n, one in enumerate(prompts)))
            grades = await asyncio.gather(*(judge(JUDGE_PREFIX, t, q) for t in texts for q in CRITERIA))
            scores = [sum(grades[n : n + len(CRITERIA)]) for n in range(0, len(grades), len(CRITERIA))]
            leaves = [text for _, text in sorted(zip(scores, texts, strict=True), reverse=True)[:width]]
            await asyncio.gather(*(judge(REVIEW_PREFIX, leaf, REVIEW) for leaf in leaves))

    asyncio.run(grow())


class FixedLength(WrappedEngine):
    """A reply that reaches max_tokens counts as whole. A search would write it again with more room."""

    async def generate(self, query):
        reply = await self.inner.generate(query)
        return replace(reply, finish="stop") if reply.finish == "length" else reply


class FullSize(FixedLength):
    """As in `sampled`, the model answers every question, but no yes or no kills a line or ends it."""

    thoughts = 0

    async def generate(self, query):
        self.thoughts += query.max_tokens == THOUGHT_TOKENS
        return await super().generate(query)

    async def weigh(self, query):
        reply, options = await self.inner.weigh(query), query.shape.options
        verdict = "No" if REVIEW in query.prompt.text else "Yes"
        if verdict not in options:
            return reply
        return replace(reply, probabilities=tuple(float(option == verdict) for option in options))


def declared(model, width, branches, depth, group="graded"):
    """The sampled tree as a user would declare it. Its last leaves get a conclusion, not a review."""
    search = {"strategy": "beam", "width": width, "branches": branches, "max_depth": depth}
    reasoning = {"thought": THOUGHT, group: {"items": list(CRITERIA)}, "stopping": {"items": [REVIEW]}}
    config = {"prompt": "${arg}"}, reasoning | {"search": search}, {"conclusion": CONCLUSION}
    return TreeOfThoughts(*config, model=model, runs=None, max_iterations=depth + 1)


def compiled(engine, quick, group="graded"):
    width, branches, depth = (1, 2, 2) if quick else (3, 4, 3)
    model = FullSize(engine)
    with declared(model, width, branches, depth, group) as solve:
        solve(ROOT)
    if model.thoughts != branches + (depth - 1) * width * branches:
        raise SystemExit(f"the compiled tree has {model.thoughts} thoughts, so it is not the same tree")


def gated(engine, quick):
    """The criteria as gates that every thought passes, which is the best case for skipping questions."""
    compiled(engine, quick, "vital")


def ranking(engine, quick):
    """All first moves of one hand after another, as a depth-first search meets them."""

    async def rank():
        for hand in HANDS[: 1 if quick else None]:
            moves = {
                f"{a} {sign} {b}"
                for a, b in permutations(map(int, hand.split()), 2)
                for sign in "+-*/"
                if sign in "-/" or a <= b
            }
            prompt = Prompt(f"{GAME24_OPENING}Goal 24, from {hand}:")
            await engine.weigh(Query(prompt, Choice(tuple(sorted(moves)))))

    asyncio.run(rank())


def mcts(engine, quick):
    rollouts = 2 if quick else 8
    search = {"strategy": "mcts", "width": min(rollouts, 4), "branches": 4, "rollouts": rollouts}
    reasoning = {"steps": [THOUGHT] * 3, "search": search | {"max_iterations": None, "stop": "exhaust"}}
    answer = {"conclusion": CONCLUSION, "validation": {"items": [{"ask": CRITERIA[0], "advisory": True}]}}
    with TreeOfThoughts(
        {"prompt": "${arg}"}, reasoning, answer, model=FixedLength(engine), runs=None
    ) as solve:
        solve(ROOT)


def problems(engine, quick):
    """The shipped word_problem tree, whose prompts all open with the same ten examples."""
    texts = [story.format(*numbers) for numbers in NUMBERS for story in STORIES]
    with load("word_problem", model=engine, runs=None, max_concurrent=engine.slots) as solve:
        solve.map(texts[: 2 if quick else None])


SHARED = {"sampled": sampled, "ranking": ranking, "mcts": mcts, "problems": problems}
OURS_ALONE = {"compiled": compiled, "gated": gated}
NEED_RANKING = ("ranking", "problems")
