"""A study as CSV files."""

import csv
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tot_lang.analysis.findings import decided_leaves, trials_by_key, trials_of
from tot_lang.analysis.ledger import Asked, Study
from tot_lang.analysis.report.overview import Facts, Section
from tot_lang.narration import printable

_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def tables(study: Study, facts: Facts) -> dict[str, str]:
    rows = {
        "problems.csv": [
            one.model_dump(exclude={"type", "elapsed"}) | {"cause": one.cause} for one in facts.results
        ],
        "nodes.csv": _nodes(facts.resamplings),
        "ablations.csv": _nodes(facts.ablations),
        "trials.csv": [
            row for one in facts.resamplings + facts.ablations for row in _trials(study, one.asked)
        ],
    }
    return {name: _csv(table) for name, table in rows.items() if table}


def _setup(asked: Asked) -> dict[str, Any]:
    return {"model": asked.model, "overrides": asked.overrides}


def _nodes(sections: Sequence[Section]) -> list[dict[str, Any]]:
    return [node | _setup(one.asked) for one in sections for node in one.nodes]


def _trials(study: Study, asked: Asked) -> Iterator[dict[str, Any]]:
    trials = trials_by_key(study)
    for cell in asked.cells:
        change = (
            "resampled" if asked.kind == "resample" else "blocked" if cell.replacement is None else "replaced"
        )
        about = cell.model_dump(include={"run", "problem", "id", "temperature"})
        for arm, key in (("baseline", cell.baseline), (change, cell.key)):
            for trial in trials_of(trials, key, cell).values():
                success = None if (leaves := decided_leaves(trial)) is None else leaves > 0
                own = trial.model_dump(exclude={"type", "key", "run"}) | {"trial_run": trial.run}
                yield about | {"arm": arm, "success": success} | own | _setup(asked)


def _csv(rows: Sequence[Mapping[str, Any]]) -> str:
    flat = [dict(_columns(row)) for row in rows]
    text = io.StringIO()
    text.write("\ufeff")  # Without it, Excel does not read the file as UTF-8.
    writer = csv.DictWriter(text, list(flat[0]))
    writer.writeheader()
    writer.writerows(flat)
    return text.getvalue()


def _columns(row: Mapping[str, Any]) -> Iterator[tuple[str, object]]:
    for name, value in row.items():
        if name.endswith("interval"):
            yield from zip((f"{name}_low", f"{name}_high"), value or (None, None), strict=True)
        elif isinstance(value, list | dict):
            text = json.dumps(value, ensure_ascii=False)
            yield name, text if printable(text) == text else json.dumps(value)
        else:
            yield name, _inert(value) if isinstance(value, str) else value


def _inert(text: str) -> str:
    """It drives no terminal, and an apostrophe keeps a spreadsheet from running it as a formula."""
    text = printable(text.replace("\r\n", "\n"), "\n\t")
    return f"'{text}" if text.startswith("\t") or text.lstrip().startswith(_FORMULA_STARTS) else text
