"""Votes, refutation, the discriminator, the tournament and confidence."""

import math
import re

import pytest

from tests.scripted import Scripted, in_turn, search
from tot_lang.query import Weights

PROVES = {"items": [{"call": lambda result: True, "proves": True}]}


def candidates(prompt):
    return dict(re.findall(r"^([A-H])\. (.*)$", prompt, re.MULTILINE))


def voting(judge, texts, **vote):
    engine = Scripted(in_turn(*texts), judge)
    reasoning = {
        "graded": {"items": [{"vote": "Best?", **vote}]},
        "search": {"branches": len(texts), "max_iterations": 1},
    }
    result, tree = search(engine, reasoning)
    return {node.text: node.score for node in tree.root.children}, engine, result


def test_a_vote_finds_the_best_sibling_despite_a_liking_for_the_first_place():
    def biased(prompt):
        return {
            letter: (5 if letter == "A" else 1) * (2 if text == "good" else 1)
            for letter, text in candidates(prompt).items()
        }

    scores, engine, _ = voting(biased, ["bad", "good", "poor"])
    assert scores["good"] > 0.5 > scores["bad"] == pytest.approx(scores["poor"], abs=0.02)
    assert {candidates(prompt)["A"] for prompt in engine.prompts("Candidates")} == {"bad", "good", "poor"}


def test_a_judge_that_only_likes_a_position_gives_a_neutral_tie():
    scores, _, _ = voting(lambda prompt: {"A": 1}, ["a", "b", "c", "d"], rounds=4)
    assert list(scores.values()) == [pytest.approx(0.5)] * 4


def test_many_siblings_vote_in_groups_and_an_only_child_is_not_asked_about():
    scores, engine, _ = voting(lambda prompt: None, [f"t{n}" for n in range(20)], rounds=1)
    assert list(scores.values()) == [pytest.approx(0.5)] * 20
    assert sorted(len(candidates(prompt)) for prompt in engine.prompts("Candidates")) == [6, 7, 7]
    assert voting(lambda prompt: None, ["only"])[0] == {"only": None}


def test_a_vote_without_a_reply_gives_no_score():
    scores, _, result = voting(lambda prompt: Weights(()), ["a", "b"])
    assert scores == {"a": None, "b": None}
    assert "no usable reply" in result.notices[0]


def answering(texts, judge=None, budget=None, **answer):
    engine = Scripted(in_turn(*texts), judge)
    reasoning = {
        "steps": [],
        "search": {"branches": len(texts), "max_iterations": 1, "stop": "exhaust"},
        "budget": budget,
    }
    return (*search(engine, reasoning, answer), engine)


def test_a_refutation_feeds_the_revision():
    def write(prompt, seed):
        return (
            "9 is 3 times 3." if prompt.endswith("Objection:") else "7" if "That is wrong" in prompt else "9"
        )

    engine = Scripted(write, lambda prompt: 0.9 if "Answer: 9" in prompt else 0.1)
    result, tree = search(
        engine, {"steps": [], "search": {"branches": 1}}, {"refute": True, "revise": {"max": 1}}
    )
    assert (result.answer, result.status, tree.nodes["0.1"].reason) == ("7", "unverified", "9 is 3 times 3.")
    assert engine.prompts("Answer: 9\nThat is wrong: 9 is 3 times 3.\nAnswer:")


def test_the_model_is_not_asked_about_what_code_has_proved():
    result, _, engine = answering(
        ["1", "2"], lambda prompt: 1.0, validation=PROVES, refute=True, discriminator=True, tournament=True
    )
    assert (result.status, result.confidence, len(engine.queries)) == ("verified", None, 2)


def trusted(share, lines):
    """The confidence in samples of the scripted engine, whose mean log-probability is -0.5."""
    return pytest.approx(math.sqrt((share * lines + 1) / (lines + 2) * math.exp(-2)))


def test_the_discriminator_weighs_whole_lines_before_the_choice():
    result, tree, _ = answering(
        ["1", "2"], lambda prompt: 0.9 if "Answer: 2" in prompt else 0.3, discriminator=True
    )
    assert (result.answer, result.confidence) == ("2", trusted(0.75, 2))
    assert tree.nodes["0.1"].judgements["discriminator"].value == pytest.approx(0.3)


@pytest.mark.parametrize("entrants", [2, 3, 5, 8])
def test_the_tournament_is_bounded_and_asks_both_orders(entrants):
    def larger(prompt):
        return {
            letter: int(text) * (1.1 if letter == "A" else 1) for letter, text in candidates(prompt).items()
        }

    result, _, engine = answering([str(n) for n in range(1, 11)], larger, tournament={"max": entrants})
    assert (result.answer, result.status) == (str(entrants), "unverified")
    matches = [tuple(candidates(prompt).values()) for prompt in engine.prompts("Candidates")]
    assert len(matches) == 2 * (entrants - 1)
    assert {match[::-1] for match in matches} == set(matches)


def test_the_tournament_keeps_to_the_budget_and_says_so():
    result, _, _ = answering(["1", "2"], budget={"tokens": 70}, tournament=True)
    assert (result.answer, result.usage.tokens_requested <= 70) == ("1", True)
    assert "the tournament was not played out: stopped by tokens" in result.notices


def test_confidence_follows_the_share_of_reward_that_agrees():
    rewards = {"0.5": 0.4, "1/2": 0.3, "3": 0.5}
    by_score, _, _ = answering(list(rewards), reward=rewards.get)
    assert (by_score.answer, by_score.confidence) == ("3", trusted(0.5 / 1.2, 3))
    agreed, _, _ = answering(list(rewards), reward=rewards.get, choose="agreement")
    assert (agreed.answers, agreed.confidence) == (["0.5", "1/2", "3"], trusted(0.7 / 1.2, 3))


def test_equal_samples_each_count_and_full_agreement_upgrades_nothing():
    result, _, _ = answering(["4", "7", "7", "7"], choose="agreement")
    assert (result.answer, result.confidence) == ("7", trusted(0.75, 4))
    result, _, _ = answering(["7", "7", "7"])
    assert (result.confidence, result.status) == (trusted(1, 3), "unverified")
    assert answering(["7"])[0].confidence == trusted(1, 1)


PROSE = [
    "Plants grow toward light.",
    "The physician treated the sick man.",
    "A doctor cared for the ill man.",
]


def test_without_the_extra_prose_is_compared_by_words_and_the_result_says_so():
    result, _, _ = answering([*PROSE, "so the doctor cared for an ill man"], choose="agreement")
    assert (result.answer, result.confidence) == (PROSE[2], trusted(0.5, 4))
    assert "tot_lang[meaning]" in result.notices[0]


@pytest.mark.model
@pytest.mark.usefixtures("sentence_model")
def test_with_the_extra_prose_is_compared_by_meaning():
    result, _, _ = answering([*PROSE, "The doctor did not care for the ill man."], choose="agreement")
    assert (result.answer, result.confidence, result.notices) == (PROSE[1], trusted(0.5, 4), [])


def test_plain_objects_and_unscored_lines_still_agree():
    class Box:
        def __init__(self, text):
            self.text = text.lower()

    result, _, _ = answering(["a", "A", "b"], callback_fn=Box, reward=lambda box: 0.0)
    assert (len(result.answers), result.confidence) == (2, trusted(2 / 3, 3))


def test_same_by_joins_results_that_do_the_same_and_one_that_fails_stands_alone():
    does = {"a": {1, 2}, "b": {2.0, 1.0}, "c": {3}}
    result, _, _ = answering(["c", "x", "y", "a", "b"], same_by=lambda text: does[text], choose="agreement")
    assert result.answers[:2] == ["a", "b"]


@pytest.mark.parametrize(("texts", "calls"), [(["7"], 4), (["4", "7"], 8), (["4", "7"] * 20, 30)])
def test_agreement_stops_once_the_leader_cannot_plausibly_be_overtaken(texts, calls):
    result, _ = search(
        engine := Scripted(in_turn(*texts)), {"steps": [], "search": {"branches": 2}}, {"choose": "agreement"}
    )
    assert (result.usage.calls, result.stopped_by) == (calls, "answer" if calls < 30 else "iterations")
    assert [query.temperature == 0 for query in engine.queries[:3]] == [True, False, False]


def test_below_min_confidence_there_is_no_answer_but_a_proof_needs_none():
    result, _, _ = answering(["1", "2", "3"], min_confidence=0.7)
    assert (result.status, result.answer, result.answers) == ("no_answer", None, [])
    assert result.confidence < 0.7 and "min_confidence is 0.7" in result.evidence
    assert answering(["1", "2", "3"], min_confidence=0.7, validation=PROVES)[0].status == "verified"


def test_with_no_steps_the_grades_are_the_conclusions_and_the_reward_multiplies_them():
    reasoning = {"steps": [], "graded": {"items": [lambda text: int(text) / 10]}}
    _, tree = search(Scripted(in_turn("2", "8", "4")), reasoning, {"reward": lambda text: 0.5})
    assert ([node.score for node in tree.root.children], tree.finished.answer) == ([0.1, 0.4, 0.2], "8")


def test_with_same_by_proved_answers_vote_too():
    answer = {"validation": PROVES, "same_by": len, "choose": "agreement"}
    result, _ = search(Scripted(in_turn("odd", "a", "b", "c")), {"steps": []}, answer)
    assert (len(result.answer), result.status, result.stopped_by) == (1, "verified", "answer")
