"""report.html, its tables, and the terminal's."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.analysis.ledgers import result, results, words, write_eval
from tests.analysis.studies import puzzles, table, tot
from tot_lang.analysis.ledger import Study
from tot_lang.analysis.report import write_report
from tot_lang.analysis.report.overview import coverage_curve
from tot_lang.analysis.scores import summaries
from tot_lang.cli.main import main
from tot_lang.cli.tables import print_scores


def page_of(scored, **fields):
    return write_report(Study(write_eval("mine", scored, **fields))).read_text("utf-8")


def headline(page):
    return words(re.search("<h1>(.*?)</h1>", page)[1])


@pytest.mark.parametrize(
    ("tree", "plain", "opening"),
    [
        (
            [1] * 10,
            [0] * 8 + [1] * 2,
            "The search was worth it: against one plain reply it gained +80.0 points on 10 problems "
            "(95% interval +35.4 to +97.9, p = 0.0078), for 3.0 times the evaluated tokens.",
        ),
        ([1] * 10, [0] * 5 + [1] * 5, "The search was not shown to be worth it"),
        ([0] * 10, [1] * 10, "The search did harm"),
        ([0.5] * 9 + [0], [0.49] * 9 + [1], "The search was not shown"),  # It wins often, but loses more.
        ([1, 0], [], "Cannot tell whether the search was worth it without a baseline"),
        ([None], [None], "Cannot tell whether the search was worth it: no problem is graded"),
    ],
)
def test_it_opens_with_whether_the_search_was_worth_it(tree, plain, opening):
    assert headline(page_of(results(tree) + results(plain, "plain"))).startswith(opening)


def test_a_weak_baseline_does_not_flatter_the_tree():
    arms = {"tree": 1, "plain": 0, "vote": 1, "random": 1}
    page = page_of([one for arm, grade in arms.items() for one in results([grade] * 10, arm)])
    assert headline(page).startswith("The search was not shown to be worth it: against voting")
    assert "Against one plain reply it gained +100.0" in page
    assert "The model was not shown to help" in page


def test_the_best_of_a_sweep_needs_more_evidence():
    scored = [*results([0] * 6), *results([1] * 6, setting=1)]
    scored += [*results([0] * 6, "plain"), *results([0] * 6, "plain", 1)]
    page = page_of(scored, settings=[{"a.b": "1", "c.d": "7"}, {"a.b": "2", "c.d": "7"}])
    assert re.match(r"The search was not shown.*\+100.0.*p = 0.031", headline(page))
    assert all(part in words(page) for part in ("best of 2 settings (a.b=2)", "--set c.d=7", "a.b=1"))


def test_rows_that_were_not_graded_are_counted_apart_as_on_the_terminal(capsys):
    scored = [
        result(1, 1, confidence=0.9, measures={"field F1": 1}),
        result(2, 0.5, confidence=0.4, measures={"field F1": 0.5}),
        result(3, None),
        result(4, None, refusal="too long", status=None),
    ]
    page = words(page_of(scored, numbers=[1, 2, 3, 4, 6], skipped={5: "it is an example"}))
    for part in ("right 1/2 50%", "refused 1 ungraded 2 skipped 1 not done 1", "5: it is an example"):
        assert part in page
    assert all(part in page for part in ("/data/rows.csv", "some-model", "AUROC 1.00, ECE 0.25"))
    assert "2 question 2 yes no confidence 0.40 partly right: 0.50" in page
    study = Study(Path("runs/mine"))
    print_scores(summaries(study), study.undone)
    printed = capsys.readouterr().out
    assert all(part in printed for part in ("field F1", "mean grade", "The eval is unfinished"))
    assert [line for line in printed.splitlines() if " ".join(line.split()) not in page] == []


def test_an_eval_with_no_result_yet_has_a_page():
    assert "unfinished: 2 results to go" in page_of([], numbers=[1, 2], arms=["tree"])


def test_coverage_takes_verified_answers_first_and_never_parts_ties():
    scored = [
        result(1, 0, confidence=0.5),
        result(2, 1, confidence=0.5),
        result(3, 1, confidence=0.9),
        result(4, 1, status="verified"),
        result(5, 0, status="no_answer"),
        result(6, None, confidence=1),
    ]
    assert coverage_curve(scored) == [(0.2, 1), (0.4, 1), (0.8, 0.75)]
    assert coverage_curve(scored[3:5]) == []


def test_no_cell_drives_a_terminal_or_a_spreadsheet():
    texts = ["\x1b[2J\x9b\x07", "a\rb\u202e", "=1+1", "\n@SUM(A1)", "\t-2", "two\r\nlines", "\ud800"]
    scored = [result(n, 0, answer=text, inputs={"arg": text}, evidence=text) for n, text in enumerate(texts)]
    page_of(scored)
    for path in Path("runs/mine/report").iterdir():
        assert not re.search("[\x1b\x9b\x07\u202e]|\r(?!\n)", path.read_bytes().decode()), path
    rows = table("runs/mine/report/problems.csv")
    shown = [r"\x1b[2J\x9b\x07", r"a\rb\u202e", "'=1+1", "'\n@SUM(A1)", "'\t-2", "two\nlines", r"\ud800"]
    assert [row["answer"] for row in rows] == shown
    assert [json.loads(row["inputs"])["arg"] for row in rows] == texts


@pytest.mark.parametrize("name", ["problems.csv", "report.html", "trees/explorer.js", "trees/{run}.html"])
def test_it_replaces_only_its_own_files(name, capsys):
    found = tot(capsys, "eval", "game24", puzzles(["4 4 4 12"]), "--model", "random")
    assert main(["report", "last", "-o", "out"]) == 0
    tot(capsys, "resample", "last", "--trials", 1, "--per-problem", 1)
    assert main(["report", "last", "-o", "out"]) == 0
    mine = Path("out", name.format(run=Path(found["problems"][0]["run"]).name))
    assert mine.exists()
    mine.write_text("mine")
    assert main(["report", "last", "-o", "out"]) == 2
    assert str(mine) in capsys.readouterr().err
    assert mine.read_text() == "mine"


def test_a_ledger_cannot_aim_the_report_at_other_files(capsys):
    run = tot(capsys, "run", "game24", "4 4 4 12", "--model", "random")["run"]
    folder = write_eval("theirs", [result(1, 1, run="../../escape")])
    (folder / "runs").mkdir()
    shutil.copytree(run, "runs/escape")
    write_report(Study(folder))
    assert not list(Path().rglob("escape.html"))
    shutil.rmtree(folder / "report")
    Path("problems.csv").write_text("mine")
    (folder / "report").symlink_to(Path.cwd())
    assert main(["report", str(folder)]) == 2
    assert Path("problems.csv").read_text() == "mine"


def test_a_damaged_run_costs_only_its_own_page(capsys):
    found = tot(capsys, "eval", "game24", puzzles(["4 4 4 12", "1 2 3 4"]), "--model", "random")
    first, second = (Path(one["run"]) for one in found["problems"])
    (first / "events.jsonl").write_text("nonsense\n")
    assert main(["report", found["run"]]) == 0
    pages = [
        Path(found["run"], f"report/trees/{run.name}.html").read_text("utf-8") for run in (first, second)
    ]
    assert ["log is damaged" in page for page in pages] == [True, False]
