"""The simple way to label text: logistic regression on TF-IDF, or on a sentence model's vectors.

And the simple way to fill fields: a dictionary of the values that were seen.
"""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from tot_lang.learning.judge import Classifier, Floats, terms_of

STRENGTHS = (0.1, 1.0, 10.0, 100.0, 1000.0)  # scikit-learn's C.
USUAL_STRENGTH = 100.0
MANY_CELLS = 20_000  # Rows times labels. Beyond it, trying every strength takes too long.
FOLDS = 5
MOST_TERMS = 20_000
UNSEEN = -12.0  # The bias of a label that the rows at hand lack.

Doubles = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Validated:
    strength: float
    log_chances: Doubles  # By row and label, each row's from a fit that did not have it.
    accuracy: float
    loss: float


def cross_validate(texts: Sequence[str], labels: Sequence[str], vectors: Floats | None = None) -> Validated:
    """The labels' columns are in sorted order. Without `vectors`, the features are the texts' words."""
    names, wanted = np.unique(labels, return_inverse=True)
    features = _words(texts)[1] if vectors is None else vectors
    is_large = len(texts) * len(names) > MANY_CELLS
    # Each label's rows are dealt round the folds, so that no fold lacks a common label.
    folds = np.argsort(np.argsort(wanted, kind="stable")) % (3 if is_large else FOLDS)
    found = []
    for strength in (USUAL_STRENGTH,) if is_large else STRENGTHS:
        logits = np.empty((len(texts), len(names)))
        for fold in np.unique(folds):
            weights, bias = fit_logistic(features[folds != fold], wanted[folds != fold], len(names), strength)
            logits[folds == fold] = features[folds == fold] @ weights.T + bias
        logs = log_softmax(logits, axis=1)
        loss = -logs[np.arange(len(texts)), wanted].mean()
        found.append(Validated(strength, logs, float((logs.argmax(axis=1) == wanted).mean()), float(loss)))
    return min(found, key=lambda one: one.loss)


def fit_classifier(
    inputs: Sequence[str],
    texts: Sequence[str],
    labels: Sequence[str],
    strength: float,
    vectors: Floats | None = None,
) -> Classifier:
    names, wanted = np.unique(labels, return_inverse=True)
    terms, idf, features = (), None, vectors
    if vectors is None:
        words, features = _words(texts)
        terms, idf = tuple(words.get_feature_names_out()), words.idf_.astype(np.float32)
    weights, bias = fit_logistic(features, wanted, len(names), strength)
    return Classifier(tuple(inputs), tuple(map(str, names)), weights, bias, terms, idf)


def fit_dictionary(records: Sequence[Mapping[str, object]]) -> Callable[[str], dict[str, str]] | None:
    """It finds known values in a text, the longest first, and puts each under its commonest field."""
    fields: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for record in records:
        for field, value in record.items():
            if isinstance(value, str) and value.strip():
                fields[value.lower()][field] += 1
    if not fields:
        return None
    known = "|".join(map(re.escape, sorted(fields, key=len, reverse=True)))
    pattern = re.compile(rf"(?<!\w)(?:{known})(?!\w)", re.IGNORECASE)
    return lambda text: {
        field: value for value in pattern.findall(text) for field, _ in fields[value.lower()].most_common(1)
    }


def has_words(texts: Sequence[str]) -> bool:
    return any(map(terms_of, texts))


def _words(texts: Sequence[str]) -> tuple[Any, Any]:
    words = TfidfVectorizer(analyzer=terms_of, sublinear_tf=True, max_features=MOST_TERMS)
    return words, words.fit_transform(texts)


def fit_logistic(
    features: Any, wanted: NDArray[np.intp], count: int, strength: float
) -> tuple[Floats, Floats]:
    """A row of weights and a bias for each of `count` labels, whose softmax gives their chances."""
    weights, bias = np.zeros((count, features.shape[1]), np.float32), np.full(count, UNSEEN, np.float32)
    seen = np.unique(wanted)
    bias[seen] = 0
    if len(seen) > 1:
        # The fits are small, and threads only contend. Its warnings are about rare labels and last digits.
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            fitted = LogisticRegression(C=strength, max_iter=200).fit(features, wanted)
        rows = seen if len(seen) > 2 else seen[1:]
        weights[rows], bias[rows] = fitted.coef_, fitted.intercept_
    return weights, bias
