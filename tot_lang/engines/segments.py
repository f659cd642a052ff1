"""What every engine makes of a thought that is written in segments, with tools' results between them."""

import re

from tot_lang.query import Query, Shape, Text, split_boundary

CHANGED_RESULT = "it added digits to a tool's result"


def goes_on(shape: Shape) -> bool:
    return isinstance(shape, Text) and shape.goes_on


def lead_of(query: Query) -> str:
    """The space that must open the reply. After a result, whether one comes is the model's choice."""
    if goes_on(query.shape) and not query.prompt.text.endswith(" "):
        return ""
    return split_boundary(query.prompt.text)[1]


def up_to_end(shape: Text, text: str) -> tuple[str, bool]:
    """The text up to its first stop string or through its first call, and whether it had either."""
    ends = [place for stop in shape.stop if stop and (place := text.find(stop)) >= 0]
    for opens, closes in shape.pauses:
        if (opened := text.find(opens)) >= 0 and (closed := text.find(closes, opened + len(opens))) >= 0:
            ends.append(closed + len(closes))
    return text[: min(ends, default=len(text))], bool(ends)


def changes_result(query: Query, reply: str) -> bool:
    """After the result 12, a reply of `0` or `.5` would make it another number."""
    return goes_on(query.shape) and query.prompt.text[-1:].isdigit() and bool(re.match(r"[.,]?[0-9]", reply))
