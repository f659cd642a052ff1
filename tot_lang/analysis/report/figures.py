"""The tables that the terminal and the pages both show, so that they cannot disagree."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from tot_lang.analysis.findings import Finding
from tot_lang.analysis.report.verdict import p_value, points
from tot_lang.analysis.scores import Summary
from tot_lang.analysis.statistics import with_interval

Figure = Callable[[Summary], object]


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def setting_scores(setting: Summary) -> Table:
    return scores({"tree": setting, **setting["baselines"]})


def scores(arms: Mapping[str, Summary]) -> Table:
    """A column for each arm. A figure that none of them has is left out."""
    is_fractional = any(arm["fractional"] for arm in arms.values())
    has_other_models = len({model for arm in arms.values() for model in arm["models"]} - {"random"}) > 1
    has_own = all(arm["tokens_own"] is not None for arm in arms.values())
    figures: list[tuple[str, Figure]] = [
        ("returned answer right", lambda arm: _right(arm["correct"], arm, arm["interval"])),
        ("mean grade", lambda arm: is_fractional and with_interval(arm["score"], arm["score_interval"])),
        ("any answer right", lambda arm: _right(arm["any_correct"], arm, arm["any_interval"])),
        *(
            (name, _measure(name))
            for name in dict.fromkeys(n for arm in arms.values() for n in arm["measures"])
        ),
        (
            "tree wins, loses",
            lambda arm: "p" in arm and f"{arm['wins']}, {arm['losses']} ({p_value(arm['p'])})",
        ),
        ("tree's gain in points", _gain),
        ("verified", lambda arm: f"{arm['verified']}, of which wrong: {arm['wrong_verified']}"),
        ("no answer", lambda arm: str(arm["no_answer"])),
        ("refused", lambda arm: arm["refused"]),
        ("ungraded", lambda arm: arm["ungraded"]),
        ("skipped", lambda arm: arm.get("skipped")),
        ("not done", lambda arm: arm.get("undone")),
        ("confidence's AUROC", _of_confidence("auroc")),
        ("confidence's ECE", _of_confidence("ece")),
        (
            "answered by",
            lambda arm: has_other_models and ", ".join(f"{m} ({n})" for m, n in arm["models"].items()),
        ),
        ("tokens requested", lambda arm: f"{arm['tokens_requested']:,}"),
        ("tokens evaluated", lambda arm: f"{arm['tokens_evaluated']:,}"),
        ("tokens evaluated, each problem alone", lambda arm: has_own and f"{arm['tokens_own']:,}"),
        ("cost", lambda arm: arm.get("cost") and f"{arm['cost']:.4g}"),
        ("seconds", lambda arm: f"{arm['seconds']:.1f}"),
    ]
    rows = [[name, *(str(figure(arm) or "") for arm in arms.values())] for name, figure in figures]
    return Table(["", *arms], [row for row in rows if any(row[1:])])


def _right(count: int, arm: Summary, interval: Sequence[float] | None) -> str:
    graded = arm["graded"]
    return f"{count}/{graded} {with_interval(count / graded, interval)}" if graded else "cannot tell"


def _measure(name: str) -> Figure:
    return lambda arm: name in arm["measures"] and f"{arm['measures'][name]:.1%}"


def _of_confidence(name: str) -> Figure:
    return lambda arm: arm[name] is not None and f"{arm[name]:.2f} (n = {arm['with_confidence']})"


def _gain(arm: Summary) -> str:
    if not arm.get("pairs"):
        return ""
    return f"{points(arm['gain'])} ({' to '.join(map(points, arm['gain_interval']))})"


def resampled_nodes(nodes: Sequence[Finding]) -> Table:
    rows = [
        [
            *_node(node),
            with_interval(node["success_rate"], node["interval"]),
            "" if node["mean_successful_leaves"] is None else f"{node['mean_successful_leaves']:.1f}",
            node["category"],
        ]
        for node in nodes
    ]
    return Table([*_NODE, "success rate", "leaves", "category"], rows)


def ablated_nodes(nodes: Sequence[Finding]) -> Table:
    rows = [
        [
            *_node(node),
            "blocked" if node["replacement"] is None else f"→ {node['replacement']}",
            with_interval(node["baseline_solve_rate"], None),
            *_drops(node),
        ]
        for node in nodes
    ]
    return Table([*_NODE, "change", "baseline", *_DROPS], rows)


def success_by_depth(groups: Sequence[Finding]) -> Table:
    rows = [
        [*_group(one, "depth"), with_interval(one["success_rate"], one["success_rate_interval"])]
        for one in groups
    ]
    return Table(["temperature", "depth", "nodes", "mean success rate"], rows)


def nodes_by_category(groups: Sequence[Finding]) -> Table:
    return Table(["temperature", "category", "nodes"], [_group(one, "category") for one in groups])


def drops_by_category(groups: Sequence[Finding]) -> Table:
    rows = [[*_group(one, "category"), *_drops(one)] for one in groups]
    return Table(["temperature", "category", "nodes", *_DROPS], rows)


_NODE = ("node", "thought", "rank", "temperature", "trials")
_DROPS = ("drop in solve rate", "drop in successful leaves")


def _node(node: Finding) -> list[str]:
    name = node["id"] if node["problem"] is None else f"{node['problem']}:{node['id']}"
    undecided = f", {node['undecided']} undecided" if node["undecided"] else ""
    marked = name + " ✓" * node["led_to_success"]
    return [
        marked,
        node["text"],
        str(node["rank"]),
        f"{node['temperature']:g}",
        f"{node['trials']}{undecided}",
    ]


def _group(group: Finding, by: str) -> list[str]:
    return [f"{group['temperature']:g}", str(group[by]), str(group["nodes"])]


def _drops(row: Finding) -> list[str]:
    solved = with_interval(row["solve_rate_drop"], row["solve_rate_drop_interval"])
    return [solved, with_interval(row["leaves_drop"], row["leaves_drop_interval"], ".2f")]
