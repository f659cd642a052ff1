"""What a tuning came to. Every figure is from held-out rows, which fitted and chose nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tot_lang.analysis.ledger import Scored
from tot_lang.analysis.scores import paired, summary
from tot_lang.analysis.statistics import Interval
from tot_lang.analysis.tune.state import Tried


@dataclass(frozen=True)
class Measured:
    """A tree or a control, on held-out rows."""

    name: str
    n: int
    correct: int
    score: float | None
    """The mean grade."""
    interval: Interval | None
    measures: dict[str, float]
    auroc: float | None = None
    ece: float | None = None
    tokens: int = 0
    """What a row evaluates on average, with nothing in the cache."""
    gain: float | None = None
    """For a part, over the tree before it; for a control, the tuned tree's over it."""
    gain_interval: Interval | None = None


@dataclass(frozen=True)
class Tuning:
    folder: Path
    """The tuned tree."""
    model: str
    before: Measured
    after: Measured
    helped: bool
    """Whether the interval of `after.gain` is wholly above 0."""
    verdict: str
    parts: list[Measured]
    """What was kept: the tree after each part in turn."""
    controls: list[Measured]
    """With no language model, on the same rows."""
    rows: dict[str, int]
    """How many were for `learning`, `held_out`, `measured` in time, `aside` as twins, and `skipped`."""
    seconds: float
    tried: list[Tried] = field(repr=False)
    """On learning rows, which chose. These figures flatter."""
    state: Path | None = None
    """Where its replies are kept."""


def measured(name: str, results: Sequence[Scored], gain: tuple[Sequence[Scored], ...] = ()) -> Measured:
    """`gain` are two sets of results: the first one's gain over the second is given."""
    own, compared = summary(results), paired(*gain) if gain else {}
    return Measured(
        name,
        n=own["graded"],
        correct=own["correct"],
        score=own["score"],
        interval=own["score_interval"],
        measures=own["measures"],
        auroc=own["auroc"],
        ece=own["ece"],
        tokens=round((own["tokens_own"] or 0) / max(1, own["n"])),
        gain=compared.get("gain"),
        gain_interval=compared.get("gain_interval"),
    )


def controls_on(controls: Mapping[str, Sequence[Scored]], after: Sequence[Scored]) -> list[Measured]:
    numbers = {one.number for one in after}
    shared = {name: [one for one in own if one.number in numbers] for name, own in controls.items()}
    return [measured(name, own, (after, own)) for name, own in shared.items() if own]


def has_helped(after: Measured) -> bool:
    return after.gain_interval is not None and after.gain_interval[0] > 0


def points(one: Measured) -> str:
    if one.gain is None or one.gain_interval is None:
        return ""
    low, high = (round(100 * bound) for bound in one.gain_interval)
    return f"{round(100 * one.gain):+d} ({low:+d} to {high:+d})"


def verdict(after: Measured, parts: Sequence[Measured], controls: Sequence[Measured]) -> str:
    rows = f"on {after.n} held-out row{'' if after.n == 1 else 's'}"
    if not parts:
        said = "Nothing helped: no change did better on the rows that it was tried on, so none was kept."
    elif has_helped(after):
        said = f"Tuning helped: {points(after)} points {rows}."
    elif (after.gain or 0) > 0:
        said = f"The gain cannot be told from chance: {points(after)} points {rows}."
    else:
        said = f"Nothing helped {rows}: {points(after)} points. There is no reason to prefer the tuned tree."
    if not controls:
        return f"{said}\nThe rows have no `answer` that a control without a model could give."
    best = max(controls, key=lambda one: one.score or 0)
    low, high = best.gain_interval or (0, 0)
    unsure = "cannot be told from" if best.gain else "is level with"
    standing = "beats" if low > 0 else "loses to" if high < 0 else unsure
    return f"{said}\nIt {standing} the best control, {best.name}: {points(best)}."
