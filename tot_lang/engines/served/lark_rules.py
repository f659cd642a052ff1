"""A Lark grammar as rules without left recursion, which llama.cpp cannot follow."""

import re
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter

from tot_lang.engines.served.patterns import (
    Either,
    Inexpressible,
    Pattern,
    Repeat,
    Rule,
    Series,
    can_be_empty,
    parse_regex,
    repeat,
)


def parse_lark(grammar: str) -> dict[str, Pattern]:
    """Its rules and terminals by name. The first is `start`."""
    from lark import Lark

    if re.search(r"%import\s+(?!common\b)", grammar):
        raise Inexpressible("it imports a file")
    try:
        parser = Lark(grammar, parser="earley", lexer="dynamic")
    except Exception as error:  # Lark raises many kinds, for the extensions of llguidance among others.
        raise Inexpressible(str(error)) from None
    terminals = {str(each.name): parse_regex(each.pattern.to_regexp()) for each in parser.terminals}
    if parser.ignore_tokens:
        gap = repeat(Either(tuple(terminals[name] for name in parser.ignore_tokens)), 0, 1)
        terminals = {name: Series((pattern, gap)) for name, pattern in terminals.items()}
    ways: dict[str, list[tuple[Pattern, ...]]] = defaultdict(list)
    for rule in parser.rules:
        ways[str(rule.origin.name)].append(tuple(Rule(str(symbol.name)) for symbol in rule.expansion))
    rules = terminals | {name: _without_left_recursion(name, each) for name, each in ways.items()}
    _check_progress(rules)
    return rules


def _without_left_recursion(name: str, ways: list[tuple[Pattern, ...]]) -> Pattern:
    """`a: a x | y` becomes `a: y x*`."""
    starts = tuple(Series(way) for way in ways if way[:1] != (Rule(name),))
    tails = tuple(Series(way[1:]) for way in ways if way[:1] == (Rule(name),) and way[1:])
    if not starts:
        raise Inexpressible(f"the rule {name} never ends")
    return Series((Either(starts), Repeat(Either(tails), 0, None))) if tails else Either(starts)


def _check_progress(rules: dict[str, Pattern]) -> None:
    empty: set[str] = set()
    while more := {name for name in rules.keys() - empty if can_be_empty(rules[name], empty.__contains__)}:
        empty |= more

    def openers(pattern: Pattern) -> set[str]:
        match pattern:
            case Rule(name) if name not in rules:
                raise Inexpressible(f"{name} is not defined")
            case Rule(name):
                return {name}
            case Either(parts):
                return set().union(*map(openers, parts))
            case Repeat(part, _, _) if can_be_empty(part, empty.__contains__):
                raise Inexpressible("it repeats a rule that can be empty")
            case Repeat(part, _, _):
                return openers(part)
            case Series(parts):
                found = [openers(part) for part in parts]
                solid = (at for at, part in enumerate(parts) if not can_be_empty(part, empty.__contains__))
                return set().union(*found[: next(solid, len(parts)) + 1])
        return set()

    try:
        TopologicalSorter({name: openers(pattern) for name, pattern in rules.items()}).prepare()
    except CycleError:
        raise Inexpressible("its rules are left-recursive through one another") from None
