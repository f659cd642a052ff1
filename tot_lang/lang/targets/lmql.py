"""A tree's queries as LMQL source: one function each, to call with any LMQL model."""

from collections.abc import Sequence
from textwrap import indent

from tot_lang.errors import ConfigError, Diagnostic
from tot_lang.lang.program import Program
from tot_lang.lang.shape_templates import is_open
from tot_lang.lang.source import dotted
from tot_lang.lang.targets.python import Target
from tot_lang.lmql_source import LmqlQuery, lower, unsupported
from tot_lang.query import Choice, Json, Passage, Regex, Shape, Text
from tot_lang.yaml_reader import KeyPath

FILE = "lmql_queries.py"

_NO_SCHEMA = "LMQL needs a schema as a regex, and only a run knows this one"
_SAMPLING = "model=model, temperature=temperature"
_CHAT = """\
def as_chat(turns, begun):
    return ''.join(f"<lmql:{turn['role']}/>{turn['content']}" for turn in turns) + f'<lmql:assistant/>{begun}'
"""
_CHOOSE = """\
async def choose(model, prompt, lead, options):
    [scores] = await lmql_choice(prompt, options=[lead + option for option in options], model=model)
    return scores
"""
_MAKE_MOVE = f'''\
async def make_move(model, prompt, lead, moves, max_tokens, temperature):
    """`moves` is what the world gave: a list or a compiled pattern."""
    if isinstance(moves, re.Pattern):
        pattern = lead + pattern_of(moves)
        return await lmql_regex(prompt, pattern=pattern, limit=max_tokens + 1, {_SAMPLING})
    if isinstance(moves, dict):
        raise NotImplementedError({_NO_SCHEMA!r})
    return await choose(model, prompt, lead, moves)
'''


def _inexpressible(program: Program) -> list[Diagnostic]:
    """A diagnostic for each shape of the tree that LMQL cannot express."""
    written: dict[KeyPath, Shape] = {step.path: step.shape for step in program.steps}
    if not program.world_defines("answer"):
        written["answer", "conclusion"] = program.conclusion.shape
    advice = "Use a simpler shape, or the default runtime."
    return [
        Diagnostic(program.source.place(path), f"{dotted(path)}: {reason}", advice)
        for path, shape in written.items()
        if (reason := unsupported(shape))
    ] + [found for inner in program.sub_trees for found in _inexpressible(inner)]


def check(program: Program) -> None:
    if found := _inexpressible(program):
        raise ConfigError(found)


class _Lmql(Target):
    library = "LMQL"
    imports = "import lmql"
    define = "async def"
    wait = "await "

    def helpers(self, shapes: Sequence[Shape]) -> list[str]:
        lowered = [lower(Choice(())), lower(Regex("."))]
        for shape in shapes:
            if isinstance(shape, Text):
                lowered += [lower(shape), lower(shape, " ")]
        return [*map(_definition, lowered), _CHAT, _CHOOSE, _MAKE_MOVE]

    def reply(self, shape: Shape) -> str:
        given = is_open(shape)
        if isinstance(shape, Choice):
            return f"return await choose(model, prompt, lead, {'options' if given else list(shape.options)})"
        if isinstance(shape, Text):
            plain, led = lower(shape), lower(shape, " ")
            call = _call(plain, f"lead + {plain.arguments['pattern']!r}")
            # Where a space is a stop, the one that opens the reply needs a query of its own.
            with_lead = f"if lead:\n    {_call(led, repr(led.arguments['pattern']))}\n"
            return with_lead + call if " " in shape.stop else call
        if isinstance(shape, Passage) or (isinstance(shape, Json) and shape.texts):
            return "raise NotImplementedError('LMQL cannot hold a span to its text')"
        if given and isinstance(shape, Regex):
            return _call(lower(Regex(".")), "f'{lead}({shape})'")
        if reason := _NO_SCHEMA if given and isinstance(shape, Json) else unsupported(shape):
            return f"raise NotImplementedError({reason!r})"
        lowered = lower(shape)
        return _call(lowered, "lead + " + repr(f"({lowered.arguments['pattern']})"))


def _call(lowered: LmqlQuery, pattern: str) -> str:
    arguments = {name: repr(value) for name, value in lowered.arguments.items()}
    arguments |= {"pattern": pattern, "limit": "max_tokens + 1"}
    passed = ", ".join(f"{name}={value}" for name, value in arguments.items())
    return f"return await {lowered.name}(prompt, {passed}, {_SAMPLING})"


def _definition(lowered: LmqlQuery) -> str:
    head = f"async def {lowered.name}({', '.join(['prompt', *lowered.arguments])}):"
    return f"@lmql.query\n{head}\n    '''lmql\n{indent(lowered.body, '    ')}    '''\n"


write = _Lmql().write
