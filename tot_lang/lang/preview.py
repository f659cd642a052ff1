"""Every query of a tree, with placeholders for what only a run can know."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

from tot_lang.lang import deliberation, prompts
from tot_lang.lang.criteria.vote import votes
from tot_lang.lang.program import Program, Step
from tot_lang.lang.prompts import Attempt, View
from tot_lang.lang.template import Placeholder
from tot_lang.query import Choice, Prompt, Query, Shape

MOVES = Choice((Placeholder.named("moves"),))
_UNKNOWN_STATE = cast("Mapping[str, object]", Placeholder.named("state"))
_ATTEMPT = Attempt(Placeholder.named("attempt"), Placeholder.named("reason"))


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
    queries = _thoughts(program, root, later, moves)
    if not program.steps:
        later = root
    for criterion in program.questions("vital", "fatal", "graded", "stopping"):
        queries[criterion.name] = prompts.criterion_query(program, criterion, later)
    if not program.world_defines("answer"):
        queries["conclusion"] = _writing(
            program.conclusion,
            prompts.conclusion_prompt(program, later),
            later,
            None,
            program.conclusions_vary,
        )
        if program.spec.answer.revise.max:
            queries["revision"] = replace(
                queries["conclusion"], prompt=prompts.conclusion_prompt(program, later, [_ATTEMPT])
            )
    for criterion in program.questions("validation"):
        queries[criterion.name] = prompts.validation_query(
            program, criterion, later, Placeholder.named("result")
        )
    queries |= _deliberations(program, root, later)
    if "explain" in program.spec.answer.model_fields_set:
        queries["explanation"] = prompts.explanation_query(program, later, Placeholder.named("result"))
    return Preview(root.opening, queries)


def _thoughts(program: Program, root: View, later: View, moves: Shape | None) -> dict[str, Query]:
    def query(step: Step, view: View, *attempts: Attempt) -> Query:
        step = replace(step, bound={"item": Placeholder.named("item")}) if step.each else step
        prompt = prompts.thought_prompt(program, step, view, attempts)
        return _writing(step, prompt, view, moves if view is root else None, True)

    queries = {}
    for depth, step in enumerate(program.steps):
        is_ranked = step.moves or isinstance(step.shape, Choice)
        if not step.asks_model or (is_ranked and not step.rank):
            continue
        if step.action:
            queries[f"action_{step.action}"] = query(step, root if step.when == "first" else later)
        elif program.repeats:
            queries |= {"first_thought": query(step, root), "thought": query(step, later)}
        else:
            queries[f"step_{depth + 1}"] = query(step, later if depth else root)
        if program.spec.reasoning.revise.max and not is_ranked:
            queries.setdefault("thought_revision", query(step, later, _ATTEMPT))
    return queries


def _deliberations(program: Program, root: View, later: View) -> dict[str, Query]:
    asked, result = program.deliberation, Placeholder.named("result")
    pair = [Placeholder.named("first"), Placeholder.named("second")]
    queries = {
        f"plan_{kind}": deliberation.plan_query(program, root, kind, (), 0)
        for kind in deliberation.PLANNING
        if getattr(program.spec.reasoning.plan, kind)
    }
    for vote in votes(program):
        queries[vote.name] = deliberation.comparison_query(later, vote.question, pair, "evaluate")
    if asked.objection:
        queries["objection"] = deliberation.objection_query(program, later, result)
        queries["refuted"] = deliberation.refuted_query(
            program, later, result, Placeholder.named("objection")
        )
    if asked.consistent:
        queries["discriminator"] = deliberation.consistency_query(program, later, result)
    if asked.match:
        queries["tournament"] = deliberation.comparison_query(root, asked.match, pair, "review")
    return queries


def _writing(step: Step, prompt: Prompt, view: View, shape: Shape | None, varied: bool) -> Query:
    declared = step.template.previewed(view.scope(**step.bound)) if step.template else step.shape
    shape = shape or (MOVES if step.moves else declared)
    return Query(prompt, shape, step.max_tokens, step.temperature_for(shape, varied=varied))
