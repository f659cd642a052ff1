"""Shapes as llguidance's grammars. `tot check`, the token masks and the check of a reply all use these."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from tot_lang.errors import ModelError
from tot_lang.query import Choice, Grammar, Json, Passage, Regex, Shape, Text
from tot_lang.shapes import schemas
from tot_lang.shapes.outline import needs_outline, outline
from tot_lang.shapes.outline_grammar import as_lark
from tot_lang.shapes.passages import lark_terminal, why_no_passage
from tot_lang.shapes.regexes import in_rust_syntax

if TYPE_CHECKING:
    from llguidance import LLMatcher, LLTokenizer

END_BYTE = 256
FUEL_PER_CHARACTER = 1_000
JSON_OPTIONS = {
    "lenient": True,  # What no mask can hold, such as uniqueItems, is left to `misfit`.
    "whitespace_flexible": False,
    "item_separator": ", ",
    "key_separator": ": ",
    "json_allow_general_unicode_escapes": True,
}


@dataclass(frozen=True)
class Parser:
    """A shape in llguidance's format."""

    grammar: str
    what: str
    quoted: int = 0  # The characters of the texts that its spans are from.

    def start(self, tokenizer: "LLTokenizer") -> "LLMatcher":
        from llguidance import LLMatcher, LLParserLimits

        # A passage may start at any word, so its first token costs in proportion to the text.
        usual, more = LLParserLimits(), FUEL_PER_CHARACTER * self.quoted
        limits = LLParserLimits(
            initial_lexer_fuel=usual.initial_lexer_fuel + more, step_lexer_fuel=usual.step_lexer_fuel + more
        )
        matcher = LLMatcher(tokenizer, self.grammar, log_level=0, limits=limits)
        if matcher.is_error():
            raise ModelError(f"{self.what} cannot be enforced: {_cause(matcher.get_error())}")
        return matcher

    def over_bytes(self) -> "LLMatcher":
        """A matcher whose tokens are single bytes, and END_BYTE."""
        return _over_bytes(self).deep_copy()

    def accepts(self, text: str) -> bool:
        matcher, data = self.over_bytes(), list(text.encode(errors="surrogatepass"))
        return matcher.try_consume_tokens(data) == len(data) and matcher.is_accepting()


def check(shape: Shape) -> None:
    """Raise ModelError for a shape that cannot be enforced."""
    if isinstance(shape, Regex | Json | Grammar | Passage):
        lower(shape).over_bytes()


def fits(shape: Shape, text: str) -> bool:
    return misfit(shape, text) is None


def misfit(shape: Shape, text: str) -> str | None:
    """Why a finished reply does not fit the whole of its shape, if it does not."""
    match shape:
        case Text(stop):
            is_whole = bool(text.strip()) and not any(each and each in text for each in stop)
            return None if is_whole else "it is blank, or runs past its stop"
        case Choice(options):
            return None if text in options else "it is none of the options"
        case Json(schema, texts):
            return schemas.violation(schema, text, texts)
        case Passage():
            return why_no_passage(text, shape.text)
        case Regex() | Grammar():
            kind = type(shape).__name__.lower()
            return None if lower(shape).accepts(text) else f"it does not match its {kind}"


@lru_cache(maxsize=256)
def lower(shape: Regex | Json | Grammar | Passage, lead: str = "", *, bounded: bool = True) -> Parser:
    """The shape with `lead` (a space or nothing) before it.

    Unless `bounded`, a JSON `number` may have any value, and so any spelling.
    """
    if isinstance(shape, Regex):
        lark = f"start: /{lead}(?:{in_rust_syntax(shape.pattern)})/"
        return _parser({"lark_grammar": lark}, "", "the regex")
    if isinstance(shape, Grammar):
        return _parser({"lark_grammar": shape.lark}, lead, "the grammar")
    if isinstance(shape, Passage):
        if not shape.text.strip():
            raise ModelError("the span cannot be enforced: its text is blank")
        lark = f'start: LED\nLED: "{lead}" PASSAGE\n{lark_terminal("PASSAGE", shape.text, in_json=False)}'
        return _parser({"lark_grammar": lark}, "", "the span", len(shape.text))
    schemas.validator(shape.schema, shape.texts)
    if needs_outline(shape):
        texts = dict(shape.texts)
        lark = as_lark(outline(schemas.for_mask(shape.schema, bounded=bounded), texts), texts, JSON_OPTIONS)
        return _parser({"lark_grammar": lark}, lead, "the JSON schema", sum(map(len, texts.values())))
    parser = _schema_parser(schemas.for_mask(shape.schema, bounded=bounded), lead)
    if '"patternProperties"' in shape.schema:
        from llguidance import LLMatcher

        if "not disjoint" in LLMatcher.validate_grammar(parser.grammar):
            return _schema_parser(schemas.for_mask(shape.schema, bounded=bounded, patterned_keys=False), lead)
    return parser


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


@cache
def _byte_tokenizer() -> "LLTokenizer":
    # 0xFF is llguidance's own marker, and no part of UTF-8.
    return parser_tokenizer([*(bytes([byte]) for byte in range(255)), b"", b""], END_BYTE, list)


@lru_cache(maxsize=64)
def _over_bytes(parser: Parser) -> "LLMatcher":
    return parser.start(_byte_tokenizer())


def _schema_parser(schema: schemas.Schema, lead: str) -> Parser:
    return _parser({"json_schema": {"x-guidance": JSON_OPTIONS, **schema}}, lead, "the JSON schema")


def _parser(body: dict[str, Any], lead: str, what: str, quoted: int = 0) -> Parser:
    opening = [{"lark_grammar": f'start: "{lead}" @body'}] if lead else []
    return Parser(json.dumps({"grammars": [*opening, {"name": "body", **body}]}), what, quoted)


def _cause(error: str) -> str:
    """One line of llguidance's report, which may quote the whole grammar."""
    lines = error.strip().splitlines()
    cause = next((line.removeprefix("error: ") for line in lines if line.startswith("error: ")), lines[0])
    return cause.rpartition("(in regex): ")[2][:300]
