"""What studies have found out about one run's nodes, for the explorer."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from tot_lang.analysis.findings import accumulated, resampled
from tot_lang.analysis.ledger import Study

Overlay = dict[str, dict[str, Any]]
_SHOWN = ("category", "success_rate", "interval", "trials", "undecided", "temperature")


def overlays(study: Study) -> dict[str, Overlay]:
    """By run. A node has its finding under the latest model and settings, at their highest temperature."""
    found: dict[str, Overlay] = defaultdict(dict)
    for asked in accumulated(study, "resample")[::-1]:
        for one in sorted(resampled(study, asked), key=lambda one: one["temperature"]):
            found[one["run"]][one["id"]] = {key: one[key] for key in _SHOWN} | {"model": asked.model}
    return found


def categories(run: Path) -> Overlay:
    """From the resamplings of the run's eval, and over those, of the run itself."""
    run = run.resolve()
    overlay = overlays(Study(run.parent.parent)).get(run.name, {})
    return overlay | {id: one for own in overlays(Study(run)).values() for id, one in own.items()}
