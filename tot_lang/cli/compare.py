"""tot compare."""

import os
from argparse import Namespace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tot_lang.analysis.comparison import Comparison, compare, is_win, side
from tot_lang.analysis.ledger import Scored, Study
from tot_lang.analysis.report import FOLDER, figures, trees, write_files
from tot_lang.analysis.report.page import comparison_page, shown, shown_inputs
from tot_lang.analysis.report.verdict import comparison_verdict
from tot_lang.cli.report import print_json
from tot_lang.cli.tables import MOST_ROWS, print_sentences, print_table
from tot_lang.files import write_output
from tot_lang.narration import printable
from tot_lang.store import find_run


def compare_evals(flags: Namespace) -> int:
    first, second = (
        Study(find_run(name, Path(flags.runs), or_eval=True)) for name in (flags.first, flags.second)
    )
    comparison = compare(side(first, flags.settings[0]), side(second, flags.settings[1]))
    name = "-".join(["compare", first.folder.resolve().name, *map(str, filter(None, flags.settings))])
    page = Path(flags.output) if flags.output else second.folder / FOLDER / f"{name}.html"
    text = comparison_page(comparison, _links(first, page) | _links(second, page))
    if flags.output:
        write_output(page, text)
    else:
        write_files(second, {page: text})
    if flags.json:
        print_json(_as_json(comparison) | {"report": str(page.absolute())})
    else:
        _print(comparison)
        print(printable(f"page: {page}"))
    return 0


def _links(study: Study, page: Path) -> dict[str, str]:
    """To the pages in the eval's own report."""
    report = study.folder.resolve() / FOLDER
    try:
        address = quote(Path(os.path.relpath(report, page.resolve().parent)).as_posix())
    except ValueError:  # On Windows, it is on another drive.
        address = report.as_uri()
    pages = {run: trees.page_of(run) for run in trees.runs_of(study)}
    return {run: f"{address}/{name}" for run, name in pages.items() if (report / name).is_file()}


def _as_json(comparison: Comparison) -> dict[str, Any]:
    def given(one: Scored) -> dict[str, Any]:
        return one.model_dump(include={"number", "answer", "grade", "correct", "run"}) | {"cause": one.cause}

    sides = {
        name: {"run": str(one.folder.absolute()), "set": one.overrides, "undone": one.undone}
        | comparison.summaries[name]
        for name, one in comparison.sides.items()
    }
    changed = [
        new.model_dump(include={"number", "inputs", "expected"})
        | {"win": is_win(old, new), "first": given(old), "second": given(new)}
        for old, new in comparison.changed
    ]
    return comparison.paired | sides | {"changed": changed}


def _print(comparison: Comparison) -> None:
    print_sentences([f"{name + ':':<8}{one.folder}" for name, one in comparison.sides.items()])
    print_table(figures.scores(comparison.summaries))
    rows = [
        [
            str(new.number),
            "win" if is_win(old, new) else "loss",
            shown_inputs(new.inputs),
            shown(new.expected),
        ]
        + [one.cause if one.answer is None else shown(one.answer) for one in (old, new)]
        for old, new in comparison.changed[:MOST_ROWS]
    ]
    texts = ["input", "expected", "first", "second"]
    if rows:
        print_table(figures.Table(["problem", "change", *texts], rows), brief=texts)
    if more := len(comparison.changed) - len(rows):
        print_sentences([f"The page has {more:,} more."])
    print_sentences(comparison_verdict(comparison))
