"""The time that a run's tokens take at llama.cpp's raw rates."""

import time

from tot_lang.engines.base import EngineSettings
from tot_lang.engines.llamacpp.batch import Entry
from tot_lang.engines.llamacpp.native import BATCH, Context, Model
from tot_lang.engines.wrapping import WrappedEngine
from tot_lang.query import continued, split_boundary

PROMPT_TOKENS = 512
SEQUENCES = 12
STEPS = 20


class Recording(WrappedEngine):
    def __init__(self, engine):
        super().__init__(engine)
        self.calls = []
        self.slots = getattr(engine, "slots", 16)

    async def generate(self, query):
        reply = await self.inner.generate(query)
        self.calls.append((query.prompt.text, reply.text, reply.spent.generated))
        return reply

    async def weigh(self, query):
        self.calls.append((query.prompt.text, None, 0))
        return await self.inner.weigh(query)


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


def watch_decoding():
    """Count tokens and time in llama_decode, in the same way for every engine in this process."""
    import llama_cpp

    decode, batches = llama_cpp.llama_decode, []

    def watched(context, batch):
        start = time.perf_counter()
        status = decode(context, batch)
        batches.append((batch.n_tokens, time.perf_counter() - start))
        return status

    llama_cpp.llama_decode = llama_cpp.llama_cpp.llama_decode = watched
    return batches


def raw_rates(model, threads):
    """Tokens a second in llama_decode: a prompt of 512; then 12 sequences that share 256."""
    context, batches = Context(model, EngineSettings(threads=threads), SEQUENCES), watch_decoding()

    def rate():
        tokens, seconds = map(sum, zip(*batches, strict=True))
        batches.clear()
        return tokens / seconds

    context.decode([Entry(100, at, (0,), False) for at in range(BATCH)])  # It pages the memory in.
    context.remove(0, 0)
    batches.clear()
    for first in range(0, PROMPT_TOKENS, BATCH):
        places = range(first, min(first + BATCH, PROMPT_TOKENS))
        context.decode([Entry(100 + at % 50, at, (0,), at == PROMPT_TOKENS - 1) for at in places])
    prefill, shared = rate(), PROMPT_TOKENS // 2
    context.remove(0, shared)
    for sequence in range(1, SEQUENCES):
        context.copy(0, sequence, shared)
    for at in range(shared, shared + STEPS):
        context.decode([Entry(100 + sequence, at, (sequence,), True) for sequence in range(SEQUENCES)])
    context.close()
    return prefill, rate()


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
