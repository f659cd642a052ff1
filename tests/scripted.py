"""An engine that says what a test tells it to, for testing the search's logic."""

import asyncio
import textwrap
from pathlib import Path

from tot_lang import TreeOfThoughts
from tot_lang.engines.base import Engine
from tot_lang.query import Completion, Spent, Weights
from tot_lang.tree import Tree


class Scripted(Engine):
    """`write(prompt, seed)` gives text. `judge(prompt)` gives the chance of yes, a grade from 1 to 9, or a
    dict of option weights. `delay(query)` gives seconds to wait. A token is a word."""

    name = "scripted"

    def __init__(self, write=None, judge=None, delay=None):
        self.write = write or (lambda prompt, seed: f"thought {seed}")
        self.judge = judge or (lambda prompt: None)
        self.delay = delay
        self.queries = []
        self.finished = []

    def prompts(self, containing=""):
        return [query.prompt.flat() for query in self.queries if containing in query.prompt.flat()]

    def most_tokens(self, query):
        return len(query.prompt.flat().split()) + query.max_tokens

    async def _begin(self, query):
        self.queries.append(query)
        if self.delay:
            await asyncio.sleep(self.delay(query))
        self.finished.append(query)
        words = len(query.prompt.flat().split()) + 1
        return query.prompt.flat(), Spent(words, words, 1)

    async def generate(self, query):
        prompt, spent = await self._begin(query)
        reply = self.write(prompt, query.seed)
        return reply if isinstance(reply, Completion) else Completion(reply, logprob=-0.5, spent=spent)

    async def weigh(self, query):
        prompt, spent = await self._begin(query)
        options, said = query.shape.options, self.judge(prompt)
        if isinstance(said, Weights):
            return said
        if said is None:
            said = dict.fromkeys(options, 1)
        elif not isinstance(said, dict):
            said = {"Yes": said, "No": 1 - said} if "Yes" in options else {str(said): 1}
        total = sum(said.get(option, 0) for option in options)
        return Weights(tuple(said.get(option, 0) / total for option in options), spent)


def in_turn(*texts):
    """A writer that gives these texts one after another, and then the last one for ever."""
    waiting = list(texts)
    return lambda prompt, seed: waiting.pop(0) if len(waiting) > 1 else waiting[0]


def search(engine, reasoning=None, answer=None, initial=None, argument="problem", **options):
    """Run a tree given as dicts, and return its result and its tree."""
    tree = Tree()
    options = {"runs": None, "on_event": tree.apply} | options
    with TreeOfThoughts(initial, reasoning, answer, model=engine, **options) as solve:
        return solve(argument), tree


def shape_of(tree):
    return [(node.id, node.text, node.stage, node.score, node.reason) for node in tree.walk()]


def write_tree(folder="mine", initial="", reasoning="", answer="", checks=None):
    path = Path(folder)
    path.mkdir(exist_ok=True)
    files = {"initial.yaml": initial, "reasoning.yaml": reasoning, "answer.yaml": answer, "checks.py": checks}
    for name, text in files.items():
        if text is not None:
            (path / name).write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
    return path
