import itertools

import pytest

from tot_lang.analysis.findings import categorise
from tot_lang.analysis.ledger import Thresholds
from tot_lang.analysis.statistics import auroc, ece, mean_interval, paired_difference, sign_test, wilson


def test_wilson_bounds_solve_the_score_equation():
    for successes, n in [(1, 10), (81, 263), (9, 10)]:
        for bound in wilson(successes, n):
            assert abs(successes / n - bound) / (bound * (1 - bound) / n) ** 0.5 == pytest.approx(
                1.96, abs=1e-3
            )
    assert (wilson(0, 10)[0], wilson(10, 10)[1], wilson(0, 0)) == (0, 1, None)


def test_paired_measures():
    assert (sign_test(5, 0), sign_test(3, 3), sign_test(0, 0)) == pytest.approx((2 / 32, 1, 1))
    assert [sign_test(1, 9), sign_test(9, 1)] == pytest.approx([22 / 1024] * 2)
    low, high = paired_difference(0, 0, 10)
    assert low == -high < 0
    assert paired_difference(30, 5, 100) == pytest.approx((0.14, 0.35), abs=0.005)


def test_an_interval_leaves_out_zero_only_where_the_test_does():
    for wins, losses in itertools.product(range(9), repeat=2):
        low, high = paired_difference(wins, losses, wins + losses + 1)
        assert low < 0 < high or sign_test(wins, losses) < 0.05


def test_a_mean_has_an_interval_only_from_two_values():
    assert mean_interval([3]) is None
    assert mean_interval([0, 1] * 50) == pytest.approx((0.4, 0.6), abs=0.02)


def test_auroc_counts_pairs():
    assert auroc([0.9, 0.5], [0.5, 0.1]) == 3.5 / 4
    assert (auroc([0.1], [0.9]), auroc([0.5], [])) == (0, None)


def test_calibration_error_weighs_each_bin_by_its_answers():
    assert ece([(0.75, True)] * 3 + [(0.75, False)]) == 0
    assert ece([(1.0, False), (0.9, True), (0.2, True), (0.0, False)]) == pytest.approx((0.9 + 0.8) / 4)
    assert ece([]) is None


@pytest.mark.parametrize(
    ("rate", "rank", "leaves", "category"),
    [
        (0.05, 1, 9, "dead_end"),
        (0.25, 2, 1, "misleading"),
        (0.25, 3, 1, "mixed"),
        (0.3, 1, 1, "mixed"),
        (0.75, 1, 1.6, "redundant_viable"),
        (0.75, 4, 1.5, "critical"),
        (None, 1, None, "unknown"),
    ],
)
def test_categories_at_their_bounds(rate, rank, leaves, category):
    assert categorise(rate, rank, leaves, Thresholds()) == category
