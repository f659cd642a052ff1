"""Reading hidden states from the embedded engine."""

import asyncio
import shutil
from contextlib import closing

import numpy as np
import pytest

from tests.engines.random_models import write_model
from tests.engines.test_contract import together
from tot_lang.engines.base import EngineSettings
from tot_lang.engines.llamacpp.engine import LlamaCppEngine
from tot_lang.errors import ModelError
from tot_lang.query import Choice, Prompt, Query, Regex
from tot_lang.search.consulting import ConsultingEngine

OPTIONS = ("the cat is", "the cat one", "no", "yes two")
QUERY = Query(Prompt("one two the cat"), Choice(OPTIONS))
LAYERS = (1, 0)


def opened(path):
    return closing(LlamaCppEngine(path, EngineSettings(threads=1, context=256)))


@pytest.fixture
def tiny(tmp_path):
    return write_model(tmp_path / "tiny.gguf")


def read(engine, *options, prompt=QUERY.prompt):
    return asyncio.run(engine.read(Query(prompt, Choice(options)), LAYERS))


def test_states_are_the_same_in_any_company_and_however_they_were_cached(tiny):
    alone = []
    for option in OPTIONS:
        with opened(tiny) as engine:
            alone.append(read(engine, option))
    for is_told in (True, False):
        with opened(tiny) as engine:
            engine.keep_states(LAYERS if is_told else ())
            together(engine.weigh, [Query(Prompt("yes no"), QUERY.shape), QUERY])
            reading = read(engine, *OPTIONS)
        assert np.allclose(reading.last, np.concatenate([one.last for one in alone]), rtol=0.02, atol=0.02)
        assert np.allclose(reading.mean, np.concatenate([one.mean for one in alone]), rtol=0.02, atol=0.02)
    assert not np.allclose(reading.last[0], reading.last[1], rtol=0.02, atol=0.02)


def test_the_mean_is_over_the_texts_own_tokens(tiny):
    with opened(tiny) as engine:
        reading = read(engine, "the", "the cat", "the cat is")
    assert np.allclose(reading.mean[2], reading.last.mean(axis=0), atol=1e-5)


def test_an_option_costs_one_more_token_and_the_run_counts_just_that(tiny):
    with opened(tiny) as engine:
        engine.keep_states(LAYERS)
        weights, reading = asyncio.run(engine.weigh(QUERY)), read(engine, *OPTIONS)
        counted = ConsultingEngine(engine).tokens(Query(QUERY.prompt, QUERY.shape, judge=object()))
        assert reading.spent.evaluated == len(OPTIONS)
        assert read(engine, *OPTIONS).spent.evaluated == 0
    prefixes = {tuple(tokens[: end + 1]) for tokens in counted for end in range(len(tokens))}
    assert len(prefixes) == weights.spent.evaluated + len(OPTIONS)


def test_a_written_text_costs_one_token_at_most_and_keeping_states_changes_no_reply(small_model):
    query = Query(Prompt("The capital of France is"), Regex("[A-Z][a-z]+, which is [a-z]+"))
    with opened(small_model) as engine:
        plain = asyncio.run(engine.generate(query))
    with opened(small_model) as engine:
        engine.keep_states(LAYERS)
        assert asyncio.run(engine.generate(query)) == plain
        assert read(engine, plain.text, prompt=query.prompt).spent.evaluated <= 1


def test_the_fingerprint_follows_the_weights_and_not_the_files_name(tiny, tmp_path):
    moved, changed = shutil.copy(tiny, tmp_path / "moved.gguf"), tmp_path / "changed.gguf"
    content = tiny.read_bytes()
    changed.write_bytes(content[: -len(content) // 8] + bytes(len(content[-len(content) // 8 :])))
    prints = []
    for path in (tiny, moved, changed):
        with opened(path) as engine:
            prints.append(engine.interior.fingerprint)
    assert prints[0] == prints[1] != prints[2]


def test_what_llama_cpp_would_abort_on_is_refused(tiny, tmp_path):
    with opened(tiny) as engine:
        engine.keep_states([99, -1])
        assert asyncio.run(engine.weigh(QUERY)).probabilities
        with pytest.raises(ModelError, match="has layers 0 to 1"):
            asyncio.run(engine.read(QUERY, [2]))
    with opened(write_model(tmp_path / "mamba.gguf", "mamba")) as engine:
        engine.keep_states(LAYERS)
        assert engine.interior is None
        with pytest.raises(ModelError, match="does not show its hidden states"):
            read(engine, "no")
