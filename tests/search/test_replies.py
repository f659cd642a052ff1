"""What becomes of replies that are cut, repeated or the only one."""

from dataclasses import dataclass

import pytest

from tests.scripted import Scripted, in_turn, search
from tot_lang import TreeOfThoughts
from tot_lang.query import Completion

CUT = Completion("The dose is safe for adults, unless they", "length")
WHOLE = "The dose is safe for adults, unless they are pregnant."
ONE = {"steps": [], "search": {"branches": 1}}


@pytest.mark.parametrize("reasoning", [ONE, {"steps": [{}], "search": {"branches": 1, "widen": False}}])
def test_a_reply_that_is_always_cut_is_no_thought_and_no_answer(reasoning):
    result, _ = search(Scripted(lambda prompt, seed: CUT), reasoning)
    assert (result.status, result.path) == ("no_answer", [])
    assert "cut off unfinished" in result.evidence


def test_a_cut_reply_is_written_again_with_more_room():
    result, _ = search(engine := Scripted(in_turn(CUT, WHOLE)), ONE)
    assert (result.answer, [query.max_tokens for query in engine.queries]) == (WHOLE, [64, 256])


def test_a_cut_explanation_is_left_out():
    result, _ = search(Scripted(in_turn("4", CUT)), ONE, explain=True)
    assert (result.explanation, len(result.notices)) == (None, 1)


def test_one_branch_with_no_steps_is_greedy():
    search(engine := Scripted(), ONE)
    assert [query.temperature for query in engine.queries] == [0]


@pytest.mark.parametrize("section", ["reasoning", "answer"])
def test_a_revision_that_repeats_itself_does_not_use_up_the_revisions(section):
    engine, check = Scripted(in_turn("bad", "bad", "worse", "good")), {"items": [lambda text: text == "good"]}
    reasoning, answer = dict(ONE), {"validation": check}
    if section == "reasoning":
        reasoning |= {"steps": [{}], "vital": check, "search": {"branches": 1, "widen": False}}
    (reasoning if section == "reasoning" else answer)["revise"] = {"max": 2}
    assert search(engine, reasoning, answer)[0].answer == "good"
    assert [prompt.count("bad") for prompt in engine.prompts()[:4]] == [0, 1, 1, 1]
    assert engine.queries[2].temperature > 0


def test_a_model_that_only_repeats_itself_is_given_up():
    answer = {"validation": {"items": [lambda text: False]}, "revise": {"max": 50}}
    assert search(Scripted(in_turn("bad")), ONE, answer)[0].usage.calls == 5


def test_ten_thousand_branches_are_a_number():
    tree = TreeOfThoughts(
        reasoning={"search": {"branches": 10_000}, "budget": {"nodes": 5}}, model=Scripted()
    )
    assert tree("x").stopped_by == "nodes"


def test_options_agree_only_when_equal():
    options = ["The owl is leftmost", "The owl is rightmost", "the owl is leftmost", "Cannot be determined"]
    answer = {
        "conclusion": {"choice": options},
        "reward": lambda text: 0.3 if text == options[-1] else 0.2,
        "choose": "agreement",
    }
    assert search(Scripted(), {"steps": [], "search": {"branches": "all"}}, answer)[0].answer == options[-1]


@dataclass
class Record:
    total: int
    steps: list


@pytest.mark.parametrize(
    "callback",
    [
        lambda text, thoughts: {"total": int(text), "steps": thoughts},
        lambda text, thoughts: Record(int(text), thoughts),
    ],
)
def test_a_callback_that_builds_a_record_still_gets_a_vote(callback):
    engine = Scripted(in_turn("a", "b", "c", "4", "7", "7"))
    reasoning = {"steps": [{}], "search": {"width": 3, "max_iterations": 2}}
    result, tree = search(engine, reasoning, {"callback_fn": callback, "choose": "agreement"})
    assert (tree.finished.answer["total"], len(result.answers)) == (7, 3)


def test_revise_branches_limits_how_many_rejected_siblings_are_revised():
    answer = {"validation": {"items": [lambda text: False]}, "revise": {"max": 1, "branches": 2}}
    result, _ = search(Scripted(), {"steps": [], "search": {"branches": 5, "widen": False}}, answer)
    assert result.usage.calls == 5 + 2
