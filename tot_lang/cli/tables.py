"""The results of evals and trials, as plain tables."""

import textwrap
from collections.abc import Callable, Sequence
from typing import Any

from tot_lang.analysis.statistics import with_interval
from tot_lang.narration import printable

Row = dict[str, Any]
MOST_NODES = 40  # More than this are left to --json and the report.


def _print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    cells = [list(header), *([printable(str(cell)) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    print()


def _right(count: int, arm: Row, interval: Sequence[float] | None) -> str:
    graded = arm["n"] - arm["ungraded"]
    return f"{count}/{graded} {with_interval(count / graded, interval)}" if graded else "cannot tell"


def print_scores(settings: Sequence[Row]) -> None:
    for setting in settings:
        if setting["set"]:
            print(printable(" ".join(f"{key}={value}" for key, value in setting["set"].items())))
        arms = {"tree": setting, **setting["baselines"]}
        rows: list[tuple[str, Callable[..., str]]] = [
            ("returned answer right", lambda arm: _right(arm["correct"], arm, arm["interval"])),
            ("any answer right", lambda arm: _right(arm["any_correct"], arm, arm["any_interval"])),
            *(
                (name, lambda arm, name=name: f"{arm['measures'].get(name, 0):.1%}")
                for name in setting["measures"]
            ),
            (
                "tree wins, loses",
                lambda arm: f"{arm['wins']}, {arm['losses']} (p = {arm['p']:.2g})" if "p" in arm else "",
            ),
            ("verified", lambda arm: f"{arm['verified']}, of which wrong: {arm['wrong_verified']}"),
            ("no answer", lambda arm: str(arm["no_answer"])),
            ("refused", lambda arm: str(arm["refused"] or "")),
            (
                "confidence's AUROC",
                lambda arm: (
                    "" if arm["auroc"] is None else f"{arm['auroc']:.2f} (n = {arm['with_confidence']})"
                ),
            ),
            ("tokens requested", lambda arm: f"{arm['tokens_requested']:,}"),
            ("tokens evaluated", lambda arm: f"{arm['tokens_evaluated']:,}"),
            ("seconds", lambda arm: f"{arm['seconds']:.1f}"),
        ]
        table = [[name, *map(cell, arms.values())] for name, cell in rows]
        _print_table(["", *arms], [row for row in table if any(row[1:])])


def _node(node: Row) -> list[object]:
    name = node["id"] if node["problem"] is None else f"{node['problem']}:{node['id']}"
    return [
        name,
        textwrap.shorten(node["text"], 32, placeholder="…"),
        node["rank"],
        f"{node['temperature']:g}",
    ]


def print_resampling(overview: Row, nodes: Sequence[Row]) -> None:
    if len(nodes) <= MOST_NODES:
        rows = [
            [
                *_node(node),
                node["trials"],
                with_interval(node["success_rate"], node["interval"]),
                with_interval(node["mean_successful_leaves"], None, ".1f"),
                node["category"],
            ]
            for node in nodes
        ]
        _print_table(
            ["node", "thought", "rank", "temperature", "trials", "success rate", "leaves", "category"], rows
        )
        return
    by_depth = [
        [
            f"{row['temperature']:g}",
            row["depth"],
            row["nodes"],
            with_interval(row["success_rate"], row["success_rate_interval"]),
        ]
        for row in overview["by_depth"]
    ]
    _print_table(["temperature", "depth", "nodes", "mean success rate"], by_depth)
    by_category = [
        [f"{row['temperature']:g}", row["category"], row["nodes"]] for row in overview["by_category"]
    ]
    _print_table(["temperature", "category", "nodes"], by_category)


def print_ablation(overview: Row, nodes: Sequence[Row]) -> None:
    def drops(row: Row) -> list[str]:
        solved = with_interval(row["solve_rate_drop"], row["solve_rate_drop_interval"])
        return [solved, with_interval(row["leaves_drop"], row["leaves_drop_interval"], ".2f")]

    header = ["drop in solve rate", "drop in successful leaves"]
    if len(nodes) <= MOST_NODES:
        rows = [
            [*_node(node), with_interval(node["baseline_solve_rate"], None), *drops(node)] for node in nodes
        ]
        _print_table(["node", "thought", "rank", "temperature", "baseline", *header], rows)
    else:
        rows = [
            [f"{row['temperature']:g}", row["category"], row["nodes"], *drops(row)]
            for row in overview["by_category"]
        ]
        _print_table(["temperature", "category", "nodes", *header], rows)
