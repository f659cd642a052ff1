"""From a call's inputs to the root: derived values, the first state, and the worked examples."""

import contextlib
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from tot_lang.code import Code, describe
from tot_lang.errors import ConfigError, Diagnostic, InputError, Place
from tot_lang.events import Trajectory
from tot_lang.lang import prompts
from tot_lang.lang.context import AT_NODE
from tot_lang.lang.example_answers import as_written
from tot_lang.lang.example_layout import split_prompt
from tot_lang.lang.fitting import check_answer, check_shapes, check_thought
from tot_lang.lang.inputs import bind
from tot_lang.lang.next_steps import next_step
from tot_lang.lang.program import Example, Program
from tot_lang.lang.prompts import View
from tot_lang.lang.template import Placeholder
from tot_lang.query import Prompt
from tot_lang.user_code.world import Verdict

Worked = tuple[View, str | None]  # An example after its last thought, and its answer.


@dataclass(frozen=True)
class Problem:
    inputs: Mapping[str, object]
    view: View
    state: Any = None
    recalled: tuple[Trajectory, ...] = ()
    fixed_opening: Prompt | None = None
    notices: tuple[str, ...] = ()


def arguments(code: Code, offered: Mapping[str, object]) -> dict[str, object]:
    """The values that a function asked for by name."""
    if "**" in code.wants:
        return dict(offered)
    return {name: offered[name] for name in code.wants if name in offered}


async def pose(
    program: Program,
    inputs: Mapping[str, object],
    recalled: Sequence[Trajectory] = (),
    *,
    may_store: bool = False,
) -> Problem:
    """`recalled` are memories, and the rows that a run has picked. `may_store` allows a cache on disk."""
    values, state, seen = await begin(program, inputs)
    check_shapes(program, values)
    examples = await _fixed_examples(program)
    fixed = prompts.fixed_opening(program, examples)
    picked, notices = await _picked(program, inputs, [one for one in recalled if one.row], may_store)
    shown = [*picked, *await _remembered(program, [one for one in recalled if not one.row])]
    opening = _opening(program, values, examples, [worked for _, worked in shown], bool(picked))
    return Problem(inputs, View(opening, values, seen), state, tuple(one for one, _ in shown), fixed, notices)


async def worked_examples(program: Program) -> list[str | Prompt]:
    """The examples as the model sees them, whatever the problem. This checks those of a file too."""
    examples = await _fixed_examples(program)
    if (file := program.example_file) and (how := program.spec.initial.picking):
        from tot_lang.search.examples.picking import check_rows

        await check_rows(program, file, how.model_copy(update={"by": "words"}), partial(_row, program, {}))
        examples.append(Placeholder.named("picked_examples"))
    return examples


async def begin(program: Program, inputs: Mapping[str, object]) -> tuple[dict[str, object], Any, Any]:
    """The template values, the first state and its view."""
    values = dict(inputs)
    if code := program.prepare:
        derived = await _refusing(code.name, code.target, **arguments(code, values))
        if not isinstance(derived, Mapping):
            message = f"{code.name} returned {type(derived).__name__}"
            raise ConfigError([Diagnostic(code.place, message, "Return a dict of names and values.")])
        values |= derived
    if not (code := program.world):
        return values, None, {}
    offered = ({"budget": program.limits} if "budget" in code.wants else {}) | values
    state = await _refusing(f"{code.name}.start", code.target.start, **arguments(code, offered))
    return values, state, await _refusing(f"{code.name}.view", code.target.view, state)


async def _refusing(name: str, function: Any, /, *subject: object, **named: object) -> Any:
    try:
        result = function(*subject, **named)
        return await result if inspect.isawaitable(result) else result
    except ValueError as error:
        raise InputError(str(error) or f"{name} refused the inputs") from None
    except Exception as error:
        raise InputError(f"{name} raised {describe(error)}") from error


async def _fixed_examples(program: Program) -> list[str | Prompt]:
    examples, mistakes = list[str | Prompt](), []
    for example in program.examples:
        try:
            if example.text is None:
                examples.append(prompts.worked_example(program, *await _worked(program, example)))
            else:
                examples.append(example.text)
        except InputError as error:
            mistakes.append(Diagnostic(example.place, f"this example fails: {error}", "Correct the example."))
    if mistakes:
        raise ConfigError(mistakes)
    return examples


async def _picked(
    program: Program, inputs: Mapping[str, object], earlier: Sequence[Trajectory], may_store: bool
) -> tuple[list[tuple[Trajectory, Worked]], tuple[str, ...]]:
    file, how, work = program.example_file, program.spec.initial.picking, partial(_row, program, inputs)
    if not (file and how):
        return [], ()
    if earlier:
        return [(row, await work(row)) for row in earlier], ()
    from tot_lang.search.examples.picking import pick  # NumPy is slow to import.

    return await pick(program, file, how, inputs, work, may_store=may_store)


async def _remembered(program: Program, memories: Sequence[Trajectory]) -> list[tuple[Trajectory, Worked]]:
    shown = []
    for memory in memories:
        # The tree may have changed since, so that an old line is no longer one of its own.
        with contextlib.suppress(InputError):
            # A remembered answer is the callback's, which has a form of its own.
            shown.append((memory, await _worked(program, _example(program, {}, memory), is_checked=False)))
    return shown


def _example(program: Program, shared: Mapping[str, object], line: Trajectory) -> Example:
    inputs = bind(program.inputs, (), {**shared, **line.inputs})
    return Example(Place(""), None, inputs, tuple(line.thoughts), line.answer or None, tuple(line.actions))


async def _row(program: Program, shared: Mapping[str, object], row: Trajectory) -> Worked:
    """A row of the file. It takes the inputs that it lacks from `shared`."""
    example, last = _example(program, shared, row), program.conclusion
    by_world = program.world_defines("answer")
    follows = bool(last.template and any(name.partition(".")[0] in AT_NODE for name in last.template.names))
    if not example.thoughts and len(program.steps) == 1 and (by_world or follows):
        # The answer is then only a thought said again, and the model has to learn the thought.
        with contextlib.suppress(InputError):
            thought = replace(example, thoughts=(row.answer,), answer=None if by_world else row.answer)
            return await _worked(program, thought, respells=True)
    if example.thoughts:
        return await _worked(program, replace(example, answer=None) if by_world else example, respells=True)
    return await _worked(program, example, is_checked=not follows, respells=not (by_world or follows))


async def _worked(
    program: Program, example: Example, *, is_checked: bool = True, respells: bool = False
) -> Worked:
    """Its thoughts go through the world, as a search's would."""
    values, state, seen = await begin(program, example.inputs)
    view, answer = View(prompts.bare_opening(program, values), values, seen), example.answer
    for depth, thought in enumerate(example.thoughts):
        step = next_step(program, view, example.actions[depth] if depth < len(example.actions) else None)
        if step is None:
            raise InputError(f"the tree has no step for '{thought}'")
        if respells and not step.moves:
            thought = as_written(thought, step.shape_at(view.scope()))
        if code := program.world:
            state = await _refusing(f"{code.name}.step", code.target.step, state, thought)
            if isinstance(state, Verdict):
                raise InputError(f"'{thought}' is illegal: {state.reason}")
            seen = await _refusing(f"{code.name}.view", code.target.view, state)
        if is_checked:
            check_thought(program, step, view, thought)
        view = prompts.extended(step, view, thought, seen)
    if respells and answer is not None:
        answer = as_written(answer, program.conclusion.shape_at(view.scope()))
    if is_checked:
        check_answer(program, view, answer)
    return view, answer


def _opening(
    program: Program,
    values: Mapping[str, object],
    fixed: Sequence[str | Prompt],
    chosen: Sequence[Worked],
    has_rows: bool,
) -> Prompt:
    if not has_rows:  # Stored runs with memories are resumed with the prompt that they had.
        return prompts.opening(
            program, values, [*fixed, *(prompts.worked_example(program, *one) for one in chosen)]
        )
    head, each, own = split_prompt(program.prompt, values, [view.values for view, _ in chosen])
    examples = list(fixed)
    for number, (view, answer) in enumerate(chosen):
        prompt = each if number else replace(each, parts=(head, *each.parts))
        bare = prompts.bare_opening(replace(program, prompt=prompt), view.values)
        examples.append(prompts.worked_example(program, replace(view, opening=bare), answer))
    return prompts.opening(replace(program, prompt=own), values, examples)
