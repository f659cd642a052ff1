"""A model's Jinja chat template, and what it shows of how the model thinks."""

import contextlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NoReturn

from jinja2 import Template, TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from tot_lang.query import Message, Thinking

# Some templates print today's date, with which a seed would not reproduce a run tomorrow.
TEMPLATE_DATE = date(2025, 1, 1)
# A plain prompt opens the reply to this, so that the model still writes on from its last character.
PLAIN_REQUEST = (Message("user", "Write a text that keeps to its own pattern throughout."),)
LARGE = 10**9  # Parameters.
_ASKED, _THOUGHT, _SAID = "tot_asked", "tot_thought", "tot_said"
_TAG = re.compile(r"<[^<>\n]+>|\[[A-Z/ ]+\]")
_USUAL_PAIRS = (("<think>", "</think>"), ("[THINK]", "[/THINK]"))


def switches(thinks: bool) -> dict[str, bool]:
    """Templates have two names for it."""
    return {"enable_thinking": thinks, "thinking": thinks}


def needs_template(parameters: int, *, thinks: bool) -> bool:
    """Whether a model that has a template gets plain prompts inside it. Small ones continue text as it is."""
    return thinks or parameters >= LARGE


def up_to_reply(markup: str) -> str:
    """For a server that shows what its template wrote but not the template: past any thinking left open."""
    if markup.endswith("<|start|>assistant"):  # gpt-oss would choose a channel next.
        return markup + "<|channel|>final<|message|>"
    closers = (f"\n{closer}\n\n" for opener, closer in _USUAL_PAIRS if markup.rstrip().endswith(opener))
    return markup + next(closers, "")


@dataclass(frozen=True)
class Marks:
    """How a prompt ends, after the user's last word."""

    given: Mapping[bool, str]  # As the template leaves it, with thinking off and on.
    replying: str  # Where the reply begins at once.
    thinking: str  # Where the thinking begins.
    closing: str  # From the end of the thinking to the reply.

    @property
    def end_of_thinking(self) -> str:
        return tag[0] if (tag := _TAG.search(self.closing)) else self.closing

    def ended(self, markup: str, thinking: Thinking | None) -> str:
        """The template's output, up to where the model is to write. Escape the thinking's text first."""
        given = self.given[thinking is not None]
        if not markup.endswith(given):
            return markup
        start = markup.removesuffix(given)
        if thinking is None:
            return start + self.replying
        return start + self.thinking + ("" if thinking.is_open else thinking.text.strip() + self.closing)


class ChatTemplate:
    def __init__(self, source: str, bos: str = "", eos: str = "") -> None:
        self._source, self._tokens = source, {"bos_token": bos, "eos_token": eos}

    def render(self, messages: Sequence[Mapping[str, str]], *, thinks: bool, prompts: bool = True) -> str:
        """A template is a program, and can raise anything."""
        return self._compiled.render(
            messages=messages, add_generation_prompt=prompts, **switches(thinks), **self._tokens
        )

    def is_needed(self, parameters: int) -> bool:
        """For plain prompts. One that fails on a single message is of no use for them."""
        return needs_template(parameters, thinks=bool(self.marks)) and bool(self._ending(thinks=False))

    @cached_property
    def marks(self) -> Marks | None:
        """Read from how it writes a turn with thinking and one without. None if it knows no thinking."""
        thoughtful = dict.fromkeys(("reasoning_content", "reasoning", "thinking"), _THOUGHT)
        off, on = self._ending(thinks=False), self._ending(thinks=True)
        block = _block(off, on, self._ending(thinks=True, reply=thoughtful), self._source)
        if block is None or not (off and on):
            return None
        thinking, closing = block
        closer = Marks({}, "", thinking, closing).end_of_thinking
        if off.startswith(thinking.rstrip()) and closer not in off.removeprefix(thinking.rstrip()):
            replying = off + closing
        else:
            plain = self._ending(thinks=False, reply={})
            replying = plain if plain.startswith(off) and plain[len(off) :].strip() else off
        return Marks({False: off, True: on}, replying, thinking, closing)

    @cached_property
    def spaces_reply(self) -> bool:
        """Whether it puts a space before a reply, which its prompt then leaves to the model."""
        return self._ending(thinks=False, reply={}) == self._ending(thinks=False) + " "

    def _ending(self, *, thinks: bool, reply: Mapping[str, str] | None = None) -> str:
        messages = [{"role": "user", "content": _ASKED}]
        messages += [] if reply is None else [{"role": "assistant", "content": _SAID, **reply}]
        with contextlib.suppress(Exception):
            markup = self.render(messages, thinks=thinks, prompts=reply is None)
            return markup.rpartition(_ASKED)[2].partition(_SAID)[0]
        return ""

    @cached_property
    def _compiled(self) -> Template:
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        environment.filters["tojson"] = lambda value, **options: json.dumps(
            value, **{"ensure_ascii": False, **options}
        )
        environment.globals.update(raise_exception=_refuse, strftime_now=TEMPLATE_DATE.strftime)
        # These tags only mark the assistant's turns for training.
        source = re.sub(r"(\{%-?\s*)generation(\s*-?%\})", r"\1if true\2", self._source)
        return environment.from_string(re.sub(r"(\{%-?\s*)endgeneration(\s*-?%\})", r"\1endif\2", source))


def _block(off: str, on: str, shown: str, source: str) -> tuple[str, str] | None:
    """The ending at which thinking begins, and what closes it."""
    if _THOUGHT in shown:
        opened, _, closing = shown.partition(_THOUGHT)
        return on if on.startswith(opened) and closing.strip() not in on[len(opened) :] else opened, closing
    # Many leave earlier thinking out, but turn it off by writing an empty block.
    if off.startswith(on) and (tags := list(_TAG.finditer(off, len(on)))):
        opened = re.sub(r"\n\n\Z", "\n", off[: tags[-1].start()])
        return opened, "\n" * opened.endswith("\n") + off[tags[-1].start() :]
    for opener, closer in _USUAL_PAIRS:
        if on.rstrip().endswith(opener):
            return on, f"\n{closer}\n\n"
        if opener in source and closer in source:
            return on + opener, closer
    return None


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)
