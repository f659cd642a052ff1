"""Counting the tokens that a run would evaluate on an empty cache, whoever else shares its engine."""

from collections.abc import Iterable, Sequence

from tot_lang.events import Called

_Branches = dict[str, tuple[str, "_Branches"]]  # By first character: a run of text, and what follows it.


def common_length(one: str, other: str) -> int:
    """The length of their common prefix. Halving leaves the comparing to C."""
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if one[low:middle] == other[low:middle] else (low, middle - 1)
    return low


class Prefixes:
    """The texts that have been seen, as a radix tree."""

    def __init__(self) -> None:
        self._branches: _Branches = {}

    def unseen(self, text: str, *, keep: bool) -> int:
        """How many of its characters follow its longest known prefix. With `keep`, all of it is then known."""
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
        return len(text) - at


def spelled(tokens: Sequence[int]) -> str:
    """One character a token, so that Prefixes counts tokens."""
    return "".join(map(chr, tokens))


class OwnTokens:
    """Distinct tokens over calls: exact from their tokens, or else estimated from their text."""

    def __init__(self) -> None:
        self.total = 0
        self._seen = Prefixes()

    def add_tokens(self, sequences: Iterable[Sequence[int]]) -> int:
        own = sum(self._seen.unseen(spelled(tokens), keep=True) for tokens in sequences)
        self.total += own
        return own

    def add_text(self, prompt: str, call: Called) -> int:
        tails = call.options or [call.text or ""]
        tokens_a_character = call.requested / max(1, len(prompt) + sum(map(len, tails)))
        own = round(tokens_a_character * sum(self._seen.unseen(prompt + tail, keep=True) for tail in tails))
        self.total += own
        return own

    def unseen(self, text: str) -> int:
        return self._seen.unseen(text, keep=False)
