"""Compiling how thoughts and answers are judged."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from tot_lang.code import Code
from tot_lang.lang.context import AT_NODE, Context
from tot_lang.lang.criteria.ask import Ask
from tot_lang.lang.criteria.call import Call
from tot_lang.lang.criteria.learned import Learned
from tot_lang.lang.criteria.likelihood import Likelihood
from tot_lang.lang.criteria.vote import Vote
from tot_lang.lang.program import Criterion, Declaration, Deliberation, Group, Wrap, defines
from tot_lang.lang.spec.reasoning import CriteriaSpec
from tot_lang.lang.spec.shared import CriterionSpec, WrapSpec
from tot_lang.lang.template import Template
from tot_lang.yaml_reader import KeyPath

KINDS: tuple[type[Criterion], ...] = (Ask, Call, Vote, Likelihood, Learned)
DEFAULT_STOPPING = "Does the reasoning above already give the final answer?"


def compile_criteria(context: Context, world: Code | None) -> dict[Group, tuple[Criterion, ...]]:
    reasoning = context.spec.reasoning
    validation = _criteria(context, "validation", context.spec.answer.validation)
    return {
        "graded": _criteria(context, "graded", reasoning.graded),
        "vital": _criteria(context, "vital", reasoning.vital),
        "fatal": _criteria(context, "fatal", reasoning.fatal),
        "stopping": _stopping(context, world),
        "validation": (*validation, *_conditions(context, len(validation))),
    }


def compile_deliberation(context: Context) -> Deliberation:
    def template(section: str, key: str, *extra: str) -> Template | None:
        spec = getattr(context.spec.answer, section)
        return context.template(getattr(spec, key), ("answer", section, key), extra) if spec else None

    at_result = (*AT_NODE, "result")
    return Deliberation(
        objection=template("refute", "prompt", *at_result),
        refuted=template("refute", "ask", *at_result),
        consistent=template("discriminator", "ask", *at_result),
        match=template("tournament", "ask"),
    )


def _conditions(context: Context, first: int) -> list[Criterion]:
    return [
        Ask(
            group="validation",
            index=index,
            label=f"{name}: {text}",
            ask=Template((f"Does the answer meet this condition? {text}",)),
            is_condition=True,
        )
        for index, (name, text) in enumerate(context.spec.initial.conditions.items(), first)
    ]


def compile_wrap(context: Context, spec: WrapSpec, path: KeyPath, extra: Collection[str]) -> Wrap:
    prefix = context.template(spec.prefix, (*path, "prefix"), extra) if spec.prefix else None
    suffix = None if spec.suffix is None else context.template(spec.suffix, (*path, "suffix"), extra)
    return Wrap(prefix, suffix)


def _criteria(context: Context, group: Group, spec: Any) -> tuple[Criterion, ...]:
    path = ("answer" if group == "validation" else "reasoning", group)
    extra = (*AT_NODE, "result") if group == "validation" else AT_NODE
    wrap = compile_wrap(context, spec, path, extra)
    criteria = []
    for index, item in enumerate(spec.items):
        kind = next((kind for kind in KINDS if getattr(item, kind.key, None) not in (None, False)), None)
        declaration = Declaration(item, (*path, "items", index), extra, wrap)
        if kind and (settings := kind.settings(context, declaration)) is not None:
            given = {
                key: getattr(item, key)
                for key in ("weight", "expect", "proves", "advisory")
                if hasattr(item, key)
            }
            common: dict[str, Any] = {"label": kind.key, "expect": group != "fatal"}
            criteria.append(kind(group=group, index=index, **common | given | settings))
    return tuple(criteria)


def _stopping(context: Context, world: Code | None) -> tuple[Criterion, ...]:
    reasoning = context.spec.reasoning
    spec = reasoning.stopping
    if defines(world, "judge") or (spec is None and reasoning.steps is not None):
        return ()
    spec = spec or CriteriaSpec()
    if spec.items:
        return _criteria(context, "stopping", spec)
    question = CriterionSpec(ask=DEFAULT_STOPPING if spec.suffix is None else "")
    (criterion,) = _criteria(context, "stopping", spec.model_copy(update={"items": [question]}))
    return (replace(criterion, label=(spec.suffix or DEFAULT_STOPPING).strip()),)
