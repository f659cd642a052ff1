"""Keeping a mask from turning the number that the model means into another.

A mask sees one token, and a comma or a full stop may end a number or be the middle of it. So at such a
token the model is let write on unmasked, until it is clear which it meant.
"""

import re
from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from tot_lang.engines.llamacpp.masks import Cursor, Mask, Masks
from tot_lang.engines.llamacpp.native import Logprobs
from tot_lang.query import Json, Shape, Text
from tot_lang.shapes import numbers

LOOK_AHEAD = 16  # Tokens.
_SIGN = re.compile(r" ?(?:[-−]\$?\.?|\.)")

# It yields tokens to put after the reply so far, and is sent the log-probabilities that follow them.
Looking = Generator[list[int], Logprobs, "Ruling"]


@dataclass(frozen=True)
class Ruling:
    """What becomes of the token that was drawn. With nothing set, it is written."""

    instead: int | None = None
    is_separator: bool = False  # `instead` is the comma of 3,400: the model reads it, and the reply omits it.
    redraw: bool = False
    meant: str = ""  # The number that the shape cannot hold as the model spells it.
    out_of_room: bool = False  # The context ends before it is clear whether the number does.

    @property
    def reason(self) -> str:
        return f"the model meant {self.meant}, which its shape cannot hold"


class _OutOfRoom(Exception):
    pass


class NumberGuard:
    """Watches one reply. Digits that the shape dictates, or in a JSON string, are no number."""

    def __init__(self, masks: Masks, shape: Shape) -> None:
        self._masks = masks
        self._is_json = isinstance(shape, Json)
        self._is_free = isinstance(shape, Text)
        self._steered = False  # The mask, not the model, chose how the number begins.
        self._grouped = False
        self._room = 0

    def number(self, text: str) -> str:
        """The number that the reply is in."""
        number = "" if self._is_free else numbers.last_number(text)
        return "" if number and self._is_json and numbers.in_string(text) else number

    def rule(self, cursor: Cursor, text: str, row: Logprobs, allowed: Mask, drawn: int, room: int) -> Looking:
        """`text` is the reply so far, and `drawn` the token, or the end, that the mask let through.

        `room` is how many more tokens the context holds.
        """
        self._room = room
        try:
            return (yield from self._rule(cursor, text, row, allowed, drawn))
        except _OutOfRoom:
            return Ruling(out_of_room=True)

    def _rule(self, cursor: Cursor, text: str, row: Logprobs, allowed: Mask, drawn: int) -> Looking:
        piece, best = self._piece(drawn), int(row.argmax())
        if not (number := self.number(text)):
            # A space may be a token of its own, before the first digit.
            self._steered = not allowed[best] or (self._steered and text[-1:] in ("", " ", "-"))
            self._grouped = False
            if allowed[best] or self._is_free or not re.match(r" ?[0-9]| \Z", piece):
                return Ruling()
            return (yield from self._dropped_sign(cursor, text, best))
        if piece[:1].isdigit() and self._masks.digits[best] and (allowed[best] or self._steered):
            return Ruling()
        is_joint = piece in (".", ",", "e", "E")
        # A digit that the mask allows was there to be drawn, so passing it over cuts nothing.
        wish = drawn if is_joint else int(np.where(allowed & self._masks.digits, -np.inf, row).argmax())
        if is_joint and not allowed[best] and self._masks.digits[best]:
            wish = best
        if piece[:1].isdigit() and allowed[wish]:
            return Ruling()
        after = yield from self._ahead(wish)
        if not (more := numbers.going_on(after)):
            return self._ended(cursor, number, after, piece, allowed)
        if cursor.takes(more):
            return Ruling(instead=wish) if allowed[wish] and drawn == self._masks.end else Ruling()
        if numbers.changes_nothing(number, more):
            return Ruling()
        return self._going_on(cursor, text, number, after, wish)

    def _going_on(self, cursor: Cursor, text: str, number: str, after: str, wish: int) -> Ruling:
        more = numbers.going_on(after)
        # Once a comma has been left out, the digits before the next one are too many for a first group.
        head = "1" if self._grouped and number.isdigit() else number
        plain = numbers.ungrouped(head + more).removeprefix(head)
        is_group = more[0] == "," and "," not in plain and self._piece(wish) == ","
        if more[0] == "," and cursor.takes(", ") and (not self._is_json or numbers.in_list(text)):
            # [3,400] is a list of two, unless its other commas have a space or 400 is no number.
            spaced = ", " in text.rpartition("[")[2] or after[len(more) :].startswith(", ")
            if not (is_group and (spaced or self._grouped or re.search(",0[0-9]", more))):
                return Ruling()
        if is_group and cursor.takes(plain.partition(".")[0]):
            self._grouped = True
            return Ruling(instead=wish, is_separator=True, meant=number + more)
        if more[0] in "/:" and not (self._is_json or cursor.may_end()):
            return Ruling()  # The shape goes on, and only parts the numbers with another sign.
        return Ruling(meant=number + more)

    def _ended(self, cursor: Cursor, number: str, after: str, piece: str, allowed: Mask) -> Ruling:
        """The model's number is complete, so the mask may not add to it."""
        if piece[:1].isdigit():
            padded = self._is_json and not self._steered and not numbers.changes_nothing(number, piece)
            is_forced = not cursor.may_end() and not (allowed & ~self._masks.digits).any()
            return Ruling(meant=number) if padded and is_forced else Ruling()
        is_list = re.match(r", *[0-9]", after)
        lengthens = piece and after.startswith(piece) and not is_list and cursor.takes(f"{piece}0")
        can_end = cursor.may_end() or (self._is_json and allowed.sum() > 1)
        # The 42 of "42. That" must not become 42.5.
        return Ruling(redraw=bool(lengthens and can_end and not cursor.takes(after)))

    def _dropped_sign(self, cursor: Cursor, text: str, best: int) -> Looking:
        """-5 and .5 must not become 5."""
        sign = self._piece(best)
        if not _SIGN.fullmatch(sign) or text[-1:].isalnum() or (self._is_json and numbers.in_string(text)):
            return Ruling()
        after = yield from self._ahead(best, skipped=len(sign))
        if not after[len(sign) : len(sign) + 1].isdigit() or cursor.takes(after[: len(sign) + 1]):
            return Ruling()
        return Ruling(meant=sign.strip() + numbers.going_on(after[len(sign) :]))

    def _ahead(self, token: int, skipped: int = 0) -> Generator[list[int], Logprobs, str]:
        """What the model writes from this token on, for as long as it may be part of a number."""
        tokens, text = [token], self._piece(token)
        while self._piece(tokens[-1]) and numbers.undecided(text[skipped:]) and len(tokens) < LOOK_AHEAD:
            if len(tokens) > self._room:
                raise _OutOfRoom
            tokens.append(int((yield list(tokens)).argmax()))
            text += self._piece(tokens[-1])
        return text

    def _piece(self, token: int) -> str:
        return (
            "" if token == self._masks.end else self._masks.tokenizer.pieces[token].decode(errors="replace")
        )
