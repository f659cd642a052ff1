"""What to suggest for a name that is not known."""

import difflib
from collections.abc import Iterable


def nearest(word: str, known: Iterable[str]) -> str | None:
    return next(iter(difflib.get_close_matches(word.lower(), list(known), n=1, cutoff=0.65)), None)


def suggest(word: str, known: Iterable[str]) -> str:
    known = list(known)
    if close := nearest(word, known):
        return f"Did you mean '{close}'?"
    return f"Choose from: {', '.join(known)}." if known else ""
