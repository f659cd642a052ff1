"""A study as CSV files."""

import csv
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tot_lang.analysis.findings import trials_by_key
from tot_lang.analysis.ledger import Scored, Study
from tot_lang.analysis.report.overview import Facts

_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def tables(study: Study, facts: Facts) -> dict[str, str]:
    scored = sorted(study.all(Scored), key=lambda one: (one.setting, one.number))
    rows = {
        "problems.csv": [one.model_dump(exclude={"type"}) for one in scored],
        "nodes.csv": facts.nodes,
        "ablations.csv": facts.ablations,
        "trials.csv": list(_trials(study)),
    }
    return {name: _csv(table) for name, table in rows.items() if table}


def _trials(study: Study) -> Iterator[dict[str, Any]]:
    trials = trials_by_key(study)
    for asked in filter(None, [study.latest("resample"), study.latest("ablate")]):
        for cell in asked.cells:
            change = (
                "resampled"
                if asked.kind == "resample"
                else "blocked"
                if cell.replacement is None
                else "replaced"
            )
            about = cell.model_dump(include={"run", "problem", "id", "temperature"})
            for arm, key in (("baseline", cell.baseline), (change, cell.key)):
                for index, trial in sorted(trials[key or ""].items()):
                    if index < cell.trials:
                        success = None if trial.leaves is None else trial.leaves > 0
                        own = trial.model_dump(exclude={"type", "key", "run"})
                        yield about | {"arm": arm, "success": success} | own | {"trial_run": trial.run}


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
            yield name, json.dumps(value, ensure_ascii=False)
        else:
            # An apostrophe keeps a spreadsheet from running the text as a formula.
            is_formula = isinstance(value, str) and (
                value[:1] in "\t\r" or value.lstrip().startswith(_FORMULA_STARTS)
            )
            yield name, f"'{value}" if is_formula and value else value
