"""From a tree's source to its Program, or to all of its mistakes."""

import keyword
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tot_lang.code import Code, describe
from tot_lang.errors import ConfigError, InputError
from tot_lang.lang.advice import advise
from tot_lang.lang.context import AT_NODE, Context
from tot_lang.lang.criteria.compiling import compile_criteria, compile_deliberation, compile_wrap
from tot_lang.lang.example_file import compile_example_file
from tot_lang.lang.inputs import Input, bind, convert
from tot_lang.lang.linker import BadCode, returned_keys, wanted_names
from tot_lang.lang.program import Example, Program, defines
from tot_lang.lang.source import Source
from tot_lang.lang.steps import compile_conclusion, compile_explanation, compile_steps
from tot_lang.lang.sub_trees import MAX_NESTED_TREES
from tot_lang.lang.template import Template
from tot_lang.lang.unused_inputs import report_unused_inputs
from tot_lang.yaml_reader import as_json

_AT_REVISION = (*AT_NODE, "reason", "attempt")
RESERVED = ("state", "thoughts", "thought", "depth", "result", "reason", "attempt")


def compile_tree(source: Source, strategies: Mapping[str, object], outer: Sequence[Source] = ()) -> Program:
    """Raises ConfigError with every mistake. `strategies` are the names that need no code."""
    context = Context(source)

    def compile_inner(inner: Source) -> Program:
        chain = [*outer, source]
        circle = " → ".join(one.name for one in (*chain, inner))
        if any((one.folder, one.name) == (inner.folder, inner.name) for one in chain):
            raise InputError(f"a tree cannot call itself: {circle}")
        if len(chain) >= MAX_NESTED_TREES:
            raise InputError(f"trees may be nested at most {MAX_NESTED_TREES} deep: {circle}")
        return compile_tree(inner, strategies, chain)

    initial, reasoning, answer = context.spec.initial, context.spec.reasoning, context.spec.answer
    inputs = _inputs(context)
    prepare = _prepare(context)
    world = _world(context)
    program = Program(
        source=source,
        spec=context.spec,
        inputs=inputs,
        prepare=prepare,
        preamble=context.template(initial.preamble, ("initial", "preamble")),
        examples=_examples(context, inputs),
        example_file=compile_example_file(context),
        prompt=_prompt(context, inputs),
        steps=compile_steps(context, world, compile_inner),
        repeats=reasoning.steps is None,
        world=world,
        strategy=_strategy(context, strategies),
        criteria=compile_criteria(context, world),
        conclusion=compile_conclusion(context),
        conclusion_wrap=compile_wrap(context, answer.callback_prompt, ("answer", "callback_prompt"), AT_NODE),
        callback=context.function(answer.callback_fn, ("answer", "callback_fn")),
        reward=context.function(answer.reward, ("answer", "reward")),
        same_by=context.function(answer.same_by, ("answer", "same_by")),
        grade=context.link(answer.eval.grade, ("answer", "eval", "grade")),
        revision=context.template(answer.revise.prompt, ("answer", "revise", "prompt"), _AT_REVISION),
        thought_revision=context.template(
            reasoning.revise.prompt, ("reasoning", "revise", "prompt"), _AT_REVISION
        ),
        deliberation=compile_deliberation(context),
        explanation=compile_explanation(context),
        code=tuple(context.code),
        templates=tuple(context.templates),
        warnings=(),
    )
    advise(context, program)
    report_unused_inputs(context, program)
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
    return replace(prefix, parts=(*prefix.parts, *((one.name,) for one in inputs[:1]), *suffix.parts))


def _examples(context: Context, inputs: tuple[Input, ...]) -> tuple[Example, ...]:
    examples = []
    steps = context.spec.reasoning.steps
    structured = {one.name for one in inputs if one.type == "json"}
    for index, spec in enumerate(context.spec.initial.examples):
        if spec.file:
            continue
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
        if steps is not None and not any(step.each for step in steps) and len(spec.thoughts) > len(steps):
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


def _strategy(context: Context, built_in: Mapping[str, object]) -> Code:
    named, path = context.spec.reasoning.search.strategy, ("reasoning", "search", "strategy")
    listed = Code(built_in.get(str(named)), str(named), context.source.place(path))
    return listed if listed.target else context.plug_in(named, path, "strategies", built_in) or listed
