"""Saying once, above the picked examples, what their prompts and the problem's have in common."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby, takewhile

from tot_lang.lang.template import Template

LONG = 120  # Characters. Less than this is cheap to repeat, and may mean most where it stands.
_FENCE = 12  # A line as short as this, straight after a value, closes it.

Values = Mapping[str, object]
Line = tuple[str | tuple[str, ...], ...]


def split_prompt(
    prompt: Template, problem: Values, examples: Sequence[Values]
) -> tuple[str, Template, Template]:
    """The text that is said once; what is left of the prompt for an example; and that for the problem."""

    def rendered(lines: Sequence[Line], values: Values = problem) -> str:
        return _joined(prompt, lines).render(values)

    def is_common(line: Line) -> bool:
        return all(rendered([line], values) == rendered([line]) for values in examples)

    blocks = [(common, list(lines)) for common, lines in groupby(_lines(prompt), is_common)]
    if all(common for common, _ in blocks):
        return "", prompt, prompt
    heads, kept = [], list[Line]()
    for number, (common, lines) in enumerate(blocks):
        following = blocks[number + 1][1][0] if blocks[number + 1 :] else None
        start = len(list(takewhile(_closes, lines))) if number else 0
        end = max(start, len(lines) - _leading_in(lines, following))
        if common and len(text := rendered(lines[start:end]).strip("\n")) >= LONG:
            heads.append(text + "\n\n")
            lines = lines[:start] + lines[end:]
        kept += lines
    rest = _joined(prompt, kept)
    # A long value that shares its line with the problem cannot move, so the examples only name it.
    parts = [
        f"[{'.'.join(part)}]"
        if isinstance(part, tuple) and len(rendered([(part,)])) >= LONG and is_common((part,))
        else part
        for part in rest.parts
    ]
    return "".join(heads), replace(rest, parts=tuple(parts)), rest


def _lines(prompt: Template) -> list[Line]:
    lines: list[Line] = [()]
    for part in prompt.parts:
        for piece in part.splitlines(keepends=True) if isinstance(part, str) else [part]:
            lines[-1] += (piece,)
            if isinstance(piece, str) and piece.endswith("\n"):
                lines.append(())
    return [line for line in lines if line]


def _joined(prompt: Template, lines: Sequence[Line]) -> Template:
    return replace(prompt, parts=tuple(part for line in lines for part in line))


def _literal(line: Line) -> str:
    """Its text, or nothing if it has a value."""
    return "" if any(isinstance(part, tuple) for part in line) else "".join(map(str, line)).strip()


def _closes(line: Line) -> bool:
    return 0 < len(_literal(line)) <= _FENCE and not _literal(line).endswith(":")


def _leading_in(lines: Sequence[Line], following: Line | None) -> int:
    """How many of the last lines are the label of the value that follows, or the cue for the reply."""
    if following is not None and isinstance(following[0], str) and following[0].strip():
        return 0
    last = [_literal(line) for line in lines[-2:]]
    if not 0 < len(last[-1]) < LONG:
        return 0
    return 2 if len(last) == 2 and _closes(lines[-1]) and last[0].endswith(":") else 1
