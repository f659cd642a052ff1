"""Whole runs on the embedded engine."""

import asyncio
import json

import pytest

from tests.engines.prefixes import Recorder, distinct_prefix_tokens
from tests.scripted import shape_of
from tot_lang import InputError, TreeOfThoughts, load
from tot_lang.cli.flags.trees import STARTERS
from tot_lang.cli.main import main
from tot_lang.engines.base import EngineSettings
from tot_lang.engines.llamacpp.engine import LlamaCppEngine
from tot_lang.tree import Tree

pytestmark = pytest.mark.model

JUDGED = {
    "thought": {"prompt": "- ", "max_tokens": 8},
    "graded": {"items": ["It helps.", {"vote": "Which helps most?", "rounds": 1}]},
    "stopping": {"items": [lambda thought, thoughts: len(thoughts) == 2]},
    "search": {"strategy": "beam", "width": 2, "branches": 2},
}
SHORT = {"conclusion": {"max_tokens": 6}, "validation": {"items": [{"ask": "Is it so?", "advisory": True}]}}


@pytest.fixture
def engine(small_model):
    engine = LlamaCppEngine(small_model, EngineSettings())
    yield engine
    engine.close()


@pytest.mark.parametrize("chat", [False, True])
def test_a_run_evaluates_each_distinct_prefix_about_once(engine, small_model, chat):
    recorder = Recorder(engine)
    result = TreeOfThoughts({"chat": chat}, JUDGED, SHORT, model=recorder, runs=None)("How do I boil an egg?")
    assert result.status == "unverified"
    assert result.usage.tokens_evaluated + result.usage.tokens_rejected == engine.tokens_decoded
    assert result.usage.tokens_evaluated <= 1.05 * distinct_prefix_tokens(small_model, recorder.calls)
    assert result.usage.tokens_requested > 2 * result.usage.tokens_evaluated


def test_a_seed_reproduces_a_run(small_model):
    def grown(seed):
        tree, reasoning = Tree(), {"steps": [{"max_tokens": 6}], "graded": {"items": [{"likelihood": True}]}}
        with TreeOfThoughts(
            {}, reasoning, SHORT, model=small_model, runs=None, seed=seed, on_event=tree.apply
        ) as ask:
            ask("Once upon a time,")
        return shape_of(tree)

    assert grown(1) == grown(1) != grown(2)


def test_a_full_context_ends_only_its_branch_and_an_oversized_root_is_refused(small_model):
    tree = Tree()
    endless = {
        "steps": [{"regex": "(la ){200}", "max_tokens": 500}],
        "search": {"branches": 1, "max_iterations": 1},
    }
    with TreeOfThoughts({}, endless, model=small_model, context=128, runs=None, on_event=tree.apply) as sing:
        assert sing("Sing.").status == "no_answer"
        assert "context ran out" in tree.nodes["0.1"].reason
        with pytest.raises(InputError, match=r"needs \d+ tokens, but the context holds 128"):
            sing("word " * 300)


def test_sixteen_searches_share_one_model_while_one_is_cancelled(engine):
    words = [f"{letter}{number}" for letter in "abcd" for number in range(4)]
    reasoning = {"steps": [{"regex": "[a-z]{2,6}", "max_tokens": 8}], "search": {"branches": 1}}
    echo = TreeOfThoughts(
        {"inputs": {"word": str}, "prepare": lambda word: {"own": [word, word + "!"]}},
        reasoning,
        {"conclusion": {"choice": "${own}"}},
        model=engine,
        runs=None,
    )

    async def all_at_once():
        tasks = [asyncio.create_task(echo.acall(word)) for word in words]
        while not engine.tokens_decoded:
            await asyncio.sleep(0.001)
        tasks[0].cancel()
        return await asyncio.gather(*tasks, return_exceptions=True)

    cancelled, *results = asyncio.run(all_at_once())
    assert isinstance(cancelled, asyncio.CancelledError)
    assert [result.answer.rstrip("!") for result in results] == words[1:]


def test_game24_is_verified(engine):
    result = load("game24", model=engine, runs=None)("1 2 12")
    assert result.status == "verified"
    assert 0 < result.usage.tokens_evaluated < result.usage.tokens_requested


@pytest.mark.parametrize(
    ("kind", "answer"),
    [
        ("classify", "delivery"),
        ("extract", {"quantity": 3, "item": "staplers", "city": "Nairobi"}),
        ("steps", ["apple", "fig", "pear", "plum"]),
        ("world", None),
    ],
)
def test_each_tree_that_tot_new_writes_answers(small_model, capsys, kind, answer):
    assert main(["new", "mine", "--kind", kind]) == 0
    capsys.readouterr()
    assert main(["run", "mine", STARTERS[kind], "--model", str(small_model), "--json", "-q"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["answer"] == answer if answer else result["status"] == "verified"
