"""A tree's queries as people read them: each exact prompt, and the constraint on its reply."""

from dataclasses import replace

from tot_lang.lang.preview import MOVES, Preview
from tot_lang.lang.template import Placeholder
from tot_lang.query import Choice, Grammar, Json, Passage, Query, Regex, Shape


def shown(text: str) -> str:
    return Placeholder.PATTERN.sub(r"${\1}", text)


def form(shape: Shape) -> str:
    match shape:
        case Choice():
            return "the options that are open at the node" if shape == MOVES else " | ".join(shape.options)
        case Regex():
            return f"regex {shape.pattern}"
        case Json():
            return f"JSON of the schema {shape.schema}"
        case Passage():
            return f"a passage of {shape.text}"
        case Grammar():
            return f"the grammar\n{shape.lark}"
        case _:
            return "one line" if shape.stop == ("\n",) else f"text up to one of {list(shape.stop)}"


def constraint(query: Query, own: Shape | None = None) -> str:
    """`own` is the shape of a query whose world may pick another."""
    if own:
        return f"follows the world's moves, or with none {constraint(replace(query, shape=own))}"
    if isinstance(query.shape, Choice):
        return f"weighs {form(query.shape)}"
    return f"writes up to {query.max_tokens} tokens at temperature {query.temperature:g}: {form(query.shape)}"


def write(name: str, preview: Preview) -> str:
    parts = []
    for prefix, tree in preview.walk():
        opening = tree.opening.flat().rstrip("\n")
        parts.append(f"── opening of {prefix.removesuffix('_') or name} ──\n{opening}\n")
        for title, query in tree.queries.items():
            text = query.prompt.flat()
            text = "${opening}" + text[len(opening) :] if opening and text.startswith(opening) else text
            parts.append(f"── {prefix}{title}: {constraint(query, tree.own_shapes.get(title))} ──\n{text}▌\n")
    return shown("\n".join(parts))
