import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.scripted import Scripted, in_turn, write_tree
from tot_lang import TreeOfThoughts, load
from tot_lang.cli.main import main
from tot_lang.events import Called
from tot_lang.store import read_events

RANDOM = ("--model", "random")


@pytest.fixture
def tot(capsys):
    def run(*arguments):
        status = main(arguments)
        captured = capsys.readouterr()
        return status, captured.out, captured.err

    return run


def test_run_gives_json_on_stdout_and_progress_on_stderr(tot):
    status, out, err = tot("run", "game24", "--json", *RANDOM, "4 9 10 13")
    result = json.loads(out)
    assert (status, result["status"], result["stopped_by"], result["confidence"]) == (
        0,
        "verified",
        "answer",
        None,
    )
    assert {"tokens_requested", "tokens_evaluated", "seconds"} <= result["usage"].keys()
    assert Path(result["run"], "config", "reasoning.yaml").is_file()
    assert f"⇒ {result['answer']}" in err
    assert "\x1b" not in out + err


def test_no_answer_is_status_1_and_show_says_why_each_node_died(tot):
    status, out, _ = tot("run", "game24", "1 1 1 1", *RANDOM)
    assert status == 1
    assert "no solution exists" in out
    _, shown, _ = tot("show", "last")
    assert "cannot make 24]" in shown
    assert "[same as 0." in shown
    assert "Goal 24, from 1 1 1 1: ▌" in tot("show", "last", "--node", "0")[1]
    assert json.loads(tot("show", "last", "--json")[1])["nodes"][1]["parent"] == "0"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["run", "game24"], 2, "missing input: numbers"),
        (["run", "game24", "4 nine"], 2, "not 'nine'"),
        (["run", "game24", "4 6", "--set", "width"], 2, "--set takes NAME=VALUE"),
        (["run", "game24", "--input", "numbers=@nowhere"], 2, "cannot read nowhere"),
        (["run", "game24", "4 9 10 13", "--model", "nowhere.gguf"], 3, "nowhere.gguf"),
        (["run", "nothing"], 2, "no file, folder or shipped tree"),
        (["show", "last"], 2, "is not a run"),
        (["eval", "game24", "nowhere.csv"], 2, "nowhere.csv"),
    ],
)
def test_errors_have_a_cause_and_an_exit_status(tot, arguments, status, message):
    found, out, err = tot(*arguments)
    assert (found, out) == (status, "")
    assert message in err


def test_inputs_come_from_flags_and_files(tot):
    Path("numbers.txt").write_text("2 5\r\n", encoding="utf-16")
    Path("inputs.json").write_text('{"numbers": [2, 5], "target": 10}')
    assert (
        "2 + 5" in tot("run", "game24", "--input", "numbers=@numbers.txt", "--input", "target=7", *RANDOM)[1]
    )
    assert "2 * 5" in tot("run", "game24", "--input", "@inputs.json", *RANDOM)[1]


def test_check_prints_the_cost_and_what_a_prefix_adds(tot):
    reasoning = (
        "search: {width: 2, branches: 3, max_iterations: 4}\nvital: {prefix: 'Read: ', items: ['Fine?']}"
    )
    status, out, _ = tot("check", str(write_tree(reasoning=reasoning)))
    assert status == 0
    last_conclusions = 2 * 2
    assert f"at most {4 * 2 * (1 + 2 * 3 + 3) + last_conclusions}" in out
    assert "vital_0: its prefix comes first" in out
    status, out, _ = tot("check", "mine", "--set", "reasoning.serch.width=1", "--json")
    assert (status, json.loads(out)["diagnostics"][0]["suggestion"]) == (2, "Did you mean 'search'?")


def test_compile_shows_the_prompts_that_a_run_sends(tot):
    engine = Scripted()
    load("game24", model=engine, runs=None)("1 4 6")
    opening, last_line = engine.prompts()[0].rsplit("\n", 1)
    out = tot("compile", "game24", "1 4 6")[1]
    assert opening in out
    assert f"${{opening}}\n{last_line}▌" in out
    assert " | ".join(engine.queries[0].shape.options) in out


def test_new_makes_a_tree_that_checks_and_never_overwrites(tot):
    assert tot("new", "my tree")[0] == 0
    assert tot("check", "my tree")[0] == 0
    assert json.loads(Path("my tree/.schema/answer.json").read_text())["properties"]["revise"]
    assert tot("new", "my tree")[0] == 2


@pytest.mark.parametrize("kind", ["classify", "extract", "steps", "world"])
def test_the_commands_that_new_suggests_run(tot, kind):
    _, *suggested = tot("new", "mine", "--kind", kind)[1].splitlines()
    assert [tot(*shlex.split(line)[1:], "--model", "random")[0] for line in suggested] == [0, 0, 0]


def test_list_names_the_shipped_trees(tot):
    assert {"game24", "letter_count", "word_problem"} <= {
        t["name"] for t in json.loads(tot("list", "--json")[1])["trees"]
    }


def test_a_models_text_cannot_drive_the_terminal(tot):
    TreeOfThoughts({}, {"steps": []}, model=Scripted(in_turn("\x1b[2J[bold]x")))("\x1b[31m")
    out = tot("show", "last")[1]
    assert "\x1b" not in out
    assert "\\x1b[2J[bold]x" in out


def test_resume_raises_a_limit_but_changes_nothing_else(tot):
    assert tot("run", "game24", "3 3 8 8", *RANDOM, "--set", "reasoning.budget.nodes=5")[0] == 1
    assert "cannot change" in tot("resume", "last", "--set", "reasoning.search.width=3")[2]
    status, out, _ = tot("resume", "last", "--set", "reasoning.budget.nodes=9000")
    assert (status, "8 / (3 - 8 / 3)" in out) == (0, True)
    assert tot("resume", "last")[0] == 0


def test_resume_says_how_to_continue_a_run_with_live_code(tot):
    TreeOfThoughts({}, {"budget": {"nodes": 1}}, {"callback_fn": int}, model="random")("x")
    status, _, err = tot("resume", "last")
    assert (status, "tree.resume(" in err) == (2, True)
    TreeOfThoughts({}, {"budget": {"nodes": 3}}, model="random")("x")
    assert tot("resume", "last")[0] == 0


def test_eval_reports_returned_and_any_answer_apart(tot):
    write_tree(
        initial="inputs: {options: 'list[str]'}",
        reasoning="steps: [{choice: '${options}', rank: false}]\nsearch: {branches: 5, stop: exhaust}",
        answer="conclusion: {choice: [x]}\ncallback_fn: checks.py:chosen",
        checks="def chosen(text, thoughts): return thoughts[0]",
    )
    Path("data.csv").write_text('options,answer\n"1,2,3,4,5",4\n"7,8",7\n"9",1\n')
    status, out, _ = tot("eval", "mine", "data.csv", *RANDOM, "--json")
    summary = json.loads(out)
    assert (status, summary["n"], summary["correct"], summary["any_correct"], summary["wrong_verified"]) == (
        0,
        3,
        1,
        2,
        0,
    )
    assert (
        json.loads(tot("eval", "mine", "data.csv", *RANDOM, "--json", "--start", "2", "--limit", "1")[1])[
            "correct"
        ]
        == 1
    )


def test_eval_counts_wrong_verified_answers_and_goes_on_past_a_refused_problem(tot):
    Path("data.jsonl").write_text('{"numbers": "4 6", "answer": "other"}\n{"numbers": "x", "answer": "1"}\n')
    _, out, err = tot("eval", "game24", "data.jsonl", *RANDOM, "--json")
    assert (json.loads(out)["wrong_verified"], json.loads(out)["refused"]) == (1, 1)
    assert "problem 2" in err


SLOW_CHECK = """
import os, pathlib, time
def waits(thought, thoughts):
    if len(thoughts) == 2 and not os.path.exists("go"):
        pathlib.Path("waiting").write_text(str(os.getpid()))
        time.sleep(600)
    return True
"""


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_a_run_survives_ctrl_c_and_kill(tot, name):
    reasoning = "steps: [{}, {}]\nvital: {items: [{call: checks.py:waits, timeout: 20}]}"
    write_tree(reasoning=reasoning, checks=SLOW_CHECK)
    process = subprocess.Popen(
        [sys.executable, "-m", "tot_lang", "run", "mine", "x", *RANDOM, "--json"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not Path("waiting").exists():
        assert process.poll() is None
        time.sleep(0.02)
    process.send_signal(getattr(signal, name))
    if name == "SIGINT":
        out, err = process.communicate(timeout=15)
        assert (process.returncode, json.loads(out)["stopped_by"]) == (1, "interrupted")
        assert "Traceback" not in err
    process.wait()
    Path("go").touch()
    status, out, _ = tot("resume", "last", "--json")
    keys = [event.key for event in read_events(Path(json.loads(out)["run"])) if isinstance(event, Called)]
    assert (status, len(keys)) == (0, len(set(keys)))
    assert json.loads(out)["answer"] == json.loads(tot("run", "mine", "x", *RANDOM, "--json")[1])["answer"]
