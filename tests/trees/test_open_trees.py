"""open_question, writing and decision."""

import re
import zlib

import pytest

from tests.scripted import Scripted
from tot_lang import InputError, load
from tot_lang.tree import Tree

OPTIONS = ["Rent", "Buy", "Wait"]
FACTS = ["Money is short.", "We move next year.", "The door is red."]


def test_open_question_rolls_out_over_several_actions_and_is_never_verified():
    tree = Tree()
    result = load(
        "open_question",
        model=Scripted(lambda prompt, seed: f"thought {seed or zlib.crc32(prompt.encode())}"),
        runs=None,
        on_event=tree.apply,
    )("Why?")
    assert (result.status, result.stopped_by, tree.root.visits) == ("unverified", "rollouts", 8)
    assert len({node.action for node in tree.walk()} - {None}) >= 4
    assert 0 < result.confidence <= 1


def test_writing_plans_votes_writes_and_votes():
    plans, passages = iter(["dull", "bold", "flat"]), iter(["Weak.", "Poor.", "Fine. Cut off in the mid"])

    def judge(prompt):
        return {
            letter: 9 if text[:4] in ("bold", "Fine") else 1
            for letter, text in re.findall(r"^([A-C])\. (.*)", prompt, re.M)
        }

    engine = Scripted(lambda prompt, seed: next(plans if prompt.endswith("Plan: ") else passages), judge)
    result = load("writing", model=engine, runs=None)("A story.")
    assert (result.answer, result.status, result.path[0]) == ("Fine.", "unverified", "bold")
    assert len(engine.prompts("Plan: bold\nPassage: ")) == 3


def test_decision_holds_every_option_to_every_fact_and_lists_its_assumptions():
    asked = []

    def judge(prompt):
        if not (found := re.search(r'Fact: (.*)\nSkeptic: For "(.*)", this fact is $', prompt)):
            return {"Buy": 8, "Rent": 1, "Wait": 1}
        asked.append(found.groups())
        is_good = found[2] == "Rent" and found[1] != FACTS[2]
        return {"good" if is_good else "bad": 1}

    engine = Scripted(
        lambda prompt, seed: "it is cheap" if prompt.endswith("Advocate: ") else "rents stay low.", judge
    )
    result = load("decision", model=engine, runs=None)("Where to live?", OPTIONS, FACTS)
    assert sorted(asked) == sorted((fact, option) for fact in FACTS for option in OPTIONS)
    assert (result.answer.option, result.status, len(result.answers)) == ("Rent", "unverified", 3)
    assert result.answer.assumptions[:2] == ["rents stay low.", '"The door is red." is outweighed.']


def test_decision_needs_options_to_choose_between():
    with pytest.raises(InputError, match="from 2 to 20 different options, not 1"):
        load("decision", model="random", runs=None)("Which?", ["Rent", "Rent"], FACTS)


@pytest.mark.model
def test_open_question_runs_on_the_real_model(small_model):
    sizes = {"reasoning.search.rollouts": 2, "reasoning.search.branches": 2, "reasoning.search.max_depth": 1}
    with load("open_question", model=small_model, runs=None, overrides=sizes) as ask:
        result = ask("What is the capital of France?")
    assert result.status == "unverified"
    assert "Paris" in result.answer
