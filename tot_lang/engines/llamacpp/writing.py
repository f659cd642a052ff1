"""The job that writes one reply in a shape, token by token."""

import codecs
from typing import Literal

import numpy as np

from tot_lang.engines.llamacpp.masks import Mask, Masks
from tot_lang.engines.llamacpp.native import Logprobs
from tot_lang.engines.llamacpp.prompts import Encoded
from tot_lang.engines.llamacpp.sampler import Sampler, log_total
from tot_lang.engines.llamacpp.scheduler import Job
from tot_lang.engines.llamacpp.trie import Node, Trie
from tot_lang.query import Choice, Completion, Query, Spent, Text

Finish = Literal["stop", "length", "misfit", "context"]
THINKING = b"<think"


def write(trie: Trie, masks: Masks, window: int, prompt: Encoded, query: Query) -> Job[Logprobs, Completion]:
    start = trie.insert(prompt.tokens)
    room = window - len(prompt.tokens)
    draft = _Draft(masks, prompt.lead, query, room)
    finish = yield from draft.write(trie, start)
    if finish is None:
        draft = _Draft(masks, prompt.lead, query, room, second_try=True)
        finish = yield from draft.write(trie, start)
    assert finish
    mean = sum(draft.logprobs) / len(draft.logprobs) if draft.logprobs else None
    spent = Spent(len(prompt.tokens) + len(draft.tokens), generated=len(draft.tokens))
    return Completion(draft.reply(draft.data)[0], finish, mean, spent, notices=prompt.notices)


class _Draft:
    """One attempt. If it opens a thinking block, a second follows that may not open with `<`."""

    def __init__(self, masks: Masks, lead: str, query: Query, room: int, second_try: bool = False) -> None:
        shape = query.shape
        assert not isinstance(shape, Choice)
        self._masks = masks
        self._cursor = masks.start(shape, lead)
        self._sampler = Sampler(query.seed, query.temperature)
        self._lead = lead
        self._free = isinstance(shape, Text)
        self._stops = [stop for stop in shape.stop if stop] if isinstance(shape, Text) else []
        self._cap = min(query.max_tokens, room)
        self._context_is_cap = room < query.max_tokens
        self._second_try = second_try
        self._last_fit: str | None = None
        self.tokens: list[int] = []
        self.data = b""
        self.logprobs: list[float] = []  # Of the tokens that the model chose.

    def write(self, trie: Trie, node: Node) -> Job[Logprobs, Finish | None]:
        fed = 0
        try:
            while True:
                allowed = self._write_forced()
                if self.data.lstrip().startswith(THINKING) and not self._second_try:
                    return None
                if finish := self._finish(allowed):
                    return finish
                node, fed = trie.extend(node, self.tokens[fed:]), len(self.tokens)
                _, row = yield [node]
                token = self._sample(row, allowed)
                if token is None or token == self._masks.end:
                    return "misfit" if token is None else "stop"
                self.logprobs.append(float(row[token]))
                self._append(token)
        finally:
            node.lasting = True

    def reply(self, data: bytes) -> tuple[str, bool]:
        """The whole characters between the lead and any stop string, and whether there was one."""
        text = data.decode(errors="ignore").removeprefix(self._lead)
        stops = [place for stop in self._stops if (place := text.find(stop)) >= 0]
        return (text[: min(stops)], True) if stops else (text, False)

    def _append(self, token: int) -> None:
        self._cursor.advance(token)
        self.tokens.append(token)
        self.data += self._masks.tokenizer.pieces[token]

    def _write_forced(self) -> Mask:
        """Write what the shape dictates, as the tokenizer would, and return the mask after it."""
        allowed = self._cursor.allowed()
        forced = self._cursor.forced()
        if not forced or forced[0] & 0xC0 == 0x80:  # The middle of a character has no usual tokens.
            return allowed
        left = len(forced)
        for token in self._masks.tokenizer.continuation(codecs.utf_8_decode(forced, "ignore", False)[0]):
            # A token that reaches past the forced text is the model's to choose: ` yes`, not ` ` and `yes`.
            reach = (self._masks.lengths * allowed).max()
            if len(self.tokens) >= self._cap or not allowed[token] or reach > left:
                break
            self._append(token)
            left -= self._masks.lengths[token]
            allowed = self._cursor.allowed()
        return allowed

    def _finish(self, allowed: Mask) -> Finish | None:
        text, stopped = self.reply(self.data)
        if stopped:
            return "stop"
        if not allowed.any():
            return "stop" if self._cursor.may_end() else "misfit"
        if len(self.tokens) < self._cap:
            return None
        if self._context_is_cap:
            return "context"
        # If the cap split a character, what counts is the text before it.
        fits = bool(text.strip()) if self._free else self._cursor.may_end() or text == self._last_fit
        return "length" if fits else "misfit"

    def _sample(self, row: Logprobs, allowed: Mask) -> int | None:
        scores = np.full(len(row) + 1, -np.inf, dtype=np.float32)
        np.copyto(scores[:-1], row, where=allowed)
        text = self.reply(self.data)[0]
        if self._cursor.may_end() and (text.strip() or not self._free):
            # A model ends a number by writing a full stop, so all that the shape forbids counts as ending.
            scores[-1] = log_total(row[~allowed])
            self._last_fit = text
        draws = self._sampler.draws(scores)
        return next((token for token in draws if token == self._masks.end or self._accepts(token)), None)

    def _accepts(self, token: int) -> bool:
        """The rules that no mask holds: free text is not blank, and a second try does not think."""
        data = self.data + self._masks.tokenizer.pieces[token]
        text, stopped = self.reply(data)
        if self._second_try and not self.data.strip() and text.lstrip().startswith("<"):
            return False
        if text.strip() or not self._free:
            return True
        if stopped or len(self.tokens) + 1 >= self._cap:
            return False
        # One token of spaces may come first, as an indent or before a digit; so may part of a character.
        return len(text.encode()) + len(self._lead) < len(data) or not (self.tokens or text.strip(" \t"))
