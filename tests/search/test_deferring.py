"""Vital and fatal questions are asked only of thoughts that could be selected."""

import random

import pytest

from tests.scripted import Scripted, search
from tot_lang.narration import fate
from tot_lang.query import Completion, Spent
from tot_lang.search.evaluate.deferred import UNASKED


def fickle(survival):
    def write(prompt, seed):
        return Completion(f"thought {seed}", logprob=-random.Random(seed).random(), spent=Spent(1, 1, 1))

    def judge(prompt):
        luck = random.Random(prompt).random()
        if "It helps." in prompt:
            return 5
        if "Sound?" in prompt:
            return float(luck < survival)
        return float(luck > (survival if "Circular?" in prompt else 0.8))

    return Scripted(write, judge)


def grow(engine, strategy, seed=0, **more):
    reasoning = {
        "graded": {"items": [{"likelihood": True}]},
        "vital": {"items": ["Sound?"]},
        "fatal": {"items": ["Circular?"]},
        "search": {"strategy": strategy, "width": 2, "branches": 5, "max_iterations": 6, "stop": "exhaust"},
    }
    result, tree = search(engine, reasoning | more, seed=seed)
    selections = [query.prompt.flat() for query in engine.queries if query.role == "generate"]
    return result, tree, selections


@pytest.mark.parametrize("strategy", ["beam", "best_first"])
@pytest.mark.parametrize("survival", [0.3, 0.6, 0.9])
@pytest.mark.parametrize("seed", range(8))
def test_the_same_leaves_are_grown_as_when_every_question_is_asked(strategy, survival, seed, monkeypatch):
    sparing, thorough = fickle(survival), fickle(survival)
    result, _, grown = grow(sparing, strategy, seed)
    for module in ("evaluate.scoring", "strategies.search"):
        monkeypatch.setattr(f"tot_lang.search.{module}.deferred_questions", lambda run: [])
    expected, _, expected_grown = grow(thorough, strategy, seed)
    assert grown == expected_grown
    assert (result.answer, result.path, result.stopped_by) == (
        expected.answer,
        expected.path,
        expected.stopped_by,
    )
    assert set(sparing.prompts()) <= set(thorough.prompts())


def test_only_the_selected_are_asked_while_they_live():
    engine = fickle(survival=1.0)
    _, tree, _ = grow(engine, "beam")
    thoughts = [node for node in tree.walk() if node.kind == "thought"]
    assert len(engine.prompts("Sound?")) <= 2 * 6 < len(thoughts)
    for node in thoughts:
        assert not node.children or {"Sound?", "Circular?"} <= {one.label for one in node.judgements.values()}


@pytest.mark.parametrize(
    "more", [{"graded": {"items": ["It helps."]}}, {"revise": {"max": 1}}, {"novelty": True}]
)
def test_all_are_asked_where_a_death_would_spare_a_question_or_change_the_tree(more):
    engine = fickle(survival=1.0)
    _, tree, _ = grow(engine, "beam", **more)
    assert len(engine.prompts("Sound?")) == sum(node.kind == "thought" for node in tree.walk())


def test_a_thought_that_was_not_asked_says_so_and_is_never_the_best_line():
    product = {"items": [{"likelihood": True}], "along_path": "product"}
    never = {"items": [lambda thought: False]}
    result, tree, _ = grow(fickle(survival=0.8), "beam", graded=product, stopping=never)
    thoughts = [node for node in tree.walk() if node.kind == "thought"]
    unasked = [node for node in thoughts if "Sound?" not in {one.label for one in node.judgements.values()}]
    assert unasked and unasked == [node for node in thoughts if UNASKED in fate(node)]
    assert result.path and not {node.text for node in unasked} & set(result.path)
    assert {node.score for node in thoughts if node.stage == "pruned"} == {None}
