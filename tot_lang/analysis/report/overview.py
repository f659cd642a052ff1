"""The figures that a report's tables and page show."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tot_lang.analysis.findings import CATEGORIES, Finding, ablated, accumulated, grouped, resampled
from tot_lang.analysis.ledger import FORMAT, Asked, Evaluation, Scored, Study
from tot_lang.analysis.report.verdict import verdict
from tot_lang.analysis.scores import summaries, swept


@dataclass(frozen=True)
class Section:
    """All the trials of one kind, on one model with its settings."""

    asked: Asked
    nodes: list[Finding]
    overview: dict[str, Any]


@dataclass(frozen=True)
class Facts:
    overview: dict[str, Any]
    results: list[Scored]
    resamplings: list[Section]  # The latest first.
    ablations: list[Section]


def gather(study: Study) -> Facts:
    sections = {
        kind: [section(study, asked) for asked in accumulated(study, kind)] for kind in ("resample", "ablate")
    }
    overview: dict[str, Any] = {"format": FORMAT, "study": study.folder.resolve().name}
    if evaluation := study.evaluation:
        settings = summaries(study)
        overview["eval"] = described(evaluation) | {
            "verdict": verdict(settings, study.undone, evaluation.taught),
            "undone": study.undone,
            "skipped": evaluation.skipped,
            "settings": settings,
        }
    for kind, found in sections.items():
        if found:
            overview[kind] = found[0].overview | {"earlier": [one.overview for one in found[1:]]}
    return Facts(overview, study.results(), sections["resample"], sections["ablate"])


def described(evaluation: Evaluation) -> dict[str, Any]:
    """What was run. `set` has the keys that every setting shares."""
    varied = swept(evaluation)[0]
    return {
        "tree": evaluation.tree,
        "model": evaluation.options["model"],
        "data": evaluation.data,
        "problems": len(evaluation.numbers),
        "seed": evaluation.options.get("seed"),
        "inputs": evaluation.common,
        "set": {key: value for key, value in evaluation.settings[0].items() if key not in varied},
        "steering": {
            name: value
            for name in ("inject", "conditions", "memory")
            if (value := evaluation.options.get(name))
        },
    }


def section(study: Study, asked: Asked) -> Section:
    overview: dict[str, Any] = {"model": asked.model, "overrides": asked.overrides}
    if asked.kind == "ablate":
        nodes = ablated(study, asked)
        named = [one | {"category": one["category"] or "not resampled"} for one in nodes]
        overview["by_category"] = grouped(
            named, ("temperature", "category"), "solve_rate_drop", "leaves_drop"
        )
    else:
        nodes = resampled(study, asked)
        # A node that was taken because it won would raise the averages of its depth and its rank.
        sample = [node for node in nodes if node["in_sample"]]
        overview |= {
            "thresholds": asked.thresholds.model_dump(),
            "by_depth": grouped(sample, ("temperature", "depth"), "success_rate"),
            "by_category": grouped(nodes, ("temperature", "category")),
            "by_rank": grouped(sample, ("temperature", "rank", "category")),
            "examples": _examples(nodes),
        }
    return Section(asked, nodes, overview | {"trials": sum(node["trials"] for node in nodes)})


def _examples(nodes: list[Finding]) -> list[Finding]:
    """Of each category, the first node with the most trials."""
    by_evidence = sorted(nodes, key=lambda node: -node["trials"])
    firsts = (next((node for node in by_evidence if node["category"] == name), None) for name in CATEGORIES)
    return [node for node in firsts if node]


def coverage_curve(results: Sequence[Scored]) -> list[tuple[float, float]]:
    """Pairs (coverage, accuracy), as ever less confident answers are given. Verified answers come first."""

    def trust(one: Scored) -> float:
        return 2 if one.status == "verified" else -1 if one.confidence is None else one.confidence

    graded = [one for one in results if one.grade is not None]
    answered = [one for one in graded if one.status not in (None, "no_answer")]
    if all(one.confidence is None for one in answered):
        return []
    curve, given, right = [], 0, 0
    # No threshold can part answers of equal confidence.
    for _, tied in itertools.groupby(sorted(answered, key=trust, reverse=True), trust):
        for one in tied:
            given, right = given + 1, right + bool(one.correct)
        curve.append((given / len(graded), right / given))
    return curve
