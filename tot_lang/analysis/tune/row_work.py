"""Variants on one row, as a job. They run one after another, so each finds the last one's cache warm."""

import asyncio
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tot_lang.analysis.grading import Mark
from tot_lang.analysis.jobs import Bench
from tot_lang.analysis.ledger import Scored
from tot_lang.analysis.lessons import gather
from tot_lang.analysis.tune.replies import ReplayingModel
from tot_lang.analysis.tune.state import Entry, Outcome, Replied, Taught
from tot_lang.analysis.tune.variants import Edit, Variant, apply, moved
from tot_lang.api.tree_of_thoughts import TreeOfThoughts, altered, program_of, setup_of
from tot_lang.data import Problem
from tot_lang.engines.base import Engine
from tot_lang.errors import ConfigError, InputError, ModelError
from tot_lang.files import digest
from tot_lang.lang.inputs import bind
from tot_lang.lang.source import SECTIONS, copy_containers
from tot_lang.meaning import sentences
from tot_lang.tree import Tree

# A memory would carry answers from row to row. Confidence is taken raw, and turns no answer away.
WHILE_TUNING = tuple(
    Edit(key=key) for key in ("initial.memory", "answer.min_confidence", "answer.calibration")
)


def load_variant(base: TreeOfThoughts, variant: Variant, contents: Mapping[str, bytes]) -> TreeOfThoughts:
    """`contents` are the variant's files by digest. A tree reads its files as it is compiled."""
    sections = copy_containers(program_of(base).source.data)
    with tempfile.TemporaryDirectory(prefix="tot-") as folder:
        paths = {name: str(Path(folder, name)) for name in variant.files}
        for name, content in variant.files.items():
            Path(paths[name]).write_bytes(contents[content])
        apply([moved(edit, paths) for edit in (*variant.edits, *WHILE_TUNING)], sections)
        changed = {name: sections[name] for name in SECTIONS if isinstance(sections.get(name), dict)}
        return base.using(overrides=changed)


@dataclass(frozen=True)
class NoJudge:
    """It is not stored, since the user may put it right."""

    reason: str


@dataclass(frozen=True)
class RowWork:
    row: Problem
    common: Mapping[str, object]
    solving: Sequence[Variant]
    teaching: Sequence[Variant]  # Those for which a judge is to be fitted.
    contents: Mapping[str, bytes]
    replies: Mapping[str, Replied]  # What the model has said about this row.
    start_by: float  # As time.time(), which other machines share.
    end_by: float

    async def run(self, bench: Bench, emit: Callable[[Entry | NoJudge], None]) -> None:
        if time.time() >= self.start_by:
            return
        model = ReplayingModel(setup_of(bench.base).model, self.row.number, self.replies, emit)

        def tree(variant: Variant) -> TreeOfThoughts:
            made = bench.variant(variant.id, lambda: load_variant(bench.base, variant, self.contents))
            return altered(made, model=model, runs=None, on_event=None, explain=False)

        engine = None
        try:
            async with asyncio.timeout(self.end_by - time.time()):
                engine = await model.engine()  # Loading it is no part of a row's time.
                for variant in self.solving:
                    emit(await self._solve(bench, tree(variant), variant))
                if self.teaching and (obstacle := await _obstacle_to_a_judge(engine)):
                    emit(NoJudge(obstacle))
                    return
                for variant in self.teaching:
                    if taught := await self._teach(bench, tree(variant), variant):
                        emit(taught)
        except TimeoutError:
            # Nothing may be decided for want of time that an outage took.
            if engine and (outage := engine.outage()):
                raise outage from None

    def _inputs(self, tree: TreeOfThoughts) -> dict[str, object]:
        return bind(program_of(tree).inputs, (), {**self.row.inputs, **self.common})

    async def _mark(self, bench: Bench, tree: TreeOfThoughts, answer: object) -> Mark:
        inputs = self.row.inputs if answer is None else self._inputs(tree)
        return await bench.grader(tree).mark(setup_of(tree).runner, self.row, inputs, answer)

    async def _solve(self, bench: Bench, tree: TreeOfThoughts, variant: Variant) -> Outcome:
        began, log = time.monotonic(), Tree()
        result, refusal = None, None
        try:
            result = await altered(tree, on_event=log.apply).acall(**self._inputs(tree))
        except (InputError, ConfigError) as error:
            if not _is_refusal(error, variant):
                raise
            refusal = str(error)
        answer = result.answer if result else None
        mark = await self._mark(bench, tree, answer)
        scored = scored_as(
            mark,
            self.row.number,
            status=result.status if result else None,
            confidence=result.confidence if result else None,
            refusal=refusal,
            tokens_own=log.usage.tokens_own,
            seconds=round(time.monotonic() - began, 3),
        )
        return Outcome(variant=variant.id, scored=scored, **_line(log))

    async def _teach(self, bench: Bench, tree: TreeOfThoughts, variant: Variant) -> Taught | None:
        async def is_right(answer: object) -> bool:
            return bool((await self._mark(bench, tree, answer)).correct)

        try:
            lesson = await gather(tree, self._inputs(tree), is_right)
        except (InputError, ConfigError) as error:
            if not _is_refusal(error, variant):
                raise
            return None
        content = replace(lesson, right_line=()).to_bytes()
        return Taught(
            variant=variant.id,
            row=self.row.number,
            lesson=digest(content),
            right_line=list(lesson.right_line),
            content=content,
        )


async def _obstacle_to_a_judge(engine: Engine) -> str:
    if engine.interior is not None:
        return ""
    if not sentences.is_installed():
        return 'this model shows no hidden states, so it needs pip install "tot_lang[meaning]"'
    try:
        await asyncio.to_thread(sentences.model_files)
    except ModelError as error:
        return str(error)
    return ""


def scored_as(mark: Mark, number: int, **more: Any) -> Scored:
    grading = {"grade": mark.grade, "correct": mark.correct, "grade_failure": mark.failure}
    return Scored(setting=0, arm="tree", number=number, measures=dict(mark.measures), **{**grading, **more})


def _is_refusal(error: Exception, variant: Variant) -> bool:
    """The row, or a part that is on trial, is at fault: not the disk, the memory or the user's tree."""
    return type(error) is InputError or (isinstance(error, ConfigError) and bool(variant.parts))


def _line(log: Tree) -> dict[str, Any]:
    """The fields of an Outcome that say how its answer was reached."""
    finished = log.finished
    if not finished or not finished.node or finished.status == "no_answer":
        return {}
    end = log.nodes[finished.node]
    thoughts = [node for node in end.path() if node.kind == "thought"]
    rankings = (
        dict(zip(call.options, call.probabilities, strict=True))
        for call in (log.calls[end.parent.id] if end.parent else ())
        if call.role == "generate" and call.options and call.probabilities and end.text in call.options
    )
    return {
        "thoughts": [node.text for node in thoughts],
        "actions": [node.action for node in thoughts],
        "conclusion": end.text if end.kind == "conclusion" else "",
        "chances": next(rankings, {}) if end.kind == "conclusion" else {},
    }
