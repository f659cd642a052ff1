"""What studies have found out about one run's nodes, for the explorer."""

from pathlib import Path
from typing import Any

from tot_lang.analysis.findings import resampled
from tot_lang.analysis.ledger import Study


def categories(run: Path) -> dict[str, dict[str, Any]]:
    """From the latest resampling of the run, or else of its eval, at the highest temperature."""
    run = run.resolve()
    for study in map(Study, (run, run.parent.parent)):
        findings = [
            one
            for one in resampled(study, study.latest("resample"))
            if study.folder == run or one["run"] == run.name
        ]
        if findings:
            findings.sort(key=lambda one: one["temperature"])
            return {
                one["id"]: {key: one[key] for key in ("category", "success_rate", "temperature")}
                for one in findings
            }
    return {}
