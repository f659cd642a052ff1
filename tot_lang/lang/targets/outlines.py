"""A tree's queries as Python source for Outlines: one function each, to call with any Outlines model."""

import keyword
from collections.abc import Iterable

from tot_lang.lang.preview import Preview
from tot_lang.lang.shape_templates import is_open
from tot_lang.lang.template import Placeholder
from tot_lang.query import Choice, Grammar, Json, Prompt, Query, Regex, Shape, split_boundary

FILE = "outlines_queries.py"


def write(name: str, preview: Preview) -> str:
    opening = "" if preview.opening.messages else preview.opening.text.rstrip(" \n")
    summary = f"The queries of the tree {name}, for Outlines. Written by `tot compile`."
    parts = [f"{summary!r}\n\nfrom outlines import inputs, types\n"]
    if opening:
        parts.append(
            f"def opening({', '.join(_parameters([opening]))}):\n    return {_literal(opening, 4)}\n"
        )
    parts += [_function(title, query, opening) for title, query in preview.queries.items()]
    return "\n\n".join(parts)


def _identifier(name: str) -> str:
    name = name.replace(".", "_")
    taken = keyword.iskeyword(name) or name in ("model", "prompt", "opening", "inputs", "types", "shape")
    return f"{name}_" if taken else name


def _parameters(texts: Iterable[str]) -> list[str]:
    return list(
        dict.fromkeys(_identifier(name) for text in texts for name in Placeholder.PATTERN.findall(text))
    )


def _line(text: str) -> str:
    pieces = Placeholder.PATTERN.split(text)
    if len(pieces) == 1:
        return repr(text)
    fields = (
        f"{{{_identifier(p)}}}" if n % 2 else p.replace("{", "{{").replace("}", "}}")
        for n, p in enumerate(pieces)
    )
    return "f" + repr("".join(fields))


def _literal(text: str, indent: int) -> str:
    lines = [_line(line) for line in text.splitlines(keepends=True)] or ["''"]
    if len(lines) == 1:
        return lines[0]
    return "(\n" + "".join(f"{' ' * (indent + 4)}{line}\n" for line in lines) + " " * indent + ")"


def _prompt(prompt: Prompt, text: str, opening: str) -> str:
    if prompt.messages:
        turns = [(one.role, one.content) for one in prompt.messages] + ([("assistant", text)] if text else [])
        lines = "".join(
            f"        {{'role': {role!r}, 'content': {_literal(said, 8)}}},\n" for role, said in turns
        )
        return f"inputs.Chat([\n{lines}    ])"
    if opening and text.startswith(opening):
        return f"opening({', '.join(_parameters([opening]))}) + {_literal(text[len(opening) :], 4)}"
    return _literal(text, 4)


def _output_type(query: Query, lead: str) -> str:
    match shape := query.shape:
        case Choice() if is_open(shape):
            return f"types.Choice([{lead!r} + move for move in moves])"
        case Regex() if is_open(shape):
            return f"types.Regex(f'{lead}(?:{{shape}})')"
        case Json() | Grammar() if is_open(shape):
            return f"types.{'JsonSchema' if isinstance(shape, Json) else 'CFG'}(shape)"
        case Choice():
            return f"types.Choice({[lead + option for option in shape.options]!r})"
        case Regex():
            return f"types.Regex({f'{lead}(?:{shape.pattern})' if lead else shape.pattern!r})"
        case Json():
            return f"types.JsonSchema({shape.schema!r})"
        case Grammar():
            return f"types.CFG({_literal(shape.lark, 4)})"
        case _:
            return f"stop={list(shape.stop)!r}"


def shape_parameters(shape: Shape) -> list[str]:
    """What only a run can know, the caller gives."""
    return [] if not is_open(shape) else ["moves" if isinstance(shape, Choice) else "shape"]


def _function(title: str, query: Query, opening: str) -> str:
    text, lead = split_boundary(query.prompt.text)
    texts = [*(message.content for message in query.prompt.messages), text]
    parameters = ["model", *_parameters(texts), *shape_parameters(query.shape)]
    sampling = f"max_tokens={query.max_tokens}, temperature={query.temperature!r}"
    return (
        f"def {title}({', '.join(parameters)}):\n"
        f"    prompt = {_prompt(query.prompt, text, opening)}\n"
        f"    return model(prompt, {_output_type(query, lead)}, {sampling})\n"
    )
