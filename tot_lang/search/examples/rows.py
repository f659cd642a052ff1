"""Reading a file of examples as `tot eval` reads rows, and refusing those that no problem could show."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from tot_lang.data import DataSet, Held, Problem, column_key, read_problems
from tot_lang.data.problems import ANSWER
from tot_lang.errors import ConfigError, Diagnostic, InputError, Place
from tot_lang.events import Trajectory
from tot_lang.lang.example_answers import as_text, as_written
from tot_lang.lang.fitting import check_answer, check_thought
from tot_lang.lang.inputs import Input, bind
from tot_lang.lang.next_steps import next_step
from tot_lang.lang.program import Program
from tot_lang.lang.prompts import View
from tot_lang.lang.tree_file import TreeFile
from tot_lang.query import Prompt, Text
from tot_lang.spelling import nearest

MOST_FAULTS = 10
ADVICE = "Correct the row, or remove it."
_THOUGHTS, _ACTIONS = "thoughts", "actions"
_NO_VIEW = View(Prompt(""), {})


def fault_at(file: TreeFile, line: int, number: int | None, cause: object) -> Diagnostic:
    place = Place(str(file.path), line, 1)
    return Diagnostic(place, f"row {number} cannot be an example: {cause}", ADVICE)


def read_rows(program: Program, file: TreeFile) -> tuple[list[Trajectory], list[int]]:
    """The labelled rows, each with the inputs that the file has columns for; and their lines."""
    data = _read(program, file)
    _require_spelling(program, file, _own_inputs(program, data.problems), data.problems[0])
    faults = [
        Diagnostic(
            one.place, one.message.replace("problem", "row", 1).replace("is skipped", "is unusable"), ADVICE
        )
        for one in data.skipped[:MOST_FAULTS]
    ]
    rows, lines = [], []
    for row, example in _tried(program, data.problems):
        if isinstance(example, InputError):
            faults.append(fault_at(file, row.line, row.number, example))
        else:
            rows.append(example)
            lines.append(row.line)
        if len(faults) >= MOST_FAULTS:
            break
    if faults:
        raise ConfigError(faults)
    if not rows:
        raise _unusable(program, f"no row of {file.path} has an answer or thoughts")
    return rows, lines


def as_examples(program: Program, problems: Sequence[Problem]) -> list[Trajectory]:
    """Those of the rows that a file of examples may hold."""
    return [example for _, example in _tried(program, problems) if isinstance(example, Trajectory)]


def _tried(
    program: Program, problems: Sequence[Problem]
) -> Iterator[tuple[Problem, Trajectory | InputError]]:
    """Each labelled row, with its example or why it cannot be one."""
    own = _own_inputs(program, problems)
    fixed = program.conclusion.template is None and not program.world_defines("answer")
    written = cache(lambda answer: _fitted(program, answer) if fixed and answer else answer)
    writes_freely = program.repeats and not program.world and program.steps[0].shape == Text()
    is_free_text = fixed and isinstance(program.conclusion.shape, Text) and not program.callback
    for row in problems:
        try:
            thoughts, actions = _listed(row, _THOUGHTS), _listed(row, _ACTIONS)
            if not thoughts and writes_freely:
                thoughts = [line.strip() for line in row.working.splitlines() if line.strip()]
            label = row.expected
            if is_free_text and isinstance(label, list):  # Any of them is right.
                label = next(iter(label), None)
            answer = written("" if label is None else as_text(label))
            _require_text(answer, *thoughts)
            if thoughts or answer:
                _check_thoughts(program, thoughts, actions)
                named = [action or None for action in actions]
                yield row, Trajectory(bind(own, (), row.inputs), thoughts, named, answer, row.number)
        except InputError as error:
            yield row, error


def _own_inputs(program: Program, problems: Sequence[Problem]) -> list[Input]:
    return [one for one in program.inputs if any(one.name in row.inputs for row in problems)]


def _read(program: Program, file: TreeFile) -> DataSet:
    inputs = [one for one in program.inputs if not one.local]
    names, held = [one.name for one in inputs], Held(str(file.path), file.content)
    columns = {
        ours: theirs for ours, theirs in program.spec.answer.eval.columns.items() if ours in (*names, ANSWER)
    }
    texts = [one.name for one in inputs if one.type in ("str", "list[str]")]
    if program.conclusion.parse is str:
        texts.append(ANSWER)
    labels = () if program.world_defines("answer") else (ANSWER,)
    try:
        return read_problems(held, names, (), columns=columns, labels=labels, texts=texts, or_our_names=True)
    except InputError as error:
        raise _unusable(program, str(error)) from None


def _require_spelling(program: Program, file: TreeFile, own: Sequence[Input], row: Problem) -> None:
    """A misspelt column would silently give every example the problem's own value."""
    known = {
        column_key(name) for name in (ANSWER, _THOUGHTS, _ACTIONS, *(one.name for one in program.inputs))
    }
    for one in program.inputs:
        if one not in own and not one.local and (found := nearest(one.name, row.row.keys() - known)):
            is_longer = column_key(one.name) in found.split("_")  # Such as schema_id.
            if not is_longer:
                raise _unusable(program, f"{file.path} has a column {found!r}, but the input is {one.name!r}")
    if not own:
        raise _unusable(program, f"no row of {file.path} has a value for an input")


def _unusable(program: Program, cause: str) -> ConfigError:
    return ConfigError(
        [Diagnostic(program.source.place(("initial", "examples")), f"initial.examples: {cause}")]
    )


def _listed(row: Problem, column: str) -> list[str]:
    """A list; or in a table's cell, a JSON list or one item a line."""
    cell = row.row.get(column) if column not in map(column_key, row.inputs) else None
    if isinstance(cell, str):
        with suppress(ValueError, RecursionError):
            cell = json.loads(cell) if cell.lstrip().startswith("[") else cell
    if isinstance(cell, str):
        return [line.strip() for line in cell.splitlines() if line.strip()]
    if isinstance(cell, Mapping):
        raise InputError(f"{column} should be a list")
    items = [] if cell is None else cell if isinstance(cell, list) else [cell]
    return ["" if item is None else as_text(item) for item in items]


def _require_text(*texts: str) -> None:
    try:
        "".join(texts).encode()
    except UnicodeEncodeError:
        raise InputError("it has half of a surrogate pair, which is no character") from None


def _fitted(program: Program, answer: str) -> str:
    answer = as_written(answer, program.conclusion.shape)
    check_answer(program, _NO_VIEW, answer)
    return answer


def _check_thoughts(program: Program, thoughts: Sequence[str], actions: Sequence[str]) -> None:
    if any(step.each for step in program.steps):  # Their steps depend on the row's inputs.
        return
    for depth, thought in enumerate(thoughts):
        view = replace(_NO_VIEW, thoughts=tuple(thoughts[:depth]))
        step = next_step(program, view, actions[depth] if depth < len(actions) else None)
        if step is None:
            raise InputError(f"it has {len(thoughts)} thoughts, but the tree has {depth} steps")
        if step.template is None:
            check_thought(program, step, _NO_VIEW, as_written(thought, step.shape))
