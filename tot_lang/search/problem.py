"""From a call's inputs to the root: derived values, the first state, and the worked examples."""

import contextlib
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tot_lang.code import Code, describe
from tot_lang.errors import ConfigError, Diagnostic, InputError, Place
from tot_lang.events import Trajectory
from tot_lang.lang import prompts
from tot_lang.lang.fitting import check_answer, check_shapes, check_thought
from tot_lang.lang.inputs import bind
from tot_lang.lang.next_steps import next_step
from tot_lang.lang.program import Example, Program
from tot_lang.lang.prompts import View
from tot_lang.query import Prompt
from tot_lang.worlds.world import Verdict


@dataclass(frozen=True)
class Problem:
    inputs: Mapping[str, object]
    view: View
    state: Any = None
    recalled: tuple[Trajectory, ...] = ()
    fixed_opening: Prompt | None = None


def arguments(code: Code, offered: Mapping[str, object]) -> dict[str, object]:
    """The values that a function asked for by name."""
    if "**" in code.wants:
        return dict(offered)
    return {name: offered[name] for name in code.wants if name in offered}


async def pose(
    program: Program, inputs: Mapping[str, object], memories: Sequence[Trajectory] = ()
) -> Problem:
    values, state, seen = await begin(program, inputs)
    check_shapes(program, values)
    examples, recalled = await worked_examples(program), []
    fixed = prompts.fixed_opening(program, examples)
    for memory in memories:
        # The tree may have changed since, so that an old line is no longer one of its own.
        with contextlib.suppress(InputError):
            given = bind(program.inputs, (), memory.inputs)
            example = Example(
                Place("memory"), None, given, tuple(memory.thoughts), memory.answer, tuple(memory.actions)
            )
            examples.append(await _worked(program, example, is_recalled=True))
            recalled.append(memory)
    view = View(prompts.opening(program, values, examples), values, seen)
    return Problem(inputs, view, state, tuple(recalled), fixed)


async def worked_examples(program: Program) -> list[str | Prompt]:
    """The examples as the model sees them. Their thoughts go through the world, as a search's would."""
    examples, mistakes = [], []
    for example in program.examples:
        try:
            examples.append(example.text if example.text is not None else await _worked(program, example))
        except InputError as error:
            mistakes.append(Diagnostic(example.place, f"this example fails: {error}", "Correct the example."))
    if mistakes:
        raise ConfigError(mistakes)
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


async def _worked(program: Program, example: Example, *, is_recalled: bool = False) -> Prompt:
    values, state, seen = await begin(program, example.inputs)
    view = View(prompts.bare_opening(program, values), values, seen)
    for depth, thought in enumerate(example.thoughts):
        if code := program.world:
            state = await _refusing(f"{code.name}.step", code.target.step, state, thought)
            if isinstance(state, Verdict):
                raise InputError(f"'{thought}' is illegal: {state.reason}")
            seen = await _refusing(f"{code.name}.view", code.target.view, state)
        step = next_step(program, view, example.actions[depth] if depth < len(example.actions) else None)
        if step is None:
            raise InputError(f"the tree has no step for '{thought}'")
        if not is_recalled:
            check_thought(program, step, view, thought)
        view = prompts.extended(step, view, thought, seen)
    if not is_recalled:  # A remembered answer is the callback's, which has a form of its own.
        check_answer(program, view, example.answer)
    return prompts.worked_example(program, view, example.answer)
