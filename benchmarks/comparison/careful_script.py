"""What a careful engineer would write against llama-server: n samples in one request, checks, and a vote.

It has the tree's prompt, examples and checks. Each problem in hand has a slot that keeps the opening.
"""

import asyncio
import contextlib
import re
import runpy
import sys
from collections import defaultdict
from pathlib import Path

from tot_lang.lang.inputs import bind
from tot_lang.lang.prompts import conclusion_prompt
from tot_lang.query import Prompt, split_boundary
from tot_lang.search.problem import pose

CONFIGS = Path(__file__).parents[2] / "configs"
MOST_SPARE_SLOTS = 30


def spare_slots(samples, at_once):
    return min(MOST_SPARE_SLOTS, (samples - 1) * at_once)


def code_of(tree, file):
    sys.path.insert(0, str(CONFIGS / tree))
    try:
        return runpy.run_path(CONFIGS / tree / file)
    finally:
        del sys.path[0]


class Script:
    """A subclass's `ballot` checks one reply. It gives an answer, what it agrees by, and its weight."""

    greedy_first = False  # Sample only if the greedy reply fails its checks.

    def __init__(self, program, client, samples, at_once):
        self.program, self.client, self.samples = program, client, samples
        self.tokens = 0
        # The server gives a request's further samples the first idle slots, and clears them afterwards.
        spare = spare_slots(samples, at_once)
        self._own_slots = range(spare, spare + at_once)
        self._room_to_sample = asyncio.Semaphore(spare // (samples - 1) if spare else at_once)

    async def warm_up(self, inputs):
        first, *others = self._own_slots
        await self._sample(await self._posed(inputs), 1, first)
        for action, slot in [("save", first), *(("restore", other) for other in others)]:
            await self._post(f"/slots/{slot}?action={action}", {"filename": "opening"})
        self.tokens = 0

    async def solve_all(self, problems):
        waiting, answers = iter(enumerate(problems)), [None] * len(problems)

        async def work(slot):
            for place, inputs in waiting:
                answers[place] = await self._solve(await self._posed(inputs), slot)

        await asyncio.gather(*map(work, self._own_slots))
        return answers

    async def _solve(self, problem, slot):
        votes, answers = defaultdict(float), {}
        for count in dict.fromkeys([1, self.samples] if self.greedy_first else [self.samples]):
            async with self._room_to_sample if count > 1 else contextlib.nullcontext():
                texts = await self._sample(problem, count, slot)
            for text in dict.fromkeys(texts):
                if ballot := await asyncio.to_thread(self.ballot, text, problem):
                    answer, sameness, weight = ballot
                    answers.setdefault(sameness, answer)
                    votes[sameness] += weight * texts.count(text)
            if votes:
                return answers[max(votes, key=votes.get)]
        return None

    async def _posed(self, inputs):
        return await pose(self.program, bind(self.program.inputs, (), inputs))

    def prompt(self, problem):
        return conclusion_prompt(self.program, problem.view)

    async def _sample(self, problem, count, slot):
        prompt = self.prompt(problem)
        text = split_boundary(prompt.text)[0]
        if prompt.messages:
            messages = [{"role": one.role, "content": one.content} for one in prompt.messages]
            text = (await self._post("/apply-template", {"messages": messages}))["prompt"] + text
        body = {"prompt": text, "n_cmpl": count, "n_predict": self.max_tokens, "stop": self.stop}
        body |= {"temperature": self.temperature if count > 1 else 0, "seed": 0, "id_slot": slot}
        data = await self._post("/completion", body)
        replies = data if isinstance(data, list) else [data]
        self.tokens += max(reply["timings"]["prompt_n"] for reply in replies)
        self.tokens += sum(reply["tokens_predicted"] - 1 for reply in replies)
        return [reply["content"] for reply in replies]

    async def _post(self, route, body):
        return (await self.client.post(route, json=body)).raise_for_status().json()


class Sql(Script):
    checks = code_of("sql", "checks.py")
    stop, max_tokens, temperature = ("\n", ";"), 64, 0.7

    def ballot(self, text, problem):
        values, checks = problem.view.values, self.checks
        result = checks["with_rows"](text.strip(), values["database"], values["named_values"])
        if "rows" not in result:
            return None
        weight = checks["plausibility"](result, values["named_values"])
        return result, tuple(checks["distinct_rows"](result)), weight


class Function(Script):
    checks, stubs = code_of("function", "checks.py"), code_of("function", "stubs.py")
    stop, max_tokens, temperature = ("```", "\ndef ", "\nassert", "\nprint", "\n#", "\nif "), 64, 0.9
    greedy_first = True

    def ballot(self, text, problem):
        values, checks = problem.view.values, self.checks
        source = self.stubs["source"](re.split(r"\n\S", text)[0], values["head"], values["tail"])
        arguments = source, values["name"], values["asserts"], values["limits"]
        if not checks["passes"](*arguments).ok:
            return None
        return source, checks["outputs"](*arguments), checks["soundness"](*arguments)


class WordProblem(Script):
    checks = code_of("word_problem", "checks.py")
    stop, max_tokens, temperature = ("Answer", "\n\n"), 48, 0.7

    def prompt(self, problem):
        opening = problem.view.opening
        return Prompt(f"{opening.text}Step:", opening.messages)

    def ballot(self, text, problem):
        """Code does the arithmetic, refuses a step that is not legal, and has its doubts."""
        state = problem.state
        for left, sign, right in re.findall(r"([0-9.]+) ([-+*/]) ([0-9.]+) =", text):
            moves = state.moves.get("Next:", state).moves
            state = moves.get(f"{left} {sign} {right}") or (
                sign in "+*" and moves.get(f"{right} {sign} {left}")
            )
            if not state:
                return None
        if not state.steps:
            return None
        return float(state.result), state.result, self.checks["DOUBT"] ** len(list(state.doubts()))
