"""The results of evals and trials, as plain tables."""

from collections.abc import Sequence

from tot_lang.analysis.report import figures
from tot_lang.analysis.report.figures import Table
from tot_lang.analysis.report.overview import Section
from tot_lang.analysis.report.verdict import verdict
from tot_lang.analysis.scores import Summary
from tot_lang.narration import printable

MOST_ROWS = 40  # More than this are left to --json and the page.
BRIEF = 32


def print_table(table: Table, brief: Sequence[str] = ()) -> None:
    """The columns named in `brief` hold free text, of which only the start is shown."""
    cells = [[*map(printable, table.header)]] + [
        [
            printable(_brief(cell) if name in brief else cell)
            for name, cell in zip(table.header, row, strict=True)
        ]
        for row in table.rows
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    print()


def _brief(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= BRIEF else line[: BRIEF - 1] + "…"


def print_sentences(sentences: Sequence[str]) -> None:
    print(printable("\n".join(sentences), "\n"), end="\n\n")


def print_scores(settings: Sequence[Summary], undone: int = 0, taught: int = 0) -> None:
    for setting in settings:
        if setting["set"]:
            print(printable(" ".join(f"{key}={value}" for key, value in setting["set"].items())))
        print_table(figures.setting_scores(setting))
    print_sentences(verdict(settings, undone, taught))


def print_trials(section: Section) -> None:
    is_resampling = section.asked.kind == "resample"
    if len(section.nodes) <= MOST_ROWS:
        as_table = figures.resampled_nodes if is_resampling else figures.ablated_nodes
        print_table(as_table(section.nodes), brief=("thought", "change"))
        if any(node["led_to_success"] for node in section.nodes):
            print_sentences(["✓ marks a node from which the run itself succeeded."])
    elif is_resampling:
        print_table(figures.success_by_depth(section.overview["by_depth"]))
        print_table(figures.nodes_by_category(section.overview["by_category"]))
    else:
        print_table(figures.drops_by_category(section.overview["by_category"]))
