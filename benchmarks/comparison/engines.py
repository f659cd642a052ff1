"""The peers, each behind our two calls.

Every peer gets a wave of queries sorted by prompt, which is the best order for a cache of one sequence.
A verdict is one token, and a peer that cannot give its probability cheaply gives only the likelier word.
"""

import asyncio
from itertools import groupby
from typing import Literal

import numpy as np

from comparison.llama_server import LlamaServer
from tot_lang.engines.base import Engine, EngineSettings
from tot_lang.engines.llamacpp.trie import shared_length
from tot_lang.query import Choice, Completion, Weights, split_boundary

CONTEXT = 2048


def is_verdict(query):
    return isinstance(query.shape, Choice) and {word.lower() for word in query.shape.options} == {"yes", "no"}


def texts_of(query):
    stem, lead = split_boundary(query.prompt.text)
    return stem, [lead + option for option in getattr(query.shape, "options", ())]


def only(options, chosen):
    if chosen not in options:
        raise SystemExit(f"the constraint was not held: {chosen!r} is not among {options}")
    return Weights(tuple(float(option == chosen) for option in options))


class Peer(Engine):
    name = "peer"
    cannot_rank = None  # Why it has no probability for a whole option.
    slots = 1  # It is given as many problems at once, since more would evict each other.
    evaluated = None  # Set where the tokens do not go through llama_decode in this process.

    def __init__(self):
        self._wave = []
        self._turn = None

    async def generate(self, query):
        return await self._queue(query)

    async def weigh(self, query):
        return await self._queue(query)

    async def _queue(self, query):
        reply = asyncio.get_running_loop().create_future()
        self._wave.append((query, reply))
        if self._turn is None or self._turn.done():
            self._turn = asyncio.create_task(self._serve())
        return await reply

    async def _serve(self):
        while self._wave:
            await asyncio.sleep(0)
            wave, self._wave = sorted(self._wave, key=lambda item: item[0].prompt.text), []
            try:
                replies = await self.answer([query for query, _ in wave])
            except Exception as error:
                for _, waiting in wave:
                    waiting.set_exception(error)
            else:
                for (_, waiting), reply in zip(wave, replies, strict=True):
                    waiting.set_result(reply)

    async def answer(self, queries):
        return [self._answer(query, *texts_of(query)) for query in queries]

    def _answer(self, query, prompt, options):
        if not options:
            return Completion(self.write(prompt, query).removeprefix(" "))
        if is_verdict(query):
            return only(options, self.choose(prompt, options))
        scores = np.array(self.score(prompt, options))
        weights = np.exp(scores - scores.max())
        return Weights(tuple(map(float, weights / weights.sum())))


def open_llama(path, threads, **more):
    from llama_cpp import Llama

    return Llama(
        str(path),
        n_ctx=CONTEXT,
        n_threads=threads,
        n_threads_batch=threads,
        flash_attn=True,
        verbose=False,
        **more,
    )


class Llama(Peer):
    """It keeps what a prompt shares with the last one; with `cache`, with any earlier one."""

    def __init__(self, path, threads, ranks, cache=False):
        from llama_cpp import LlamaRAMCache

        super().__init__()
        # Ranking needs the logits of every token, which would slow its other work.
        self.llama = open_llama(path, threads, logits_all=ranks)
        if cache:
            self.llama.set_cache(LlamaRAMCache())

    def encode(self, text):
        return self.llama.tokenize(text.encode(), add_bos=False)

    def write(self, prompt, query):
        reply = self.llama(
            prompt, max_tokens=query.max_tokens, temperature=query.temperature, seed=query.seed
        )
        return reply["choices"][0]["text"]

    def choose(self, prompt, options):
        bias = {self.encode(option)[0]: 100.0 for option in options}
        return self.llama(prompt, max_tokens=1, temperature=0, logit_bias=bias)["choices"][0]["text"]

    def score(self, prompt, options):
        start = len(self.encode(prompt))
        scores = {option: self._evaluated(self.encode(prompt + option), start) for option in sorted(options)}
        return [scores[option] for option in options]

    def _evaluated(self, tokens, start):
        """A loop of our own on its low-level calls, which runs no token of sorted options twice.

        Its documented route, echo with logprobs, sorts the vocabulary at every prompt token: minutes a hand.
        """
        llama = self.llama
        kept = shared_length([llama.input_ids[: llama.n_tokens], tokens[:-1]])
        if kept < len(tokens) - 1:
            llama.n_tokens = kept
            llama.eval(tokens[kept:-1])
        rows = llama.logits_to_logprobs(llama.scores[start - 1 : len(tokens) - 1])
        return sum(float(row[token]) for row, token in zip(rows, tokens[start:], strict=True))


class Outlines(Peer):
    cannot_rank = "a choice is decoded token by token, and has no probability"

    def __init__(self, path, threads, ranks):
        import outlines

        super().__init__()
        self.model = outlines.from_llamacpp(open_llama(path, threads), chat_mode=False)
        self.writer = outlines.Generator(self.model)
        self.choosers = {
            options: outlines.Generator(self.model, Literal[options], backend="llguidance")
            for options in [(" yes", " no"), (" Yes", " No", " yes", " no")]
        }

    def write(self, prompt, query):
        return self.writer(
            prompt, max_tokens=query.max_tokens, temperature=query.temperature, seed=query.seed
        )

    def choose(self, prompt, options):
        first = self.choosers[tuple(options)](prompt, max_tokens=1, temperature=0)
        return next((option for option in options if first and option.startswith(first)), first)


class Guidance(Peer):
    cannot_rank = "select is decoded token by token, and has no probability"

    def __init__(self, path, threads, ranks):
        import guidance

        super().__init__()
        self.guidance = guidance
        self.model = guidance.models.LlamaCpp(open_llama(path, threads), echo=False)

    def write(self, prompt, query):
        reply = self.guidance.gen("reply", max_tokens=query.max_tokens, temperature=query.temperature)
        return (self.model + prompt + reply)["reply"]

    def choose(self, prompt, options):
        return (self.model + prompt + self.guidance.select(options, name="reply"))["reply"]


class Server(Peer):
    """llama-server with a unified cache, and its cache of earlier prompts unless `cache` is off."""

    def __init__(self, path, threads, ranks, slots, n=False, cache=True, serial_judges=False):
        from tot_lang.engines.registry import open_engine

        super().__init__()
        self.slots, self.n, self.evaluated = slots, n, 0
        self.serial_judges = serial_judges  # So that a judge's prefix is evaluated in one slot only.
        flags = ["--flash-attn", "on", *([] if cache else ["--cache-ram", 0])]
        self.server = LlamaServer(path, threads, slots, CONTEXT * slots, *flags)
        # It has no route that scores an option, so our own client forces each one's tokens.
        self.ranker = open_engine(f"llama-server:{self.server.address}", EngineSettings())

    async def answer(self, queries):
        alike = groupby(queries, lambda q: q.prompt if self.n and not isinstance(q.shape, Choice) else id(q))
        groups = [list(group) for _, group in alike]
        judging = all(isinstance(query.shape, Choice) for query in queries)
        slots = asyncio.Semaphore(1 if judging and self.serial_judges else self.slots)
        async with self.server.client() as client:

            async def one(group):
                async with slots:
                    return await self._ask(client, group[0], len(group))

            return [reply for replies in await asyncio.gather(*map(one, groups)) for reply in replies]

    async def _ask(self, client, query, count):
        prompt, options = texts_of(query)
        if options and not is_verdict(query):
            reply = await self.ranker.weigh(query)
            self.evaluated += reply.spent.evaluated
            return [reply]
        body = {"n_predict": query.max_tokens, "temperature": query.temperature, "n_cmpl": count}
        if options:
            body = {"n_predict": 1, "temperature": 0, "logit_bias": [[option, 100] for option in options]}
        body |= {"prompt": prompt, "seed": query.seed % 2**31, "cache_prompt": True}
        data = (await client.post("/completion", json=body)).raise_for_status().json()
        replies = data if isinstance(data, list) else [data]
        self.evaluated += replies[0]["timings"]["prompt_n"]
        self.evaluated += sum(reply["tokens_predicted"] - 1 for reply in replies)
        texts = [reply["content"] for reply in replies]
        return [only(options, text) if options else Completion(text.removeprefix(" ")) for text in texts]

    def close(self):
        self.ranker.close()
        self.server.close()


# Each setting, and the workloads on which it might be the best. None is all of them.
WRITING = ("sampled", "mcts")
PEERS = {
    "llama-server, 1 slot": (Server, {"slots": 1}, None),
    "llama-server, 4 slots": (Server, {"slots": 4}, ("problems",)),
    "llama-server, 4 slots, n": (Server, {"slots": 4, "n": True}, WRITING),
    "llama-server, 4 slots, n, serial judges": (
        Server,
        {"slots": 4, "n": True, "serial_judges": True},
        ("sampled",),
    ),
    "llama-server, 4 slots, n, no RAM cache": (Server, {"slots": 4, "n": True, "cache": False}, WRITING),
    "Llama": (Llama, {}, None),
    "Llama, RAM cache": (Llama, {"cache": True}, ("sampled",)),
    "Guidance": (Guidance, {}, None),
    "Outlines": (Outlines, {}, None),
}
