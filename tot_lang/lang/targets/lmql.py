"""A tree's queries as LMQL source: one function each, to call with any LMQL model."""

from textwrap import indent

from tot_lang.errors import ConfigError, Diagnostic, InputError
from tot_lang.lang.preview import Preview
from tot_lang.lang.program import Program
from tot_lang.lang.shape_templates import is_open
from tot_lang.lang.source import dotted
from tot_lang.lang.targets.outlines import _literal, _parameters, _prompt, shape_parameters
from tot_lang.lmql_source import Inexpressible, LmqlQuery, lower, unsupported
from tot_lang.query import Choice, Json, Prompt, Query, Regex, Shape, split_boundary
from tot_lang.yaml_reader import KeyPath

FILE = "lmql_queries.py"


def check(program: Program) -> None:
    """Raise a diagnostic for each shape of the tree that LMQL cannot express."""
    written: dict[KeyPath, Shape] = {step.path: step.shape for step in program.steps}
    if not program.world_defines("answer"):
        written["answer", "conclusion"] = program.conclusion.shape
    advice = "Use a simpler shape, or the default runtime."
    found = [
        Diagnostic(program.source.place(path), f"{dotted(path)}: {reason}", advice)
        for path, shape in written.items()
        if (reason := unsupported(shape))
    ]
    if found:
        raise ConfigError(found)


def write(name: str, preview: Preview) -> str:
    opening = "" if preview.opening.messages else preview.opening.text.rstrip(" \n")
    summary = f"The queries of the tree {name}, for LMQL. Written by `tot compile`."
    lowered = {title: _lowered(title, query) for title, query in preview.queries.items()}
    parts = [f"{summary!r}\n\nimport lmql\n", *dict.fromkeys(map(_definition, lowered.values()))]
    if opening:
        parts.append(
            f"def opening({', '.join(_parameters([opening]))}):\n    return {_literal(opening, 4)}\n"
        )
    parts += [_function(title, query, lowered[title], opening) for title, query in preview.queries.items()]
    return "\n\n".join(parts)


def _lowered(title: str, query: Query) -> LmqlQuery:
    try:
        if is_open(query.shape) and isinstance(query.shape, Json):
            raise Inexpressible("LMQL needs a schema as a regex, and only a run knows this one")
        # An open regex is passed in, so any pattern gives the same source.
        shape = Regex(".") if is_open(query.shape) and isinstance(query.shape, Regex) else query.shape
        return lower(shape, split_boundary(query.prompt.text)[1], query.max_tokens)
    except Inexpressible as reason:
        raise InputError(f"the query {title} cannot be compiled: {reason}") from None


def _definition(lowered: LmqlQuery) -> str:
    head = f"async def {lowered.name}({', '.join(['prompt', *lowered.arguments])}):"
    return f"@lmql.query\n{head}\n    '''lmql\n{indent(lowered.body, '    ')}    '''\n"


def _function(title: str, query: Query, lowered: LmqlQuery, opening: str) -> str:
    text, lead = split_boundary(query.prompt.text)
    if query.prompt.messages:
        turns = "".join(f"<lmql:{turn.role}/>{turn.content}" for turn in query.prompt.messages)
        text = f"{turns}<lmql:assistant/>{text}"
    parameters = ["model", *_parameters([text])]
    arguments = {name: repr(value) for name, value in lowered.arguments.items()}
    parameters += shape_parameters(query.shape)
    if is_open(query.shape) and isinstance(query.shape, Choice):
        arguments["options"] = f"[{lead!r} + move for move in moves]"
    elif is_open(query.shape):
        arguments["pattern"] = f"f'{lead}({{shape}})'"
    passed = ", ".join(["prompt", *(f"{name}={value}" for name, value in arguments.items()), "model=model"])
    if isinstance(query.shape, Choice):
        call = f"[scores] = await {lowered.name}({passed})\n    return scores"
    else:
        call = f"return await {lowered.name}({passed}, temperature={query.temperature!r})"
    return (
        f"async def {title}({', '.join(parameters)}):\n"
        f"    prompt = {_prompt(Prompt(text), text, opening)}\n"
        f"    {call}\n"
    )
