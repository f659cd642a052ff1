"""A study's report: tables, an overview and one page, all made from its ledger with no model."""

import contextlib
import json
import os
from pathlib import Path

from tot_lang.analysis.ledger import Study
from tot_lang.analysis.report.overview import gather
from tot_lang.analysis.report.page import page
from tot_lang.analysis.report.tables import tables
from tot_lang.errors import InputError

PAGE = "report.html"


def write_report(study: Study, folder: Path | None = None) -> Path:
    """Returns the page's path."""
    folder, facts = folder or study.folder / "report", gather(study)
    files = {
        **tables(study, facts),
        "overview.json": json.dumps(facts.overview, indent=2) + "\n",
        PAGE: page(facts),
    }
    # All are drafted first, so that a full disk leaves the earlier report whole.
    drafts = {name: folder / f".{name}.{os.getpid()}" for name in files}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            drafts[name].write_text(text, encoding="utf-8", errors="backslashreplace", newline="")
        for name, draft in drafts.items():
            draft.replace(folder / name)
    except OSError as error:
        for draft in drafts.values():
            with contextlib.suppress(OSError):
                draft.unlink()
        raise InputError(f"cannot write the report to {folder}: {error.strerror}") from None
    return folder / PAGE
