"""Counting the tokens that a run would evaluate on an empty cache, whoever else shares its engine."""

import math
from collections.abc import Iterable, Iterator, Sequence

from tot_lang.abbreviations import common_length
from tot_lang.engines.base import Engine
from tot_lang.events import Called
from tot_lang.query import Choice, Query

_Branches = dict[str, tuple[str, "_Branches"]]  # By first character: a run of text, and what follows it.
# Past this many texts all are forgotten, so that memory stays flat. Their prefixes then count once more.
MOST_TEXTS = 50_000


class Prefixes:
    """The texts that have been seen, as a radix tree."""

    def __init__(self) -> None:
        self._branches: _Branches = {}
        self._texts = 0

    def unseen(self, text: str, *, keep: bool) -> int:
        """How many of its characters follow its longest known prefix. With `keep`, it is then known."""
        branches, at = self._branches, 0
        while at < len(text) and text[at] in branches:
            run, below = branches[text[at]]
            if not text.startswith(run, at):
                shared = common_length(run, text[at : at + len(run)])
                below = {run[shared]: (run[shared:], below)}
                run = run[:shared]
                if keep:
                    branches[text[at]] = run, below
            branches, at = below, at + len(run)
        if keep and at < len(text):
            branches[text[at]] = text[at:], {}
            self._texts += 1
            if self._texts % MOST_TEXTS == 0:
                self._branches = {}
        return len(text) - at


def _spelled(tokens: Sequence[int]) -> str:
    """One character a token, so that Prefixes counts tokens."""
    return "".join(map(chr, tokens))


class OwnTokens:
    """Distinct tokens over calls: exact from their tokens, or else estimated from their text."""

    def __init__(self) -> None:
        self.total = 0
        self._seen = Prefixes()

    def add(self, engine: Engine, query: Query, call: Called) -> int:
        sequences = engine.tokens(query, call.text or "")
        if sequences is None:
            return self.add_text(query.prompt.flat(), call)
        own = sum(self._seen.unseen(_spelled(tokens), keep=True) for tokens in sequences)
        self.total += own
        return own

    def add_text(self, prompt: str, call: Called) -> int:
        tails = call.options or [call.text or ""]
        tokens_a_character = call.requested / max(1, len(prompt) + sum(map(len, tails)))
        own = round(tokens_a_character * sum(self._seen.unseen(prompt + tail, keep=True) for tail in tails))
        self.total += own
        return own

    def at_most(self, engine: Engine, queries: Iterable[Query]) -> Iterator[int]:
        """What each query can add, after the ones before it."""
        wave = Prefixes()

        def unseen(text: str) -> int:
            return min(self._seen.unseen(text, keep=False), wave.unseen(text, keep=True))

        for query in queries:
            reply = 0 if isinstance(query.shape, Choice) else query.max_tokens
            if (sequences := engine.tokens(query)) is not None:
                yield reply + sum(unseen(_spelled(tokens)) for tokens in sequences)
                continue
            prompt, tails = query.prompt.flat(), getattr(query.shape, "options", [""])
            new = sum(unseen(prompt + tail) for tail in tails) / max(1, len(prompt) + sum(map(len, tails)))
            yield reply + math.ceil(new * (engine.most_tokens(query) - reply))
