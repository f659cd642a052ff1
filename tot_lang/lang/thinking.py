"""The prompts of a step that thinks first.

Each is a conversation that any model can follow. An engine that can reach the model's own block of thinking
uses the prompt's `thinking` in its place.
"""

from dataclasses import replace

from tot_lang.query import Message, Prompt, Query, Text, Thinking

_THINK = "Think this through step by step first. Write only your working."
_ANSWER = "Now give only what was asked for."
_GO_ON = "Go on with the next line."
# Otherwise a model begins by restating the question, and a number's shape takes the 17 of "17 + 25 = 42".
_ALONE = "Reply with the answer alone."


def before_thinking(query: Query) -> Prompt:
    *earlier, last = messages = _as_conversation(query)
    asked = replace(last, content=f"{last.content.removesuffix(_ALONE).rstrip()}\n\n{_THINK}")
    return Prompt("", (*earlier, asked), Thinking(messages, "", is_open=True))


def after_thinking(query: Query, thought: str) -> Prompt:
    """It keeps the cue, such as `Answer:`, with which the prompt's last line begins the reply."""
    turns = (*before_thinking(query).messages, Message("assistant", thought), Message("user", _ANSWER))
    return Prompt(_split(query.prompt)[1], turns, Thinking(_as_conversation(query), thought, is_open=False))


def _split(prompt: Prompt) -> tuple[str, str]:
    written, _, cue = prompt.text.rpartition("\n")
    return (written, cue) if written or prompt.messages else (cue, "")


def _as_conversation(query: Query) -> tuple[Message, ...]:
    """Thinking opens a turn, so all that it should see must stand in the turns before."""
    written, cue = _split(query.prompt)
    messages = query.prompt.messages
    if not messages:
        messages = (Message("user", written),)
    elif written:
        messages = (*messages, Message("assistant", written), Message("user", _GO_ON))
    begins = f'\n\nYour reply will begin with "{cue.strip()}".' if cue.strip() else ""
    alone = "" if isinstance(query.shape, Text) else f"\n\n{_ALONE}"
    return (*messages[:-1], replace(messages[-1], content=messages[-1].content + begins + alone))
