"""A study's report: tables, an overview and one page, made from its ledger with no model."""

import contextlib
import json
from collections.abc import Mapping
from pathlib import Path

from tot_lang.analysis.ledger import Study
from tot_lang.analysis.report import trees
from tot_lang.analysis.report.overview import gather
from tot_lang.analysis.report.page import report_page
from tot_lang.analysis.report.tables import tables
from tot_lang.errors import InputError
from tot_lang.files import drafted, make_private_folder, write_outputs

FOLDER = "report"
PAGE = "report.html"


def write_report(study: Study, folder: Path | None = None) -> Path:
    """Returns the page's path."""
    folder, facts, runs = folder or study.folder / FOLDER, gather(study), trees.runs_of(study)
    files = {
        **tables(study, facts),
        **(trees.shared_files() if runs else {}),
        "overview.json": json.dumps(facts.overview, indent=2) + "\n",
        PAGE: report_page(facts, {name: trees.page_of(name) for name in runs}),
    }
    write_files(study, {folder / name: text for name, text in files.items()})
    try:
        trees.write_trees(study, runs, folder)
    except OSError as error:
        raise InputError(f"cannot write the report to {folder}: {error.strerror}") from None
    return folder / PAGE


def write_files(study: Study, files: Mapping[Path, str]) -> None:
    """All or none. A study's own report folder is tot_lang's; elsewhere only its own files are replaced."""
    own = study.folder.resolve() / FOLDER
    if not all(path.parent.resolve().is_relative_to(own) for path in files):
        write_outputs(dict(files))
        return
    try:
        with contextlib.ExitStack() as drafts:
            for path, text in files.items():
                make_private_folder(path.parent)
                drafts.enter_context(drafted(path)).write_bytes(text.encode("utf-8", "backslashreplace"))
    except OSError as error:
        raise InputError(f"cannot write the report to {own}: {error.strerror}") from None
