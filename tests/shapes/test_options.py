import asyncio
from contextlib import closing

import pytest

from tot_lang.engines.base import EngineSettings
from tot_lang.engines.registry import open_engine
from tot_lang.query import Choice, Prompt, Query, Spent, Weights
from tot_lang.shapes.options import NO_QUESTION, allowing_for_prior, prior_query

UNEQUAL = ("Cheese", "To keep themselves from getting wet when it rains outside")


def asked(text, options=UNEQUAL):
    return Query(Prompt(text), Choice(options, allow_for_prior=True))


def test_each_probability_is_divided_by_its_prior_and_both_are_paid_for():
    async def weigh(query):
        return Weights((0.99, 0.01) if query.prompt == NO_QUESTION else (0.9, 0.1), Spent(10, 4))

    weights = asyncio.run(allowing_for_prior(weigh, asked("Why?\nAnswer:")))
    assert weights.probabilities == pytest.approx((1 / 12, 11 / 12))
    assert weights.spent == Spent(20, 8)


@pytest.mark.parametrize(
    "query",
    [
        asked("Is it?", ("yes", "no")),
        asked(f"Is it {UNEQUAL[0]}, or: {UNEQUAL[1]}?\nAnswer:"),
        asked("Mice?\nAnswer: Cheese\n\nUmbrellas?\nAnswer:"),
        Query(Prompt("A world's moves:"), Choice(UNEQUAL)),
    ],
)
def test_options_that_are_alike_or_shown_need_no_prior(query):
    assert prior_query(query) is None


def test_one_option_that_the_problem_happens_to_name_changes_nothing():
    assert prior_query(asked("Cheese is sold here. Why umbrellas?\nAnswer:"))


@pytest.mark.model
def test_the_sensible_option_wins_whatever_its_length(small_model):
    question = "Question: Why do people carry umbrellas?\nAnswer:"
    with closing(open_engine(str(small_model), EngineSettings(threads=1, context=256))) as engine:
        for options in (UNEQUAL, ("Cheese is made from the milk of cows and goats", "To stay dry")):
            assert asyncio.run(engine.weigh(asked(question, options))).probabilities[1] > 0.5
