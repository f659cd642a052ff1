"""Which step comes next on a line."""

from dataclasses import replace

from tot_lang.errors import ConfigError, Diagnostic
from tot_lang.lang.program import Program, Step
from tot_lang.lang.prompts import View
from tot_lang.lang.template import Template, as_items, look_up


def next_steps(program: Program, view: View) -> tuple[Step, ...]:
    """The ways to write the next thought; none once the steps are done."""
    depth, done = len(view.thoughts), 0
    if program.repeats:
        return tuple(step for step in program.steps if step.when != ("first" if depth else "later"))
    for step in program.steps:
        items = (
            [None] if step.each is None else _items(step.each, replace(view, thoughts=view.thoughts[:done]))
        )
        if depth < done + len(items):
            return (step if step.each is None else replace(step, bound={"item": items[depth - done]}),)
        done += len(items)
    return ()


def next_step(program: Program, view: View, action: str | None = None) -> Step | None:
    """That action if there is one by its name, and otherwise the first way."""
    steps = next_steps(program, view)
    return next((step for step in steps if step.action == action), steps[0] if steps else None)


def _items(each: Template, view: View) -> list[object]:
    listed = look_up(each.paths[0], view.scope(), each.place)
    if isinstance(listed, str):
        return as_items(listed)
    if not isinstance(listed, list | tuple):
        message = f"${{{'.'.join(each.paths[0])}}} is {listed!r:.60}, but each needs a list"
        raise ConfigError([Diagnostic(each.place, message, "Declare it as list[str].")])
    return list(listed)
