"""Keeps text as text on a server that would read `<|im_end|>` in a prompt as the end of a turn."""

import re
from dataclasses import replace

from tot_lang.query import Prompt

_BREAK = "\u2060"  # The word joiner, which shows nothing.
# The spellings of the common model families, after their first character.
_REST = (
    r"(?:[|\uff5c][^\s<>]{1,60}>|[^\s<>]{1,60}\|>|/?s>|(?:start|end)_of_\w{1,20}>|[be]os>"
    r"|/?(?:INST|SYSTEM_PROMPT|TOOL_\w{1,20})\])"
)
_SPELLED = re.compile(rf"(?<=[<\[])(?={_REST})")
_BROKEN = re.compile(rf"(?<=[<\[]){_BREAK}(?={_REST})")


def disarmed(prompt: Prompt) -> Prompt:
    messages = tuple(replace(turn, content=_SPELLED.sub(_BREAK, turn.content)) for turn in prompt.messages)
    return Prompt(_SPELLED.sub(_BREAK, prompt.text), messages)


def restored(reply: str) -> str:
    """For a reply that quotes its prompt."""
    return _BROKEN.sub("", reply)
