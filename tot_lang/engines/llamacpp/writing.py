"""The routine that writes one reply in a shape, token by token."""

import codecs
import string
from dataclasses import replace
from typing import Literal

import numpy as np

from tot_lang.engines.llamacpp.masks import Mask, Masks
from tot_lang.engines.llamacpp.native import Logprobs
from tot_lang.engines.llamacpp.prompts import Encoded
from tot_lang.engines.llamacpp.sampler import Sampler, log_total
from tot_lang.engines.llamacpp.scheduler import Routine
from tot_lang.engines.llamacpp.trie import Node, Trie
from tot_lang.engines.llamacpp.whole_numbers import NumberGuard, Ruling
from tot_lang.engines.segments import changes_result, goes_on, lead_of, up_to_end
from tot_lang.query import Choice, Completion, Json, Passage, Query, Spent, Text
from tot_lang.shapes.matching import lower, misfit

Finish = Literal["stop", "length", "misfit", "context"]
THINKING = b"<think"
CUT_REPLIES_KEPT = 64


class Writer:
    def __init__(self, trie: Trie, masks: Masks, window: int) -> None:
        self._trie = trie
        self._masks = masks
        self._window = window
        # Replies that their max_tokens cut. One that is asked for again with more room goes on from there.
        self._cut: dict[Query, _Attempt] = {}

    def write(self, prompt: Encoded, query: Query) -> Routine[Logprobs, Completion]:
        start = self._trie.insert(prompt.tokens)
        room = self._window - len(prompt.tokens)
        lead = lead_of(query) if goes_on(query.shape) else prompt.lead
        uncapped = replace(query, max_tokens=0)
        attempt = self._cut.pop(uncapped, None)
        if attempt is None or len(attempt.tokens) >= query.max_tokens:
            attempt = _Attempt(self._masks, lead, query, room)
        finish = yield from attempt.write(self._trie, start, query.max_tokens)
        # A mask that holds a number's bounds knows no exponents, so it serves only if the model oversteps.
        overstepped = finish == "misfit" and _has_bounds(query) and not attempt.changed_number
        if finish is None or overstepped:
            attempt = _Attempt(self._masks, lead, query, room, second_try=True)
            finish = yield from attempt.write(self._trie, start, query.max_tokens)
        elif finish == "length":
            self._cut = dict([*self._cut.items(), (uncapped, attempt)][-CUT_REPLIES_KEPT:])
        assert finish
        mean = sum(attempt.logprobs) / len(attempt.logprobs) if attempt.logprobs else None
        spent = Spent(len(prompt.tokens) + len(attempt.tokens), generated=len(attempt.tokens))
        text = attempt.reply(attempt.data)[0]
        if isinstance(query.shape, Passage):
            text = text.rstrip()  # Its mask lets the model end it with the text's own line break.
        return Completion(text, finish, mean, spent, notices=prompt.notices, reason=attempt.reason)


def _has_bounds(query: Query) -> bool:
    return isinstance(query.shape, Json) and lower(query.shape) != lower(query.shape, bounded=False)


class _Attempt:
    """A second one may not open with `<`, as thinking does, and is held to its numbers' bounds."""

    def __init__(self, masks: Masks, lead: str, query: Query, room: int, second_try: bool = False) -> None:
        shape = query.shape
        assert not isinstance(shape, Choice)
        self._masks = masks
        self._cursor = masks.start(shape, lead, bounded=second_try)
        self._query = query
        self._shape = shape
        self._guard = NumberGuard(masks, shape)
        self._chose_last = False  # The last token was the model's, and not dictated by the shape.
        self._sampler = Sampler(query.seed, query.temperature)
        self._lead = lead
        self._free = isinstance(shape, Text)
        self._needs_text = self._free and not goes_on(shape)
        self._cap, self._context_is_cap = 0, False
        self._second_try = second_try
        self._room = room
        self._after_separator = False
        self._last_fit: str | None = None
        self.tokens: list[int] = []
        self.data = b""
        self.logprobs: list[float] = []  # Of the tokens that the model chose.
        self.reason = ""
        self.changed_number = False

    def write(self, trie: Trie, node: Node, max_tokens: int) -> Routine[Logprobs, Finish | None]:
        self._cap, self._context_is_cap = min(max_tokens, self._room), self._room < max_tokens
        fed = 0
        try:
            while True:
                # Even where the shape leaves no choice, the model may mean its number to go on.
                in_number = self._chose_last and bool(self._guard.number(self.reply(self.data)[0]))
                allowed = self._cursor.allowed() if in_number else self._write_forced()
                if self.data.lstrip().startswith(THINKING) and not self._second_try:
                    return None
                looks_on = in_number and not allowed.any()
                if not looks_on and (finish := self._finish(allowed)):
                    return self._validated(finish)
                node, fed = trie.extend(node, self.tokens[fed:]), len(self.tokens)
                _, row = yield [node]
                token, ruling = yield from self._next(trie, node, row, allowed)
                if ruling.out_of_room:
                    return "context"
                if ruling.meant and not ruling.is_separator:
                    self.reason, self.changed_number = ruling.reason, True
                    return "misfit"
                if token is None or token == self._masks.end:
                    return self._validated("stop") if self._cursor.may_end() else "misfit"
                self.logprobs.append(float(row[token]))
                if ruling.is_separator:
                    self.tokens.append(token)
                else:
                    self._append(token)
                self._chose_last, self._after_separator = True, ruling.is_separator
        finally:
            node.lasting = True

    def reply(self, data: bytes) -> tuple[str, bool]:
        """The whole characters between the lead and any stop or pause, and whether there was one."""
        text = data.decode(errors="ignore").removeprefix(self._lead)
        return up_to_end(self._shape, text) if isinstance(self._shape, Text) else (text, False)

    def _next(
        self, trie: Trie, node: Node, row: Logprobs, allowed: Mask
    ) -> Routine[Logprobs, tuple[int | None, Ruling]]:
        if self._after_separator:
            return self._sample(row, allowed & self._masks.digits, may_end=False), Ruling()
        token = self._sample(row, allowed, may_end=self._cursor.may_end())
        if token is None:
            return token, Ruling()
        room = self._room - len(self.tokens)
        looking = self._guard.rule(self._cursor, self.reply(self.data)[0], row, allowed, token, room)
        try:
            ahead = next(looking)
            while True:
                _, later = yield [trie.extend(node, ahead)]
                ahead = looking.send(later)
        except StopIteration as stop:
            ruling: Ruling = stop.value
        if ruling.redraw:
            allowed[token] = False
            other = self._sample(row, allowed & ~self._masks.digits, may_end=self._cursor.may_end())
            return token if other is None else other, ruling
        return token if ruling.instead is None else ruling.instead, ruling

    def _validated(self, finish: Finish) -> Finish:
        """A mask holds only part of a schema."""
        if finish in ("stop", "length") and isinstance(self._shape, Json):
            self.reason = misfit(self._shape, self.reply(self.data)[0]) or ""
        return "misfit" if self.reason else finish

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
            # After a bare space, the model could no longer show that it means a minus sign.
            if self._masks.tokenizer.pieces[token] == b" " and left == 1 and self._digit_may_follow(" "):
                break
            self._append(token)
            self._chose_last = False
            left -= self._masks.lengths[token]
            allowed = self._cursor.allowed()
        return allowed

    def _digit_may_follow(self, text: str) -> bool:
        return any(self._cursor.takes(text + digit) for digit in string.digits)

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
        fits = bool(text.strip()) if self._needs_text else self._cursor.may_end() or text == self._last_fit
        return "length" if fits else "misfit"

    def _sample(self, row: Logprobs, allowed: Mask, *, may_end: bool) -> int | None:
        scores = np.full(len(row) + 1, -np.inf, dtype=np.float32)
        np.copyto(scores[:-1], row, where=allowed)
        text = self.reply(self.data)[0]
        # The mask for a number over 0 takes 0, and there is more to write than that.
        broken = may_end and self._second_try and isinstance(self._shape, Json) and misfit(self._shape, text)
        if may_end and not broken and (text.strip() or not self._needs_text):
            # A model ends a number by writing a full stop, so all that the shape forbids counts as ending.
            scores[-1] = log_total(row[~allowed])
            self._last_fit = text
        draws = self._sampler.draws(scores)
        return next((token for token in draws if token == self._masks.end or self._accepts(token)), None)

    def _accepts(self, token: int) -> bool:
        """The rules that no mask holds: text is not blank, changes no result, and thinks only once."""
        data = self.data + self._masks.tokenizer.pieces[token]
        text, stopped = self.reply(data)
        if self._second_try and not self.data.strip() and text.lstrip().startswith("<"):
            return False
        if changes_result(self._query, text):
            return False
        if text.strip() or not self._needs_text:
            return True
        if stopped or len(self.tokens) + 1 >= self._cap:
            return False
        # One token of spaces may come first, as an indent or before a digit; so may part of a character.
        return len(text.encode()) + len(self._lead) < len(data) or not (self.tokens or text.strip(" \t"))
