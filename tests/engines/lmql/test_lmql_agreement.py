"""The two runtimes on the real model, each with its own copy and cache."""

import re

import numpy as np
import pytest

from tests.engines.test_contract import together
from tot_lang import load
from tot_lang.query import Choice, Message, Prompt, Query, Regex, Text

pytestmark = pytest.mark.model

QUESTION = Prompt("Q: How many legs has a cat?\nA:")
CHAT = Prompt("", (Message("system", "Answer Yes or No."), Message("user", "Is ice cold?")))


def test_judges_and_rankings_agree(small, small_embedded):
    queries = [
        Query(Prompt("Is ice cold? Answer:"), Choice(("Yes", "No", "yes", "no"))),
        Query(CHAT, Choice(("Yes", "No"))),
        Query(Prompt("2 + 2 = 5\nGrade this from 1 to 9: "), Choice(tuple("123456789"))),
        Query(QUESTION, Choice(("4", "40", "400", "2"))),
        Query(QUESTION, Choice(("four", "four legs", "A cat has four legs.", "none at all"))),
    ]
    pairs = zip(together(small.weigh, queries), together(small_embedded.weigh, queries), strict=True)
    for ours, theirs in pairs:
        # llama.cpp's logits drift a little with what else is in a batch.
        assert ours.probabilities == pytest.approx(theirs.probabilities, abs=0.03)
        assert np.argmax(ours.probabilities) == np.argmax(theirs.probabilities)
        assert np.log(ours.probabilities) == pytest.approx(np.log(theirs.probabilities), abs=0.3)
        assert ours.spent.requested == theirs.spent.requested


def test_both_obey_a_shape_that_the_model_would_not_write(small, small_embedded):
    pattern = r"(zebra|[^a-z\s]{2}) \[[0-9]\]"
    queries = [Query(QUESTION, Regex(pattern), 24, 1.0, seed) for seed in range(3)]
    for engine in (small, small_embedded):
        for reply in together(engine.generate, queries):
            assert reply.finish == "stop"
            assert re.fullmatch(pattern, reply.text)


def test_both_write_the_same_likeliest_text(small, small_embedded):
    queries = [
        Query(Prompt("Monday, Tuesday, Wednesday,"), Text((",",)), 6),
        Query(Prompt("2 + 2 = 4\n3 + 3 = 6\n5 + 5 ="), Regex("[0-9]+"), 6),
    ]
    for engine in (small, small_embedded):
        assert [reply.text for reply in together(engine.generate, queries)] == ["Thursday", "10"]


def test_game24_is_solved_and_verified(small_model):
    with load("game24", model=small_model, runtime="lmql", runs=None, threads=1) as solve:
        result = solve("2 3 4")
    assert result.status == "verified"
    assert sorted(re.findall(r"\d+", str(result.answer))) == ["2", "3", "4"]
    assert result.usage.tokens_evaluated > 0


def test_word_problem_gets_the_embedded_engines_answer(small, small_embedded):
    problem = "Ann has 12 apples. She eats 5. How many apples are left?"
    ours, theirs = (load("word_problem", model=one, runs=None)(problem) for one in (small, small_embedded))
    assert ours.status == "unverified"
    assert (ours.answer, ours.evidence) == (theirs.answer, theirs.evidence)
    assert ours.usage.tokens_evaluated > 0
