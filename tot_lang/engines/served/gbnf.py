"""Shapes as GBNF, the grammar format of llama.cpp, which vLLM and SGLang read too."""

import json
import re
import string
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from tot_lang.engines.served.lark_rules import parse_lark
from tot_lang.engines.served.patterns import (
    Characters,
    Either,
    Inexpressible,
    Pattern,
    Repeat,
    Rule,
    Series,
    last_characters,
    literal,
    parse_regex,
)
from tot_lang.engines.served.span_rules import passage_rules, schema_rules
from tot_lang.query import Choice, Grammar, Json, Passage, Regex, Shape, Text
from tot_lang.shapes.outline import needs_outline
from tot_lang.shapes.schema_regex import schema_regex

LARGEST_GRAMMAR = 200_000
_THINK = "<think>"
# Outlines drops or loosens these keywords without a word, and cuts recursion short.
_LOOSE_KEYWORDS = re.compile(
    r'"(\$ref|minimum|maximum|exclusiveM\w+|multipleOf|allOf|pattern|prefixItems|(min|max)Properties)"\s*:'
)
# A number may run on past its shape, so that a reply that would have been cut is seen not to fit.
_RUNNING_ON = '(([.,/:] | [eE] [+-]?)? [0-9])* (" hundred" | " thousand" | " " ([mb] | "tr") "illion")?'


@dataclass(frozen=True)
class Gbnf:
    rules: str  # They define `body`, the shape itself.
    # After `[0-9]+` a model seldom writes its end token. It may write one of these instead, none of which
    # the shape can hold, and the server stops there.
    endings: tuple[str, ...]
    ends_in_number: bool = False

    def whole(self, lead: str, endings: Sequence[str]) -> str:
        ways = [f"{json.dumps(ending)} .*" for ending in endings]
        if "\n" not in endings:
            ways.append(json.dumps("\n"))  # Not a stop string, so the end token must follow it.
        more = f" {_RUNNING_ON}" if self.ends_in_number else ""
        if self.ends_in_number:
            ways.append('[.,] "\\n"?')
        return f'root ::= "{lead}" body{more} ({" | ".join(ways)})?\n{self.rules}'


@lru_cache(maxsize=256)
def to_gbnf(shape: Shape) -> Gbnf | None:
    """None for a shape that GBNF cannot say."""
    try:
        return _Writer(_rules(shape)).written()
    except (Inexpressible, RecursionError):
        return None


def _rules(shape: Shape) -> dict[str, Pattern]:
    match shape:
        case Regex(pattern):
            return {"start": parse_regex(pattern)}
        case Choice(options):
            return {"start": Either(tuple(map(literal, options)))}
        case Grammar(lark):
            return parse_lark(lark)
        case Passage(text):
            return passage_rules(text)
        case Json() if needs_outline(shape):
            return schema_rules(shape, lambda part: parse_regex(_schema_regex(part)))
        case Json(schema):
            return {"start": parse_regex(_schema_regex(schema))}
        case Text(stop):
            # Not blank, not a stop at once, and not a block of thinking.
            barred = "".join(re.escape(each) for each in stop if len(each) == 1)
            others = (f"{_THINK[:at]}[^{_THINK[at]}]" for at in range(1, len(_THINK)))
            return {"start": parse_regex(rf"(?s)(?:[^\s<{barred}]|{'|'.join(others)}).*")}


def _schema_regex(schema: str) -> str:
    """Outlines' form of a schema is on one line. llama.cpp's own lets a model spend its tokens on indents."""
    if _LOOSE_KEYWORDS.search(schema) or re.search(r"\\[^u]", schema):
        raise Inexpressible("Outlines would loosen the schema, or write a key unescaped")
    try:
        return schema_regex(schema)
    except (ValueError, TypeError) as error:
        raise Inexpressible(str(error)) from None


class _Writer:
    def __init__(self, rules: dict[str, Pattern]) -> None:
        self.rules = rules
        self.names = {name: "body" if name == "start" else f"rule-{at}" for at, name in enumerate(rules)}
        self.parts: dict[str, str] = {}
        self.alphabet: set[str] = set()  # Its ASCII part.
        self.size = 0

    def written(self) -> Gbnf:
        lines = [f"{self.names[name]} ::= {self.text(pattern)}" for name, pattern in self.rules.items()]
        lines += [f"{name} ::= {text}" for text, name in self.parts.items()]
        endings = [*"\n.,;!?", *(f" {letter}" for letter in string.ascii_lowercase)]
        last = last_characters(self.rules["start"])
        ends = {chr(code) for pair in last for code in pair}
        numeric = len(ends) > 1 and all(map(str.isdecimal, ends))  # A dictated digit is no number.
        endings = [end for end in endings if self.alphabet.isdisjoint(end)]
        if numeric:
            # A stop at the comma would cut 3,400, and one at " m" would cut 3 million.
            endings = [end for end in endings if end not in (".", ",", " b", " h", " m", " t")]
            endings += [] if " " in self.alphabet else [". ", ", "]
        return Gbnf("\n".join(lines) + "\n", tuple(endings), numeric)

    def text(self, pattern: Pattern) -> str:
        self.size += 1
        if self.size > LARGEST_GRAMMAR:
            raise Inexpressible("it is too large")
        match pattern:
            case Characters(ranges):
                self.alphabet.update(chr(code) for a, b in ranges for code in range(a, min(b + 1, 128)))
                members = (_escaped(a) if a == b else f"{_escaped(a)}-{_escaped(b)}" for a, b in ranges)
                text = f"[{''.join(members)}]"
                return self.named(text) if len(ranges) > 4 else text
            case Series(parts):
                return " ".join(map(self.text, parts)) or '""'
            case Either(parts):
                return self.named(" | ".join(map(self.text, parts)))
            case Repeat(part, least, most):
                # llama.cpp multiplies the counts of repeats that are nested in place, and refuses large ones.
                sign = {(0, None): "*", (1, None): "+", (0, 1): "?"}.get((least, most))
                return self.named(self.text(part)) + (sign or f"{{{least},{'' if most is None else most}}}")
            case Rule(name):
                return self.names[name]

    def named(self, text: str) -> str:
        return self.parts.setdefault(text, f"part-{len(self.parts)}")


def _escaped(code: int) -> str:
    if 32 <= code < 127 and chr(code) not in '\\[]^-"/':
        return chr(code)
    return f"\\u{code:04X}" if code <= 0xFFFF else f"\\U{code:08X}"
