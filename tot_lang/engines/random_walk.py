"""Random text that fits a regex, a JSON schema or a grammar."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from functools import cache, lru_cache
from random import Random
from typing import TYPE_CHECKING

from tot_lang.engines.automata import END_BYTE, Automaton, Parser, lower, parser_tokenizer
from tot_lang.query import Grammar, Json, Regex

if TYPE_CHECKING:
    from llguidance import LLMatcher, LLTokenizer

ATTEMPTS = 8
CLOSERS = b"\"')]}>"


def walk(shape: Regex | Json | Grammar, rng: Random, aim: int, most: int) -> tuple[str, bool]:
    """The text, and whether it fits. It heads for an ending after `aim` bytes, and is cut at `most`."""
    lowered = lower(shape)
    if isinstance(lowered, Automaton):
        text, fits = _paths(shape).walk(rng, aim, most)
    else:
        for attempt in range(ATTEMPTS):
            text, fits = _walk_parser(lowered, rng, aim >> attempt, most)
            if fits:
                break
    return text.decode(errors="ignore"), fits


def _readable(options: Iterable[int]) -> list[int]:
    """Printable ASCII, where the shape leaves the choice."""
    ordered = sorted(options)
    return [byte for byte in ordered if 32 <= byte < 127 or byte == 10] or ordered


class _Paths:
    """An automaton with each state's distance from an ending."""

    def __init__(self, automaton: Automaton) -> None:
        self.automaton = automaton
        self.readable = {state: _readable(edges) for state, edges in automaton.edges.items()}
        sources = defaultdict(set)
        for state, edges in automaton.edges.items():
            for target in edges.values():
                sources[target].add(state)
        self.distance = dict.fromkeys(automaton.finals, 0)
        queue = deque(automaton.finals)
        while queue:
            state = queue.popleft()
            for source in sources[state] - self.distance.keys():
                self.distance[source] = self.distance[state] + 1
                queue.append(source)

    def walk(self, rng: Random, aim: int, most: int) -> tuple[bytes, bool]:
        state, text = self.automaton.start, bytearray()
        while len(text) < most and state in self.distance:
            edges = self.automaton.edges.get(state, {})
            options = self.readable.get(state, [])
            if self.distance[state] == 0 and (len(text) >= aim or rng.randrange(len(options) + 1) == 0):
                break
            # Where no ending lies within the aim, only the shortest ways are left.
            room = max(aim - len(text), self.distance[state])
            byte = rng.choice(options)
            if self.distance.get(edges[byte], room) >= room:
                near = _readable(byte for byte in edges if self.distance.get(edges[byte], room) < room)
                if not near:
                    break
                byte = rng.choice(near)
            text.append(byte)
            state = edges[byte]
        return bytes(text), state in self.automaton.finals


@lru_cache(maxsize=256)
def _paths(shape: Regex | Json) -> _Paths:
    automaton = lower(shape)
    assert isinstance(automaton, Automaton)
    return _Paths(automaton)


@cache
def _byte_tokenizer() -> "LLTokenizer":
    # 0xFF is llguidance's own marker, and no part of UTF-8.
    return parser_tokenizer([*(bytes([byte]) for byte in range(255)), b"", b""], END_BYTE, list)


@lru_cache(maxsize=64)
def _fresh_matcher(parser: Parser) -> "LLMatcher":
    return parser.start(_byte_tokenizer())


def _walk_parser(parser: Parser, rng: Random, aim: int, most: int) -> tuple[bytes, bool]:
    matcher, text = _fresh_matcher(parser).deep_copy(), bytearray()
    tried: Counter[int] = Counter()
    while len(text) < most:
        options = _readable(byte for byte, bias in enumerate(matcher.compute_logit_bias()[:255]) if bias)
        closing = len(text) >= aim
        if not options or (matcher.is_accepting() and (closing or rng.randrange(len(options) + 1) == 0)):
            break
        if closing and len(options) > 1:
            # A parser knows no distances: close what is open, and otherwise try what has not been tried.
            rank = {byte: (tried[byte] // 8 if byte in CLOSERS else 1 + tried[byte]) for byte in options}
            best = min(rank.values())
            options = [byte for byte in options if _ends(matcher, byte)] or [
                byte for byte in options if rank[byte] == best
            ]
        byte = rng.choice(options)
        tried[byte] += closing
        text.append(byte)
        matcher.consume_token(byte)
    return bytes(text), matcher.is_accepting() and not matcher.is_error()


def _ends(matcher: "LLMatcher", byte: int) -> bool:
    return matcher.validate_tokens([byte, END_BYTE]) == 2
