"""What the trials say about each node, from the ledger alone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from statistics import fmean
from typing import Any

from tot_lang.analysis.ledger import Asked, Cell, Study, Thresholds, Trial
from tot_lang.analysis.statistics import mean_interval, paired_difference, wilson

CATEGORIES = ("critical", "redundant_viable", "mixed", "misleading", "dead_end", "unknown")
Finding = dict[str, Any]
_SHOWN = {"run", "problem", "inputs", "id", "depth", "rank", "text", "path", "state", "temperature"}


def categorise(rate: float | None, rank: int, leaves: float | None, limits: Thresholds) -> str:
    if rate is None or leaves is None:
        return "unknown"
    if rate <= limits.dead_end:
        return "dead_end"
    if rank <= limits.misleading_rank and rate <= limits.misleading:
        return "misleading"
    if rate >= limits.viable:
        return "redundant_viable" if leaves > limits.redundant_leaves else "critical"
    return "mixed"


def trials_by_key(study: Study) -> Mapping[str, dict[int, Trial]]:
    trials: dict[str, dict[int, Trial]] = defaultdict(dict)
    for trial in study.all(Trial):
        trials[trial.key][trial.index] = trial
    return trials


def _leaves(trials: Mapping[int, Trial], cell: Cell) -> dict[int, int | None]:
    return {index: trial.leaves for index, trial in sorted(trials.items()) if index < cell.trials}


def _cut_short(trials: Mapping[int, Trial], indices: Iterable[int]) -> int:
    """The trials that a budget ended."""
    return sum(trials[index].stopped_by not in ("exhausted", "answer") for index in indices)


def resampled(study: Study, asked: Asked | None) -> list[Finding]:
    return list(_resampled(study, asked)) if asked else []


def _resampled(study: Study, asked: Asked) -> Iterator[Finding]:
    trials = trials_by_key(study)
    for cell in asked.cells:
        if not (outcomes := _leaves(trials[cell.key], cell)):
            continue
        counts = [count for count in outcomes.values() if count is not None]
        is_known, successes = len(counts) == len(outcomes), sum(count > 0 for count in counts)
        rate, leaves = (successes / len(counts), fmean(counts)) if is_known else (None, None)
        yield cell.model_dump(include=_SHOWN) | {
            "trials": len(outcomes),
            "cut_short": _cut_short(trials[cell.key], outcomes),
            "success_rate": rate,
            "interval": wilson(successes, len(counts)) if is_known and cell.temperature else None,
            "mean_successful_leaves": leaves,
            "category": categorise(rate, cell.rank, leaves, asked.thresholds),
        }


def ablated(study: Study, asked: Asked | None) -> list[Finding]:
    """Categories come from the latest resampling on the same model: at this temperature, or its highest."""
    if asked is None:
        return []
    trials, findings = trials_by_key(study), []
    known = sorted(
        resampled(study, study.latest("resample", asked.model)), key=lambda one: one["temperature"]
    )
    categories = {
        (one["run"], one["id"], at): one["category"] for one in known for at in (one["temperature"], None)
    }
    for cell in asked.cells:
        before, after = _leaves(trials[cell.baseline or ""], cell), _leaves(trials[cell.key], cell)
        both = [(before[index], after[index]) for index in before if index in after]
        pairs = [(old, new) for old, new in both if old is not None and new is not None]
        if both:
            category = categories.get((cell.run, cell.id, cell.temperature)) or categories.get(
                (cell.run, cell.id, None)
            )
            about = {"replacement": cell.replacement, "category": category, "trials": len(both)}
            about["cut_short"] = _cut_short(trials[cell.key], after)
            about["rejection"] = next(
                filter(None, (one.rejection for one in trials[cell.key].values())), None
            )
            drops = (
                _drops(pairs, cell.temperature)
                if len(pairs) == len(both)
                else dict.fromkeys(_drops([(0, 0)], 0))
            )
            findings.append(cell.model_dump(include=_SHOWN) | about | drops)
    return findings


def _drops(pairs: list[tuple[int, int]], temperature: float) -> Finding:
    solved = [(old > 0, new > 0) for old, new in pairs]
    lost, gained, fewer = (
        solved.count((True, False)),
        solved.count((False, True)),
        [old - new for old, new in pairs],
    )
    return {
        "baseline_solve_rate": fmean(old for old, _ in solved),
        "solve_rate": fmean(new for _, new in solved),
        "solve_rate_drop": (lost - gained) / len(pairs),
        "solve_rate_drop_interval": paired_difference(lost, gained, len(pairs)) if temperature else None,
        "leaves_drop": fmean(fewer),
        "leaves_drop_interval": mean_interval(fewer),
    }


def grouped(findings: list[Finding], by: tuple[str, ...], *values: str) -> list[Finding]:
    """The mean of each value over the nodes of each group, with its interval."""
    groups: dict[tuple[Any, ...], list[Finding]] = defaultdict(list)
    for finding in findings:
        if all(finding[value] is not None for value in values):
            groups[tuple(finding[key] for key in by)].append(finding)
    rows = []
    for key in sorted(groups, key=lambda key: [(str(part) if part is None else part) for part in key]):
        row = dict(zip(by, key, strict=True)) | {"nodes": len(groups[key])}
        for value in values:
            numbers = [finding[value] for finding in groups[key]]
            row |= {value: fmean(numbers), f"{value}_interval": mean_interval(numbers)}
        rows.append(row)
    return rows
