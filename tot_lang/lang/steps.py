"""Compiling how thoughts and conclusions are written."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from tot_lang.code import Code
from tot_lang.lang.actions import BUILT_IN, with_defaults
from tot_lang.lang.context import AT_NODE, Context
from tot_lang.lang.program import Step, Tool, defines
from tot_lang.lang.shapes import NAMED_TYPES, BadShape, Parser, compile_shape
from tot_lang.lang.spec.reasoning import ActionSpec, ThoughtSpec, ToolSpec, WritingSpec
from tot_lang.lang.sub_trees import Compile, compile_sub_tree
from tot_lang.lang.template import Template
from tot_lang.query import Grammar, Json, Shape, Text
from tot_lang.spelling import suggest
from tot_lang.yaml_reader import KeyPath


def compile_steps(context: Context, world: Code | None, inner: Compile) -> tuple[Step, ...]:
    reasoning = context.spec.reasoning
    thought = _thought(context, reasoning.thought or ThoughtSpec(), ("reasoning", "thought"), world, inner)
    if reasoning.steps is not None:
        steps = [
            _thought(context, one, ("reasoning", "steps", n), world, inner)
            for n, one in enumerate(reasoning.steps)
        ]
    elif reasoning.actions is not None:
        if defines(world, "moves"):
            path = ("reasoning", "actions")
            context.report(path, "the world's moves already decide each step", "Use thought.")
        steps = [_action(context, reasoning.actions, n, world, inner) for n in range(len(reasoning.actions))]
    else:
        return (thought,)
    return tuple(_with_tools(step, thought.tools) for step in steps)


def _with_tools(step: Step, tools: tuple[Tool, ...]) -> Step:
    """Those of `thought` serve every step of free text, unless it has its own of that name."""
    if not (step.asks_model and isinstance(step.shape, Text)) or step.template:
        return step
    own = {tool.name for tool in step.tools}
    return replace(step, tools=(*step.tools, *(tool for tool in tools if tool.name not in own)))


def _action(
    context: Context, actions: list[ActionSpec], index: int, world: Code | None, inner: Compile
) -> Step:
    path, spec = ("reasoning", "actions", index), with_defaults(actions[index])
    if spec.name not in BUILT_IN and spec.model_fields_set == {"name"}:
        advice = f"{suggest(spec.name, BUILT_IN)} For one of your own, give a name and a prompt."
        context.report(path, f"there is no built-in action '{spec.name}'", advice)
    if spec.name in (other.name for other in actions[:index]) and not context.validated.lost(*path[:2]):
        context.report(path, f"'{spec.name}' names two actions", "Rename one.")
    step = _thought(context, spec, path, world, inner)
    return replace(step, action=spec.name, when=spec.when, concludes=spec.concludes)


def _step(context: Context, spec: WritingSpec, path: KeyPath, names: Collection[str] = AT_NODE) -> Step:
    shape: Shape = Text()
    parse: Parser = str
    template, python_type = (
        context.shape_template(spec, path, names),
        _python_type(context, spec.type, (*path, "type")),
    )
    try:
        shape, parse = template.stand_in() if template else compile_shape(spec, python_type)
    except BadShape as error:
        context.report((*path, error.key), error.message, error.suggestion)
    if python_type is not None and isinstance(shape, Json):
        template = context.with_spans("type", shape.schema, (), (*path, "type"), names)
    max_tokens = spec.max_tokens or (256 if isinstance(shape, Json | Grammar) else 64)
    return Step(
        shape,
        parse,
        max_tokens,
        spec.temperature,
        Template(),
        Template(),
        template=template,
        path=path,
        think=spec.think,
    )


def _python_type(context: Context, named: Any, path: KeyPath) -> Any:
    if not isinstance(named, str):
        return named
    if ":" in named:
        code = context.link(named, path)
        return code.target if code else None
    if named not in NAMED_TYPES:
        advice = f"{suggest(named, NAMED_TYPES)} Name your own as file.py:Model."
        context.report(path, f"there is no type '{named}'", advice)
    return NAMED_TYPES.get(named)


def _thought(context: Context, spec: ThoughtSpec, path: KeyPath, world: Code | None, inner: Compile) -> Step:
    if spec.moves and not defines(world, "moves") and (world or not context.has_world):
        context.report((*path, "moves"), "there is no world that lists moves", "Name one under world.")
    if spec.each and path[1] != "steps":
        context.report((*path, "each"), "only an item of steps can be taken for each of a list", "Use steps.")
    if defines(world, "moves") and (spec.call or spec.tree or spec.tools):
        context.report(path, "the world's moves already decide each step", "Remove its call, tree or tools.")
    own = ("item",) if spec.each else ()
    names = (*AT_NODE, *own)
    tools = (_tool(context, name, tool, (*path, "tools", name), own) for name, tool in spec.tools.items())
    return replace(
        _step(context, spec, path, names),
        temperature=context.spec.reasoning.search.temperature
        if spec.temperature is None
        else spec.temperature,
        prompt=context.template(spec.prompt, (*path, "prompt"), names),
        after=context.template(spec.after, (*path, "after"), names),
        history=spec.history,
        rank=spec.rank,
        moves=defines(world, "moves"),
        tools=tuple(filter(None, tools)),
        call=context.function(spec.call, (*path, "call"), more=own),
        timeout=spec.timeout,
        tree=compile_sub_tree(context, spec, path, names, inner),
        each=context.template(spec.each, (*path, "each"), ("thought",)) if spec.each else None,
    )


def _tool(context: Context, name: str, spec: ToolSpec, path: KeyPath, own: Collection[str]) -> Tool | None:
    code = context.function(spec.call, (*path, "call"), more=own)
    insert = context.template(spec.insert, (*path, "insert"), (*AT_NODE, *own, "value"))
    return Tool(name, spec.between[0], spec.between[1], code, insert) if code else None


def compile_conclusion(context: Context) -> Step:
    step = _step(context, context.spec.answer.conclusion, ("answer", "conclusion"))
    reasoning = context.spec.reasoning
    # With no steps the conclusions are the branches, so the search's temperature is theirs.
    is_branching = reasoning.steps == [] and step.temperature is None
    return replace(step, temperature=reasoning.search.temperature) if is_branching else step


def compile_explanation(context: Context) -> Step:
    spec = context.spec.answer.explain
    prompt = context.template(spec.prompt, ("answer", "explain", "prompt"), (*AT_NODE, "result"))
    return Step(Text(), str, spec.max_tokens, 0.0, prompt, Template())
