"""A tuning's labelled rows, split so that nothing learned from one side is known of the other."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from tot_lang.data import Problem
from tot_lang.errors import InputError
from tot_lang.events import worded
from tot_lang.learning.examples import twin_groups, twin_key

FEWEST_HELD_OUT = 5
FEWEST_TO_LEARN = 12
MOST_ROWS = 5_000  # Beyond these, rows only join the tuned tree's examples.
NEAR_TWINS = 0.9  # The cosine of their words.
LARGEST_FAMILY = 0.1  # Of the rows. More near twins than this are a template, and not one problem.


@dataclass(frozen=True)
class Split:
    learning: Sequence[Problem]  # All that is fitted or chosen comes from these. They are shuffled.
    held_out: Sequence[Problem]
    aside: Sequence[Problem]  # Twins of the others, and rows beyond the limit.
    inputs: Sequence[str]  # Those that differ among the rows.

    def text(self, row: Problem) -> str:
        return _text(row, self.inputs)

    @property
    def rows(self) -> list[Problem]:
        return sorted([*self.learning, *self.held_out, *self.aside], key=lambda row: row.number)


def split(rows: Sequence[Problem], holdout: float, seed: int, name: str) -> Split:
    """One row stands for all its twins. So none is shown its twin's answer, or counts twice."""
    names = list(dict.fromkeys(one for row in rows for one in row.inputs))
    inputs = [one for one in names if any(row.inputs.get(one) != rows[0].inputs.get(one) for row in rows)]
    shuffled = random.Random(seed).sample(rows, len(rows))
    distinct = list({twin_key(_text(row, inputs)): row for row in shuffled}.values())[:MOST_ROWS]
    distinct = _without_near_twins(distinct, inputs)
    held = round(holdout * len(distinct))
    if held < FEWEST_HELD_OUT or len(distinct) - held < FEWEST_TO_LEARN:
        twins = f" ({len(rows)} with their twins)" if len(rows) > len(distinct) else ""
        enough = len(distinct) >= FEWEST_HELD_OUT + FEWEST_TO_LEARN
        raise InputError(
            f"{name} has too few rows to tune on: it has {len(distinct)} labelled rows that differ{twins}, "
            f"and a holdout of {holdout:g} leaves {len(distinct) - held} to learn from and {held} to measure "
            f"on. Tuning needs at least {FEWEST_TO_LEARN} and {FEWEST_HELD_OUT}. "
            + ("Label more rows, or change the holdout." if enough else "Label more rows.")
        )
    used = {row.number for row in distinct}
    return Split(distinct[held:], distinct[:held], [row for row in rows if row.number not in used], inputs)


def _without_near_twins(rows: Sequence[Problem], inputs: Sequence[str]) -> list[Problem]:
    families: dict[int, list[Problem]] = {}
    groups = twin_groups([_text(row, inputs) for row in rows], NEAR_TWINS) if rows else []
    for row, group in zip(rows, groups, strict=True):
        families.setdefault(group, []).append(row)
    most = max(FEWEST_HELD_OUT, LARGEST_FAMILY * len(rows))
    kept = {row.number for own in families.values() for row in (own if len(own) > most else own[:1])}
    return [row for row in rows if row.number in kept]


def _text(row: Problem, inputs: Sequence[str]) -> str:
    return "\n".join(worded(row.inputs[name]) for name in inputs if name in row.inputs)
