"""The local engine's shortcuts: each saves work, and leaves the result as it was."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.engines.random_models import write_model
from tests.engines.test_contract import together
from tests.engines.test_llamacpp import opened, watch_decode
from tests.engines.test_scheduler import ROOMY, Bench, limits, tokens
from tot_lang import TreeOfThoughts
from tot_lang.engines.llamacpp import drafts, ranking
from tot_lang.engines.llamacpp import engine as engine_module
from tot_lang.engines.llamacpp.prompts import Encoded
from tot_lang.engines.llamacpp.trie import Trie
from tot_lang.query import Prompt, Query, Text

VERSE = list(range(100, 140))


def written(prompt, reply, drafting, earlier=()):
    bench = Bench(ROOMY, drafting=drafting)
    if earlier:
        bench.drafts.remember(prompt, earlier)
    task = bench.add(prompt, chain=reply)
    bench.run()
    assert task.result == "finished"
    return len(bench.kv.batches), task.evaluated, task.rejected, bench.kv.cells()


def test_a_copy_of_the_prompt_takes_fewer_batches_and_the_same_tokens():
    assert written([*VERSE, 1], VERSE, drafting=False) == (41, 81, 0, 81)
    assert written([*VERSE, 1], VERSE, drafting=True) == (10, 81, 0, 81)


def test_a_wrong_draft_is_counted_apart_and_leaves_no_cell():
    _, evaluated, rejected, cells = written([*VERSE, 1], [*VERSE[:20], 2, 3], drafting=True)
    assert (evaluated, rejected, cells) == (63, 6, 63)


def test_an_earlier_reply_is_a_source_too():
    assert written([1, 2, 3], VERSE, drafting=True)[0] == 41
    assert written([1, 2, 3], VERSE, drafting=True, earlier=VERSE)[0] == 8


def test_a_full_batch_gets_no_drafts():
    bench = Bench(ROOMY, drafting=True)
    tasks = [bench.add([*VERSE, own], chain=[*VERSE[:9], own]) for own in range(drafts.MOST_REPLIES + 1)]
    bench.run()
    assert (len(bench.kv.batches), sum(task.rejected for task in tasks)) == (11, 0)


@settings(max_examples=150)
@given(st.lists(st.tuples(tokens(3, 6), tokens(1, 6)), min_size=1, max_size=6), limits, st.integers(0, 4))
def test_drafts_give_each_reply_its_own_logits_however_small_the_cache(replies, limits, gap):
    bench, tasks = Bench(limits, drafting=True), []
    for prompt, reply in replies:
        bench.drafts.remember(prompt, [*reply[:3], 0, 0, 0])
        tasks.append(bench.add(prompt, chain=reply))
        bench.run(gap)
    bench.run()
    assert [(task.result, task.error) for task in tasks] == [("finished", None)] * len(tasks)
    assert sum(task.evaluated + task.rejected for task in tasks) == bench.kv.decoded()


@pytest.mark.model
def test_the_real_model_writes_the_same_samples_with_drafts(small_model, monkeypatch):
    line = "SELECT title, price FROM book WHERE author_name = 'jane austen' ORDER BY price\n"
    queries = [Query(Prompt(line * 3), Text(), 30, 0.9, seed) for seed in range(2)]
    batches = watch_decode(monkeypatch)

    def replies():
        batches.clear()
        with opened(small_model) as engine:
            return together(engine.generate, queries), len(batches)

    drafted, fewer = replies()
    monkeypatch.setattr(drafts, "ROOM", 0)
    plain, all_batches = replies()
    assert [(one.text, one.spent.evaluated) for one in drafted] == [
        (one.text, one.spent.evaluated) for one in plain
    ]
    assert fewer < all_batches


def test_a_cut_reply_goes_on_from_its_end_when_it_is_asked_for_with_more_room(tmp_path, monkeypatch):
    monkeypatch.setattr(engine_module, "KEPT_LOGIT_BYTES", 0)
    path = write_model(tmp_path / "tiny.gguf")
    short, long = (Query(Prompt("one two"), Text(stop=()), most, 1.0, 3) for most in (6, 12))
    with opened(path) as engine:
        [straight] = together(engine.generate, [long])
    with opened(path) as engine:
        cut, whole, again = (together(engine.generate, [query])[0] for query in (short, long, short))
    assert (whole.text, whole.logprob) == (straight.text, pytest.approx(straight.logprob, abs=0.01))
    assert (cut.finish, again.text) == ("length", cut.text)
    assert cut.spent.evaluated + whole.spent.evaluated == straight.spent.evaluated


def weighed(options, negligible, seed):
    """On a model of four tokens, whose logits are seeded by the prefix. Also gives the nodes that it ran."""
    routine, ran = ranking.weigh(Trie(), Encoded((0,), "", ()), options, negligible), 0
    try:
        waiting = list(next(routine))
        while True:
            node, ran = waiting.pop(), ran + 1
            logits = 4 * np.random.default_rng([seed, node.depth, *node.tokens()]).standard_normal(4)
            waiting += routine.send((node, logits - np.logaddexp.reduce(logits)))
    except StopIteration as stop:
        return np.array(stop.value.probabilities), ran


@settings(max_examples=150)
@given(st.lists(tokens(1, 5).map(tuple), min_size=2, max_size=20, unique=True), st.integers(0, 99))
def test_options_that_matter_keep_their_odds_and_the_rest_stay_negligible(options, seed):
    (exact, all_nodes), (cut, fewer) = weighed(options, 0.0, seed), weighed(options, 0.05, seed)
    exact, cut = exact / exact.max(), cut / cut.max()
    matter = exact >= 0.05
    assert cut[matter] == pytest.approx(exact[matter])
    assert (cut[~matter] < 0.05).all() and fewer <= all_nodes


def test_the_cut_runs_a_fraction_of_the_nodes():
    options = [(a, b, c, 0, 0) for a in range(4) for b in range(4) for c in range(4)]
    assert (weighed(options, 0.0, 1)[1], weighed(options, 0.05, 1)[1]) == (149, 49)


@pytest.mark.model
def test_a_tree_that_cuts_chooses_the_same_for_fewer_tokens(small_model):
    capitals = ["Paris, on the Seine", "Lima, on the Rimac", "Cairo, on the Nile", "Vienna, on the Danube"]
    step = {"prompt": "The capital of ${arg} is", "choice": capitals}
    parts = {}, {"steps": [step]}, {"conclusion": {"choice": ["done"]}}

    def run(negligible):
        overrides = {"reasoning.search": {"branches": 1, "negligible": negligible}}
        with TreeOfThoughts(*parts, model=str(small_model), runs=None, overrides=overrides) as tree:
            result = tree("France")
        return result.path[0], result.usage.tokens_evaluated

    (exact, all_tokens), (cut, fewer) = run(0), run(0.05)
    assert exact == cut == capitals[0] and fewer < all_tokens
