"""An ipuz file's clues, in all their forms, matched to the grid's entries."""

import html
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

_TAG = re.compile(r"</?(b|i|s|u|em|strong|big|small|sup|sub|span|br)\b[^<>]{0,200}>", re.IGNORECASE)
_LABELLED = re.compile(r"\s*(?P<number>\d+)[.):]\s+(?P<clue>.*)", re.DOTALL)
_MERE_POINTER = re.compile(r"(see\s*\d+[\s-]*(across|down|ac|dn|a|d)?)?\W*", re.IGNORECASE)
_OTHER = {"Across": "Down", "Down": "Across"}


class _Reference(BaseModel):
    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True, defer_build=True)

    number: str
    direction: str = ""

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, value: Any) -> Any:
        return {"number": value} if isinstance(value, str | int) else value


class Clue(BaseModel):
    """Other keys are dropped unread, and with them `answer`."""

    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True, defer_build=True)

    number: str | None = None
    numbers: list[_Reference] = []  # One answer that fills several entries.
    continued: list[_Reference] = []
    see: _Reference | None = None
    clue: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, value: Any) -> Any:
        if isinstance(value, str):
            return labelled.groupdict() if (labelled := _LABELLED.fullmatch(value)) else {"clue": value}
        return dict(zip(("number", "clue"), value, strict=False)) if isinstance(value, list) else value

    @property
    def text(self) -> str:
        return html.unescape(_TAG.sub(lambda tag: " " if tag[1].lower() == "br" else "", self.clue or ""))

    @property
    def only_points(self) -> bool:
        """It is empty, or says no more than "See 4 Down"."""
        return bool(_MERE_POINTER.fullmatch(self.text.strip()))


def clues_by_entry(lists: Mapping[str, Sequence[Clue]], names: Sequence[str]) -> dict[str, str]:
    """`names` are the grid's entries, in order. Entries that share an answer each get its clue."""
    own, parts = dict[str, Clue](), dict[str, list[str]]()
    for heading, listed in lists.items():
        direction = _direction(heading)
        if listed and direction not in _OTHER:
            raise ValueError(f"only Across and Down clues are read, not {heading!r:.40}")
        for clue, entries in _placed(listed, direction, names):
            if missing := [name for name in entries if name not in names]:
                raise ValueError(f"there is a clue for {missing[0]:.40}, but the grid has no such entry")
            if entries[0] in own:
                raise ValueError(f"{entries[0]:.40} has two clues")
            own[entries[0]], parts[entries[0]] = clue, entries
    for name, clue in own.items():
        if clue.see and clue.only_points:
            first = _entry(clue.see, name.rpartition(" ")[2], names)
            if first not in own or (own[first].see and own[first].only_points):
                raise ValueError(f"{name:.40} refers to {first:.40}, which has no clue of its own")
            parts[first] += [name] * (name not in parts[first])
    texts = {name: clue.text for name, clue in own.items()}
    for first, entries in parts.items():
        for number, name in enumerate(entries, 1):
            if len(entries) > 1 and own[first].text and (name == first or own.get(name, Clue()).only_points):
                texts[name] = f"{own[first].text} (part {number} of {len(entries)})"
    return texts


def _direction(heading: str) -> str:
    return heading.partition(":")[0].title()  # "Across:Horizontales" gives it a label.


def _entry(reference: _Reference, direction: str, names: Sequence[str]) -> str:
    """With no direction of its own it is in the clue's, unless only the other has that number."""
    ways = [_direction(reference.direction)] if reference.direction else [direction, _OTHER[direction]]
    found = [f"{reference.number} {way}" for way in ways]
    return next((name for name in found if name in names), found[0])


def _entries(clue: Clue, direction: str, names: Sequence[str]) -> list[str]:
    written = (
        [clue.number] if f"{clue.number} {direction}" in names else re.split(r"[,/&]", clue.number or "")
    )
    numbers = clue.numbers or [_Reference(number=one.strip()) for one in written if one and one.strip()]
    if not numbers:
        return []
    later = (_entry(one, direction, names) for one in (*numbers[1:], *clue.continued))
    return list(dict.fromkeys([f"{numbers[0].number} {direction}", *later]))


def _placed(listed: Sequence[Clue], direction: str, names: Sequence[str]) -> Iterator[tuple[Clue, list[str]]]:
    """Clues with no number go, in order, to the entries that no other clue of the list names."""
    numbered = [_entries(clue, direction, names) for clue in listed]
    taken = {name for entries in numbered for name in entries}
    free = [name for name in names if name.endswith(f" {direction}") and name not in taken]
    if (bare := numbered.count([])) not in (0, len(free)):
        raise ValueError(f"{bare} {direction} clues have no number, and {len(free)} such entries need a clue")
    for clue, entries in zip(listed, numbered, strict=True):
        yield clue, entries or [free.pop(0)]
