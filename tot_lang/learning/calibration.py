"""From a confidence to a chance of being right, by a line through its log-odds (Platt scaling)."""

import math
from collections.abc import Sequence

EDGE = 1e-4  # No confidence is taken for certainty.
LEAST_SLOPE = 0.05  # Above 0, so that the order of confidences is kept.
# How far few answers can move the line from leaving confidence as it is.
SLOPE_SPREAD, SHIFT_SPREAD = 0.4, 0.8


def log_odds(confidence: float) -> float:
    chance = min(max(confidence, EDGE), 1 - EDGE)
    return math.log(chance / (1 - chance))


def calibrated(confidence: float, slope: float, shift: float) -> float:
    if (slope, shift) == (1, 0):
        return confidence
    chance = (1 + math.tanh((slope * log_odds(confidence) + shift) / 2)) / 2
    return min(max(chance, EDGE), 1 - EDGE)


def fit_calibration(answers: Sequence[tuple[float, bool]]) -> tuple[float, float]:
    """The slope and the shift, from pairs of a confidence and whether its answer was right."""
    import numpy as np
    from scipy.optimize import minimize

    odds = np.array([log_odds(confidence) for confidence, _ in answers])
    right = np.array([is_right for _, is_right in answers], float)

    def loss(line: Sequence[float]) -> float:
        slope, shift = line
        logits = slope * odds + shift
        prior = ((slope - 1) / SLOPE_SPREAD) ** 2 + (shift / SHIFT_SPREAD) ** 2
        return float((np.logaddexp(0, logits) - right * logits).sum() + prior / 2)

    slope, shift = minimize(loss, [1.0, 0.0], bounds=[(LEAST_SLOPE, 20), (-20, 20)]).x
    return round(float(slope), 3), round(float(shift), 3)
