"""The geometry of the report's plots, which its template draws as SVG."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tot_lang.analysis.findings import CATEGORIES
from tot_lang.analysis.ledger import ARMS

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 520, 300, 56, 16, 12, 48
# Okabe and Ito's colours, which stay apart for colour-blind readers.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999")
COLOURS = dict(
    zip(CATEGORIES, ("#0072b2", "#009e73", "#e69f00", "#d55e00", "#777777", "#cccccc"), strict=True)
) | dict(zip(ARMS, PALETTE, strict=False))
Row = dict[str, Any]


@dataclass
class Plot:
    """Data go in as fractions of the width, and values from `low` to `high`. They come out as pixels."""

    title: str
    x_label: str
    y_label: str
    low: float = 0.0
    high: float = 1.0
    x_ticks: list[tuple[float, str]] = field(default_factory=list)
    points: list[Row] = field(default_factory=list)
    bars: list[Row] = field(default_factory=list)
    lines: list[Row] = field(default_factory=list)
    legend: dict[str, str] = field(default_factory=dict)

    def x(self, share: float) -> float:
        return round(LEFT + share * (WIDTH - LEFT - RIGHT), 1)

    def y(self, value: float) -> float:
        return round(
            HEIGHT - BOTTOM - (value - self.low) / (self.high - self.low) * (HEIGHT - TOP - BOTTOM), 1
        )

    @property
    def y_ticks(self) -> list[tuple[float, str]]:
        steps = range(math.ceil(self.low * 4), math.floor(self.high * 4) + 1)
        return [(self.y(step / 4), f"{step / 4:.0%}") for step in steps]

    def colour(self, series: str) -> str:
        unused = [one for one in PALETTE if one not in self.legend.values()]
        wanted = COLOURS.get(series)
        free = unused[0] if unused else PALETTE[len(self.legend) % len(PALETTE)]
        return self.legend.setdefault(
            series, wanted if wanted and wanted not in self.legend.values() else free
        )

    def point(
        self, series: str, share: float, value: float, interval: Sequence[float] | None, note: str
    ) -> None:
        low, high = interval or (value, value)
        place = {"x": self.x(share), "y": self.y(value), "low": self.y(low), "high": self.y(high)}
        self.points.append(place | {"colour": self.colour(series), "note": f"{series}: {value:.1%}, {note}"})

    def slots(self, labels: Sequence[Any]) -> dict[Any, float]:
        """Space these labels evenly, and return the middle of each."""
        middles = {label: (index + 0.5) / len(labels) for index, label in enumerate(labels)}
        self.x_ticks = [(self.x(share), str(label).replace("_", " ")) for label, share in middles.items()]
        return middles


def accuracy_against_tokens(settings: Sequence[Row]) -> Plot:
    arms = [
        (name, arm, setting["set"])
        for setting in settings
        for name, arm in [("tree", setting), *setting["baselines"].items()]
        if arm["graded"]
    ]
    kind = "evaluated" if any(arm["tokens_evaluated"] for _, arm, _ in arms) else "requested"
    measure = "mean grade" if any(arm["fractional"] for _, arm, _ in arms) else "returned answer right"
    plot = Plot("Accuracy against tokens", f"tokens {kind} for each problem", measure)
    most = max((arm[f"tokens_{kind}"] / arm["n"] for _, arm, _ in arms), default=0)
    step = 10 ** math.floor(math.log10(max(most, 4) / 4))
    step *= next(factor for factor in (1, 2, 5, 10, 20) if factor * step * 4 >= most * 1.02)
    plot.x_ticks = [(plot.x(tick / 4), f"{tick * step:,}") for tick in range(5)]
    for name, arm, changed in arms:
        note = ", ".join([f"n = {arm['graded']}", *(f"{key} = {value}" for key, value in changed.items())])
        series = " ".join([name, *map(str, changed.values())]) if name == "tree" else name
        plot.point(
            series, arm[f"tokens_{kind}"] / arm["n"] / (4 * step), arm["score"], arm["score_interval"], note
        )
    return plot


def accuracy_against_coverage(
    curves: Mapping[str, Sequence[tuple[float, float]]], arms: Mapping[str, Row]
) -> Plot:
    plot = Plot(
        "Accuracy against coverage", "problems answered, the most confident first", "given answers right"
    )
    plot.x_ticks = [(plot.x(tick / 4), f"{tick / 4:.0%}") for tick in range(5)]
    for name, curve in curves.items():
        known = (
            f"{key.upper()} {arms[name][key]:.2f}" for key in ("auroc", "ece") if arms[name][key] is not None
        )
        colour = plot.legend[f"{name}: {', '.join(known)}"] = COLOURS[name]
        # One point for each column of pixels is all that can be seen.
        pixels = {round(plot.x(coverage)): plot.y(accuracy) for coverage, accuracy in curve}
        plot.lines.append({"pixels": list(pixels.items()), "colour": colour})
    return plot


def _by_temperature(plot: Plot, rows: Sequence[Row], along: str, labels: Sequence[Any], value: str) -> Plot:
    middles, temperatures = plot.slots(labels), sorted({row["temperature"] for row in rows})
    for row in rows:
        shift = (temperatures.index(row["temperature"]) - (len(temperatures) - 1) / 2) * 0.03
        series = f"temperature {row['temperature']:g}"
        plot.point(
            series, middles[row[along]] + shift, row[value], row[f"{value}_interval"], f"{row['nodes']} nodes"
        )
    return plot


def success_by_depth(rows: Sequence[Row]) -> Plot:
    plot = Plot("Success by depth", "depth of the node", "mean success rate")
    return _by_temperature(plot, rows, "depth", sorted({row["depth"] for row in rows}), "success_rate")


def ablation_by_category(rows: Sequence[Row]) -> Plot:
    lowest = min(
        (min(row["solve_rate_drop_interval"] or [row["solve_rate_drop"]]) for row in rows), default=0
    )
    plot = Plot("Ablation by category", "category", "mean drop in solve rate", low=min(-0.1, lowest))
    labels = [name for name in (*CATEGORIES, "not resampled") if any(row["category"] == name for row in rows)]
    return _by_temperature(plot, rows, "category", labels, "solve_rate_drop")


def category_by_rank(rows: Sequence[Row]) -> Plot:
    temperature = max((row["temperature"] for row in rows), default=0)
    rows = sorted(
        (row for row in rows if row["temperature"] == temperature),
        key=lambda row: CATEGORIES.index(row["category"]),
    )
    plot = Plot(f"Category by rank, at temperature {temperature:g}", "rank among siblings", "share of nodes")
    middles = plot.slots(sorted({row["rank"] for row in rows}))
    for row in rows:
        plot.colour(row["category"])
    for rank, middle in middles.items():
        stack, below, half = [row for row in rows if row["rank"] == rank], 0.0, 0.35 / len(middles)
        for row in stack:
            above = below + row["nodes"] / sum(one["nodes"] for one in stack)
            left, top = plot.x(middle - half), plot.y(above)
            size = {"width": round(plot.x(middle + half) - left, 1), "height": round(plot.y(below) - top, 1)}
            note = f"{row['category']}: {row['nodes']} nodes"
            plot.bars.append(
                {"x": left, "y": top, **size, "colour": plot.colour(row["category"]), "note": note}
            )
            below = above
    return plot
