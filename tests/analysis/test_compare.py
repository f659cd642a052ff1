"""tot compare."""

import json
from pathlib import Path

import pytest

from tests.analysis.ledgers import result, results, words, write_eval
from tests.analysis.studies import puzzles, tot
from tot_lang.cli.main import main


def compared(capsys, *arguments):
    capsys.readouterr()
    assert main(["compare", *map(str, arguments), "--json"]) == 0, capsys.readouterr().err
    return json.loads(capsys.readouterr().out)


def test_wins_are_the_seconds_and_only_shared_graded_problems_count(capsys):
    write_eval("old", results([0] * 9 + [1, 1, None, 1]) + results([1] * 13, "plain"))
    write_eval("new", results([1] * 9 + [0, 1, 1]), numbers=list(range(1, 14)))
    found = compared(capsys, "old", "new")
    assert (found["wins"], found["losses"], found["pairs"]) == (9, 1, 11)
    assert found["p"] == pytest.approx(22 / 1024)
    assert [found[side]["tokens_evaluated"] for side in ("first", "second")] == [330, 330]
    assert [(one["number"], one["win"]) for one in found["changed"]][:2] == [(10, False), (1, True)]
    assert compared(capsys, "new", "old")["losses"] == 9

    assert main(["compare", "old", "new"]) == 0
    for text in (words(capsys.readouterr().out), words(Path(found["report"]).read_text("utf-8"))):
        assert "The second eval is better than the first: it won 9, lost 1" in text
        assert "The second is unfinished" in text
        assert "question 10" in text and "question 11" not in text


def test_rows_of_different_files_are_paired_by_what_they_say(capsys):
    def rows(name, *graded):
        return [result(n, grade, inputs={name: text}) for n, (text, grade) in enumerate(graded, 1)]

    write_eval("old", rows("arg", ("a", 0), ("b", 1), ("b", 0.25), ("c", 1)))
    write_eval("new", rows("text", ("b", 1), ("d", 0), ("a", 1), ("b", 0.5)), data_hash="other")
    found = compared(capsys, "old", "new")
    assert (found["wins"], found["losses"], found["pairs"]) == (2, 0, 3)
    assert [(one["first"]["number"], one["second"]["number"]) for one in found["changed"]] == [(1, 3), (3, 4)]


def test_two_settings_of_a_sweep_with_links_to_their_trees(capsys):
    sweep = ["--model", "random", "--set", "reasoning.budget.nodes=1,5000"]
    tot(capsys, "eval", "game24", puzzles(["4 4 4 12"]), *sweep)
    assert main(["compare", "last", "last"]) == 2
    assert "2: reasoning.budget.nodes=5000" in capsys.readouterr().err
    found = compared(capsys, "last", "last", "--settings", "1,2", "-o", "out/both.html")
    assert (found["wins"], found["losses"], found["p"]) == (1, 0, 1)
    links = [part.split('"')[0] for part in Path("out/both.html").read_text("utf-8").split('href="')[1:]]
    assert [Path("out", link).is_file() for link in links] == [True, True]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["old", "other"], "no graded problem in common"),
        (["old", "last"], "is not an eval"),
        (["old", "nowhere"], "nowhere"),
        (["old", "old", "--settings", "1,2"], "no setting 2"),
        (["old", "old", "-o", "notes.txt"], "did not write it"),
    ],
)
def test_bad_requests(arguments, cause, capsys):
    write_eval("old", results([1]))
    write_eval("other", [result(1, 1, expected="no")], data_hash="other")
    tot(capsys, "run", "game24", "4 4 4 12", "--model", "random")
    Path("notes.txt").write_text("mine")
    assert main(["compare", *arguments]) == 2
    assert cause in capsys.readouterr().err
    assert Path("notes.txt").read_text() == "mine"
