"""A user's own file and metric, from the command line and from Python."""

import json
from pathlib import Path

import pytest

import tot_lang
from tests.analysis.studies import tot
from tests.scripted import Scripted, write_tree
from tot_lang.analysis.scorecard import evaluate
from tot_lang.cli.main import main

ONE_STEP = "steps: []\nsearch: {branches: 1}"


def echo():
    """It answers with the problem's own text."""
    return Scripted(lambda prompt, seed: prompt.split("\n")[0])


def echoing(answer=None, **options):
    reasoning = {"steps": [], "search": {"branches": 1}}
    return tot_lang.TreeOfThoughts(reasoning=reasoning, answer=answer, model=echo(), **options)


def rows(*entries):
    Path("data.jsonl").write_text("".join(json.dumps(entry) + "\n" for entry in entries), "utf-8")
    return "data.jsonl"


def test_a_files_own_columns_and_a_fractional_grade(script, capsys):
    script(echo())
    answer = "eval: {columns: {arg: input, answer: target}, grade: 'checks.py:share'}"
    checks = "def share(result, answer, arg, size, unused=1): return (result == answer == arg) / size"
    data = [{"input": "a", "target": target, "size": size} for target, size in [("a", 1), ("a", 4), ("b", 1)]]
    Path("data.json").write_text(json.dumps({"examples": data}))
    found = tot(capsys, "eval", write_tree(reasoning=ONE_STEP, answer=answer, checks=checks), "data.json")
    assert (found["n"], found["correct"], found["score"]) == (3, 1, 1.25 / 3)
    assert [one["cause"] for one in found["problems"]] == ["", "partly right: 0.25", "wrong answer"]


def test_a_grade_may_need_no_answer_column():
    data = [{"arg": "ab", "size": 2}, {"arg": "abc", "size": 2}, {"arg": "a", "size": None}]
    card = evaluate(echoing(runs=None), data, lambda result, size: len(result) == size)
    assert (card.n, card.graded, card.correct, card.score, card.folder) == (3, 2, 1, 0.5, None)
    assert card.problems[1].expected == {"size": 2}
    assert not Path("runs").exists()


def test_a_column_that_the_grade_needs_is_missed_before_the_run():
    with pytest.raises(tot_lang.InputError, match="no column 'size'"):
        evaluate(echoing(), [{"arg": "a", "answer": "a"}], lambda result, size: True)
    assert not Path("runs").exists()


def test_a_grade_that_hangs_raises_or_is_out_of_range_is_no_wrong_answer(script, capsys):
    script(echo())
    checks = (
        "def grade(result):\n    while result == 'hang': pass\n    return {'ok': True, 'big': 7}[result]\n"
    )
    tree = write_tree(
        reasoning=ONE_STEP, answer="eval: {grade: 'checks.py:grade', timeout: 1}", checks=checks
    )
    found = tot(capsys, "eval", tree, rows(*({"arg": text} for text in ("ok", "hang", "big", "odd"))))
    assert (found["graded"], found["correct"], found["ungraded"]) == (1, 1, 3)
    for problem, cause in zip(found["problems"][1:], ["timed out", "returned 7", "KeyError"], strict=True):
        assert cause in problem["cause"]
    assert main(["eval", str(tree), rows({"arg": "odd"}), "-q"]) == 2
    assert "no answer could be graded" in capsys.readouterr().err


def test_a_dict_tree_with_live_functions_is_scored_and_stored(capsys):
    tree = echoing({"callback_fn": lambda text: {"word": text, "size": len(text), "note": None}})
    data = [{"arg": "ab", "answer": {"word": "ab", "size": size}} for size in (2, 3)]
    card = evaluate(tree, iter(data), baselines=True)
    assert (card.correct, card.score, card.measures) == (1, 0.5, {"field F1": 0.75})
    assert card.baselines["plain"].measures == {"field F1": 0.75}
    assert (card.folder / "runs" / card.problems[0].run).is_dir()
    assert tree("abc").answer["size"] == 3
    assert main(["report", str(card.folder)]) == 0


def test_python_takes_a_path_and_an_input_for_every_row():
    initial = {"inputs": {"word": "str", "end": "str"}, "prompt": "${word}${end}"}
    tree = tot_lang.TreeOfThoughts(initial, {"steps": []}, model=echo(), runs=None)
    card = evaluate(tree, rows({"word": "a", "answer": "az"}, {"answer": "z"}), inputs={"end": "z"})
    assert (card.n, card.correct, list(card.skipped)) == (1, 1, [2])


@pytest.mark.parametrize(
    ("conclusion", "never", "possible"),
    [
        ({"choice": ["food", "travel"]}, 0, "Food."),
        ({"choice": ["$5"]}, "€5", 5),
        ({"type": "bool"}, "maybe", "yes"),
        ({"type": "int"}, "2.5", "3 km"),
        ({"type": "float"}, "(B)", "1/2"),
        ({"regex": "[A-F]"}, 0, "(b)"),
        ({"regex": r"\([A-F]\)"}, "falcon", "B"),
        ({"regex": "([a-z]+ ?)+"}, "a" * 60 + "#", ["a#", "a b"]),
        ({"json": {"type": "object"}}, "text", '{"a": 1}'),
        ({"json": {"enum": [1, 2]}}, 3, "2"),
    ],
)
def test_labels_that_the_shape_cannot_write_are_refused_before_the_run(conclusion, never, possible):
    reasoning = {"steps": [], "search": {"branches": 1, "max_iterations": 1}}
    tree = tot_lang.TreeOfThoughts(None, reasoning, {"conclusion": conclusion}, model="random")
    with pytest.raises(tot_lang.InputError, match="can ever be right"):
        evaluate(tree, [{"arg": "x", "answer": never}])
    assert not Path("runs").exists()
    assert evaluate(tree, [{"arg": "x", "answer": never}, {"arg": "x", "answer": possible}]).graded == 2
    assert evaluate(tree, [{"arg": "x", "answer": never}], lambda result: True).graded == 1


def test_a_row_that_is_an_example_is_counted_and_not_scored(script, capsys):
    engine = script(echo())
    initial = (
        'prompt: "Q: ${arg}\\n"\nexamples: [{inputs: {arg: The soup}, answer: x}, "Q: 2 + 2\\nAnswer: 4"]'
    )
    data = rows(*({"arg": text, "answer": "x"} for text in ("the  soup", "2 + 2", "2", "The soup again")))
    found = tot(capsys, "eval", write_tree(initial=initial, reasoning=ONE_STEP), data)
    assert (found["skipped"], [one["number"] for one in found["problems"]]) == (2, [3, 4])
    assert len(engine.queries) == 2
