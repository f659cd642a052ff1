import json
import re
from pathlib import Path

import pytest

from tests.scripted import Scripted, in_turn
from tot_lang import TreeOfThoughts
from tot_lang.cli.main import main
from tot_lang.store import read_tree_of

HOSTILE = 'x"]; <b>a</b> \\N "\\ --> %%{init} `#'


def make_run(proves=True):
    reasoning = {
        "steps": [{"prompt": "So: "}],
        "vital": {"items": [lambda thought: thought != HOSTILE]},
        "search": {"width": 1},
    }
    answer = {"validation": {"items": [{"call": lambda result: True, "proves": proves}]}}
    engine = Scripted(in_turn("add them", HOSTILE, "never followed", "4"))
    return str(TreeOfThoughts({"examples": ["1 + 1?\n2"]}, reasoning, answer, model=engine)("2 + 2?").run)


def rows(capsys, *arguments):
    assert main(["export", *arguments]) == 0
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_chat_rows_hold_the_problem_without_its_examples_and_the_whole_line(capsys):
    proved, unproved = make_run(), make_run(proves=False)
    assert main(["memory", "accept", unproved]) == 0
    capsys.readouterr()
    first, second = rows(capsys, proved, unproved)
    assert first["messages"] == [
        {"role": "user", "content": "2 + 2?"},
        {"role": "assistant", "content": "So: add them\nAnswer: 4"},
    ]
    assert (first["status"], second["status"]) == ("verified", "unverified")
    assert rows(capsys, proved, unproved, "--verified") == [first]
    assert main(["export", unproved, "--verified"]) == 1


def test_steps_and_pairs_leave_out_what_was_never_judged_good_or_bad(capsys):
    run = make_run()
    labelled = [(row["completions"], row["labels"]) for row in rows(capsys, run, "--format", "steps")]
    assert labelled == [(["So: add them", "Answer: 4"], [True, True]), ([f"So: {HOSTILE}"], [False])]
    (pair,) = rows(capsys, run, "--format", "pairs")
    assert (pair["prompt"], pair["chosen"], pair["rejected"]) == (
        "2 + 2?\n",
        "So: add them\n",
        f"So: {HOSTILE}\n",
    )


def test_in_dot_a_thought_stays_inside_its_label():
    assert main(["export", make_run(), "--format", "dot", "-o", "tree.dot"]) == 0
    without_strings = re.sub(r'"(\\["\\n]|[^"\\])*"', "S", Path("tree.dot").read_text("utf-8")).splitlines()
    statements = {"  S [label=S, fillcolor=S];": 5, "  S -> S;": 2, "  S -> S [penwidth=3];": 2}
    assert {line: without_strings.count(line) for line in without_strings[2:-1]} == statements


def test_in_mermaid_a_thought_stays_inside_its_label(capsys):
    assert main(["export", make_run(), "--format", "mermaid"]) == 0
    text = capsys.readouterr().out
    (label,) = re.findall(r'n0_2\["([^"<>`%\]]*)<br>', text)
    assert re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) == HOSTILE
    assert "n0 ==> n0_1" in text


@pytest.mark.parametrize("flag", ["--inject", "--conditions"])
@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ('{"a": }', "line 1 column 7"),
        ("[1]", "not a JSON object"),
        ('{"a": 1}', "should name a text"),
        ("[" * 5000, "not valid JSON"),
    ],
    ids=["broken", "list", "number", "deep"],
)
def test_malformed_notes_are_refused_before_anything_is_written(flag, value, cause, capsys):
    assert main(["run", "open_question", "Why?", "--model", "random", flag, value]) == 2
    assert cause in capsys.readouterr().err
    assert not Path("runs").exists()


def test_notes_from_the_command_line_survive_a_resume():
    Path("notes.json").write_text('{"a.b": "yes: no"}', encoding="utf-8-sig")
    flags = [
        "--model",
        "random",
        "-q",
        "--inject",
        "@notes.json",
        "--set",
        "reasoning.search.max_iterations=1",
    ]
    assert main(["run", "open_question", "Why?", *flags]) == 0
    assert main(["resume", "last", "-q", "--set", "reasoning.search.max_iterations=9"]) == 0
    tree = read_tree_of(next(Path("runs").iterdir()))
    assert all("- a.b: yes: no" in tree.prompt(call) for calls in tree.calls.values() for call in calls)


def test_output_never_replaces_a_log_or_cuts_an_earlier_file_short(monkeypatch, capsys):
    assert main(["run", "game24", "1 2 3 4", "--model", "random", "-q"]) == 0
    [log] = Path("runs").glob("*/events.jsonl")
    before = log.read_bytes()
    assert main(["export", "last", "-o", str(log)]) == 2
    assert "tot_lang did not write it" in capsys.readouterr().err
    assert log.read_bytes() == before

    def run_out_of_room(path, data):
        path.write_text("", "utf-8")
        raise OSError(28, "No space left on device")

    assert main(["export", "last", "--format", "dot", "-o", "out.jsonl"]) == 0
    earlier = Path("out.jsonl").read_text("utf-8")
    monkeypatch.setattr(Path, "write_bytes", run_out_of_room)
    assert main(["export", "last", "-o", "out.jsonl"]) == 2
    assert [path.read_text("utf-8") for path in Path().glob("*out.jsonl*")] == [earlier]
    assert "No space left" in capsys.readouterr().err
