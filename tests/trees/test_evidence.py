import json
import math
import random
from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pytest

from tot_lang import InputError, load
from tot_lang.cli.main import main

TWO_TESTS = {"prevalence": 0.01, "sensitivities": [0.9, 0.9], "false_positive_rates": [0.05, 0.05]}


@pytest.fixture(scope="module")
def weigh():
    with load("evidence", model="no-such-model.gguf", runs=None) as tree:
        yield lambda **changes: tree(**TWO_TESTS | changes)


def corner_chances(rates, results):
    """The chance of `results` at each vertex of the joint distributions that have these marginals."""
    outcomes = list(product([True, False], repeat=len(rates)))
    constraints = np.array([[1, *outcome] for outcome in outcomes], dtype=float).T
    chances = set()
    for basis in combinations(range(len(outcomes)), len(rates) + 1):
        if abs(np.linalg.det(square := constraints[:, basis])) > 0.5:
            masses = np.linalg.solve(square, [1, *rates]).round(12)
            if masses.min() >= 0:
                chances.add(dict(zip(basis, masses, strict=True)).get(outcomes.index(results), 0.0))
    return chances


def oracle(prevalence, sensitivities, false_positive_rates, results):
    """A ratio of linear functions has its extremes at vertices. None if the results cannot occur."""
    pairs = product(corner_chances(sensitivities, results), corner_chances(false_positive_rates, results))
    weights = [(prevalence * present, (1 - prevalence) * absent) for present, absent in pairs]
    posteriors = [true / (true + false) for true, false in weights if true + false]
    return {"low": min(posteriors), "high": max(posteriors)} if posteriors else None


def test_two_positive_tests_from_the_command_line(capsys):
    inputs = ["prevalence=0.01", "sensitivities=0.9,0.9", "false_positive_rates=0.05,0.05"]
    assert main(["run", "evidence", "--json", *(word for one in inputs for word in ("--input", one))]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["answer"] == {"low": float(Fraction(16, 115)), "high": 1.0}
    assert result["status"] == "underdetermined"
    assert result["path"] == ["lowest: 0.139", "highest: 1", "if independent: 0.766"]
    assert result["usage"]["calls"] == 0
    for words in ("Independence would give 0.766", "joint_sensitivity", "joint_false_positive_rate"):
        assert words in result["evidence"]


def test_the_bounds_match_a_search_of_joint_distributions(weigh):
    draw, statuses = random.Random(0), set()

    def chance():
        return draw.choice([0, 1, 0.1, 0.9, 0.5]) if draw.random() < 0.3 else draw.randint(1, 99) / 100

    for count in [1] * 30 + [2] * 200 + [3] * 100 + [4] * 5:
        facts = {
            "prevalence": chance(),
            "sensitivities": [chance() for _ in range(count)],
            "false_positive_rates": [chance() for _ in range(count)],
            "results": tuple(draw.random() < 0.6 for _ in range(count)),
        }
        if (expected := oracle(**facts)) is None:
            with pytest.raises(InputError, match="cannot occur"):
                weigh(**facts)
            statuses.add("refused")
            continue
        result = weigh(**facts)
        assert result.answer == pytest.approx(expected), facts
        assert (result.status == "verified") == math.isclose(*expected.values()), facts
        statuses.add(result.status)
    assert statuses == {"refused", "verified", "underdetermined"}


def test_the_measurement_settles_it(weigh):
    result = weigh(joint_sensitivity=0.85, joint_false_positive_rate=0.02)
    assert result.status == "verified"
    assert result.answer == pytest.approx(dict.fromkeys(["low", "high"], 0.0085 / (0.0085 + 0.0198)))


def test_half_the_measurement_narrows_it_and_asks_for_the_rest(weigh):
    result = weigh(joint_false_positive_rate=0.05)
    assert result.status == "underdetermined"
    assert result.answer == pytest.approx({"low": 0.008 / 0.0575, "high": 0.009 / 0.0585})
    assert "joint_sensitivity" in result.evidence
    assert "joint_false_positive_rate" not in result.evidence


def test_a_computed_measurement_at_the_bound_is_accepted(weigh):
    assert weigh(joint_sensitivity=0.8, joint_false_positive_rate=1 - 0.95).answer["high"] == 16 / 115


@pytest.mark.parametrize("results", ["positive,negative", "+ -", "Pos, Neg", "1,0", [True, False]])
def test_results_as_people_write_them(weigh, results):
    assert "Independence would give 0.0188" in weigh(results=results).evidence


def test_a_small_doubt_is_not_shown_as_certainty(weigh):
    assert weigh(prevalence=0.5, sensitivities=[1], false_positive_rates=[1e-6]).path[0] == "lowest: 0.999999"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"prevalence": 1.2}, "prevalence is 1.2, but a probability lies between 0 and 1"),
        ({"sensitivities": [0.9, 90]}, "entry 2 of sensitivities is 90.0.*write 0.9"),
        ({"false_positive_rates": [-0.1, 0.1]}, "entry 1 of false_positive_rates is -0.1"),
        ({"prevalence": "nan"}, "should be a number"),
        ({"sensitivities": [0.9]}, "one of each"),
        ({"sensitivities": []}, "1 to 100 tests"),
        ({"results": "positive"}, "each of the 2 tests"),
        ({"results": "positive,maybe"}, "'maybe'"),
        ({"joint_sensitivity": 0.79}, "contradicts.*from 0.8 to 0.9"),
        ({"joint_false_positive_rate": 0.06}, "contradicts.*from 0.0 to 0.05"),
        ({"joint_sensitivity": 1.5}, "between 0 and 1"),
        ({"prevalence": 0, "joint_false_positive_rate": 0}, "cannot occur"),
    ],
)
def test_bad_facts_are_refused_with_their_cause(weigh, changes, cause):
    with pytest.raises(InputError, match=cause):
        weigh(**changes)
