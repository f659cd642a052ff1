"""The whole embedded engine, on the real model and on tiny ones with each kind of cache."""

import asyncio
import ctypes
import subprocess
import sys
import threading
from contextlib import closing
from functools import partial
from random import Random

import llama_cpp
import numpy as np
import pytest

from tests.engines.prefixes import Recorder, distinct_prefix_tokens
from tests.engines.random_models import LAYERS, WORDS, write_model
from tests.engines.test_contract import together
from tot_lang.engines.base import EngineSettings
from tot_lang.engines.llamacpp import drafts, native, worker
from tot_lang.engines.llamacpp.engine import LlamaCppEngine
from tot_lang.errors import ContextOverflow, InputError, ModelError
from tot_lang.query import Choice, Message, Prompt, Query, Regex, Text

ENDLESS = Regex("[a-z ]+;{999}")
OPTIONS = ("the cat is", "the cat one", "no", "yes two")


def opened(path, context=1024, **options):
    return closing(LlamaCppEngine(path, EngineSettings(threads=1, context=context), **options))


@pytest.fixture
def tiny(tmp_path):
    return write_model(tmp_path / "tiny.gguf")


@pytest.fixture(scope="module")
def real(small_model):
    with opened(small_model) as engine:
        yield engine


@pytest.fixture
def unquantised(small_model, tmp_path):
    """The real model in F32. Q8_0 rounds activations too, by amounts that vary with the batch and the CPU."""
    path, params = tmp_path / "f32.gguf", llama_cpp.llama_model_quantize_default_params()
    params.ftype, params.allow_requantize, params.nthread = llama_cpp.LLAMA_FTYPE_ALL_F32, True, 1
    assert llama_cpp.llama_model_quantize(bytes(small_model), bytes(path), ctypes.byref(params)) == 0
    yield path
    path.unlink()


def uncached(path, texts):
    """The options' log-probabilities by llama_cpp.Llama, from an empty cache each time."""
    llama = llama_cpp.Llama(str(path), n_threads=1, n_threads_batch=1, logits_all=True, verbose=False)
    table = []
    for text in texts:
        start, scores = len(llama.tokenize(text.encode())), []
        for option in OPTIONS:
            tokens = llama.tokenize(f"{text} {option}".encode())
            llama.reset()
            llama.eval(tokens)
            rows = llama.logits_to_logprobs(llama.scores[start - 1 : len(tokens) - 1])
            scores.append(sum(row[token] for row, token in zip(rows, tokens[start:], strict=True)))
        table.append(scores - np.logaddexp.reduce(scores))
    llama.close()
    return np.array(table)


def cached(engine, texts, wave):
    queries = [Query(Prompt(text), Choice(OPTIONS)) for text in texts]
    replies = [
        r for at in range(0, len(texts), wave) for r in together(engine.weigh, queries[at : at + wave])
    ]
    assert sum(reply.spent.evaluated for reply in replies) == engine.tokens_decoded
    return np.log([reply.probabilities for reply in replies])


@pytest.mark.parametrize("architecture", LAYERS)
def test_every_kind_of_cache_matches_plain_decoding_also_under_eviction(tmp_path, architecture):
    path, rng = write_model(tmp_path / "tiny.gguf", architecture), Random(1)
    prompts = [rng.choices(WORDS, k=60)]
    while len(prompts) < 60:  # Each forks from anywhere in an earlier one, often far behind a window.
        prompts.append(rng.choice(prompts)[: rng.randint(0, 90)] + rng.choices(WORDS, k=rng.randint(0, 40)))
    texts = [" ".join(["one", *words]) for words in prompts]
    expected, decoded = uncached(path, texts), []
    for context, sequences, wave in [(4096, None, 20), (256, None, 1), (256, 3, 7), (256, 1, 60)]:
        with opened(path, context, sequences=sequences) as engine:
            assert cached(engine, texts, wave) == pytest.approx(expected, abs=0.02)
            decoded.append(engine.tokens_decoded)
    assert decoded[0] < min(decoded[1:])


def beam_search(path):
    """Width 3, 4 branches, depth 3, and two questions a thought. Its tokens are as many for any weights."""
    rng, thoughts = Random(0), [Regex(f"{first}[A-S]{{19}}") for first in "ABCD"]
    leaves = [" ".join(["one", *rng.choices(WORDS, k=250)]) + "\n"]
    with opened(path, 4096, sequences=32) as engine:
        for _ in range(3):
            queries = [Query(Prompt(leaf), thought, 30, 1.0) for leaf in leaves for thought in thoughts]
            replies = zip(queries, together(engine.generate, queries), strict=True)
            lines = [f"{query.prompt.text}{reply.text}\n" for query, reply in replies]
            for question in ("Q: is the cat one?", "Q: is the name two?"):
                asked = [Query(Prompt(line + question), Choice(("yes", "no"))) for line in lines]
                together(engine.weigh, asked)
            leaves = rng.sample(lines, 3)
        return engine.tokens_decoded


@pytest.mark.parametrize("architecture", ["llama", "mamba", "lfm2", "qwen35", "granitehybrid"])
def test_recurrent_models_share_and_batch_nearly_as_dense_ones_do(tmp_path, monkeypatch, architecture):
    monkeypatch.setattr(drafts, "ROOM", 0)
    seen = watch_decode(monkeypatch)
    tokens = beam_search(write_model(tmp_path / "tiny.gguf", architecture, vocabulary="bpe"))
    assert (tokens, len(seen)) == ((1122, 64) if architecture == "llama" else (1302, 84))


@pytest.mark.parametrize(("room", "states"), [(1 << 30, 256), (1 << 20, 32), (150_000, 13), (1000, 8)])
def test_a_recurrent_model_gets_the_states_that_fit(tmp_path, monkeypatch, room, states):
    monkeypatch.setattr(native, "STATES_WITHIN", ((256, room // 4), (32, room)))
    with opened(write_model(tmp_path / "tiny.gguf", "mamba")) as engine:
        assert engine._context.limits.sequences == states


@pytest.mark.model
def test_the_real_model_matches_plain_decoding_also_under_eviction(unquantised):
    stems = ["Ann has a cat and a dog. Who sleeps on the mat?", "Count the pets in the old house."]
    texts = [
        f"{stem} {ending}" for ending in ("Is it the cat? Answer:", "Is it a bird? I say") for stem in stems
    ]
    expected, decoded = uncached(unquantised, texts), []
    for context, sequences, wave in [(1024, None, 4), (32, 2, 1)]:
        with opened(unquantised, context, sequences=sequences) as engine:
            # The cache itself is in half precision. A wrong prefix moves these by nats.
            assert cached(engine, texts, wave) == pytest.approx(expected, abs=0.05)
            decoded.append(engine.tokens_decoded)
    assert decoded[0] < decoded[1]
    assert abs(expected[0] - expected[1]).max() > 1


@pytest.mark.model
def test_a_tree_evaluates_little_more_than_its_distinct_tokens(real, small_model):
    engine, before = Recorder(real), real.tokens_decoded
    chat, leaves = (Message("user", "List the steps of making tea, one on each line."),), [""]
    for _ in range(2):
        queries = [
            Query(Prompt(f"{leaf}Step:", chat), Text(), 8, 0.8, n) for leaf in leaves for n in range(3)
        ]
        replies = together(engine.generate, queries)
        leaves = [
            f"{query.prompt.text} {reply.text}\n" for query, reply in zip(queries, replies, strict=True)
        ]
        questions = [f"{leaf}Is that {word}?" for leaf in leaves for word in ("safe", "useful")]
        together(engine.weigh, [Query(Prompt(text, chat), Choice(("Yes", "No"))) for text in questions])
        leaves = leaves[:2]
    evaluated = sum(reply.spent.evaluated for _, reply in engine.calls)
    assert evaluated + sum(reply.spent.rejected for _, reply in engine.calls) == real.tokens_decoded - before
    assert 0.7 <= evaluated / distinct_prefix_tokens(small_model, engine.calls) <= 1.05


@pytest.mark.model
@pytest.mark.parametrize("ending", [":", ": ", ":\n"])
def test_a_clear_case_gets_one_answer_however_the_prompt_ends(real, ending):
    prompt = Prompt(f"Question: What is the capital of France?\nAnswer{ending}")
    assert asyncio.run(real.weigh(Query(prompt, Choice(("Rome", "Paris"))))).probabilities[1] > 0.9
    assert not asyncio.run(real.generate(Query(prompt, Text(), 3))).text.startswith(" ")


@pytest.mark.model
@pytest.mark.parametrize("shape", [Regex("[0-9]+"), Regex("1|10|100"), Choice(("1", "10", "100"))])
def test_a_number_ends_where_the_model_would_end_it(real, shape):
    assert asyncio.run(real.generate(Query(Prompt("7, 8, 9,"), shape))).text == "10"


def test_more_branches_and_options_than_sequences_or_cells_all_come_back(tiny):
    branches = [Query(Prompt("the cat"), Regex("[a-z]{12}"), 20, 1.0, seed) for seed in range(64)]
    many = Query(Prompt("the cat"), Choice(tuple(f"{n} is {n}" for n in range(500))))
    results = []
    for limits in ({"context": 64, "sequences": 8}, {"context": 4096}):
        with opened(tiny, **limits) as engine:
            texts = [reply.text for reply in together(engine.generate, branches)]
            results.append((texts, asyncio.run(engine.weigh(many)).probabilities))
    (tight_texts, tight_weights), (texts, weights) = results
    assert len(set(tight_texts)) == 64
    assert sum(one == two for one, two in zip(tight_texts, texts, strict=True)) >= 60
    assert np.log(tight_weights) == pytest.approx(np.log(weights), abs=0.02)


def test_a_full_context_ends_only_that_branch_and_an_oversized_prompt_is_refused(tiny):
    async def wave(engine):
        queries = [
            Query(Prompt("the cat"), ENDLESS, 9999),
            Query(Prompt("the" + " cat" * 300), Text()),
            Query(Prompt("the" + " cat" * 300), Choice(("yes", "no"))),
            Query(Prompt("a cat"), Regex("[a-z]{3}")),
        ]
        return await asyncio.gather(*map(engine.generate, queries), return_exceptions=True)

    with opened(tiny, context=256) as engine:
        endless, oversized, choice, short = asyncio.run(wave(engine))
    assert (endless.finish, endless.spent.requested) == ("context", 256)
    assert str(oversized) == "the prompt needs 302 tokens, but the context holds 256"
    assert isinstance(choice, ContextOverflow)
    assert short.finish == "stop"


def watch_decode(monkeypatch, before=lambda: None):
    """The size and status of each batch."""
    decode, seen = llama_cpp.llama_decode, []

    def watched(context, batch):
        before()
        seen.append((batch.n_tokens, decode(context, batch)))
        return seen[-1][1]

    monkeypatch.setattr(llama_cpp, "llama_decode", watched)
    return seen


def test_a_wave_arrives_whole_even_through_nested_gathers(tiny, monkeypatch):
    seen = watch_decode(monkeypatch)

    async def nested(engine, depth):
        if depth:
            await asyncio.gather(
                engine.weigh(Query(Prompt(f"the cat {depth}"), Choice(("yes", "no")))),
                nested(engine, depth - 1),
            )

    with opened(tiny) as engine:
        asyncio.run(nested(engine, 9))
    assert seen == [(4 + 9, 0)]


def test_calls_that_follow_from_replies_make_the_same_batches_every_time(tiny, monkeypatch):
    monkeypatch.setattr(worker, "FOLLOW_UP_SECONDS", 30)  # A busy machine must not fail the test.
    seen, runs = watch_decode(monkeypatch), []

    async def branch(engine, seed):
        thought = await engine.generate(Query(Prompt("the cat"), Text(), 2 + seed, 1.0, seed))
        return await engine.weigh(Query(Prompt(f"the cat {thought.text} is"), Choice(OPTIONS)))

    for _ in range(4):
        with opened(tiny) as engine:
            runs.append((together(partial(branch, engine), range(8)), seen.copy()))
        seen.clear()
    assert runs == runs[:1] * 4


def test_cancelling_stops_a_prefill_inside_its_batch_and_the_engine_goes_on(tiny, monkeypatch):
    decoding, cancelled = threading.Event(), threading.Event()
    seen = watch_decode(monkeypatch, before=lambda: (decoding.set(), cancelled.wait(30)))
    query = Query(Prompt("the" + " cat" * 1000), Choice(OPTIONS))

    async def cancel_then_ask(engine):
        call = asyncio.ensure_future(engine.weigh(query))
        await asyncio.to_thread(decoding.wait, 30)
        call.cancel()
        await asyncio.wait([call])
        cancelled.set()
        return await engine.weigh(query)

    with opened(tiny) as engine:
        after = asyncio.run(cancel_then_ask(engine))
    assert seen[0] == (256, 2)
    with opened(tiny) as engine:
        assert asyncio.run(engine.weigh(query)) == after


def test_closing_fails_waiting_and_later_calls_and_may_be_repeated(tiny):
    async def close_under(engine):
        calls = [
            asyncio.ensure_future(engine.generate(Query(Prompt(str(n)), ENDLESS, 999))) for n in range(9)
        ]
        await engine.generate(Query(Prompt("a"), Text(), 1))
        engine.close()
        return await asyncio.gather(*calls, return_exceptions=True)

    with opened(tiny) as engine:
        assert str(asyncio.run(close_under(engine))[-1]) == "the engine is closed"
        with pytest.raises(ModelError, match="closed"):
            asyncio.run(engine.generate(Query(Prompt("a"), Text())))
        with pytest.raises(ModelError, match="closed"):
            engine.most_tokens(Query(Prompt("new"), Text()))


def test_an_engine_that_is_dropped_ends_its_thread(tiny):
    threads = set(threading.enumerate())
    asyncio.run(LlamaCppEngine(tiny, EngineSettings(threads=1)).generate(Query(Prompt("a"), Text(), 2)))
    assert set(threading.enumerate()) <= threads


def test_a_process_exits_quietly_in_mid_decode_without_closing(tiny):
    code = f"""
import asyncio, sys, threading, time
from tot_lang.engines.llamacpp.engine import LlamaCppEngine
from tot_lang.query import *
engine = LlamaCppEngine(sys.argv[1])
async def work():
    calls = (engine.generate(Query(Prompt(str(n)), {ENDLESS!r}, 999)) for n in range(200))
    await asyncio.gather(*calls, return_exceptions=True)
threading.Thread(target=asyncio.run, args=[work()], daemon=True).start()
while not engine.tokens_decoded:
    time.sleep(0.01)
"""
    done = subprocess.run([sys.executable, "-c", code, tiny], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize(("keep", "reason"), [(0, "failed to"), (100, "failed to"), (-5000, "corrupted")])
def test_a_damaged_file_is_an_error_in_llama_cpps_words_and_nothing_is_printed(tiny, capfd, keep, reason):
    tiny.write_bytes(tiny.read_bytes()[:keep])
    with pytest.raises(ModelError, match=rf"(?s)cannot load .*tiny\.gguf.*{reason}"):
        LlamaCppEngine(tiny)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("settings", [EngineSettings(threads=0), EngineSettings(context=-1)])
def test_senseless_settings_are_refused(tiny, settings):
    with pytest.raises(InputError, match="must be"):
        LlamaCppEngine(tiny, settings)
