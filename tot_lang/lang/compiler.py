"""From a tree's source to its Program, or to all of its mistakes."""

import keyword
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from tot_lang.code import Code, describe
from tot_lang.errors import ConfigError, InputError
from tot_lang.lang.advice import advise
from tot_lang.lang.context import Context
from tot_lang.lang.inputs import Input, bind, convert
from tot_lang.lang.linker import BadCode, returned_keys, wanted_names
from tot_lang.lang.program import Criterion, Example, Group, Program, Step, Wrap, defines
from tot_lang.lang.shapes import NAMED_TYPES, BadShape, Parser, compile_shape
from tot_lang.lang.source import Source, suggest
from tot_lang.lang.spec import CriteriaSpec, CriterionSpec, ShapeSpec, ThoughtSpec, WrapSpec
from tot_lang.lang.template import Template
from tot_lang.lang.yaml_reader import KeyPath, as_json
from tot_lang.query import Grammar, Json, Shape, Text

AT_NODE = ("state", "thought", "depth")
RESERVED = ("state", "thoughts", "thought", "depth", "result", "reason", "attempt")
DEFAULT_STOPPING = "Does the reasoning above already give the final answer?"


def compile_tree(source: Source, strategies: Collection[str]) -> Program:
    """Raises ConfigError with every mistake. `strategies` are the names that need no code."""
    context = Context(source)
    initial, reasoning, answer = context.spec.initial, context.spec.reasoning, context.spec.answer
    inputs = _inputs(context)
    prepare = _prepare(context)
    world = _world(context)
    if reasoning.steps is None:
        steps = [_thought(context, reasoning.thought or ThoughtSpec(), ("reasoning", "thought"), world)]
    else:
        steps = [
            _thought(context, one, ("reasoning", "steps", n), world) for n, one in enumerate(reasoning.steps)
        ]
    program = Program(
        source=source,
        spec=context.spec,
        inputs=inputs,
        prepare=prepare,
        preamble=context.template(initial.preamble, ("initial", "preamble")),
        examples=_examples(context, inputs),
        prompt=_prompt(context, inputs),
        steps=tuple(steps),
        repeats=reasoning.steps is None,
        world=world,
        strategy=_strategy(context, strategies),
        criteria={
            "graded": _criteria(context, "graded", reasoning.graded),
            "vital": _criteria(context, "vital", reasoning.vital),
            "fatal": _criteria(context, "fatal", reasoning.fatal),
            "stopping": _stopping(context, world),
            "validation": _criteria(context, "validation", answer.validation),
        },
        conclusion=_conclusion(context),
        conclusion_wrap=_wrap(context, answer.callback_prompt, ("answer", "callback_prompt"), AT_NODE),
        callback=context.function(answer.callback_fn, ("answer", "callback_fn")),
        revision=context.template(
            answer.revise.prompt, ("answer", "revise", "prompt"), (*AT_NODE, "reason", "attempt")
        ),
        explanation=_explanation(context),
        code=tuple(context.code),
        templates=tuple(context.templates),
        warnings=(),
    )
    advise(context, program)
    if any(found.severity == "error" for found in context.diagnostics):
        raise ConfigError(context.diagnostics)
    return replace(program, warnings=tuple(context.diagnostics))


def _inputs(context: Context) -> tuple[Input, ...]:
    declared = context.spec.initial.inputs
    inputs = [Input("arg")] if declared is None else []
    for name, spec in (declared or {}).items():
        path = ("initial", "inputs", name)
        if not name.isidentifier() or keyword.iskeyword(name):
            context.report(path, f"'{name}' cannot name an input", "Use letters, digits and _, as in Python.")
        elif name in RESERVED:
            context.report(path, f"'{name}' has a meaning of its own in templates", "Choose another name.")
        default = None
        if spec.default is not None:
            try:
                default = convert(as_json(spec.default) if spec.type == "json" else spec.default, spec.type)
            except ValueError as error:
                context.report((*path, "default"), f"it {error}", "Change the default or the type.")
        required = "default" not in spec.model_fields_set
        inputs.append(Input(name, spec.type, required, default, spec.description, spec.local))
    lost = context.validated.lost("initial", "inputs")
    context.names = None if lost else {one.name for one in inputs}
    return tuple(inputs)


def _prepare(context: Context) -> Code | None:
    named = context.spec.initial.prepare
    prepare = context.function(named, ("initial", "prepare"), takes_subject=False)
    if named is not None or context.validated.lost("initial", "prepare"):
        keys = returned_keys(prepare.target, prepare.reference) if prepare else None
        context.names = None if keys is None or context.names is None else context.names | keys
    return prepare


def _prompt(context: Context, inputs: tuple[Input, ...]) -> Template:
    initial = context.spec.initial
    if initial.prompt is not None:
        return context.template(initial.prompt, ("initial", "prompt"))
    if len(inputs) != 1 and not any(context.validated.lost("initial", key) for key in ("prompt", "inputs")):
        advice = "Write a prompt that places each with ${name}."
        context.report(("initial",), f"without a prompt there must be one input, not {len(inputs)}", advice)
    prefix = context.template(initial.prefix or "", ("initial", "prefix"))
    suffix = context.template(initial.suffix or "", ("initial", "suffix"))
    return Template((*prefix.parts, *((one.name,) for one in inputs[:1]), *suffix.parts), prefix.place)


def _examples(context: Context, inputs: tuple[Input, ...]) -> tuple[Example, ...]:
    examples = []
    steps = context.spec.reasoning.steps
    structured = {one.name for one in inputs if one.type == "json"}
    for index, spec in enumerate(context.spec.initial.examples):
        path = ("initial", "examples", index)
        bound: dict[str, object] = {}
        if spec.inputs is not None and not context.validated.lost("initial", "inputs"):
            given = {
                key: as_json(value) if key in structured else value for key, value in spec.inputs.items()
            }
            try:
                bound = bind(inputs, (), given)
            except InputError as error:
                context.report((*path, "inputs"), str(error), "Give it the inputs that a call would.")
        if steps is not None and len(spec.thoughts) > len(steps):
            message = f"it has {len(spec.thoughts)} thoughts, but the tree has {len(steps)} steps"
            context.report((*path, "thoughts"), message, "Give it at most one thought a step.")
        examples.append(
            Example(context.source.place(path), spec.text, bound, tuple(spec.thoughts), spec.answer)
        )
    return tuple(examples)


def _world(context: Context) -> Code | None:
    path = ("reasoning", "world")
    code = context.plug_in(context.spec.reasoning.world, path, "worlds")
    if code is None:
        return None
    try:
        world = code.target() if isinstance(code.target, type) else code.target
    except Exception as error:
        advice = "Subclass tot_lang.World, define start and step, and take no arguments in __init__."
        context.report(path, f"creating {code.name} failed: {describe(error)}", advice)
        return None
    if not all(hasattr(world, method) for method in ("start", "step", "pool", "partial", "exhaustive")):
        context.report(path, f"{code.name} is not a world", "Subclass tot_lang.World.")
        return None
    try:
        offered = None if context.names is None else sorted({*context.names, "budget"})
        code = replace(code, target=world, wants=wanted_names(world.start, offered, takes_subject=False))
    except BadCode as error:
        context.report(path, f"{code.name}.start: {error.message}", error.suggestion)
    if defines(code, "view"):
        context.state_keys = returned_keys(world.view, code.reference)
    return replace(code, target=world)


def _strategy(context: Context, known: Collection[str]) -> Code | str:
    named, path = context.spec.reasoning.search.strategy, ("reasoning", "search", "strategy")
    if isinstance(named, str) and named in known:
        return str(named)
    return context.plug_in(named, path, "strategies", known) or ""


def _step(context: Context, spec: ShapeSpec, path: KeyPath) -> Step:
    shape: Shape = Text()
    parse: Parser = str
    try:
        shape, parse = compile_shape(spec, _python_type(context, spec.type, (*path, "type")))
    except BadShape as error:
        context.report((*path, error.key), error.message, error.suggestion)
    max_tokens = spec.max_tokens or (256 if isinstance(shape, Json | Grammar) else 64)
    options = (
        context.template(spec.choice, (*path, "choice"), AT_NODE) if isinstance(spec.choice, str) else None
    )
    return Step(shape, parse, max_tokens, spec.temperature, Template(), Template(), options=options)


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


def _thought(context: Context, spec: ThoughtSpec, path: KeyPath, world: Code | None) -> Step:
    if spec.moves and not defines(world, "moves") and (world or not context.has_world):
        context.report((*path, "moves"), "there is no world that lists moves", "Name one under world.")
    return replace(
        _step(context, spec, path),
        temperature=context.spec.reasoning.search.temperature
        if spec.temperature is None
        else spec.temperature,
        prompt=context.template(spec.prompt, (*path, "prompt"), AT_NODE),
        after=context.template(spec.after, (*path, "after"), AT_NODE),
        history=spec.history,
        rank=spec.rank,
        moves=defines(world, "moves"),
    )


def _conclusion(context: Context) -> Step:
    step = _step(context, context.spec.answer.conclusion, ("answer", "conclusion"))
    reasoning = context.spec.reasoning
    # With no steps the conclusions are the branches, so the search's temperature is theirs.
    is_branching = reasoning.steps == [] and step.temperature is None
    return replace(step, temperature=reasoning.search.temperature) if is_branching else step


def _explanation(context: Context) -> Step:
    spec = context.spec.answer.explain
    prompt = context.template(spec.prompt, ("answer", "explain", "prompt"), (*AT_NODE, "result"))
    return Step(Text(), str, spec.max_tokens, 0.0, prompt, Template())


def _wrap(context: Context, spec: WrapSpec, path: KeyPath, extra: Collection[str]) -> Wrap:
    prefix = context.template(spec.prefix, (*path, "prefix"), extra) if spec.prefix else None
    suffix = None if spec.suffix is None else context.template(spec.suffix, (*path, "suffix"), extra)
    return Wrap(prefix, suffix)


def _criteria(context: Context, group: Group, spec: Any) -> tuple[Criterion, ...]:
    path = ("answer" if group == "validation" else "reasoning", group)
    extra = (*AT_NODE, "result") if group == "validation" else AT_NODE
    wrap = _wrap(context, spec, path, extra)
    criteria = []
    for index, item in enumerate(spec.items):
        at = (*path, "items", index)
        call = context.function(item.call, (*at, "call"))
        criteria.append(
            Criterion(
                group=group,
                index=index,
                label=(item.ask or "").strip() or (call.name if call else "likelihood"),
                wrap=wrap,
                ask=None if item.ask is None else context.template(item.ask, (*at, "ask"), extra),
                call=call,
                timeout=item.timeout,
                weight=getattr(item, "weight", 1.0),
                expect=getattr(item, "expect", group != "fatal"),
                proves=getattr(item, "proves", False),
                advisory=getattr(item, "advisory", False),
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
