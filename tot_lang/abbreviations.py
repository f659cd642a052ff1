"""A deep line's ids and prompts repeat all that is above them. A log spells out only what is new in each.

In place of such a text stands `{"n": 7, "from": 6, "first": 120, "then": ".2"}`: text number 7 is the first
120 characters of number 6, then `.2`. Later, `{"n": 7}` is that text again. A number may be given anew.
"""

import json
from collections import defaultdict, deque
from typing import Any

LONG_ID = 80
LONG_PROMPT = 1_000
MOST_CHARACTERS = 2_000_000_000  # That one log's abbreviations may stand for.
_PROMPTS_COMPARED = 8
_IDS = ("node", "parent", "same_as", "revises")


def common_length(one: str, other: str) -> int:
    """The length of their common prefix. Halving leaves the comparing to C."""
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if one[low:middle] == other[low:middle] else (low, middle - 1)
    return low


class Abbreviator:
    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._prompts: defaultdict[str, deque[str]] = defaultdict(lambda: deque(maxlen=_PROMPTS_COMPARED))

    def shortened(self, entries: dict[str, Any]) -> dict[str, Any]:
        """One event's fields. The last event of a run is left whole, for whoever reads only that."""
        if entries["type"] in ("started", "finished"):
            return entries
        short = {key: self._id(entries[key]) for key in _IDS if len(entries.get(key, "")) > LONG_ID}
        if "nodes" in entries:
            short["nodes"] = [self._id(id) for id in entries["nodes"]]
        if len(prompt := entries.get("prompt", "")) > LONG_PROMPT:
            node = entries["node"]
            earlier = [*self._prompts[node], *self._prompts.get(node.rpartition(".")[0], ())]
            short["prompt"] = self._text(
                prompt, max(earlier, key=lambda one: common_length(one, prompt), default="")
            )
            self._prompts[node].append(prompt)
        return entries | short if short else entries

    def _id(self, id: str) -> Any:
        return id if len(id) <= LONG_ID else self._text(id, id.rpartition(".")[0])

    def _text(self, text: str, like: str) -> dict[str, Any]:
        if text in self._numbers:
            return {"n": self._numbers[text]}
        self._numbers[text] = number = len(self._numbers)
        if like not in self._numbers:
            return {"n": number, "then": text}
        first = common_length(like, text)
        return {"n": number, "from": self._numbers[like], "first": first, "then": text[first:]}


class Expander:
    """Give it a log's lines in order. A faulty one raises KeyError, TypeError or ValueError."""

    def __init__(self) -> None:
        self._texts: dict[int, str] = {}
        self._characters = 0

    def whole(self, entries: dict[str, Any]) -> dict[str, Any]:
        spelled: dict[str, Any] = {key: self._text(entries[key]) for key in _IDS if key in entries}
        if "nodes" in entries:
            spelled["nodes"] = [self._text(id) for id in entries["nodes"]]
        if "prompt" in entries:
            spelled["prompt"] = self._text(entries["prompt"])
        return entries | spelled

    def whole_line(self, line: bytes) -> bytes:
        if b'{"n":' not in line:
            return line
        return json.dumps(self.whole(json.loads(line)), separators=(",", ":")).encode() + b"\n"

    def _text(self, written: Any) -> Any:
        if not isinstance(written, dict):
            return written
        if "then" in written:
            start = self._texts[written["from"]][: written["first"]] if "from" in written else ""
            self._characters += len(start)
            if self._characters > MOST_CHARACTERS:
                raise ValueError("its abbreviations stand for too much text")
            self._texts[written["n"]] = start + written["then"]
        return self._texts[written["n"]]
