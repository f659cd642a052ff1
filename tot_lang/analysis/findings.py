"""What the trials say about each node, from the ledger alone."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sized
from statistics import fmean
from typing import Any

from tot_lang.analysis.ledger import Asked, Cell, Study, Thresholds, Trial
from tot_lang.analysis.statistics import Interval, mean_interval, paired_difference, wilson

CATEGORIES = ("critical", "redundant_viable", "mixed", "misleading", "dead_end", "unknown")
Finding = dict[str, Any]
_HIDDEN = {"trials", "key", "baseline", "replacement"}


def categorise(
    rate: float | None, rank: int, leaves: float | None, limits: Thresholds, led_to_success: bool = False
) -> str:
    """What the run itself solved is no dead end, however unlucky its trials were."""
    if rate is None or leaves is None:
        return "unknown"
    if rate <= limits.dead_end and not led_to_success:
        return "dead_end"
    if rank <= limits.misleading_rank and rate <= limits.misleading and not led_to_success:
        return "misleading"
    if rate >= limits.viable:
        return "redundant_viable" if leaves > limits.redundant_leaves else "critical"
    return "mixed"


def trials_by_key(study: Study) -> Mapping[str, dict[int, Trial]]:
    trials: dict[str, dict[int, Trial]] = defaultdict(dict)
    for trial in study.all(Trial):
        trials[trial.key][trial.index] = trial
    return trials


def trials_of(trials: Mapping[str, dict[int, Trial]], key: str | None, cell: Cell) -> dict[int, Trial]:
    return {index: trial for index, trial in sorted(trials.get(key or "", {}).items()) if index < cell.trials}


def is_cut_short(trial: Trial) -> bool:
    return trial.stopped_by not in ("exhausted", "answer")


def decided_leaves(trial: Trial) -> int | None:
    """None if it neither succeeded nor failed: a budget ended it first, or nothing checked its answers."""
    return None if is_cut_short(trial) and not trial.leaves else trial.leaves


def _can_tell(decided: Sized, tried: Sized) -> bool:
    """A few decided trials among many say little, since it is the quick ones that get decided."""
    return 2 * len(decided) >= len(tried)


def rejection(trials: Mapping[str, dict[int, Trial]], cell: Cell) -> str | None:
    """Why the tree would not take a cell's replacement, which is then no ablation."""
    return next(filter(None, (one.rejection for one in trials.get(cell.key, {}).values())), None)


def accumulated(study: Study, kind: str) -> list[Asked]:
    """All that was ever asked, as one request for each model and its settings; the latest comes first."""
    trials = trials_by_key(study)
    requests: dict[str, Asked] = {}
    cells: dict[str, dict[object, Cell]] = defaultdict(dict)
    for asked in study.all(Asked):
        setup = json.dumps([asked.model, asked.overrides], sort_keys=True)
        tried = [cell for cell in asked.cells if cell.key in trials and not rejection(trials, cell)]
        if asked.kind != kind or not tried:
            continue
        for cell in tried:
            place = (cell.run, cell.id, cell.temperature, cell.replacement)
            earlier = cells[setup].get(place, cell)
            most = max(cell.trials, earlier.trials if earlier.key == cell.key else 0)
            cells[setup][place] = cell.model_copy(update={"trials": most})
        requests.pop(setup, None)
        requests[setup] = asked.model_copy(update={"cells": list(cells[setup].values())})
    return list(requests.values())[::-1]


def resampled(study: Study, asked: Asked) -> list[Finding]:
    return list(_resampled(study, asked))


def _resampled(study: Study, asked: Asked) -> Iterator[Finding]:
    trials = trials_by_key(study)
    for cell in asked.cells:
        if not (own := trials_of(trials, cell.key, cell).values()):
            continue
        counts = [count for count in map(decided_leaves, own) if count is not None]
        successes, undecided = sum(count > 0 for count in counts), len(own) - len(counts)
        rate, leaves = (successes / len(counts), fmean(counts)) if _can_tell(counts, own) else (None, None)
        has_interval = rate is not None and cell.temperature
        yield cell.model_dump(exclude=_HIDDEN) | {
            "trials": len(own),
            "successes": successes,
            "undecided": undecided,
            "cut_short": sum(map(is_cut_short, own)),
            "success_rate": rate,
            "interval": _either_way(successes, undecided, len(own)) if has_interval else None,
            "mean_successful_leaves": leaves,
            "category": categorise(rate, cell.rank, leaves, asked.thresholds, cell.led_to_success),
        }


def _either_way(successes: int, undecided: int, n: int) -> Interval | None:
    """It holds whichever way the undecided trials would have gone."""
    least, most = wilson(successes, n), wilson(successes + undecided, n)
    return (least[0], most[1]) if least and most else None


def ablated(study: Study, asked: Asked) -> list[Finding]:
    """Categories come from resampling on the same model: at this temperature, or else its highest."""
    trials, findings = trials_by_key(study), []
    resamplings = [one for one in accumulated(study, "resample")[::-1] if one.model == asked.model]
    known = sorted(
        (node for one in resamplings for node in resampled(study, one)), key=lambda one: one["temperature"]
    )
    categories = {
        (one["run"], one["id"], at): one["category"] for one in known for at in (one["temperature"], None)
    }
    for cell in asked.cells:
        before, after = trials_of(trials, cell.baseline, cell), trials_of(trials, cell.key, cell)
        both = [(before[index], after[index]) for index in before if index in after]
        if not both:
            continue
        leaves = [(decided_leaves(old), decided_leaves(new)) for old, new in both]
        pairs = [(old, new) for old, new in leaves if old is not None and new is not None]
        about = {
            "replacement": cell.replacement,
            "category": categories.get((cell.run, cell.id, cell.temperature))
            or categories.get((cell.run, cell.id, None)),
            "trials": len(both),
            "undecided": len(both) - len(pairs),
            "cut_short": sum(any(map(is_cut_short, pair)) for pair in both),
        }
        drops = (
            _drops(pairs, cell.temperature) if _can_tell(pairs, both) else dict.fromkeys(_drops([(0, 0)], 0))
        )
        findings.append(cell.model_dump(exclude=_HIDDEN) | about | drops)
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
            # Equal values would give a bootstrap interval of no width, which reads as certainty.
            interval = mean_interval(numbers) if len(set(numbers)) > 1 else None
            row |= {value: fmean(numbers), f"{value}_interval": interval}
        rows.append(row)
    return rows
