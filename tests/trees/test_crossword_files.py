"""Puzzles, word lists and data files as people have them, and the builder."""

import json
import random
import re
import runpy
import sys
from pathlib import Path

import pytest

from tot_lang import InputError, load
from tot_lang.analysis import grading
from tot_lang.cli.main import main
from tot_lang.data import read_problems
from tot_lang.worlds.crossword import build_ipuz
from tot_lang.worlds.crossword.puzzles import read_puzzle
from tot_lang.worlds.crossword.word_lists import read_words

CLUES = [f"Clue {letter}" for letter in "abcdefghij"]
ROWS = ["ABCDE", "FGHIJ", "KLMNO", "PQRST", "UVWXY"]
CORNER = {
    "kind": ["http://ipuz.org/crossword#1"],
    "dimensions": {"width": 3, "height": 2},
    "puzzle": [[1, 0, 2], ["#", "#", 0]],
    "clues": {"Across": [[1, "Purrs"]], "Down": [[2, "Towards"]]},
    "solution": [["C", "A", "T"], ["#", "#", "O"]],
}


def corner(**changes):
    return json.dumps(CORNER | changes)


def square(side):
    return corner(dimensions={"width": side, "height": side}, puzzle=[[0] * side] * side)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + "\r\n".join(CLUES) + "\r\n",
        json.dumps(CLUES),
        "\n".join(["Across:", *CLUES[:5], "", "DOWN", *CLUES[5:]]),
        "\n".join(f"{'hv'[n // 5]}{n % 5 + 1}. {clue}" for n, clue in enumerate(CLUES)),
    ],
)
def test_a_minis_clues_go_across_and_then_down(text):
    entries = read_puzzle(text).entries
    assert [entry.clue for entry in entries] == CLUES
    assert [entry.read("".join(ROWS)) for entry in entries] == [*ROWS, *map("".join, zip(*ROWS, strict=True))]


def test_the_longer_forms_of_ipuz():
    text = corner(
        block="*",
        empty="-",
        puzzle=[[{"cell": "1", "value": "Ç"}, {"style": {"shapebg": "circle"}}, "-"], [None, "*", "-"]],
        clues={
            "Across:Horizontales": [{"number": 1, "clue": "<i>Tom</i> &amp;<br>Felix, if a < b"}],
            "Down": [["2", "Towards"]],
        },
    )
    grid = read_puzzle(f"ipuz({text})")
    assert grid.letters == "c..##."
    clues = {entry.name: entry.clue for entry in grid.entries}
    assert clues == {"1 Across": "Tom & Felix, if a < b", "2 Down": "Towards"}


LINKED = ["Pet's toy (part 1 of 2)", "Pet's toy (part 2 of 2)"]
ONE, TWO = {"direction": "Across", "number": 1}, {"direction": "Down", "number": 2}


@pytest.mark.parametrize(
    ("across", "down", "clues"),
    [
        (["Purrs"], ["Towards"], ["Purrs", "Towards"]),
        (["1. Purrs"], [{"clue": "Towards"}], ["Purrs", "Towards"]),
        (["9 lives"], ["2 Towards"], ["9 lives", "2 Towards"]),
        ([{"numbers": [1], "clue": "Purrs"}], [[2, "Towards"]], ["Purrs", "Towards"]),
        ([{"numbers": [1, 2], "clue": "Pet's toy"}], [], LINKED),
        ([["1/2", "Pet's toy"]], [[2, "See 1"]], LINKED),
        ([{"number": 1, "clue": "Pet's toy", "continued": [TWO]}], [{"number": 2, "see": ONE}], LINKED),
        ([[1, "Pet's toy"]], [{"number": 2, "clue": "See 1 Across", "see": ONE}], LINKED),
        ([{"number": 1, "see": TWO}], [[2, "Pet's toy"]], LINKED[::-1]),
        (
            [[1, "Purrs"]],
            [{"number": 2, "clue": "Unlike 1, a word", "see": ONE}],
            ["Purrs", "Unlike 1, a word"],
        ),
    ],
)
def test_every_form_of_ipuz_clue(across, down, clues):
    grid = read_puzzle(corner(clues={"Across": across, "Down": down}))
    assert [entry.clue for entry in grid.entries] == clues


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffCAFÉ;50\r\nIce cream;25\r\n\r\nr2d2;10",
        "# mine\ncafe\tA bar\nice-cream\ncafe",
        "cafe, ice cream",
    ],
)
def test_word_lists(text):
    words = read_words(text)
    assert (words.size, words.shelf(4).words, words.shelf(8).words) == (2, ["cafe"], ["icecream"])


REFUSALS = [
    ("puzzle.ipuz", None, "this has 1. To read a file"),
    ("\n".join(CLUES[:9]), None, "this has 9"),
    (json.dumps([*CLUES[:9], " "]), None, "5 Down has no clue"),
    (json.dumps([CLUES, ROWS]), None, "ten clues as text"),
    (json.dumps(["x" * 501] * 10), None, "1 Across is longer than 500"),
    (corner()[:-9], None, "not valid JSON at line 1"),
    ('{"a":' * 100_000, None, "nested too deep"),
    ("{}", None, "wrong at dimensions"),
    (corner(kind=["http://ipuz.org/sudoku#1"]), None, "not a crossword"),
    (corner(puzzle=[[1, 0, 2]]), None, "1 rows, but its height is 2"),
    (corner(puzzle=[[1, 0, 2], [0]]), None, "row 2 has 1 cells"),
    (corner(puzzle=[[1, 0, "#"], ["#", "#", 0]]), None, "row 2, column 3 is in no entry"),
    (corner(puzzle=[[1, 0, 0], [1, 0, 0]]), None, "two entries are numbered 1 Across"),
    (corner(puzzle=[["#"] * 3] * 2), None, "has 0 entries"),
    (corner(puzzle=[[1, {"value": "AT"}, 2], ["#", "#", 0]]), None, "column 2 holds 'AT'"),
    (corner(puzzle=[[1, {"style": {"barred": "R"}}, 2], ["#", "#", 0]]), None, "column 2 has a bar"),
    (corner(clues={"Across": [[1, "Purrs"]]}), None, "2 Down (at row 1, column 3) has no clue"),
    (corner(clues=CORNER["clues"] | {"Down": [[2, "a"], [3, "b"]]}), None, "a clue for 3 Down"),
    (corner(clues=CORNER["clues"] | {"Down": [[2, "a"], [2, "b"]]}), None, "2 Down has two clues"),
    (corner(clues=CORNER["clues"] | {"Diagonal": [[1, "a"]]}), None, "not 'Diagonal'"),
    (corner(clues=CORNER["clues"] | {"Down": ["a", "b"]}), None, "2 Down clues have no number"),
    (corner(clues=CORNER["clues"] | {"Down": [{"number": 2, "see": 7}]}), None, "2 Down refers to 7 Down"),
    (corner(clues=CORNER["clues"] | {"Down": [{"number": 2, "see": 2}]}), None, "2 Down refers to 2 Down"),
    (square(21), None, "has 42 entries"),
    (square(51), None, "dimensions.width"),
    (corner(), "12\n34", "no word in the letters A to Z"),
    (corner(), "lists/words.txt", "words=@FILE"),
    (corner(), "cat dog", "no word of 2 letters for 2 Down"),
    (corner(), "cat so", "leave none in the list for"),
    (corner(puzzle=[[1, {"value": "U"}, 2], ["#", "#", 0]]), "cat to", "1 Across, which is given as .U."),
]


@pytest.mark.parametrize(("puzzle", "words", "cause"), REFUSALS, ids=[case[2] for case in REFUSALS])
def test_an_impossible_puzzle_is_refused_with_its_cause(puzzle, words, cause):
    with (
        load("crossword", model="random", runs=None) as tree,
        pytest.raises(InputError, match=re.escape(cause)),
    ):
        tree(puzzle, words=words)


@pytest.mark.parametrize("count", [1, 4, 12, 40])
def test_a_built_grid_is_connected_and_holds_just_its_words(count):
    draw = random.Random(count)
    words = {"".join(draw.choices("aeinrst", k=draw.randint(4, 9))) for _ in range(count)}
    pairs = [(f"<b>{word}</b> &amp; more", word) for word in sorted(words)]
    text = build_ipuz(pairs)
    assert text == build_ipuz(pairs)
    rows = ["".join(row).lower() for row in json.loads(text)["solution"]]
    lines = [*rows, *map("".join, zip(*rows, strict=True))]
    assert sorted(re.findall("[a-z]{2,}", " ".join(lines))) == sorted(words)
    entries = read_puzzle(text).entries
    assert {(entry.clue, entry.read("".join(rows))) for entry in entries} == set(pairs)
    reached = set(entries[0].cells)
    for _ in entries:
        reached.update(*[entry.cells for entry in entries if reached & set(entry.cells)])
    assert len(reached) == sum(map(str.isalpha, "".join(rows)))


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        ([], "at least one"),
        (["ab"], "entry 1 should be a clue and a word"),
        ([("Purrs", "cat"), ("Meows", "CAT")], "entry 2: CAT is listed twice"),
        ([("A droid", "R2D2")], "'R2D2' is not 2 to 50 letters"),
        ([("", "cat")], "entry 1 has no clue"),
        ([("Purrs", "cat"), ("Taxi", "cab"), ("Barks", "dog")], "where DOG can cross"),
        ([("Clue", "ab" * (1 + n // 2) + "c" * (n % 2)) for n in range(41)], "at most 40"),
    ],
)
def test_the_builder_refuses(pairs, cause):
    with pytest.raises(InputError, match=cause):
        build_ipuz(pairs)


def data(*rows):
    path = Path("data.json")
    path.write_text(json.dumps(rows, indent=1))
    return read_problems(path, ["puzzle", "words"], ["puzzle"])


@pytest.mark.parametrize(
    ("answer", "letters", "words"),
    [
        ("\n".join(ROWS).lower(), 1, 1),
        (ROWS, 1, 1),
        (" ".join(["ZBCDE", *ROWS[1:]]), 24 / 25, 0.8),
        ("\n".join([ROWS[0], *["....."] * 4]), 0.2, 0.1),
        ("\n".join(ROWS[:4]), 0, 0),
        (None, 0, 0),
    ],
)
def test_a_mini_is_graded_by_letters_words_and_games(answer, letters, words):
    (problem,) = data([CLUES, list("".join(ROWS))]).problems
    assert problem.inputs == {"puzzle": "\n".join(CLUES)}
    grade = grading.grade(problem, answer)
    assert grade.correct is (words == 1)
    assert grade.measures == {"letters": letters, "words": words, "games": words == 1}


def test_an_ipuz_row_reaches_the_tree_without_its_answers():
    clues = CORNER["clues"] | {"Across": [{"number": 1, "clue": "Purrs", "answer": "CAT"}]}
    (problem,) = data(CORNER | {"clues": clues, "explanation": "CAT"}).problems
    assert json.loads(problem.inputs["puzzle"]) == {k: v for k, v in CORNER.items() if k != "solution"}
    assert grading.grade(problem, "COT\n##O").measures == {"letters": 0.75, "words": 0.5, "games": 0}


@pytest.mark.parametrize("indent", [None, 2])
def test_an_ipuz_file_is_one_problem(indent):
    Path("one.ipuz").write_text(json.dumps(CORNER, indent=indent))
    (problem,) = read_problems(Path("one.ipuz"), ["puzzle"], ["puzzle"]).problems
    assert problem.expected == "CAT\n##O"


def test_bad_rows_are_skipped():
    rows = [[CLUES[:9], list("".join(ROWS))], CORNER | {"solution": [["C"], []]}, CORNER | {"solution": None}]
    found = data(*rows, CORNER)
    assert [problem.number for problem in found.problems] == [4]
    for skipped, cause in zip(found.skipped, ["10 clues", "one length", "'solution'"], strict=True):
        assert cause in str(skipped)


def test_eval_reports_the_three_accuracies(capsys):
    data(CORNER, CORNER | {"solution": [["C", "U", "T"], ["#", "#", "O"]]})
    Path("list.txt").write_text("cat\nto\n")
    arguments = [
        "eval",
        "crossword",
        "data.json",
        "--input",
        "words=@list.txt",
        "--model",
        "random",
        "--json",
    ]
    assert main(arguments) == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary["measures"] == {"letters": 0.875, "words": 0.75, "games": 0.5}
    assert (summary["correct"], summary["verified"]) == (1, 0)


def test_the_example_builds_and_fills_a_puzzle(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["build_crossword.py", "random"])
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "build_crossword.py"))
    assert len(read_puzzle(Path("kitchen.ipuz").read_text()).entries) == 6
    assert "fills that the list admits" in capsys.readouterr().out
