import asyncio

from tot_lang.query import Choice, Prompt, Query, Text

QUESTION = Prompt("Q: How many legs has a cat?\nA:")
LINE = Text()


def generate(engine, shape=LINE, prompt=QUESTION, **sampling):
    return asyncio.run(engine.generate(Query(prompt, shape, **sampling)))


def weigh(engine, options=("Yes", "No"), prompt=QUESTION, **sampling):
    return asyncio.run(engine.weigh(Query(prompt, Choice(tuple(options)), **sampling)))


def wave(engine, count):
    """The replies, or the errors, of so many calls at once."""

    async def calls():
        queries = (Query(QUESTION, LINE, seed=seed) for seed in range(count))
        return await asyncio.gather(*map(engine.generate, queries), return_exceptions=True)

    return asyncio.run(calls())
