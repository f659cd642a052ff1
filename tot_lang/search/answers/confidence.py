"""How far an unproved answer can be trusted. No confidence makes an answer `verified`."""

from collections.abc import Sequence

from tot_lang.search.answers.agreeing import AnswerGroup
from tot_lang.search.run import Run


def confidence(run: Run, ordered: Sequence[AnswerGroup]) -> float | None:
    """In the first group. A single line agrees with nothing, and so has none."""
    return None if sum(group.lines for group in ordered) == 1 else ordered[0].share
