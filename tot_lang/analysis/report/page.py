"""The report and the comparison, each as one page that needs no network and runs no script."""

import operator
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from tot_lang.analysis.comparison import Comparison, is_win
from tot_lang.analysis.findings import CATEGORIES, Finding
from tot_lang.analysis.ledger import Scored
from tot_lang.analysis.report import figures, plots
from tot_lang.analysis.report.overview import Facts, coverage_curve, described
from tot_lang.analysis.report.verdict import comparison_verdict
from tot_lang.analysis.scores import Summary
from tot_lang.events import worded
from tot_lang.narration import printable

Links = Mapping[str, str]  # From a run's name to its page.


@dataclass(frozen=True)
class _Setting:
    summary: Summary
    problems: list[dict[str, Scored]]  # Each problem's results, by arm.
    coverage: plots.Plot | None


def report_page(facts: Facts, links: Links) -> str:
    return _render(
        "report.html", facts=facts, overview=facts.overview, settings=_settings(facts), links=links
    )


def comparison_page(comparison: Comparison, links: Links) -> str:
    about = {
        name: described(side.evaluation) | {"set": side.overrides} for name, side in comparison.sides.items()
    }
    return _render(
        "comparison.html",
        comparison=comparison,
        about=about,
        verdict=comparison_verdict(comparison),
        links=links,
    )


def _settings(facts: Facts) -> list[_Setting]:
    results: dict[int, dict[int, dict[str, Scored]]] = defaultdict(lambda: defaultdict(dict))
    for one in facts.results:
        results[one.setting][one.number][one.arm] = one
    listed = ([arms for arms in problems.values() if "tree" in arms] for problems in results.values())
    summaries = facts.overview["eval"]["settings"] if "eval" in facts.overview else []
    return [
        _Setting(summary, problems, _coverage(summary, problems))
        for summary, problems in zip(summaries, filter(None, listed), strict=True)
    ]


def _coverage(setting: Summary, problems: Sequence[Mapping[str, Scored]]) -> plots.Plot | None:
    arms = {"tree": setting, **setting["baselines"]}
    curves = {
        name: curve
        for name in arms
        if (curve := coverage_curve([one[name] for one in problems if name in one]))
    }
    return plots.accuracy_against_coverage(curves, arms) if curves else None


def _problem_tags(arms: Mapping[str, Scored]) -> list[str]:
    """The filters that show a problem."""
    own = arms["tree"]
    applies = {
        "right": own.correct,
        "failures": own.correct is False or own.refusal is not None,
        "refused": own.refusal is not None,
        "ungraded": own.grade is None,
        "beaten": own.grade is not None and any((one.grade or 0) > own.grade for one in arms.values()),
    }
    return [tag for tag in applies if applies[tag]]


def _node_tags(node: Finding) -> list[str]:
    if "solve_rate_drop" in node:
        return ["mattered"] if node["solve_rate_drop"] or node["leaves_drop"] else []
    return ["mattered"] if node["led_to_success"] or node["category"] not in ("dead_end", "unknown") else []


def _by_weight(nodes: Sequence[Finding]) -> list[Finding]:
    """Those that mattered most come first."""
    if nodes and "solve_rate_drop" in nodes[0]:
        return sorted(
            nodes, key=lambda one: (-abs(one["solve_rate_drop"] or 0), -abs(one["leaves_drop"] or 0))
        )
    return sorted(nodes, key=lambda one: CATEGORIES.index(one["category"]))


def shown(value: object) -> str:
    return "" if value is None else printable(worded(value).replace("\r\n", "\n"), "\n\t")


def shown_inputs(inputs: Mapping[str, Any]) -> str:
    if len(inputs) == 1:
        return shown(*inputs.values())
    # A passage that every problem shares must not crowd out the question.
    return "\n".join(
        sorted((f"{name}: {shown(value)}" for name, value in inputs.items()), key=lambda one: len(one) > 200)
    )


def _context(node: Finding) -> str:
    """The problem, the thoughts before the node, and the state after it."""
    line = " → ".join([shown_inputs(node["inputs"]).replace("\n", "; "), *map(shown, node["path"][:-1])])
    return f"{line}\nstate: {shown(node['state'])}" if node["state"] else line


def _render(template: str, **values: object) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"plots": plots, "figures": figures, "zip": zip}
    environment.filters |= {
        "shown": shown,
        "inputs": shown_inputs,
        "context": _context,
        "tags": _problem_tags,
        "node_tags": _node_tags,
        "change_tags": lambda pair: ["wins" if is_win(*pair) else "losses"],
        "by_weight": _by_weight,
    }
    environment.tests["has"] = operator.contains
    return environment.get_template(template).render(values)
