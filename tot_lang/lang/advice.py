"""Settings that are each valid, but together do not do what their author meant."""

from tot_lang.lang.context import Context
from tot_lang.lang.program import Program
from tot_lang.query import Choice


def advise(context: Context, program: Program) -> None:
    # After an error, parts of the program are stand-ins, and advice about those would mislead.
    if any(found.severity == "error" for found in context.diagnostics):
        return
    _branches(context, program)
    _replaced_by_world(context, program)
    _code_as_question(context, program)
    _plan(context, program)
    _strategy(context, program)


def _branches(context: Context, program: Program) -> None:
    branches, path = program.spec.reasoning.search.branches, ("reasoning", "search", "branches")
    steps = program.steps or (program.conclusion,)
    sampled = [
        step for step in steps if step.asks_model and not step.moves and not isinstance(step.shape, Choice)
    ]
    if sampled and branches.all:
        context.report(path, "all needs a choice or a world's moves at every step", "Give a number.")
    elif branches.max > 1 and any(step.temperature == 0 for step in sampled):
        message = f"{branches.max} branches at temperature 0 would all be the same, so only one is written"
        context.report(path, message, "Raise the temperature, or set branches to 1.", "warning")


def _replaced_by_world(context: Context, program: Program) -> None:
    if program.world_defines("judge") and program.spec.reasoning.stopping is not None:
        message = "it is never asked, since the world's judge replaces it"
        context.report(("reasoning", "stopping"), message, "Remove it.", "warning")
    if program.world_defines("answer"):
        for key in sorted({"conclusion", "revise"} & program.spec.answer.model_fields_set):
            message = "it is never used, since the world's answer replaces the model's conclusion"
            context.report(("answer", key), message, "Remove it.", "warning")


def _code_as_question(context: Context, program: Program) -> None:
    for criterion in program.questions(*program.criteria):
        if ".py:" in criterion.label and " " not in criterion.label:
            section = "answer" if criterion.group == "validation" else "reasoning"
            path = (section, criterion.group, "items", criterion.index)
            advice = f"To run it, write {{call: {criterion.label}}}."
            context.report(path, "this text is put to the model as a question", advice, "warning")


def _plan(context: Context, program: Program) -> None:
    plan = program.spec.reasoning.plan
    if (plan.routes or plan.actions) and (program.world or not program.repeats):
        message = "planned routes and actions are free text, which has no place in a world or a list of steps"
        context.report(("reasoning", "plan"), message, "Plan only criteria, or use thought or actions.")


def _strategy(context: Context, program: Program) -> None:
    """A strategy may bring an `advice` function: see search/strategies/search.py."""
    for key, *said in getattr(program.strategy.target, "advice", lambda _: ())(program):
        context.report(("reasoning", "search", key), *said)
