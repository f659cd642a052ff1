"""Trees, data and inputs as people save and type them give what the clean ones give, or name the cause."""

import json
from pathlib import Path

import pytest

from tot_lang.store import read_tree_of

RANDOM = ("--model", "random", "--quiet", "--json")
TREE = """\
initial:
  inputs: {größe: str}
  prompt: |
    Café 東京 Москва: ${größe}
    Weiter
reasoning:
  steps:
    - {choice: [sí, 否, да]}
    - {choice: [sí, 否, да]}
"""
DATA = "word,letter,answer\ncafé,é,1\n東京東,東,2\n"
ENCODINGS = ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.fixture
def outcome(tot):
    def run(*arguments):
        status, output, errors = tot("run", *arguments, *RANDOM)
        assert status in (0, 1), errors
        tree = read_tree_of(Path(json.loads(output)["run"]))
        return tree.started.prompt, [node.text for node in tree.walk()], tree.finished.answer

    return run


@pytest.fixture
def refusal(tot):
    def run(*arguments):
        status, _, errors = tot("run", *arguments, *RANDOM)
        assert status == 2
        return errors

    return run


def saved(name, text, encoding="utf-8"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text.encode(encoding))
    return name


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((TREE.replace("\n", "\r\n"), encoding) for encoding in ENCODINGS),
        (TREE.replace("\n", "\r"), "utf-8"),
        (f"\n---\n{TREE}...\n\n", "utf-8"),
        (TREE.replace("- {", "- &step {", 1).replace("- {choice: [sí, 否, да]}", "- *step"), "utf-8"),
        (TREE.replace("]}\n", "]}\t\n\t\n").replace("inputs: ", "inputs:\t"), "utf-8"),
    ],
    ids=[*ENCODINGS, "cr", "markers", "anchors", "tabs"],
)
def test_a_tree_however_it_is_saved(outcome, text, encoding):
    clean = outcome(saved("clean.yaml", TREE), "groß")
    assert clean[0].startswith("Café 東京 Москва: groß\nWeiter\n")
    assert outcome(saved("mes arbres é/mon arbre.yml", text, encoding), "groß") == clean


def test_a_tree_and_an_input_as_windows_saves_them(outcome):
    tree = saved("tree.yaml", "initial: {prefix: 'Café’s '}\nreasoning: {steps: []}", "cp1252")
    assert outcome(tree, "--input", "arg=@" + saved("arg.txt", "€5\r\n", "cp1252"))[0].startswith("Café’s €5")


@pytest.mark.parametrize(
    ("text", "encoding", "place", "cause"),
    [
        ("initial:\n  prompt: caf\x81\n", "latin-1", "", "as UTF-8"),
        ("initial:\n\tprompt: a\n", "utf-8", ":2:1", "not tabs"),
        ("initial:\n  \tprompt: a\n", "utf-8", ":2:3", "not tabs"),
        ("initial:\n\xa0\xa0prompt: a\n", "utf-8", ":2:1", "no-break"),
        ("initial:\n  prompt: a\x0c\n", "utf-8", ":2:12", "U+000C"),
        ("initial: {}\n---\nanswer: {}\n", "utf-8", ":2:1", "---"),
        ("initial:\n  description:\xa0a\n  prompt: b\n", "utf-8", ":3:9", "no-break"),
        ("initial: *nowhere\n", "utf-8", ":1:10", "alias"),
    ],
)
def test_a_tree_that_cannot_be_read_names_the_place_and_cause(refusal, text, encoding, place, cause):
    errors = refusal(saved("tree.yaml", text, encoding), "x")
    assert f"tree.yaml{place}" in errors
    assert cause in errors


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((DATA.replace("\n", "\r\n"), encoding) for encoding in ENCODINGS),
        (DATA.replace(",", "\t"), "utf-16"),
        (DATA.replace(",", ";").replace("1", "1,0"), "utf-8"),
        ("Mes données\n\n" + DATA.replace("\n", "\n,,\n").replace("word", "WORD"), "utf-8"),
    ],
    ids=[*ENCODINGS, "tabs", "semicolons", "title"],
)
def test_data_however_it_is_saved(tot, text, encoding):
    tree = saved("tree.yaml", "initial: {inputs: {word: str, letter: str}, prompt: $word $letter}\n"
        "reasoning: {steps: []}\nanswer: {conclusion: {choice: ['1']}}")  # fmt: skip
    found = json.loads(tot("eval", tree, saved("mes données/été 1.csv", text, encoding), *RANDOM)[1])
    assert [problem["correct"] for problem in found["problems"]] == [True, False]
    inputs = [read_tree_of(Path(problem["run"])).started.inputs for problem in found["problems"]]
    assert inputs == [{"word": "café", "letter": "é"}, {"word": "東京東", "letter": "東"}]


@pytest.mark.parametrize(
    "text",
    [
        "1,1,4,6",
        "[1, 1, 4, 6]",
        "1,1, 4,6,",
        "{1, 1, 4, 6}",
        "\uff11\uff0c1、4\u30006",
        "\ufeff1\t1\r\n4\xa06",
    ],
)
def test_numbers_however_they_are_typed(outcome, text):
    assert outcome("game24", text) == outcome("game24", "1 1 4 6")


@pytest.mark.parametrize(
    ("kind", "text", "shown"),
    [
        ("list[str]", "['new york', 'a, b']", '["new york", "a, b"]'),
        ("list[str]", "東京、大阪\uff0c京都", "東京, 大阪, 京都"),
        ("list[str]", "[1.50, 2]", "1.50, 2"),
        ("list[int]", "25,100,3", "25, 100, 3"),
        ("list[float]", "−1.5,2.25", "-1.5, 2.25"),
    ],
)
def test_lists_however_they_are_typed(outcome, kind, text, shown):
    tree = f"initial: {{inputs: {{a: '{kind}'}}, prompt: '<$a>'}}\nreasoning: {{steps: []}}"
    assert f"<{shown}>" in outcome(saved("tree.yaml", tree), text)[0]


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("list[int]", "1,200 3,400"),
        ("list[int]", "[5, 1,200]"),
        ("list[int]", "5,1,000"),
        ("list[float]", "1,5; 2,5"),
        ("float", "1,5"),
        ("int", "1,200"),
    ],
)
def test_a_comma_that_may_be_inside_a_number_is_not_guessed(refusal, kind, text):
    assert "comma" in refusal(saved("tree.yaml", f"initial: {{inputs: {{a: '{kind}'}}, prompt: $a}}"), text)


def test_money_in_a_word_problem(outcome):
    problem = "Ann has {} and spends $200. How much is left?"
    _, thoughts, answer = outcome("word_problem", problem.format("$1,200.50"))
    assert any("1200.5" in thought for thought in thoughts[1:])
    assert answer is not None


@pytest.mark.parametrize(
    ("amount", "cause"),
    [("2,50 €", "2,50"), ("1.200,50 €", "1.200,50"), ("1\u202f200 €", "1200"), (",200.50", "single quotes")],
)
def test_an_amount_that_would_be_misread_is_refused(refusal, amount, cause):
    assert cause in refusal("word_problem", f"Ann has {amount} and spends 2. How much is left?")


@pytest.mark.parametrize(
    "fen",
    ["{} w - -", "{} w", " {}  w - - 0 1\r\n", "{} W", '[FEN "{} w - - 0 1"]', "{}_w_-_-_0_1", "{} w – –"],
)
def test_a_fen_however_it_is_pasted(outcome, fen):
    assert outcome("chess", fen.format("6k1/5ppp/8/8/8/8/8/R3K3"), "--input", "plies=2")[1][1] == "Ra8#"
