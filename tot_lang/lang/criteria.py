"""Compiling how thoughts and answers are judged."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from tot_lang.code import Code
from tot_lang.lang.context import AT_NODE, Context
from tot_lang.lang.program import Criterion, Deliberation, Group, Wrap, defines
from tot_lang.lang.spec.reasoning import CriteriaSpec
from tot_lang.lang.spec.shared import CriterionSpec, WrapSpec
from tot_lang.lang.template import Template
from tot_lang.lang.yaml_reader import KeyPath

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
        Criterion(
            "validation",
            index,
            f"{name}: {text}",
            Wrap(),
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
        at = (*path, "items", index)
        call = context.function(item.call, (*at, "call"))
        vote = getattr(item, "vote", None)
        criteria.append(
            Criterion(
                group=group,
                index=index,
                label=(item.ask or vote or "").strip() or (call.name if call else "likelihood"),
                wrap=wrap,
                ask=None if item.ask is None else context.template(item.ask, (*at, "ask"), extra),
                call=call,
                timeout=item.timeout,
                weight=getattr(item, "weight", 1.0),
                expect=getattr(item, "expect", group != "fatal"),
                proves=getattr(item, "proves", False),
                advisory=getattr(item, "advisory", False),
                vote=None if vote is None else context.template(vote, (*at, "vote"), AT_NODE),
                rounds=getattr(item, "rounds", 1),
            )
        )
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
