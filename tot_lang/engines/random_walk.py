"""Random text that fits a regex, a JSON schema or a grammar."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from functools import lru_cache
from random import Random
from typing import TYPE_CHECKING

from outlines_core import Index, Vocabulary

from tot_lang.query import Grammar, Json, Passage, Regex
from tot_lang.shapes.matching import END_BYTE, Parser, check, lower, misfit
from tot_lang.shapes.regexes import bounds, in_rust_syntax, pieces

if TYPE_CHECKING:
    from llguidance import LLMatcher

ATTEMPTS = 24
SHORTER_AIMS = 8  # Each attempt aims at half the length of the last, and after this many starts again.
CLOSERS = b"\"')]}>"
# A small regex is written out as an automaton, whose distances show the way to an ending.
MOST_STATES = 600
# These are judged from the pattern, since merely building a large automaton can take minutes.
LONGEST_PATTERN = 2000
MOST_REPEATS = 8  # The bounds of all counted repeats together.
WIDE_CLASS = re.compile(r"\\[wWpP]")  # Some 300 states each, for all of Unicode's letters.


def walk(shape: Regex | Json | Grammar | Passage, rng: Random, aim: int, most: int) -> tuple[str, str | None]:
    """The text, and why it does not fit. It heads for an ending after `aim` bytes, and is cut at `most`."""
    parser = lower(shape)
    check(shape)
    paths = _paths(shape.pattern) if isinstance(shape, Regex) else None
    for attempt in range(ATTEMPTS):
        aimed = aim >> attempt % SHORTER_AIMS
        data = paths.walk(rng, aimed, most) if paths else _walk_parser(parser, rng, aimed, most)
        text = data.decode(errors="ignore")
        text = text.rstrip() if isinstance(shape, Passage) else text
        if (reason := misfit(shape, text)) is None:
            break
    return text, reason


def _readable(options: Iterable[int]) -> list[int]:
    """Printable ASCII, where the shape leaves the choice."""
    ordered = sorted(options)
    return [byte for byte in ordered if 32 <= byte < 127 or byte == 10] or ordered


class _Paths:
    """An automaton with each state's distance from an ending."""

    def __init__(self, index: Index) -> None:
        self.start, finals = index.get_initial_state(), index.get_final_states()
        self.edges: dict[int, dict[int, int]] = index.get_transitions()
        for targets in self.edges.values():
            targets.pop(END_BYTE, None)
        self.readable = {state: _readable(edges) for state, edges in self.edges.items()}
        sources = defaultdict(set)
        for state, edges in self.edges.items():
            for target in edges.values():
                sources[target].add(state)
        self.distance = dict.fromkeys(finals, 0)
        queue = deque(finals)
        while queue:
            state = queue.popleft()
            for source in sources[state] - self.distance.keys():
                self.distance[source] = self.distance[state] + 1
                queue.append(source)

    def walk(self, rng: Random, aim: int, most: int) -> bytes:
        state, text = self.start, bytearray()
        while len(text) < most and state in self.distance:
            edges = self.edges.get(state, {})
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
        return bytes(text)


@lru_cache(maxsize=256)
def _paths(pattern: str) -> _Paths | None:
    counted = (bounds(text) for kind, text, _ in pieces(pattern) if kind == "repeat" and text[0] == "{")
    repeats = sum(least + (most or 0) * (most != least) for least, most in counted)
    wide = len(WIDE_CLASS.findall(pattern)) * max(repeats, 1)
    if len(pattern) > LONGEST_PATTERN or repeats > MOST_REPEATS or wide > 1:
        return None
    # Without the closing anchor the first alternative to match wins, and `1|10` can never write 10.
    whole = rf"(?:{in_rust_syntax(pattern)})\z"
    try:
        index = Index(whole, Vocabulary(END_BYTE, {bytes([byte]): [byte] for byte in range(END_BYTE)}))
    except ValueError:
        return None
    return _Paths(index) if len(index.get_transitions()) <= MOST_STATES else None


def _walk_parser(parser: Parser, rng: Random, aim: int, most: int) -> bytes:
    matcher, text = parser.over_bytes(), bytearray()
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
    return bytes(text)


def _ends(matcher: "LLMatcher", byte: int) -> bool:
    return matcher.validate_tokens([byte, END_BYTE]) == 2
