"""The figures that a report's tables and page show."""

from dataclasses import dataclass
from typing import Any

from tot_lang.analysis.findings import CATEGORIES, Finding, ablated, grouped, resampled
from tot_lang.analysis.ledger import FORMAT, Asked, Study
from tot_lang.analysis.scores import summaries


@dataclass(frozen=True)
class Facts:
    overview: dict[str, Any]
    nodes: list[Finding]
    ablations: list[Finding]


def gather(study: Study) -> Facts:
    """It covers the latest resampling and the latest ablation."""
    resampling, ablation = study.latest("resample"), study.latest("ablate")
    nodes, ablations = resampled(study, resampling), ablated(study, ablation)
    overview: dict[str, Any] = {"format": FORMAT, "study": study.folder.resolve().name}
    if evaluation := study.evaluation:
        overview["eval"] = {
            "tree": evaluation.tree,
            "model": evaluation.options["model"],
            "settings": summaries(study),
        }
    if resampling:
        overview["resample"] = resampling_overview(resampling, nodes)
    if ablation:
        overview["ablate"] = ablation_overview(ablation, ablations)
    return Facts(overview, nodes, ablations)


def resampling_overview(asked: Asked, nodes: list[Finding]) -> dict[str, Any]:
    return {
        "model": asked.model,
        "overrides": asked.overrides,
        "thresholds": asked.thresholds.model_dump(),
        "trials": sum(node["trials"] for node in nodes),
        "by_depth": grouped(nodes, ("temperature", "depth"), "success_rate"),
        "by_category": grouped(nodes, ("temperature", "category")),
        "by_rank": grouped(nodes, ("temperature", "rank", "category")),
        "examples": _examples(nodes),
    }


def ablation_overview(asked: Asked, ablations: list[Finding]) -> dict[str, Any]:
    named = [one | {"category": one["category"] or "not resampled"} for one in ablations]
    return {
        "model": asked.model,
        "overrides": asked.overrides,
        "by_category": grouped(named, ("temperature", "category"), "solve_rate_drop", "leaves_drop"),
    }


def _examples(nodes: list[Finding]) -> list[Finding]:
    """Of each category, the first node with the most trials."""
    by_evidence = sorted(nodes, key=lambda node: -node["trials"])
    firsts = (next((node for node in by_evidence if node["category"] == name), None) for name in CATEGORIES)
    return [node for node in firsts if node]
