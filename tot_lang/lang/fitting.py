"""Before the search: the problem must make its shapes, and the examples must fit them. Else InputError."""

from collections.abc import Mapping

from tot_lang.errors import InputError
from tot_lang.lang.program import Program, Step
from tot_lang.lang.prompts import View
from tot_lang.query import Choice, Text
from tot_lang.shapes.matching import misfit


def check_shapes(program: Program, values: Mapping[str, object]) -> None:
    """Those that need nothing but the inputs and the derived values."""
    for step in (*program.steps, program.conclusion):
        if step.template and all(name.partition(".")[0] in values for name in step.template.names):
            step.shape_at({"thought": "?", "item": "?", **values})  # A given schema may have spans of these.


def check_thought(program: Program, step: Step, view: View, thought: str) -> None:
    """`view` is the one before the thought."""
    # A world has judged its own moves, and repeated free lines read the same however they are divided.
    if not step.moves and not (program.repeats and step.shape == Text()):
        _check("thought", step, view, thought)


def check_answer(program: Program, view: View, answer: str | None) -> None:
    if answer is not None and not program.world_defines("answer"):
        _check("answer", program.conclusion, view, answer)


def _check(what: str, step: Step, view: View, text: str) -> None:
    shape = step.shape_at(view.scope())
    # A YAML block ends with a line break, and the layout supplies the space that a grammar may open with.
    if (
        reason := misfit(shape, f" {text.strip()}") and misfit(shape, text) and misfit(shape, text.strip())
    ) is None:
        try:
            step.parse(text.strip())
        except Exception as error:  # A model's validators may raise anything.
            reason = str(error)
        else:
            return
    if isinstance(shape, Choice):
        reason = f"{reason} ({', '.join(shape.options):.200})"
    elif shape == Text():
        reason = "it must be one line"
    raise InputError(f"the model could not write the {what} {text!r:.80}: {reason}")
