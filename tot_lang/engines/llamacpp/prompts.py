"""A Prompt to tokens, through the model's chat template where it has messages."""

import json
import re
from collections.abc import Sequence
from datetime import date
from functools import cached_property, lru_cache
from typing import NamedTuple, NoReturn

from jinja2 import Template, TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from tot_lang.engines.llamacpp.tokenizer import Tokenizer
from tot_lang.errors import ModelError
from tot_lang.query import Message, Prompt, split_boundary

NO_TEMPLATE = "the model has no chat template, so its messages were written out as plain text"
# A template that ends with the first leaves the model thinking; the second ends the thinking at once.
OPEN_THINKING = (
    (re.compile(r"<think>\s*\Z"), "<think>\n\n</think>\n\n"),
    (re.compile(r"<\|start\|>assistant\Z"), "<|start|>assistant<|channel|>final<|message|>"),
)
# Unicode keeps this character for programs' own use. It breaks up control tokens in users' text.
BREAK = "\ufdd0"
# Some templates print today's date, with which a seed would not reproduce a run tomorrow.
TEMPLATE_DATE = date(2025, 1, 1)


class Encoded(NamedTuple):
    tokens: tuple[int, ...]
    lead: str  # The space that must open the reply, if any.
    notices: tuple[str, ...]


class PromptEncoder:
    def __init__(
        self, tokenizer: Tokenizer, template: str | None, bos: int, eos: int, adds_bos: bool
    ) -> None:
        self._tokenizer = tokenizer
        self._source = template
        self._bos, self._eos, self._adds_bos = bos, eos, adds_bos
        # A prompt is encoded for the budget, and again for each branch.
        self.encode = lru_cache(maxsize=256)(self._encode)

    def _encode(self, prompt: Prompt) -> Encoded:
        stem, lead = split_boundary(prompt.text)
        notices: tuple[str, ...] = ()
        if not prompt.messages:
            tokens = self._tokenizer.open_ended(stem)
        elif self._source:
            tokens = self._tokenizer.rendered(self._render(prompt.messages), _restore, stem)
        else:
            turns = "".join(f"{message.role.title()}:\n{message.content}\n\n" for message in prompt.messages)
            tokens, notices = self._tokenizer.open_ended(f"{turns}Assistant:\n{stem}"), (NO_TEMPLATE,)
        if self._adds_bos and self._bos >= 0 and tokens[:1] != [self._bos]:
            tokens = [self._bos, *tokens]
        # An empty prompt still needs one token to predict from.
        return Encoded(tuple(tokens or [max(self._bos if self._bos >= 0 else self._eos, 0)]), lead, notices)

    @cached_property
    def _template(self) -> Template:
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        environment.filters["tojson"] = lambda value, **options: json.dumps(
            value, **{"ensure_ascii": False, **options}
        )
        environment.globals.update(raise_exception=_refuse, strftime_now=TEMPLATE_DATE.strftime)
        # These tags only mark the assistant's turns for training.
        source = re.sub(r"(\{%-?\s*)generation(\s*-?%\})", r"\1if true\2", self._source or "")
        return environment.from_string(re.sub(r"(\{%-?\s*)endgeneration(\s*-?%\})", r"\1endif\2", source))

    def _render(self, messages: Sequence[Message]) -> str:
        try:
            markup = self._template.render(
                messages=[{"role": turn.role, "content": self._escape(turn.content)} for turn in messages],
                add_generation_prompt=True,
                enable_thinking=False,
                bos_token=self._tokenizer.text_of(self._bos),
                eos_token=self._tokenizer.text_of(self._eos),
            )
        except Exception as error:  # A template is a program, and can fail in any way.
            if [turn.role for turn in messages[:2]] == ["system", "user"]:  # Some know no system role.
                merged = Message("user", f"{messages[0].content}\n\n{messages[1].content}")
                return self._render([merged, *messages[2:]])
            raise ModelError(f"the model's chat template failed: {error}") from error
        for opened, closed in OPEN_THINKING:
            markup = opened.sub(closed, markup)
        return markup

    def _escape(self, text: str) -> str:
        text = text.replace(BREAK, BREAK + "1")
        start = 0
        while found := self._tokenizer.control_pattern.search(text, start):
            start = found.start() + 1
            text = f"{text[:start]}{BREAK}0{text[start:]}"
        return text


def _restore(text: str) -> str:
    return text.replace(BREAK + "0", "").replace(BREAK + "1", BREAK)


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)
