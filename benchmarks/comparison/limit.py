"""The time that a run's tokens take at llama.cpp's raw rates."""

import time

from tot_lang.engines.base import Engine, EngineSettings
from tot_lang.engines.llamacpp.batch import Entry
from tot_lang.engines.llamacpp.native import BATCH, Context, Model
from tot_lang.query import continued, split_boundary

PROMPT_TOKENS = 512
SEQUENCES = 12
STEPS = 20


class Recording(Engine):
    def __init__(self, engine):
        self.name, self.engine, self.calls = engine.name, engine, []

    async def generate(self, query):
        reply = await self.engine.generate(query)
        self.calls.append((query.prompt.text, reply.text, reply.spent.generated))
        return reply

    async def weigh(self, query):
        self.calls.append((query.prompt.text, None, 0))
        return await self.engine.weigh(query)


def needed_tokens(calls, tokenize):
    """Distinct prompt tokens, and generated ones. Text that the model wrote is not counted again."""
    seen, distinct = {}, 0

    def add(text):
        before, node = len(seen), -1
        for token in tokenize(text):
            node = seen.setdefault((node, token), len(seen))
        return len(seen) - before

    for prompt, reply, _ in calls:
        distinct += add(split_boundary(prompt)[0])
        if reply is not None:
            add(continued(prompt, reply))
    return distinct, sum(generated for _, _, generated in calls)


def raw_rates(model, threads):
    """Tokens a second: one prompt of 512 tokens; then 12 sequences in step, after 256 that they share."""
    context = Context(model, EngineSettings(threads=threads), SEQUENCES)
    start = time.perf_counter()
    for first in range(0, PROMPT_TOKENS, BATCH):
        places = range(first, min(first + BATCH, PROMPT_TOKENS))
        context.decode([Entry(100 + at, at, (0,), at == PROMPT_TOKENS - 1) for at in places])
    prefill = PROMPT_TOKENS / (time.perf_counter() - start)
    shared = PROMPT_TOKENS // 2
    context.remove(0, shared)
    for sequence in range(1, SEQUENCES):
        context.copy(0, sequence, shared)
    start = time.perf_counter()
    for at in range(shared, shared + STEPS):
        context.decode([Entry(100 + sequence, at, (sequence,), True) for sequence in range(SEQUENCES)])
    decode = SEQUENCES * STEPS / (time.perf_counter() - start)
    context.close()
    return prefill, decode


def limit(path, threads, calls):
    model = Model(path)
    prompt_tokens, generated = needed_tokens(calls, model.tokenize)
    prefill, decode = raw_rates(model, threads)
    model.close()
    return {
        "prompt_tokens": prompt_tokens,
        "generated_tokens": generated,
        "prefill_rate": prefill,
        "decode_rate": decode,
        "seconds": prompt_tokens / prefill + generated / decode,
    }
