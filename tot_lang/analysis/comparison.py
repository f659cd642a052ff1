"""Two evals, problem by problem."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tot_lang.analysis.ledger import Evaluation, Scored, Study
from tot_lang.analysis.scores import Summary, paired, summary, swept
from tot_lang.errors import InputError


@dataclass(frozen=True)
class Side:
    """The tree's own results, under one setting of an eval."""

    folder: Path
    evaluation: Evaluation
    overrides: dict[str, Any]
    results: list[Scored]

    @property
    def undone(self) -> int:
        return len(self.evaluation.numbers) - len(self.results)


@dataclass(frozen=True)
class Comparison:
    """Every figure is of the problems that both have graded. Wins are the second's."""

    sides: dict[str, Side]
    summaries: dict[str, Summary]
    paired: Summary
    changed: list[tuple[Scored, Scored]]  # Those whose grade differs, the losses first.


def chosen_setting(study: Study, number: int | None, flag: str) -> int:
    """The index of an eval's setting, which users count from 1. Those of a sweep are never pooled."""
    assert study.evaluation is not None
    settings = swept(study.evaluation)
    if (number or 1) <= len(settings) and (number is not None or len(settings) == 1):
        return (number or 1) - 1
    if len(settings) == 1:
        raise InputError(f"{study.folder} has only one setting, so there is no setting {number}")
    listed = (f"{n}: {' '.join(f'{k}={v}' for k, v in one.items())}" for n, one in enumerate(settings, 1))
    raise InputError(f"choose a setting of {study.folder} with {flag}. It has {'; '.join(listed)}")


def side(study: Study, setting: int | None) -> Side:
    if study.evaluation is None:
        raise InputError(f"{study.folder} is not an eval. Name a folder that tot eval made.")
    index = chosen_setting(study, setting, "--settings N,N")
    results = [one for one in study.results() if (one.setting, one.arm) == (index, "tree")]
    return Side(study.folder, study.evaluation, study.evaluation.settings[index], results)


def compare(first: Side, second: Side) -> Comparison:
    is_one_file = first.evaluation.data_hash == second.evaluation.data_hash != ""
    before, after = (
        {one.number: one for one in each.results} if is_one_file else _by_content(each.results)
        for each in (first, second)
    )
    pairs = [
        (before[key], new)
        for key, new in after.items()
        if key in before and None not in (before[key].grade, new.grade)
    ]
    if not pairs:
        raise InputError(
            f"{first.folder} and {second.folder} have no graded problem in common. "
            "Evaluate both on the same rows."
        )
    olds = [old.model_copy(update={"number": new.number}) for old, new in pairs]
    news = [new for _, new in pairs]
    changed = [(old, new) for old, new in pairs if old.grade != new.grade]
    return Comparison(
        {"first": first, "second": second},
        {"first": summary(olds), "second": summary(news)},
        paired(news, olds),
        sorted(changed, key=lambda pair: is_win(*pair)),
    )


def is_win(old: Scored, new: Scored) -> bool:
    return (new.grade or 0) > (old.grade or 0)


def _by_content(results: Sequence[Scored]) -> dict[Any, Scored]:
    """Across files, a problem is its inputs and its right answer. Two trees may name those inputs apart."""
    seen: Counter[str] = Counter()
    keyed = {}
    for one in results:
        if one.inputs:
            values = sorted(json.dumps(value, sort_keys=True) for value in one.inputs.values())
            content = json.dumps([values, one.expected], sort_keys=True)
            seen[content] += 1
            keyed[content, seen[content]] = one
    return keyed
