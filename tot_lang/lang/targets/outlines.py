"""A tree's queries as Python source for Outlines: one function each, to call with any Outlines model."""

from collections.abc import Sequence

from tot_lang.lang.shape_templates import is_open
from tot_lang.lang.targets.python import Target, literal
from tot_lang.query import Choice, Grammar, Json, Passage, Regex, Shape, unanchored
from tot_lang.shapes.spans import SPAN

FILE = "outlines_queries.py"

_NO_SPAN = "raise NotImplementedError('Outlines cannot hold a span to its text')"
_JSON_SCHEMA = f"""\
def json_schema(schema):
    if {SPAN!r} in str(schema):
        {_NO_SPAN}
    return types.JsonSchema(schema)
"""
_CHAT = """\
def as_chat(turns, begun):
    # Outlines cannot go on in a reply that is begun, so that stands as a turn of its own.
    return inputs.Chat([*turns, {'role': 'assistant', 'content': begun}] if begun else turns)
"""
_CONSTRAIN = """\
def constrain(model, prompt, output_type, max_tokens, temperature):
    if getattr(model, 'tensor_library_name', None) == 'numpy':
        # This raises if numba is missing. Inside llama.cpp's sampler, that would only drop the constraint.
        import outlines_core.kernels.numpy
    return model(prompt, output_type, max_tokens=max_tokens, temperature=temperature)
"""
_CHOOSE = """\
def choose(model, prompt, lead, options):
    options = [lead + option for option in options]
    longest = max(len(option.encode()) for option in options)
    return constrain(model, prompt, types.Choice(options), longest + 1, 0.0)
"""
_MAKE_MOVE = '''\
def make_move(model, prompt, lead, moves, max_tokens, temperature):
    """`moves` is what the world gave: a list, a compiled pattern or a JSON Schema."""
    if isinstance(moves, re.Pattern):
        return constrain(model, prompt, types.Regex(lead + pattern_of(moves)), max_tokens, temperature)
    if isinstance(moves, dict):
        return constrain(model, prompt, json_schema(moves), max_tokens, temperature)
    return choose(model, prompt, lead, moves)
'''


class _Outlines(Target):
    library = "Outlines"
    imports = "from outlines import inputs, types"

    def helpers(self, shapes: Sequence[Shape]) -> list[str]:
        return [_JSON_SCHEMA, _CHAT, _CONSTRAIN, _CHOOSE, _MAKE_MOVE]

    def reply(self, shape: Shape) -> str:
        given = is_open(shape)
        match shape:
            case Choice():
                return f"return choose(model, prompt, lead, {'options' if given else list(shape.options)})"
            case Regex():
                pattern = "f'(?:{shape})'" if given else repr(f"(?:{unanchored(shape.pattern)})")
                output_type = f"types.Regex(lead + {pattern})"
            case Passage() | Json(texts=(_, *_)):
                return _NO_SPAN
            case Json():
                output_type = "json_schema(shape)" if given else f"types.JsonSchema({shape.schema!r})"
            case Grammar():
                output_type = f"types.CFG({'shape' if given else literal(shape.lark)})"
            case _:
                sampling = "max_tokens=max_tokens, temperature=temperature"
                return f"return model(prompt, stop={list(shape.stop)}, {sampling})"
        return f"return constrain(model, prompt, {output_type}, max_tokens, temperature)"


write = _Outlines().write
