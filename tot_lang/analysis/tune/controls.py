"""What the same rows give with no language model."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tot_lang.analysis.grading import Grader
from tot_lang.analysis.ledger import Scored
from tot_lang.analysis.matching import from_json
from tot_lang.analysis.tune.row_work import scored_as
from tot_lang.analysis.tune.tuner import Tuner
from tot_lang.api.blocking import block_on
from tot_lang.api.tree_of_thoughts import setup_of
from tot_lang.data import Problem
from tot_lang.errors import ConfigError, InputError, ModelError
from tot_lang.lang.example_answers import as_text, as_written
from tot_lang.lang.inputs import bind
from tot_lang.lang.readings import schema_digest
from tot_lang.learning.control import Validated, cross_validate, fit_classifier, fit_dictionary, has_words
from tot_lang.learning.examples import WordIndex
from tot_lang.learning.judge import Classifier, Floats
from tot_lang.learning.tagger import Tagger
from tot_lang.learning.tagger_fitting import fit_tagger, marked
from tot_lang.meaning import sentences
from tot_lang.query import Choice, Json
from tot_lang.search.answers.validating import CALLBACK_TIMEOUT
from tot_lang.search.problem import arguments, begin
from tot_lang.user_code.runner import Unknown

WORDS = "a classifier on TF-IDF"
MEANING = "a classifier on sentence vectors"
NEAREST = "the nearest row's answer"
DICTIONARY = "a dictionary of the rows' values"
TAGGER = "a tagger of words"
COMMONEST = "the commonest answer"
ROWS_A_LABEL = 5  # With fewer on average, answers are not labels to classify by.
MOST_LABELS = 500
TIME_SHARE = 0.1  # For the sentence model, and again for grading.
MADE = -1  # The number of a row that a control has made up, whose label is not remembered.
_BATCH = 32


@dataclass(frozen=True, eq=False)
class Simple:
    """A classifier, as cross-validated on the learning rows."""

    name: str
    validated: Validated


class Controls:
    def __init__(self, tuner: Tuner) -> None:
        self._tuner, self._split = tuner, tuner.split
        self._vectors: dict[int, Floats] = {}
        self._labels: dict[int, str] = {}
        self._schemas: dict[int, str | None] = {}
        self.rows = [row for row in self._split.learning if row.expected is not None]

    def label(self, row: Problem) -> str:
        """As the model would write it."""
        if row.number == MADE or row.number not in self._labels:
            step, label = self._tuner.program.conclusion, row.expected
            if isinstance(step.shape, Choice) and isinstance(label, list) and label:
                label = label[0]
            shape = step.shape
            if step.template is not None:
                with contextlib.suppress(InputError):
                    if {name.partition(".")[0] for name in step.template.names} <= self._inputs(row).keys():
                        shape = step.shape_at(self._inputs(row))
            text = as_text(label)
            self._labels[row.number] = as_written(text, shape) if isinstance(shape, Choice) else text
        return self._labels[row.number]

    @cached_property
    def classifiers(self) -> list[Simple]:
        """The best first. There are none where the answers are too various to be labels."""
        texts, labels = list(map(self._split.text, self.rows)), list(map(self.label, self.rows))
        is_choice = isinstance(self._tuner.program.conclusion.shape, Choice)
        most = min(MOST_LABELS, len(labels) // (2 if is_choice else ROWS_A_LABEL))
        if not 1 < len(set(labels)) <= most or not has_words(texts):
            return []
        found = [Simple(WORDS, cross_validate(texts, labels))]
        if sentences.is_installed() and self._embed([*self.rows, *self._split.held_out]):
            found.append(Simple(MEANING, cross_validate(texts, labels, self._matrix(self.rows))))
        return sorted(found, key=lambda one: (-one.validated.accuracy, one.validated.loss))

    @property
    def prefers_meaning(self) -> bool:
        return any(one.name == MEANING for one in self.classifiers[:1])

    def fit(self, name: str, rows: Sequence[Problem]) -> Classifier:
        rows = [row for row in rows if row.expected is not None]
        strength = next(one.validated.strength for one in self.classifiers if one.name == name)
        vectors = self._matrix(rows) if name == MEANING else None
        texts, labels = list(map(self._split.text, rows)), list(map(self.label, rows))
        return fit_classifier(self._split.inputs, texts, labels, strength, vectors)

    def tagger(self, rows: Sequence[Problem]) -> Tagger | None:
        """None unless the conclusion is an object whose values stand in one of the inputs."""
        if not isinstance(self._tuner.program.conclusion.shape, Json):
            return None
        known = [(row, record) for row in rows if isinstance(record := from_json(row.expected), dict)]
        for name in self._split.inputs:
            texts = [(row.inputs.get(name), record) for row, record in known]
            lessons = [marked(text, record) if isinstance(text, str) else None for text, record in texts]
            if tagger := fit_tagger(name, lessons):
                return replace(tagger, schemas=tuple(sorted(set(filter(None, map(self._schema, rows))))))
        return None

    def _schema(self, row: Problem) -> str | None:
        """The digest of its conclusion's. None if the tree refuses the row, or only thoughts settle it."""
        if row.number not in self._schemas:
            program, self._schemas[row.number] = self._tuner.program, None
            with contextlib.suppress(InputError, ConfigError):
                values, *_ = block_on(begin(program, self._inputs(row)))
                if isinstance(shape := program.conclusion.shape_at(values), Json):
                    self._schemas[row.number] = schema_digest(shape)
        return self._schemas[row.number]

    def measure(self) -> dict[str, list[Scored]]:
        """Each control's results on the held-out rows, by the tree's own grading."""
        if not self.rows:
            return {}
        held = self._split.held_out
        by_label = {self.label(row): row for row in self.rows}
        guides: dict[str, list[Problem]] = {}
        for one in self.classifiers:
            fitted = self.fit(one.name, self.rows)
            vectors = (
                self._matrix(held) if one.name == MEANING else map(fitted.vector, map(self._split.text, held))
            )
            guides[one.name] = [by_label[fitted.labels[_best(fitted.logits(vector))]] for vector in vectors]
        if not guides:
            index = WordIndex.of(list(map(self._split.text, self.rows)))
            guides[NEAREST] = [self.rows[index.similarities(self._split.text(row)).argmax()] for row in held]
        records = [label for row in self.rows if isinstance(label := from_json(row.expected), dict)]
        if find := fit_dictionary(records):
            guides[DICTIONARY] = [Problem(MADE, {}, find(self._split.text(row))) for row in held]
        if tagger := self.tagger(self.rows):
            found = (tagger.readings(str(row.inputs.get(tagger.input, ""))) for row in held)
            guides[TAGGER] = [
                Problem(MADE, {}, own[0].record if own else {}) for row, own in zip(held, found, strict=True)
            ]
        guides[COMMONEST] = [by_label[Counter(map(self.label, self.rows)).most_common(1)[0][0]]] * len(held)
        return block_on(self._graded(guides))

    async def _graded(self, guides: Mapping[str, Sequence[Problem]]) -> dict[str, list[Scored]]:
        results: dict[str, list[Scored]] = {name: [] for name in guides}
        grader, runner = Grader(self._tuner.program), setup_of(self._tuner.tree).runner
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(TIME_SHARE * self._tuner.limit):
                for index, row in enumerate(self._split.held_out):
                    for name, own in guides.items():
                        try:
                            inputs, answer = self._inputs(row), await self._result(own[index], row)
                        except InputError:  # The tree refuses this row too.
                            inputs, answer = dict(row.inputs), None
                        mark = await grader.mark(runner, row, inputs, answer)
                        results[name].append(scored_as(mark, row.number))
        return results

    async def _result(self, guide: Problem, row: Problem) -> object:
        """What the tree would return for `row`, if it concluded with the label of `guide`."""
        program = self._tuner.program
        if program.world_defines("answer"):
            return guide.expected
        try:
            value = program.conclusion.parse(self.label(guide))
        except Exception:  # The label is the result and not the conclusion. A user's type may raise anything.
            return guide.expected
        if not (code := program.callback):
            return value
        values, state, _ = await begin(program, self._inputs(row))
        named = arguments(code, {**values, "thoughts": [], "state": state})
        result = await setup_of(self._tuner.tree).runner.call(code, (value,), named, CALLBACK_TIMEOUT)
        return guide.expected if isinstance(result, Unknown) else result

    def _inputs(self, row: Problem) -> dict[str, object]:
        return bind(self._tuner.program.inputs, (), {**row.inputs, **self._tuner.common})

    def _embed(self, rows: Sequence[Problem]) -> bool:
        """Whether all of them got their vectors."""
        tuner = self._tuner
        until = tuner.now + TIME_SHARE * tuner.limit
        for start in range(0, len(rows), _BATCH):
            if tuner.now > until:
                tuner.tell("The sentence model is left out: it would take too much of the time.")
                return False
            batch = rows[start : start + _BATCH]
            try:
                vectors = sentences.vectors(map(self._split.text, batch))
            except ModelError as error:
                tuner.tell(f"The sentence model is left out: {error}")
                return False
            self._vectors |= {row.number: vector for row, vector in zip(batch, vectors, strict=True)}
        return True

    def _matrix(self, rows: Sequence[Problem]) -> Floats:
        if lacking := [row for row in rows if row.number not in self._vectors]:
            vectors = sentences.vectors(map(self._split.text, lacking))
            self._vectors |= {row.number: vector for row, vector in zip(lacking, vectors, strict=True)}
        return np.array([self._vectors[row.number] for row in rows])


def _best(logits: Sequence[float]) -> int:
    return max(range(len(logits)), key=logits.__getitem__)
