"""The control as the judge of a choice, so that a tuned tree never loses to it."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from tot_lang.analysis.tune.controls import MEANING, WORDS, Controls, Simple
from tot_lang.analysis.tune.examples import AT_ONCE, can_answer_at_once
from tot_lang.analysis.tune.folder import free_name
from tot_lang.analysis.tune.race import FIRST_ROUND, ROWS_TO_TELL, Challenger, Finding, Prior
from tot_lang.analysis.tune.state import Outcome, Standing
from tot_lang.analysis.tune.tuner import Tuner
from tot_lang.analysis.tune.variants import Edit, Part, Variant
from tot_lang.data import Problem
from tot_lang.learning.judge import UNKNOWN_LABEL, Classifier, log_chance
from tot_lang.learning.judge_file import dumps, loads
from tot_lang.query import Choice

WEIGHTS = (0.0, 0.25, 0.5, 1.0)  # Of the model's log-likelihood, beside the classifier's.
MOST_ROWS = 128
STRONG = 0.85
WEIGHT_COST = 1.0  # In log-likelihood: what asking the model at all must gain over all the rows.

Guess = tuple[float, bool, float]  # Its confidence, whether it is right, and the right label's chance.


def is_strong(controls: Controls) -> bool:
    return any(one.validated.accuracy >= STRONG for one in controls.classifiers)


def try_classifier(
    tuner: Tuner, controls: Controls, standing: Standing, untaught: Sequence[Problem], until: float
) -> Standing:
    """Its cross-validated chances are set beside the model's on the same rows, so it needs no run."""
    program, holder = tuner.compiled(standing.best), standing.best
    is_choice = isinstance(program.conclusion.shape, Choice) and not program.world
    if not (is_choice and controls.classifiers) or (program.steps and not can_answer_at_once(program)):
        return standing
    simple, rows = controls.classifiers[0], controls.rows
    tuner.run([holder], untaught[:MOST_ROWS], until)
    labels = [controls.label(row) for row in rows]
    outcomes = {one.scored.number: one for one in tuner.outcomes(holder, untaught)}
    seen = {
        at: one for at, row in enumerate(rows) if (one := outcomes.get(row.number)) and one.merit is not None
    }
    blends = {weight: _guesses(simple, labels, seen, weight) for weight in WEIGHTS}
    weight = 0.0 if program.steps or len(seen) < FIRST_ROUND else _best_weight(blends)

    classifier = replace(controls.fit(simple.name, rows), likelihood=weight)
    name = free_name(tuner.program, "judge.safetensors", replacing="learned")
    # It takes a probe's place. Alone, it has no use for examples either.
    under = Variant(parts=tuple(part for part in holder.parts if weight and part.kind == "examples"))
    edits = (
        *(AT_ONCE if tuner.compiled(under).steps else ()),
        Edit(key="reasoning.graded.items", value={"learned": name}, replaces="learned"),
        Edit(key="reasoning.search.branches", value="all"),
    )
    words = f"judge: {simple.name}" + ("" if weight else ", alone")
    part = Part(
        kind="classifier", words=words, edits=edits, files={name: tuner.state.store(dumps(classifier))}
    )
    variant = under.plus(part)

    # A weak one may be far better or far worse than the model, so only the rows can say.
    is_trusted = simple.validated.accuracy >= STRONG and _beats_the_commonest(simple, labels)
    prior = Prior(0.04, 0.05, is_measured=True) if is_trusted else Prior(0.0, 0.2)
    gains = [
        right - (one.merit or 0) for (_, right, _), one in zip(blends[weight], seen.values(), strict=True)
    ]
    finding = Finding(Challenger(variant, prior), gains)
    is_level = finding.gain >= 0 and (is_trusted or len(gains) >= ROWS_TO_TELL)
    kept = finding.helps or (is_level and _beats_the_commonest(simple, labels))
    tried = (*standing.tried, finding.tried(kept=kept))
    if not kept:
        return standing.model_copy(update={"tried": tried})
    guesses = blends[weight] if weight else _guesses(simple, labels, dict.fromkeys(range(len(rows))), 0.0)
    return Standing(best=variant, tried=tried, answers=tuple((sure, right) for sure, right, _ in guesses))


def on_all_rows(tuner: Tuner, controls: Controls, part: Part) -> bytes:
    """The part's classifier, fitted again with the held-out rows."""
    content = tuner.state.content(*part.files.values())
    earlier = loads(content)
    assert isinstance(earlier, Classifier)
    name = WORDS if earlier.terms else MEANING
    if all(one.name != name for one in controls.classifiers):  # The sentence model has gone since a stop.
        return content
    rows = [*tuner.split.learning, *tuner.split.held_out]
    return dumps(replace(controls.fit(name, rows), likelihood=earlier.likelihood))


def _guesses(
    simple: Simple, labels: Sequence[str], seen: Mapping[int, Outcome | None], weight: float
) -> list[Guess]:
    names, guesses = sorted(set(labels)), []
    for at, outcome in seen.items():
        own = dict(zip(names, simple.validated.log_chances[at].tolist(), strict=True))
        chances = outcome.chances if outcome and outcome.chances else dict.fromkeys(names, 1.0)
        unknown = min(own.values()) + UNKNOWN_LABEL
        shares = softmax([own.get(one, unknown) + weight * log_chance(p) for one, p in chances.items()])
        blended = dict(zip(chances, shares.tolist(), strict=True))
        best = list(chances)[int(np.argmax(shares))]
        guesses.append((blended[best], best == labels[at], blended.get(labels[at], 0.0)))
    return guesses


def _best_weight(blends: Mapping[float, Sequence[Guess]]) -> float:
    """By log-likelihood, among those that are right at least as often as the classifier alone."""

    def right(weight: float) -> int:
        return sum(is_right for _, is_right, _ in blends[weight])

    def fit(weight: float) -> float:
        return sum(log_chance(chance) for *_, chance in blends[weight]) - WEIGHT_COST * weight

    return max((weight for weight in blends if right(weight) >= right(0.0)), key=fit)


def _beats_the_commonest(simple: Simple, labels: Sequence[str]) -> bool:
    share = Counter(labels).most_common(1)[0][1] / len(labels)
    return simple.validated.accuracy > share + 2 * math.sqrt(share * (1 - share) / len(labels))
