"""The tagger as the judge of an object that is copied from a text, so that a tuned tree never loses to it."""

from collections.abc import Sequence
from dataclasses import replace

from tot_lang.analysis.tune.controls import TAGGER, Controls
from tot_lang.analysis.tune.examples import AT_ONCE, can_answer_at_once
from tot_lang.analysis.tune.folder import free_name
from tot_lang.analysis.tune.race import Challenger, Prior, race
from tot_lang.analysis.tune.state import Standing, confidences
from tot_lang.analysis.tune.tuner import Tuner
from tot_lang.analysis.tune.variants import Edit, Part, Variant
from tot_lang.data import Problem
from tot_lang.learning.judge_file import dumps, loads
from tot_lang.learning.tagger import Tagger

TRIAL_SHARE = 1 / 3  # Of the learning rows. It is tried on these, and first fitted on the others.
MOST_TRIALS = 128
MODELS_WEIGHT = 0.3  # Of its log-likelihood, beside the tagger's. So few rows could not choose another.


def try_tagger(tuner: Tuner, controls: Controls, standing: Standing, until: float) -> Standing:
    """First alone, which takes no time. Then with the model, which is shown the examples that were kept."""
    program, learning = tuner.compiled(standing.best), tuner.split.learning
    if program.world or (program.steps and not can_answer_at_once(program)):
        return standing
    trials = learning[: min(MOST_TRIALS, round(TRIAL_SHARE * len(learning)))]
    if not (tagger := controls.tagger(learning[len(trials) :])):
        return standing

    # Level is enough: it costs no tokens, and has the trial rows still to learn from.
    alone = Challenger(_judged_by(tuner, Variant(), tagger), Prior(0.2, 0.2, is_measured=True))
    best, tried = race(tuner, standing.best, [alone], trials, (tuner.now + until) / 2)
    helped = _judged_by(tuner, standing.best, replace(tagger, likelihood=MODELS_WEIGHT))
    best, later = race(tuner, best, [Challenger(helped, Prior(0.01, 0.06))], trials, until)
    standing = standing.model_copy(update={"tried": (*standing.tried, *tried, *later)})
    if not (part := best.part("tagger")):
        return standing

    tuner.run([best], trials, until)
    answers = confidences(one.scored for one in tuner.outcomes(best, trials))
    content = tuner.state.store(tagger_on(tuner, controls, part, learning))
    return Standing(best=best.with_content("tagger", content), tried=standing.tried, answers=answers)


def tagger_on(tuner: Tuner, controls: Controls, part: Part, rows: Sequence[Problem]) -> bytes:
    """The part's tagger, fitted again on these rows."""
    content = tuner.state.content(*part.files.values())
    tagger = controls.tagger(rows)
    earlier = loads(content)
    assert isinstance(earlier, Tagger)
    return dumps(replace(tagger, likelihood=earlier.likelihood)) if tagger else content


def _judged_by(tuner: Tuner, under: Variant, tagger: Tagger) -> Variant:
    name = free_name(tuner.program, "judge.safetensors", replacing="learned")
    edits = (
        *(AT_ONCE if tuner.compiled(under).steps else ()),
        Edit(key="reasoning.graded.items", replaces="likelihood"),  # The judge has it, at its own weight.
        Edit(key="reasoning.graded.items", value={"learned": name}, replaces="learned"),
    )
    words = f"judge: {TAGGER}" + (", with the model" if tagger.likelihood else ", alone")
    files = {name: tuner.state.store(dumps(tagger))}
    return under.plus(Part(kind="tagger", words=words, edits=edits, files=files))
