"""Lower a shape to what enforces it: a finite automaton (Outlines) or a lazy parser (llguidance)."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from outlines_core import Index, Vocabulary
from outlines_core.json_schema import build_regex_from_schema

from tot_lang.errors import ModelError
from tot_lang.query import Grammar, Json, Regex, unanchored

if TYPE_CHECKING:
    from llguidance import LLMatcher, LLTokenizer

# Outlines walks the whole vocabulary for each state, so large automata go to the lazy parser.
MOST_STATES = 600
LONGEST_PATTERN = 2000
# These are judged from the pattern, since merely building a large automaton can take minutes.
MOST_REPEATS = 8  # The bounds of all counted repeats together.
WIDE_CLASS = re.compile(r"\\[wWpP]")  # Some 300 states each, for all of Unicode's letters.
# Outlines drops or loosens these keywords without a word, and cuts recursion short.
LOOSE_KEYWORDS = re.compile(
    r'"(\$ref|minimum|maximum|exclusiveM\w+|multipleOf|allOf|pattern|prefixItems|(min|max)Properties)"\s*:'
)
OPEN_KEYWORDS = {"anyOf", "oneOf", "$ref", "patternProperties", "minProperties"}
# Like Outlines, it passes over keywords that no mask can hold, such as uniqueItems.
JSON_OPTIONS = {"lenient": True, "whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
END_BYTE = 256


@dataclass(frozen=True)
class Automaton:
    """A regular shape, byte by byte."""

    pattern: str
    start: int
    finals: frozenset[int]
    edges: dict[int, dict[int, int]]


@dataclass(frozen=True)
class Parser:
    """Any other shape, in llguidance's format."""

    grammar: str
    what: str

    def start(self, tokenizer: "LLTokenizer") -> "LLMatcher":
        from llguidance import LLMatcher

        matcher = LLMatcher(tokenizer, self.grammar, log_level=0)
        if matcher.is_error():
            raise ModelError(f"{self.what} cannot be enforced: {matcher.get_error().strip()}")
        return matcher


@lru_cache(maxsize=256)
def lower(shape: Regex | Json | Grammar, lead: str = "") -> Automaton | Parser:
    """The shape with `lead` (a space or nothing) before it."""
    if isinstance(shape, Grammar):
        return _parser({"lark_grammar": shape.lark}, lead, "the grammar")
    if isinstance(shape, Regex):
        pattern = unanchored(shape.pattern)
        return _automaton(pattern, lead) or _regex_parser(pattern, lead)
    try:
        schema = json.loads(shape.schema, object_hook=None if '"allOf"' in shape.schema else _closed)
    except ValueError as error:
        raise ModelError(f"the JSON schema is not JSON: {error}") from error
    if not isinstance(schema, dict):
        raise ModelError("the JSON schema must be an object")
    laid_out = {"x-guidance": JSON_OPTIONS, **schema}
    return _schema_automaton(shape.schema, lead) or _parser(
        {"json_schema": laid_out}, lead, "the JSON schema"
    )


def parser_tokenizer(
    pieces: Sequence[bytes], end: int, encode: Callable[[bytes], list[int]]
) -> "LLTokenizer":
    """llguidance's view of a vocabulary, in which an empty piece marks a token that is never written."""
    from llguidance import LLTokenizer, TokenizerWrapper

    class Wrapped:
        eos_token_id = end
        bos_token_id = None
        tokens = tuple(piece or b"<reserved %d>" % token for token, piece in enumerate(pieces))
        special_token_ids = tuple(token for token, piece in enumerate(pieces) if not piece)

        def __call__(self, text: bytes) -> list[int]:
            return encode(text)

    return LLTokenizer(TokenizerWrapper(Wrapped()))


def _automaton(pattern: str, lead: str) -> Automaton | None:
    repeats = sum(int(bound) for bound in re.findall(r"[{,](\d+)(?=,?\})", pattern))
    wide = len(WIDE_CLASS.findall(pattern)) * max(repeats, 1)
    if len(pattern) > LONGEST_PATTERN or repeats > MOST_REPEATS or wide > 1:
        return None
    # Without the closing anchor the first alternative to match wins, and `1|10` can never write 10.
    whole = rf"{lead}(?:{pattern})\z"
    try:
        index = Index(whole, Vocabulary(END_BYTE, {bytes([byte]): [byte] for byte in range(END_BYTE)}))
    except ValueError:
        return None
    edges = index.get_transitions()
    if len(edges) > MOST_STATES:
        return None
    for targets in edges.values():
        targets.pop(END_BYTE, None)
    return Automaton(whole, index.get_initial_state(), frozenset(index.get_final_states()), edges)


def _schema_automaton(schema: str, lead: str) -> Automaton | None:
    if LOOSE_KEYWORDS.search(schema) or re.search(r"\\[^u]", schema):  # It writes keys unescaped.
        return None
    try:
        return _automaton(build_regex_from_schema(schema), lead)
    except (ValueError, TypeError):
        return None


def _closed(schema: dict[str, Any]) -> dict[str, Any]:
    """An object gets only the keys that it lists, as in Outlines, unless it says otherwise."""
    listed = schema.get("properties")
    if schema.get("type") != "object" or not listed or schema.keys() & OPEN_KEYWORDS:
        return schema
    if any(key not in listed for key in schema.get("required", ())):
        return schema
    return {"additionalProperties": False, **schema}


def _regex_parser(pattern: str, lead: str) -> Parser:
    from llguidance import regex_to_lark

    return _parser({"lark_grammar": f"start: /{regex_to_lark(pattern, '')}/"}, lead, f"the regex {pattern!r}")


def _parser(body: dict[str, Any], lead: str, what: str) -> Parser:
    opening = [{"lark_grammar": f'start: "{lead}" @body'}] if lead else []
    return Parser(json.dumps({"grammars": [*opening, {"name": "body", **body}]}), what)
