"""The explorer's page for each of a study's runs. They share one script, so that thousands stay small."""

import contextlib
import json
import re
from pathlib import Path

from tot_lang.analysis.ledger import Asked, Study
from tot_lang.analysis.overlays import Overlay, categories, overlays
from tot_lang.errors import InputError
from tot_lang.explorer.page import linked_files, linked_page
from tot_lang.files import digest, drafted, make_private_folder
from tot_lang.store import DEFAULT_RUNS, LOG, STUDY, read_events

TREES = "trees"
_MARK = b"<!-- Written by tot report, from "


def shared_files() -> dict[str, str]:
    return {f"{TREES}/{name}": text for name, text in linked_files().items()}


def runs_of(study: Study) -> dict[str, Path]:
    """The folders of its runs that are still there, by name."""
    if study.evaluation:
        folders = {one.run: study.folder / DEFAULT_RUNS / one.run for one in study.results() if one.run}
    else:
        folders = {cell.run: study.folder for asked in study.all(Asked) for cell in asked.cells}
    # A name becomes part of a path, and the ledger may be someone else's.
    return {
        name: one for name, one in folders.items() if re.fullmatch(r"[\w-]+", name) and (one / LOG).is_file()
    }


def page_of(run: str) -> str:
    return f"{TREES}/{run}.html"


def write_trees(study: Study, runs: dict[str, Path], report: Path) -> None:
    """A page is written again only when its log or its findings have changed. Raises OSError."""
    found, template = overlays(study), linked_page(["{}"], {})
    for name, folder in runs.items():
        overlay = found.get(name, {})
        if folder != study.folder and (folder / STUDY).exists():
            overlay = overlay | categories(folder)
        source = json.dumps([template, (folder / LOG).stat().st_size, overlay])
        stamp = _MARK + f"{digest(source.encode())} -->\n".encode()
        if _is_outdated(path := report / page_of(name), stamp):
            make_private_folder(path.parent)
            with drafted(path, durable=False) as draft:
                draft.write_bytes(stamp + _page(folder, overlay).encode("utf-8", "backslashreplace"))


def _is_outdated(path: Path, stamp: bytes) -> bool:
    if not path.exists():
        return True
    with path.open("rb") as file:
        start = file.read(len(stamp))
    if start and not start.startswith(_MARK):
        raise InputError(f"{path} exists, and tot_lang did not write it. Remove it, or name another place.")
    return start != stamp


def _page(run: Path, overlay: Overlay) -> str:
    """One damaged log must not cost the whole report."""
    with contextlib.suppress(InputError):
        return linked_page([event.to_json() for event in read_events(run)], overlay)
    return "<!doctype html><title>tot</title><p>This run's log is damaged. tot show says where.</p>\n"
