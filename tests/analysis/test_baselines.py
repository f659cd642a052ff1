"""Each baseline is fair to the tree, and the tree to it."""

import asyncio
from pathlib import Path

import pytest

import tot_lang
from tests.analysis.studies import tot
from tests.scripted import Scripted, write_tree
from tot_lang.analysis import baselines
from tot_lang.analysis.scorecard import evaluate
from tot_lang.api.tree_of_thoughts import program_of
from tot_lang.query import Regex
from tot_lang.store import read_tree_of


def test_plain_is_one_greedy_reply_to_the_same_prompt_in_the_same_shape():
    engine = Scripted(lambda prompt, seed: "4")
    initial = {"examples": [{"inputs": {"arg": "1 + 1"}, "thoughts": ["Add."], "answer": "2"}]}
    answer = {
        "conclusion": {"regex": "[0-9]"},
        "callback_fn": int,
        "validation": {"items": [lambda n: False]},
    }
    reasoning = {"steps": [{}], "search": {"max_iterations": 2}}
    tree = tot_lang.TreeOfThoughts(initial, reasoning, answer, model=engine, runs=None)
    card = evaluate(tree, [{"arg": "2 + 2", "answer": 4}], baselines=True)
    assert (card.correct, card.baselines["plain"].problems[0].answer) == (0, 4)
    (query,) = (
        one for one in engine.queries if one.prompt.text == "1 + 1\nAdd.\nAnswer: 2\n\n2 + 2\nAnswer:"
    )
    assert (query.shape, query.temperature) == (Regex("[0-9]"), 0)


@pytest.mark.parametrize("step", [{"regex": "[0-9]"}, {"call": lambda thought: 4}])
@pytest.mark.parametrize(
    "conclusion", [{"choice": ["${thought}"]}, {"choice": ["${thought}", "none"]}, {"span": "${thought}"}]
)
def test_plain_can_be_right_where_the_conclusion_is_made_of_the_last_thought(step, conclusion):
    engine = Scripted(lambda prompt, seed: "4")
    tree = tot_lang.TreeOfThoughts(
        None, {"steps": [step]}, {"conclusion": conclusion}, model=engine, runs=None
    )
    assert evaluate(tree, [{"arg": "2 + 2", "answer": 4}], baselines=["plain"]).baselines["plain"].correct


def test_plain_has_no_answer_for_a_row_without_options():
    initial, answer = {"inputs": {"options": "list[str]"}}, {"conclusion": {"choice": "${options}"}}
    tree = tot_lang.TreeOfThoughts(initial, {"steps": []}, answer, model="random", runs=None)
    rows = [{"options": options, "answer": "a"} for options in ([], ["a"])]
    assert evaluate(tree, rows, baselines=["plain"]).baselines["plain"].correct == 1


def test_a_model_that_says_nothing_to_bare_text_is_asked_in_its_chat_template():
    engine = Scripted(lambda prompt, seed: "4" if "[user]" in prompt else "")
    tree = tot_lang.TreeOfThoughts(None, {"steps": []}, model=engine, runs=None, max_iterations=1)
    card = evaluate(tree, [{"arg": "2 + 2", "answer": 4}], baselines=["plain"])
    assert {arm: one.correct for arm, one in card.baselines.items()} == {"plain": 1}


def test_a_chain_has_only_the_keys_that_it_names(monkeypatch):
    reasoning = {"steps": [{"prompt": "So: ", "history": False}], "novelty": True, "plan": {"criteria": 2}}
    tree = tot_lang.TreeOfThoughts(None, reasoning, {"refute": True}, model="random")
    # A key that the list does not name stands for one that is added later.
    monkeypatch.setitem(baselines._KEPT, "reasoning.steps", "prompt")
    spec = program_of(baselines.plain(tree)).spec
    assert (spec.reasoning.steps[0].prompt, spec.reasoning.steps[0].history) == ("So: ", True)
    assert (spec.reasoning.novelty, spec.reasoning.plan.criteria, spec.answer.refute) == (False, 0, None)


def test_each_arm_gets_a_new_engine_and_a_problem_has_its_runs_seconds(monkeypatch, capsys):
    engines = []

    def open_engine(name, *settings):
        engines.append(Scripted(lambda prompt, seed: "1"))
        engines[-1].delay = lambda query: 0.01
        return engines[-1]

    monkeypatch.setattr("tot_lang.api.shared.open_engine", open_engine)
    Path("data.csv").write_text("arg,answer\na,1\nb,1\n")
    found = tot(capsys, "eval", write_tree(reasoning="steps: []"), "data.csv", "--baselines")
    assert len(engines) == 5
    for problem in found["problems"]:
        assert problem["seconds"] == read_tree_of(Path(problem["run"])).usage.seconds


def test_the_vote_evaluates_as_much_as_the_tree_and_pays_for_the_prompt_once():
    engine = Scripted(lambda prompt, seed: "1" if prompt.endswith("Answer:") else f"{seed} is a fine thought")
    reasoning = {"steps": [{}], "search": {"branches": 12, "width": 12, "widen": False}}
    tree = tot_lang.TreeOfThoughts({"preamble": "Long. " * 300}, reasoning, model=engine, runs=None)
    card = evaluate(tree, [{"arg": "q", "answer": 1}], baselines=["vote"])
    (own,), (vote,) = card.problems, card.baselines["vote"].problems
    assert own.tokens_own <= vote.tokens_own < own.tokens_own * 1.1
    assert vote.lines >= 8


@pytest.mark.parametrize(
    ("reply", "answer"), [("19 - 14 = 5", 5), ("14 - 19 = -5 hats.", -5), ("$1,200.50", 1200.5), ("no", "no")]
)
def test_where_a_world_answers_a_plain_reply_is_read_by_its_last_number(reply, answer):
    tree = tot_lang.load("word_problem", model=Scripted(lambda prompt, seed: reply), runs=None)
    tree = tree.using(overrides={"reasoning.search.max_iterations": 1})
    row = {"problem": "Ann has 19 hats and loses 14. How many are left?", "answer": 5}
    (plain,) = evaluate(tree, [row], baselines=["plain"]).baselines["plain"].problems
    assert (plain.answer, plain.correct) == (answer, answer == 5)


def test_the_vote_joins_answers_that_same_by_finds_equal():
    written = iter(["lone", "ab", "ba", "aab", *(f"other {'x' * n}{n}" for n in range(99))])
    engine = Scripted(lambda prompt, seed: next(written))
    answer = {"same_by": lambda result: set(result)}
    chain = baselines.for_voting(
        tot_lang.TreeOfThoughts(None, {"steps": []}, answer, model=engine, runs=None)
    )
    vote = asyncio.run(baselines.vote(chain, {"arg": "say"}, 20))
    assert len(vote.chains) >= 4 and (vote.winner.answer, vote.share) == ("ab", 3 / len(vote.chains))


def test_a_chain_keeps_the_steps_that_are_code_or_each_of_a_list():
    steps = [{"each": "${words}", "prompt": "${item}: "}, {"call": lambda thought: "checked", "timeout": 5}]
    initial = {"inputs": {"words": "list[str]"}}
    tree = tot_lang.TreeOfThoughts(initial, {"steps": steps}, model=Scripted(lambda *_: "so"), runs=None)
    assert baselines.plain(tree)(words=["a", "b"]).path == ["so", "so", "checked"]
