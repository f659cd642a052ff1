"""What is tried, in order of its likely gain. Each stage takes a share of the time that is left."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from tot_lang.analysis.tune import examples, settings
from tot_lang.analysis.tune.classifying import is_strong, try_classifier
from tot_lang.analysis.tune.controls import Controls
from tot_lang.analysis.tune.folder import free_name
from tot_lang.analysis.tune.race import FIRST_ROUND, NO_TIME, Challenger, Prior, race
from tot_lang.analysis.tune.state import Decided, Standing, Tried, confidences
from tot_lang.analysis.tune.tagging import try_tagger
from tot_lang.analysis.tune.tuner import Tuner
from tot_lang.analysis.tune.variants import Edit, Part, Variant
from tot_lang.data import Problem
from tot_lang.errors import ConfigError
from tot_lang.learning.judge_file import dumps
from tot_lang.learning.judge_fitting import Fitted, Lesson, fit
from tot_lang.query import Choice

USUAL_K = 6
FEWEST_LESSONS = 30  # Where there is no time for these, it goes to something else.
MOST_LESSONS = 600
TEACHING_SHARE = 2 / 3  # Of the learning rows. The judge is tried on the others.
ROWS_TO_CALIBRATE = 150
JUDGE = "judge: a linear probe"
LABELLED, OWN = "labelled rows", "of its own right runs"


class Stages:
    def __init__(self, tuner: Tuner, controls: Controls) -> None:
        self._tuner, self._controls, self._state = tuner, controls, tuner.state
        self._rows = tuner.split.learning

    def run(self) -> Standing:
        """A stage that was decided before a stop is not run again."""
        tuner, standing = self._tuner, Standing()
        # A strong classifier leaves the others little to gain. A weak one must beat the best of them.
        classifier = {"classifier": self._classifier}
        stages: dict[str, Callable[[Standing], Standing]] = {
            "examples": self._examples,
            **(classifier if is_strong(self._controls) else {}),
            "tagger": lambda standing: try_tagger(tuner, self._controls, standing, self._share(0.8)),
            "number of examples": self._other_examples,
            "judge": self._judge,
            "own runs as examples": self._own_examples,
            "settings": self._settings,
            **({} if is_strong(self._controls) else classifier),
            "confidence": self._confidence,
            "judge on more rows": self._more_lessons,
        }
        for name, stage in stages.items():
            if name not in self._state.decided:
                tuner.enter(name, tuner.end_of_choosing(standing.best))
                self._state.add(Decided(stage=name, standing=stage(standing)))
                for one in self._state.decided[name].tried[len(standing.tried) :]:
                    tuner.tell(f"{one.outcome}: {one.words} ({one.evidence})")
            standing = self._state.decided[name]
            if standing.best.is_judged_by_control:  # That leaves the other parts nothing to do.
                break
        return standing

    def _share(self, share: float) -> float:
        now = self._tuner.now
        return now + share * (self._tuner.end - now)

    def _untaught(self, standing: Standing) -> Sequence[Problem]:
        return self._rows[: len(self._rows) - standing.taught]

    def _race(self, standing: Standing, challengers: Sequence[Challenger], share: float) -> Standing:
        fitting = [one for one in challengers if self._compiles(one.variant)]
        best, tried = race(self._tuner, standing.best, fitting, self._untaught(standing), self._share(share))
        return standing.model_copy(update={"best": best, "tried": (*standing.tried, *tried)})

    def _compiles(self, variant: Variant) -> bool:
        try:
            self._tuner.compiled(variant)
        except ConfigError:  # Such as a template that needs the thoughts which the variant does without.
            return False
        return True

    def _labelled(self, how: Mapping[str, object]) -> Variant | None:
        if self._labelled_file is None:
            return None
        content, at_once = self._labelled_file
        return examples.showing(self._tuner, content, how, LABELLED, at_once=at_once)

    @cached_property
    def _labelled_file(self) -> tuple[str, bool] | None:
        """The learning rows as examples, and whether the tree must give up its thoughts to use them."""
        tuner, program, began = self._tuner, self._tuner.program, self._tuner.now
        lines = examples.labelled_lines(program, self._rows)
        bare = Variant().plus(Part(kind="settings", words="", edits=examples.AT_ONCE))
        at_once = len(lines) < examples.FEWEST_EXAMPLES and examples.can_answer_at_once(program)
        if at_once and self._compiles(bare):
            lines = examples.labelled_lines(tuner.compiled(bare), self._rows)
        # The tuned tree will need the same of all the rows.
        tuner.writing_seconds = (tuner.now - began) * len(tuner.split.rows) / len(self._rows)
        if len(lines) < examples.FEWEST_EXAMPLES:
            return None
        return self._state.store(examples.examples_file(program, lines.values())), at_once

    def _usual(self) -> dict[str, object]:
        """Nearness is by words, unless the classifiers have shown that meaning tells more."""
        own = self._tuner.program.spec.initial.picking
        by = own.by if own else "meaning" if self._controls.prefers_meaning else "words"
        return {"pick": "nearest", "k": own.k if own else USUAL_K} | ({"by": by} if by != "words" else {})

    def _examples(self, standing: Standing) -> Standing:
        tuner, program = self._tuner, self._tuner.program
        if not (variant := self._labelled(self._usual())):
            tuner.run([standing.best], self._rows[:FIRST_ROUND], self._share(0.4))  # For its pace.
            return standing
        loses_thoughts = bool(program.steps) and not tuner.compiled(variant).steps
        is_bold = loses_thoughts and not isinstance(program.conclusion.shape, Choice)
        prior = Prior(0.0, 0.15) if is_bold else Prior(0.1, 0.15)
        return self._race(standing, [Challenger(variant, prior)], 0.4)

    def _other_examples(self, standing: Standing) -> Standing:
        usual = self._usual()
        others: list[tuple[dict[str, object], float]]
        if standing.best.parts:
            others = [({"k": 2 * USUAL_K}, 0.014), ({"k": USUAL_K // 2}, -0.02)]
            others += [({"by": "words"}, -0.01)] if "by" in usual else []
        else:
            others = [({"k": USUAL_K // 2}, 0.0), ({"pick": "first", "by": "words"}, 0.0)]
        hows = [(usual | change, gain) for change, gain in others if usual | change != usual]
        challengers = [
            Challenger(variant, Prior(gain, 0.05)) for how, gain in hows if (variant := self._labelled(how))
        ]
        return self._race(standing, challengers, 0.4)

    def _classifier(self, standing: Standing) -> Standing:
        return try_classifier(
            self._tuner, self._controls, standing, self._untaught(standing), self._share(0.6)
        )

    def _judge(self, standing: Standing) -> Standing:
        # Where labels are no examples, it is the likeliest gain, and is tried however short the time.
        if self._labelled_file is None:
            return self._with_judge(standing, standing.best, 0.7, fewest=0)
        return self._with_judge(standing, standing.best, 0.55)

    def _with_judge(
        self, standing: Standing, pupil: Variant, share: float, fewest: int = FEWEST_LESSONS
    ) -> Standing:
        """Fit a judge for `pupil` on the last rows, and try the two on the first."""
        tuner, until = self._tuner, self._share(share)
        rows = self._rows[::-1][: min(MOST_LESSONS, round(TEACHING_SHARE * len(self._rows)))]
        lacking = min(fewest, len(rows)) - len(self._state.taught[pupil.id])
        if lacking > 0 and lacking * (tuner.seconds_a_row(pupil) or 0) > until - tuner.now:
            return _noting(standing, JUDGE, NO_TIME)
        tuner.run([], rows, until, teaching=[pupil])
        fitted = self._fit(pupil, rows)
        if fitted is None:
            why = "no row had a right node beside a wrong one" if self._state.taught[pupil.id] else NO_TIME
            return _noting(standing, JUDGE, tuner.no_judge or why)
        known = self._state.taught[pupil.id]
        taught = max(count for count, row in enumerate(rows, 1) if row.number in known)
        # Of the rows, only those with both right and wrong nodes can gain. Few of them are little evidence.
        gain = (fitted.first_picks - fitted.first_picks_by_likelihood) * min(1, fitted.groups / taught)
        gain *= fitted.groups / (fitted.groups + FEWEST_LESSONS)
        prior = Prior(gain, 0.05, is_measured=gain > 0.03)
        trying = standing.model_copy(update={"taught": max(taught, standing.taught)})
        after = self._race(trying, [Challenger(pupil.plus(self._judge_part(pupil, fitted)), prior)], 0.45)
        return after if after.best != standing.best else after.model_copy(update={"taught": standing.taught})

    def _fit(self, pupil: Variant, rows: Sequence[Problem]) -> Fitted | None:
        known = self._state.taught[pupil.id]
        stored = (self._state.content(known[row.number].lesson) for row in rows if row.number in known)
        lessons = list(map(Lesson.from_bytes, stored))
        # The model's file may have been replaced since the first of them.
        return fit([one for one in lessons if one.origin == lessons[-1].origin])

    def _judge_part(self, pupil: Variant, fitted: Fitted) -> Part:
        program = self._tuner.compiled(pupil)
        name = free_name(self._tuner.program, "judge.safetensors", replacing="learned")
        edits = [Edit(key="reasoning.graded.items", value={"learned": name}, replaces="learned")]
        if not program.steps and isinstance(program.conclusion.shape, Choice):
            edits.append(
                Edit(key="reasoning.search.branches", value="all")
            )  # It reorders only what is drawn.
        return Part(
            kind="judge",
            words=JUDGE,
            edits=tuple(edits),
            files={name: self._state.store(dumps(fitted.judge))},
        )

    def _own_examples(self, standing: Standing) -> Standing:
        """For a tree whose labels do not show how to reach them."""
        tuner, program, plain = self._tuner, self._tuner.program, Variant()
        if standing.best.part("examples") or (self._labelled_file and not self._labelled_file[1]):
            return standing
        words = f"examples: the nearest {OWN}"
        if len(examples.own_lines(tuner, program, self._rows)) < len(self._rows) // 3:
            tuner.run([standing.best], self._rows[:MOST_LESSONS], self._share(0.3))
        lines = examples.own_lines(tuner, program, self._rows)
        if len(lines) < examples.FEWEST_EXAMPLES:
            return _noting(standing, words, f"only {len(lines)} runs were right")
        content = self._state.store(examples.examples_file(program, lines.values()))
        variant = examples.showing(tuner, content, {"pick": "nearest", "k": USUAL_K // 2 + 1}, OWN)
        # It is set against the tree with no judge, since it has none itself.
        prior = Prior(0.014, 0.08) if program.examples else Prior(0.05, 0.1)
        shown = self._race(standing.model_copy(update={"best": plain}), [Challenger(variant, prior)], 0.4)
        if shown.best == plain:
            return shown.model_copy(update={"best": standing.best})
        if standing.best != plain:  # Each helps alone. The better one stands until both together beat it.
            rival = [Challenger(variant, Prior(0.0, 0.1))]
            best, _ = race(tuner, standing.best, rival, self._untaught(standing), self._share(0.1))
            shown = shown.model_copy(update={"best": best})
        return self._with_judge(shown, variant, 0.6)

    def _settings(self, standing: Standing) -> Standing:
        proposed = settings.proposals(self._tuner.compiled(standing.best))
        challengers = [Challenger(standing.best.plus(part), prior) for part, prior in proposed]
        return self._race(standing, challengers, 0.7)

    def _confidence(self, standing: Standing) -> Standing:
        tuner, rows = self._tuner, self._untaught(standing)
        known = tuner.outcomes(standing.best, rows)
        if not known or any(one.scored.confidence is not None for one in known):  # Proofs need none.
            # Held-out rows calibrate the tuned tree too, so where time is short they come first.
            share = (tuner.end_of_measuring - tuner.end) / tuner.seconds_to_measure(standing.best)
            measurable = int(share * len(tuner.split.held_out))
            wanted = rows[: ROWS_TO_CALIBRATE if share >= 1 else min(ROWS_TO_CALIBRATE, measurable // 2)]
            tuner.run([standing.best], wanted, self._share(0.5 if standing.taught else 1))
        answers = confidences(one.scored for one in tuner.outcomes(standing.best, rows))
        return standing.model_copy(update={"answers": answers})

    def _more_lessons(self, standing: Standing) -> Standing:
        """Nothing is left to choose, so the rows on which the judge was tried can teach it too."""
        best = standing.best
        if not (part := best.part("judge")):
            return standing
        pupil, rows = Variant(parts=best.parts[: best.parts.index(part)]), self._rows[::-1][:MOST_LESSONS]
        self._tuner.run([], rows, self._share(0.85), teaching=[pupil])
        if len(self._state.taught[pupil.id]) <= standing.taught or not (fitted := self._fit(pupil, rows)):
            return standing
        content = self._state.store(dumps(fitted.judge))
        return standing.model_copy(update={"best": best.with_content("judge", content)})


def _noting(standing: Standing, words: str, note: str) -> Standing:
    return standing.model_copy(update={"tried": (*standing.tried, Tried(words=words, note=note))})
