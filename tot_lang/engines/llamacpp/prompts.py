"""A Prompt to tokens, through the model's chat template where it has messages or needs some."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from tot_lang.engines.chat_template import PLAIN_REQUEST, ChatTemplate, Marks
from tot_lang.engines.llamacpp.tokenizer import Tokenizer
from tot_lang.errors import ModelError
from tot_lang.query import Message, Prompt, Thinking, split_boundary

NO_TEMPLATE = "the model has no chat template, so its messages were written out as plain text"
# Unicode keeps this character for programs' own use. It breaks up control tokens in users' text.
BREAK = "\ufdd0"


class Encoded(NamedTuple):
    tokens: tuple[int, ...]
    lead: str  # The space that must open the reply, if any.
    notices: tuple[str, ...]


class PromptEncoder:
    def __init__(
        self, tokenizer: Tokenizer, template: str | None, bos: int, eos: int, adds_bos: bool, parameters: int
    ) -> None:
        self._tokenizer = tokenizer
        ends = tokenizer.text_of(bos), tokenizer.text_of(eos)
        self._template = ChatTemplate(template, *ends) if template else None
        self.wraps_plain = bool(self._template and self._template.is_needed(parameters))
        self._bos, self._eos, self._adds_bos = bos, eos, adds_bos
        # A prompt is encoded for the budget, and again for each branch.
        self.encode = lru_cache(maxsize=256)(self._encode)

    def _encode(self, prompt: Prompt) -> Encoded:
        if self.wraps_plain and not prompt.messages:
            prompt = Prompt(prompt.text, PLAIN_REQUEST)
        stem, lead = split_boundary(prompt.text)
        notices: tuple[str, ...] = ()
        if not prompt.messages:
            tokens = self._tokenizer.open_ended(stem)
        elif self._template:
            thinking = prompt.thinking if self._template.marks else None
            markup = self._render(self._template, (thinking or prompt).messages, thinking)
            space = " " * self._template.spaces_reply
            tokens = self._tokenizer.rendered(markup, _restore, stem and space + stem)
            # SentencePiece puts a space before the text that follows a control token: `▁Yes`, not `Yes`.
            if not stem and (
                space or (self._tokenizer.adds_space and not self._tokenizer.spell(tokens[-1:]))
            ):
                lead = " "
        else:
            turns = "".join(f"{message.role.title()}:\n{message.content}\n\n" for message in prompt.messages)
            tokens, notices = self._tokenizer.open_ended(f"{turns}Assistant:\n{stem}"), (NO_TEMPLATE,)
        if self._adds_bos and self._bos >= 0 and tokens[:1] != [self._bos]:
            tokens = [self._bos, *tokens]
        # An empty prompt still needs one token to predict from.
        return Encoded(tuple(tokens or [max(self._bos if self._bos >= 0 else self._eos, 0)]), lead, notices)

    @property
    def marks(self) -> Marks | None:
        return self._template.marks if self._template else None

    def _render(self, template: ChatTemplate, messages: Sequence[Message], thinking: Thinking | None) -> str:
        turns = [{"role": turn.role, "content": self._escape(turn.content)} for turn in messages]
        try:
            markup = template.render(turns, thinks=thinking is not None)
        except Exception as error:  # A template is a program, and can fail in any way.
            if [turn.role for turn in messages[:2]] == ["system", "user"]:  # Some know no system role.
                merged = Message("user", f"{messages[0].content}\n\n{messages[1].content}")
                return self._render(template, [merged, *messages[2:]], thinking)
            raise ModelError(f"the model's chat template failed: {error}") from error
        escaped = thinking and replace(thinking, text=self._escape(thinking.text))
        return template.marks.ended(markup, escaped) if template.marks else markup

    def _escape(self, text: str) -> str:
        text = text.replace(BREAK, BREAK + "1")
        start = 0
        while found := self._tokenizer.control_pattern.search(text, start):
            start = found.start() + 1
            text = f"{text[:start]}{BREAK}0{text[start:]}"
        return text


def _restore(text: str) -> str:
    return text.replace(BREAK + "0", "").replace(BREAK + "1", BREAK)
