"""Passages, and schemas that have them, as rules that GBNF can say."""

import json
from collections.abc import Callable, Sequence

from tot_lang.engines.served.patterns import (
    EMPTY,
    Either,
    Inexpressible,
    Pattern,
    Rule,
    Series,
    literal,
    repeat,
)
from tot_lang.query import Json
from tot_lang.shapes.outline import ROOT, Items, Members, Named, Part, Plain, Quoted, Ways, outline
from tot_lang.shapes.passages import escaped, pieces_of
from tot_lang.shapes.schemas import for_mask

MOST_PIECES = 2_000  # A server tries every start of a passage against every token.
_COMMA = literal(", ")

Rules = dict[str, Pattern]


def passage_rules(text: str) -> Rules:
    if "\n" in text.strip():
        raise Inexpressible("a line break could both end the passage and belong to it")
    return _passages("start", text, str)


def schema_rules(shape: Json, plain: Callable[[str], Pattern]) -> Rules:
    """`plain` says a schema that has no spans."""
    texts = dict(shape.texts)

    def said(part: Part) -> Pattern:
        match part:
            case Plain(schema):
                return plain(json.dumps(schema))
            case Quoted(name):
                return Series((literal('"'), Rule(f"passage {name}"), literal('"')))
            case Ways(ways):
                return Either(tuple(map(said, ways)))
            case Named(name):
                return Rule(name)
            case Items(first, rest, least, most) if rest and not first:
                return _between("[]", _several(said(rest), least, most))
            case Members(listed, required, None, any_order):
                members = {
                    key: Series((literal(f'"{escaped(key)}": '), said(value)))
                    for key, value in listed.items()
                }
                if any_order and members and not required:
                    return _between("{}", _several(Either(tuple(members.values())), 0, len(members)))
                return _between("{}", _in_order([(one, key in required) for key, one in members.items()]))
        raise Inexpressible("it has a tuple, or keys that it does not list")

    parts = outline(for_mask(shape.schema, bounded=True), texts)
    rules = {"start": Rule(ROOT), **{name: said(part) for name, part in parts.items()}}
    for name, text in texts.items():
        rules |= _passages(f"passage {name}", text, escaped) if text.strip() else {}
    return rules


def _passages(name: str, text: str, spelt: Callable[[str], str]) -> Rules:
    """A rule for each piece, which may lead on to the next."""
    if len(pieces := pieces_of(text.strip())) > MOST_PIECES:
        raise Inexpressible("its text is too long")
    starts = tuple(Rule(f"{name} {at}") for at, piece in enumerate(pieces) if not piece.isspace())
    rules: Rules = {name: Either(starts)}
    for at, piece in enumerate(pieces):
        onward = Rule(f"{name} {at + 1}") if at + 1 < len(pieces) else EMPTY
        rules[f"{name} {at}"] = Series(
            (literal(spelt(piece)), onward if piece.isspace() else repeat(onward, 0, 1))
        )
    return rules


def _between(brackets: str, inside: Pattern) -> Pattern:
    return Series((literal(brackets[0]), inside, literal(brackets[1])))


def _several(item: Pattern, least: int, most: int | None) -> Pattern:
    if most == 0:
        return EMPTY
    some = Series((item, repeat(Series((_COMMA, item)), max(least - 1, 0), most and most - 1)))
    return some if least else repeat(some, 0, 1)


def _in_order(members: Sequence[tuple[Pattern, bool]]) -> Pattern:
    """Each comes with whether it is required."""
    later = [repeat(Series((_COMMA, member)), int(is_required), 1) for member, is_required in members]
    ways: list[Pattern] = []
    for at, (member, is_required) in enumerate(members):
        ways.append(Series((member, *later[at + 1 :])))
        if is_required:
            return Either(tuple(ways))
    return Either((*ways, EMPTY))
