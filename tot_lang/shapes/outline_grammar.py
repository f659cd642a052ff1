"""A schema's outline in llguidance's Lark syntax."""

import json
from collections.abc import Mapping

from tot_lang.shapes.outline import ROOT, Items, Members, Named, Part, Plain, Quoted, Ways
from tot_lang.shapes.passages import escaped, lark_terminal
from tot_lang.shapes.schemas import Schema

_CHARACTER = r"([^\\]|\\[^u]|\\u....)"
_COMMA = '", "'


def as_lark(parts: Mapping[str, Part], texts: Mapping[str, str], options: Schema) -> str:
    """`options` are llguidance's, for the parts that stay JSON Schema."""
    writer = _Writer(parts, texts, options)
    named = [f"{writer.names[name]}: {writer.written(part)}" for name, part in parts.items()]
    return "\n".join([f"start: {writer.names[ROOT]}", *named, *writer.lines])


class _Writer:
    def __init__(self, parts: Mapping[str, Part], texts: Mapping[str, str], options: Schema) -> None:
        self.names = {name: f"named_{at}" for at, name in enumerate(parts)}
        self.lines: list[str] = []
        self._texts, self._options = texts, options
        self._rules: dict[str, str] = {}
        self._terminals: dict[str, str] = {}

    def written(self, part: Part) -> str:
        match part:
            case Plain(schema):
                return self._rule(f"%json {json.dumps({**schema, 'x-guidance': self._options})}")
            case Quoted(name, least, most):
                counts = f"{least},{'' if most is None else most}"
                length = "" if counts == "0," else f" & /{_CHARACTER}{{{counts}}}/"
                return self._rule(rf'"\"" ({self._passage(name)}{length}) "\""', "QUOTED")
            case Ways(ways):
                return self._rule(" | ".join(map(self.written, ways)))
            case Items():
                return self._rule(f'"[" {self._items(part)} "]"')
            case Members():
                inside = self._unordered(part) if part.any_order and part.listed else self._ordered(part)
                return self._rule(f'"{{" {inside} "}}"')
            case Named(name):
                return self.names[name]

    def _rule(self, body: str, kind: str = "rule") -> str:
        if body not in self._rules:
            self._rules[body] = f"{kind}_{len(self.lines)}"
            self.lines.append(f"{self._rules[body]}: {body}")
        return self._rules[body]

    def _passage(self, name: str) -> str:
        if name not in self._terminals:
            self._terminals[name] = f"PASSAGE_{len(self.lines)}"
            self.lines.append(lark_terminal(self._terminals[name], self._texts[name], in_json=True))
        return self._terminals[name]

    def _items(self, part: Items) -> str:
        first = list(map(self.written, part.first))
        more = None if part.most is None else part.most - len(first)
        text = ""
        if part.rest and more != 0:
            item = self.written(part.rest)
            if not first:
                first, more = [item], more and more - 1
            if more != 0:
                text = f"({_COMMA} {item}){{{max(0, part.least - len(first))},{more or ''}}}"
        for at in reversed(range(len(first))):
            text = f"{_COMMA if at else ''} {first[at]} {text}"
            text = text if at < part.least else f"{self._rule(text)}?"
        return text

    def _member(self, key: str, value: Part) -> str:
        quoted = json.dumps(f'"{escaped(key)}"', ensure_ascii=False)
        return f'{quoted} ": " {self.written(value)}'

    def _others(self, part: Members) -> tuple[str, str]:
        """The further keys: where nothing stands before them, and where something does."""
        if part.others is None:
            return '""', '""'
        other = self._rule(f'{self.written(Plain({"type": "string"}))} ": " {self.written(part.others)}')
        return f"({other} ({_COMMA} {other})*)?", f"({_COMMA} {other})*"

    def _ordered(self, part: Members) -> str:
        opening, going_on = self._others(part)
        for key, value in reversed(list(part.listed.items())):
            member, is_required = self._member(key, value), key in part.required
            opening = self._rule(f"{member} {going_on}" + ("" if is_required else f" | {opening}"))
            going_on = self._rule(f"({_COMMA} {member}){'' if is_required else '?'} {going_on}")
        return opening

    def _unordered(self, part: Members) -> str:
        """The rule's parameter has a bit for each key that is written, the required ones' lowest."""
        keys = sorted(part.listed, key=lambda key: key not in part.required)
        members = [self._member(key, part.listed[key]) for key in keys]
        alone, after = self._others(part)
        name = f"members_{len(self.lines)}"
        ways = [f"{after} %if is_ones([0:{len(part.required)}])" if part.required else after]
        ways += [
            f"{_COMMA} {member} {name}::set_bit({at}) %if bit_clear({at})"
            for at, member in enumerate(members)
        ]
        self.lines.append(f"{name}::_: " + "\n  | ".join(ways))
        openings = [f"{member} {name}::{1 << at:#x}" for at, member in enumerate(members)]
        return self._rule(" | ".join(openings if part.required else [*openings, alone]))
