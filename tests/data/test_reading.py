import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tot_lang.analysis import grading
from tot_lang.data import read_problems, rows
from tot_lang.errors import InputError

SVAMP = [
    {"Body": "Ana has 3 figs. She buys 4 more", "Question": "How many has she?", "Answer": 7.0},
    {"Body": "Bo has 1 hat.", "Question": "How many?", "Answer": "some"},
    {"Body": "Cy has 2 cats.", "Question": "How many?", "Answer": 2.0},
]


def read(content, inputs=("word",), required=None):
    Path("data").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_problems(Path("data"), inputs, inputs if required is None else required)


def pairs(data):
    return [(*problem.inputs.values(), problem.expected) for problem in data.problems]


def skipped(data):
    return {diagnostic.place.line: diagnostic.message for diagnostic in data.skipped}


def test_svamp_joins_body_and_question_even_for_an_input_named_question():
    data = read(json.dumps(SVAMP, indent=1), ["question", "hint"], ["question"])
    assert data.format == "svamp"
    assert pairs(data) == [
        ("Ana has 3 figs. She buys 4 more. How many has she?", 7),
        ("Cy has 2 cats. How many?", 2),
    ]
    assert [problem.number for problem in data.problems] == [1, 3]
    assert skipped(data) == {0: "problem 2 is skipped: the Answer 'some' is not a number"}


def test_a_published_file_cannot_fill_two_inputs():
    with pytest.raises(InputError, match=r"svamp data.*needs word, letter"):
        read(json.dumps(SVAMP), ["word", "letter"])


def test_gsm8k_expects_what_follows_the_hashes():
    lines = [{"question": "Cut?", "answer": "Cut sh"}, {"question": "Cost?", "answer": "2*600\n#### 1,200"}]
    data = read("\n".join(map(json.dumps, lines)), ["question"])
    assert (data.format, list(skipped(data))) == ("gsm8k", [1])
    assert [grading.grade(data.problems[0], answer).correct for answer in (1200, 600, None)] == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(
    ("puzzle", "answer", "correct"),
    [
        ("4 9 10 13", "(10 - 4) * (13 - 9)", True),
        ("4 9 10 13", " (10 − 4) × (13 − 9) = 24\n", True),
        ("3 3 8 8", "8/(3-8/3)", True),
        ("4 9 10 13", "(10 - 4) * (13 - 9) = 25", False),
        ("2 3 4 6", "(6+3)*4/2", False),
        ("1 1 4 6", "4*6", False),
        ("1 1 4 6", "4*6*1*1*1", False),
        ("1 1 4 6", "4*6*1**1", False),
        ("1 1 4 6", "4*6*1//1", False),
        ("1 1 4 6", "-4*-6*1*1", False),
        ("1 1 4 6", "4*6/(1-1)", False),
        ("1 1 4 6", "4(6)*1*1", False),
        ("1 1 4 6", "4*6*1*1 # done", False),
        ("9 9 9 9", "9**9**9**9", False),
        pytest.param("1 1 4 6", "(" * 500 + "4*6*1*1" + ")" * 500, False, id="deep"),
        ("1 1 4 6", 24, False),
        ("1 1 4 6", None, False),
    ],
)
def test_game24_is_graded_by_the_rules(puzzle, answer, correct):
    data = read(f"Rank,Puzzles,Solved rate\n1,{puzzle},99%\n2,1 2 3,1%\n", ["numbers"])
    assert (data.format, pairs(data), list(skipped(data))) == ("game24", [(puzzle, None)], [3])
    assert grading.grade(data.problems[0], answer).correct is correct


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "word,answer\ncafé,1.5\ntea,2",
        'My words, 2nd try\r\n\r\n,,\r\n Word ,"ANSWER",\r\n"café", 1.5,\r\n,,\r\ntea,2,\r\n',
        "sep=;\nid;answer;word\n1;1,5;café\n2;2;tea\n",
        "word\tanswer\rcafé\t1.5\rtea\t2\r",
        '{"Word": "café", "answer": "1.5"}\r\n\r\n{"word": "tea", "answer": "2"}\r\n',
        '\n[{"word": "café", "answer": "1.5"},\n {"word": "tea", "answer": "2"}]',
        '[{"word": "café", "answer": "1.5"},\n {"word": "tea", "answer": "2"},\n]\n',
        '{"note": "x", "examples": [{"word": "café", "answer": "1.5"}, {"word": "tea", "answer": "2"}]}',
        '{"a": 1,\n"b": {"c": [{"word": "café", "answer": "1.5"},\n{"word": "tea", "answer": "2"}\n]}}',
    ],
)
def test_files_as_people_save_them(text, encoding):
    data = read(text.encode(encoding))
    assert (data.format, pairs(data), data.skipped) == ("columns", [("café", "1.5"), ("tea", "2")], ())


def test_blank_cells_take_the_default_or_go_ungraded():
    first, second = read("word,max len,answer\na,,1\nb,3,\n", ["word", "max_len"], ["word"]).problems
    assert (first.inputs, second.inputs) == ({"word": "a"}, {"word": "b", "max_len": "3"})
    assert grading.grade(second, 1).correct is None


def test_bad_csv_rows_are_reported_by_line_and_the_rest_run():
    data = read('word,answer\n"two\nlines",1\na,b,2\n,3\nword,answer\n"open,4\nlast,5\nc,#REF!\ncut')
    assert [(problem.number, problem.inputs["word"]) for problem in data.problems] == [
        (1, "two\nlines"),
        (6, "last"),
    ]
    causes = {
        4: "3 cells",
        5: "no value for 'word'",
        6: "repeats the header",
        7: "quote",
        9: "#REF!",
        10: "no 'answer'",
    }
    assert {line: causes[line] in message for line, message in skipped(data).items()} == dict.fromkeys(
        causes, True
    )


def test_bad_json_lines_are_reported_by_line_and_the_rest_run():
    lines = ['{"word": ', "[1]", '{"word": "a"}', "[" * 10**5, '{"word": 1, "word": 2, "answer": 1}']
    data = read("\n".join([*lines, '{"word": "a\u2028b", "answer": [0]}']))
    assert (pairs(data), list(skipped(data))) == ([("a\u2028b", [0])], [1, 2, 3, 4, 5])


@pytest.mark.parametrize(("other", "meant"), [("2,5", 1.2), ("2.5", 1200)])
def test_other_numbers_settle_what_a_comma_means(other, meant):
    assert grading.grade(read(f"word;answer\na;1,200\nb;{other}").problems[0], meant).correct


def test_an_ambiguous_number_is_not_guessed_unless_its_column_is_unused():
    data = read("word;answer;note\na;1,200;\nb;2;1,300")
    assert pairs(data) == [("b", "2")]
    assert "write 1200 or 1.2000" in skipped(data)[2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (" \n", "is empty"),
        ("word,answer\n", "no row that can be used"),
        ("A title\nterm,answer\na,1", r"no column 'word' \(found: 'term', 'answer'\)"),
        ('{"word": "a", "label": 1}', "no column 'answer'"),
        ("word,answer,Answer\na,1,2", "two columns"),
        ('[{"word": "a", "answer": 1},\n{"word"', "data:2:8: this is not valid JSON"),
        ('[{"word": "a", "answer": 1}] []', "data:1:30: this is not valid JSON"),
        ('{\n "rows": [{"term": "a", "answer": 1}]\n}', r"no column 'word' \(found: 'term', 'answer'"),
        ('// exported\n[\n {"word": "a", "answer": 1}]', "text above"),
        (b"PK\x03\x04", "spreadsheet"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_the_expected_answer_never_reaches_the_tree():
    with pytest.raises(InputError, match="input named 'answer'"):
        read("word,answer\na,1", ["word", "answer"])


@pytest.mark.parametrize(("name", "message"), [("absent.csv", "cannot read absent"), (".", "is a folder")])
def test_a_wrong_path(name, message):
    with pytest.raises(InputError, match=message):
        read_problems(Path(name), ["word"], ["word"])


def test_limits():
    with pytest.raises(InputError, match="32 MiB"):
        read(b"a" * (rows.MAX_BYTES + 1))
    with pytest.raises(InputError, match="500,000 lines"):
        read("a\n" * (rows.MAX_ROWS + 1))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["", "word,answer\n", "word;answer\n", '[{"word":']),
    st.text('a1,;.\n\0"[]{}:', max_size=30),
)
def test_any_text_gives_problems_or_an_input_error(start, rest):
    try:
        data = read(start + rest)
    except InputError as error:
        assert "data" in str(error)
    else:
        assert 0 < data.problems[-1].number <= len(data.problems) + len(data.skipped)


def test_a_cell_may_be_as_long_as_any_input():
    assert len(read(f"word,answer\n{'a' * 1_000_000},1\nb,2\n").problems[0].inputs["word"]) == 1_000_000
