"""Every query of a tree, with placeholders for what only a run can know."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

from tot_lang.lang import prompts
from tot_lang.lang.program import Program, Step
from tot_lang.lang.prompts import Attempt, View
from tot_lang.lang.template import Placeholder
from tot_lang.query import Choice, Prompt, Query, Shape

MOVES = Choice((Placeholder.named("moves"),))
_UNKNOWN_STATE = cast("Mapping[str, object]", Placeholder.named("state"))


@dataclass(frozen=True)
class Preview:
    opening: Prompt
    queries: Mapping[str, Query]


def blank_view(program: Program, examples: Sequence[str | Prompt]) -> View:
    """The root as it is before there are any inputs."""
    names = {path[0] for template in (program.prompt, *program.templates) for path in template.paths}
    values = {name: Placeholder.named(name) for name in names - {"state", "result", "reason", "attempt"}}
    return View(prompts.opening(program, values, examples), values, _UNKNOWN_STATE)


def preview(program: Program, root: View, moves: Shape | None = None) -> Preview:
    """`moves` are the root's, where its state is known."""
    unknown = {name: Placeholder.named(name) for name in ("thought", "depth")}
    later = View(
        root.opening, {**unknown, **root.values}, _UNKNOWN_STATE, (), Placeholder.named("reasoning") + "\n"
    )
    queries = {}
    for depth, step in enumerate(program.steps):
        if not step.rank and (step.moves or isinstance(step.shape, Choice)):
            continue
        if depth == 0:
            first = _writing(step, prompts.thought_prompt(step, root), moves, True)
            queries["first_thought" if program.repeats else "step_1"] = first
        if depth > 0 or program.repeats:
            name = "thought" if program.repeats else f"step_{depth + 1}"
            queries[name] = _writing(step, prompts.thought_prompt(step, later), None, True)
    if not program.steps:
        later = root
    for criterion in program.questions("vital", "fatal", "graded", "stopping"):
        queries[criterion.name] = prompts.criterion_query(program, criterion, later)
    if not program.world_defines("answer"):
        varied = not program.steps
        queries["conclusion"] = _writing(
            program.conclusion, prompts.conclusion_prompt(program, later), None, varied
        )
        if program.spec.answer.revise.max:
            attempt = Attempt(Placeholder.named("attempt"), Placeholder.named("reason"))
            queries["revision"] = replace(
                queries["conclusion"], prompt=prompts.conclusion_prompt(program, later, [attempt])
            )
    for criterion in program.questions("validation"):
        queries[criterion.name] = prompts.validation_query(
            program, criterion, later, Placeholder.named("result")
        )
    if "explain" in program.spec.answer.model_fields_set:
        queries["explanation"] = prompts.explanation_query(program, later, Placeholder.named("result"))
    return Preview(root.opening, queries)


def _writing(step: Step, prompt: Prompt, shape: Shape | None, varied: bool) -> Query:
    shape = shape or (MOVES if step.moves or step.options else step.shape)
    return Query(prompt, shape, step.max_tokens, step.temperature_for(shape, varied=varied))
