"""Confidence, from likelihood and agreement, and its calibration."""

import random

import pytest

from tests.scripted import Scripted, in_turn, search
from tot_lang.analysis.statistics import auroc, ece
from tot_lang.learning.calibration import calibrated, fit_calibration
from tot_lang.query import Completion

AT_ONCE = {"steps": []}


def choosing(weights, reasoning=AT_ONCE, **answer):
    engine = Scripted(judge=lambda prompt: weights)
    return search(engine, reasoning, {"conclusion": {"choice": list(weights)}, **answer})[0]


def writing(*replies, **answer):
    engine = Scripted(in_turn(*(Completion(text, logprob=logprob) for text, logprob in replies)))
    return search(engine, {"steps": [], "search": {"branches": len(replies), "max_iterations": 1}}, answer)[0]


@pytest.mark.parametrize("branches", [1, 3, "all"])
def test_an_option_is_trusted_as_far_as_it_is_likely_however_many_are_drawn(branches):
    result = choosing({"a": 5, "b": 2, "c": 2, "d": 1}, AT_ONCE | {"search": {"branches": branches}})
    assert (result.answer, result.confidence) == ("a", pytest.approx(0.5))


def test_options_that_give_one_answer_add_up():
    result = choosing({"a": 4, "A": 3, "b": 3}, callback_fn=str.lower)
    assert (result.answer, result.confidence) == ("a", pytest.approx(0.7))


def test_a_doubt_about_one_option_moves_its_probability_to_the_others():
    result = choosing({"a": 5, "b": 4, "c": 1}, reward={"a": 0.1, "b": 1, "c": 0.5}.get)
    assert (result.answer, result.confidence) == ("b", pytest.approx(0.4 / 0.6))


def test_lines_that_all_end_in_a_doubtful_option_are_not_certain():
    thinking = {"steps": [{}], "search": {"width": 3, "stop": "exhaust", "widen": False}}
    doubtful, sure = (choosing({"a": weight, "b": 1}, thinking).confidence for weight in (1.1, 99))
    assert doubtful < 0.55 < sure < 0.9


def test_likelihood_and_agreement_each_raise_it_and_equal_samples_leave_doubt():
    unlikely, single = (writing(("7", logprob)).confidence for logprob in (-1, -0.01))
    split = writing(("7", -0.01), ("8", -0.01), ("9", -0.01)).confidence
    equal = writing(*[("7", 0.0)] * 8).confidence
    assert unlikely < split < single < equal < 0.95


def test_rejected_samples_count_against_the_one_that_passed():
    odd = {"items": [{"call": lambda result: result == "7"}]}
    assert writing(("7", -0.1), ("8", -0.1), validation=odd).confidence < writing(("7", -0.1)).confidence


def test_a_server_without_likelihoods_has_only_agreement():
    assert writing(("7", None)).confidence is None
    assert writing(("7", None), ("7", None), ("8", None)).confidence == pytest.approx(0.6)


def test_calibration_moves_the_log_odds_before_min_confidence_looks():
    line = {"slope": 2, "shift": -1.0986}  # Odds of 3 become 9, and then 3 again; odds of 1 become 1/3.
    assert choosing({"a": 3, "b": 1}, calibration=line).confidence == pytest.approx(0.75, abs=1e-4)
    result = choosing({"a": 2, "b": 1, "c": 1}, calibration=line, min_confidence=0.4)
    assert (result.status, result.confidence) == ("no_answer", pytest.approx(0.25, abs=1e-4))


def test_a_fitted_line_cures_overconfidence_and_keeps_the_order():
    draw = random.Random(0)
    chances = [draw.uniform(0.05, 0.95) for _ in range(2000)]
    answers = [(calibrated(chance, 2, 1.5), draw.random() < chance) for chance in chances]
    line = fit_calibration(answers[:200])
    cured = [(calibrated(confidence, *line), right) for confidence, right in answers[200:]]

    def order(pairs):
        return auroc(*([c for c, right in pairs if right is wanted] for wanted in (True, False)))

    assert ece(cured) < 0.1 and ece(answers[200:]) > 0.15
    assert order(cured) == pytest.approx(order(answers[200:]))


def test_a_few_answers_that_are_all_right_give_no_certainty():
    assert 0.7 < calibrated(0.7, *fit_calibration([(0.7, True)] * 8)) < 0.96
