"""A tree's queries as people read them: each exact prompt, and the constraint on its reply."""

from tot_lang.lang.preview import MOVES, Preview
from tot_lang.lang.template import Placeholder
from tot_lang.query import Choice, Grammar, Json, Query, Regex


def shown(text: str) -> str:
    return Placeholder.PATTERN.sub(r"${\1}", text)


def constraint(query: Query) -> str:
    match shape := query.shape:
        case Choice():
            return (
                "ranks the options that are open at the node"
                if shape == MOVES
                else f"weighs {' | '.join(shape.options)}"
            )
        case Regex():
            form = f"regex {shape.pattern}"
        case Json():
            form = f"JSON of the schema {shape.schema}"
        case Grammar():
            form = f"the grammar\n{shape.lark}"
        case _:
            form = "one line" if shape.stop == ("\n",) else f"text up to one of {list(shape.stop)}"
    return f"writes up to {query.max_tokens} tokens at temperature {query.temperature:g}: {form}"


def write(name: str, preview: Preview) -> str:
    opening = preview.opening.flat().rstrip("\n")
    parts = [f"── opening of {name} ──\n{opening}\n"]
    for title, query in preview.queries.items():
        text = query.prompt.flat()
        text = "${opening}" + text[len(opening) :] if opening and text.startswith(opening) else text
        parts.append(f"── {title}: {constraint(query)} ──\n{text}▌\n")
    return shown("\n".join(parts))
