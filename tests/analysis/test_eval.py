import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.analysis.studies import PUZZLES, puzzles, records, table, tot
from tests.scripted import Scripted, in_turn, write_tree
from tot_lang.cli.main import main
from tot_lang.errors import ModelError


def questions(*rows):
    Path("data.csv").write_text("\n".join(["arg,answer", *rows, ""]), "utf-8")
    return "data.csv"


def test_returned_and_any_of_k_accuracy_are_reported_apart(script, capsys):
    script(Scripted(in_turn("1", "2", "3", "4", "5")))
    tree = write_tree(reasoning="steps: []\nsearch: {branches: 5}")
    found = tot(capsys, "eval", tree, questions("q,4"))
    assert (found["n"], found["correct"], found["any_correct"], found["wrong_verified"]) == (1, 0, 1, 0)


def test_a_wrong_answer_that_a_check_calls_proved_is_counted(script, capsys):
    script(Scripted(lambda prompt, seed: "5"))
    answer = "validation: {items: [{call: 'checks.py:anything', proves: true}]}"
    tree = write_tree(reasoning="steps: []", answer=answer, checks="def anything(result): return True")
    found = tot(capsys, "eval", tree, questions("a,4", "b,5"))
    assert (found["verified"], found["wrong_verified"]) == (2, 1)


def test_baselines_are_a_greedy_chain_a_vote_at_equal_tokens_and_no_model(script, capsys):
    def write(prompt, seed):
        if prompt.endswith("Answer:"):
            return prompt.split("\n")[1]
        return "wrong" if seed == 0 or seed % 4 == 0 else "right"

    engine = script(Scripted(write, lambda prompt: 9 if "right" in prompt else 1))
    reasoning = "steps: [{}]\ngraded: {items: [It is sound.]}\nsearch: {branches: 8, width: 1}"
    found = tot(
        capsys, "eval", write_tree(reasoning=reasoning), questions("a,right", "b,right"), "--baselines"
    )
    chain, vote, random = (found["baselines"][arm] for arm in ("chain", "vote", "random"))
    assert [arm["correct"] for arm in (found, chain, vote, random)] == [2, 0, 2, 0]
    assert (chain["wins"], chain["losses"], vote["wins"]) == (2, 0, 0)
    assert engine.prompts("It is sound")
    assert not any("It is sound" in query.prompt.text for query in engine.queries[-20:])  # The vote's.


def test_several_values_are_swept(capsys):
    sweep = [
        "--set",
        "reasoning.budget.nodes=1,5000",
        "--set",
        "reasoning.search.strategy=dfs",
        "--set",
        "reasoning.search.strategy=beam",
    ]
    found = tot(capsys, "eval", "game24", puzzles(), "--limit", 2, "--model", "random", *sweep)
    assert [(*one["set"].values(), one["correct"]) for one in found["sweep"]] == [
        ("1", "dfs", 0),
        ("1", "beam", 0),
        ("5000", "dfs", 2),
        ("5000", "beam", 2),
    ]


def test_a_mistake_in_any_setting_is_found_before_anything_runs(capsys):
    assert main(["eval", "game24", puzzles(), "--set", "reasoning.search.width=1,many"]) == 2
    assert "width should be a whole number" in capsys.readouterr().err
    assert not Path("runs").exists()


def test_a_bad_row_is_reported_by_line_and_the_others_run(capsys):
    assert (
        main(["eval", "game24", puzzles(["1 2 3 4", "one two", "4 4 4 12"]), "--model", "random", "-q"]) == 0
    )
    printed = capsys.readouterr()
    assert "24.csv:3:1" in printed.err
    assert "2/2 100%" in printed.out


def test_problems_share_the_engines_batches(script, capsys):
    engine, most = script(Scripted()), []
    engine.delay = lambda query: most.append(len(engine.queries) - len(engine.finished)) or 0.2
    tree = write_tree(reasoning="steps: []\nsearch: {branches: 1}")
    tot(capsys, "eval", tree, questions(*(f"q{n},1" for n in range(6))), "--concurrency", 3)
    assert max(most) == 3


def test_after_a_failed_model_it_resumes_and_repeats_no_problem(script, capsys):
    def failing(prompt, seed):
        if prompt.startswith("c"):
            raise ModelError("the server has gone")
        return "1"

    script(Scripted(failing))
    tree = write_tree(reasoning="steps: []\nsearch: {branches: 1}")
    assert main(["eval", str(tree), questions("a,1", "b,1", "c,1"), "--concurrency", "1", "-q"]) == 3
    assert "tot resume" in capsys.readouterr().err
    engine = script(Scripted(lambda prompt, seed: "1"))
    assert tot(capsys, "resume", "last")["correct"] == 3
    assert engine.prompts() == ["c\nAnswer:"]
    Path("data.csv").write_text("arg,answer\nz,2\n")
    assert main(["resume", "last"]) == 2
    assert "has changed since this eval" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGKILL")
def test_after_kill_9_and_a_torn_line_every_problem_is_scored_once(capsys):
    command = [
        sys.executable,
        "-m",
        "tot_lang",
        "eval",
        "game24",
        puzzles(PUZZLES * 8),
        "--model",
        "random",
        "-q",
    ]
    with subprocess.Popen(command) as process:
        while not any(b'"scored"' in log.read_bytes() for log in Path().glob("runs/*/study.jsonl")):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
    (log,) = Path().glob("runs/*/study.jsonl")
    log.write_bytes(log.read_bytes() + b'{"type":"sco')
    assert tot(capsys, "resume", "last")["correct"] == 40
    assert sorted(one["number"] for one in records(log.parent, "scored")) == list(range(1, 49))


def test_text_stays_text_in_the_tables_and_the_page(script, capsys):
    texts = ["=1+1", "@SUM(A1)", "-2+3", "+cmd", "</td><script>alert(1)</script>"]
    script(Scripted(lambda prompt, seed: texts[int(prompt[0])]))
    tree = write_tree(reasoning="steps: [{}]\nsearch: {branches: 1}")
    tot(capsys, "eval", tree, questions("4,x", "0,x", "1,x", "2,x", "3,x"))
    report = Path(tot(capsys, "resample", "last", "--trials", 1)["report"])
    expected = [texts[4], *(f"'{text}" for text in texts[:4])]
    assert [row["answer"] for row in table(report.with_name("problems.csv"))] == expected
    assert [row["text"] for row in table(report.with_name("nodes.csv"))] == expected
    page = report.read_text("utf-8")
    assert "&lt;script&gt;alert" in page
    assert "<script" not in page


@pytest.mark.parametrize(
    ("line", "cause"),
    [("[1]", "study.jsonl:1: the study is damaged"), ('{"type":"study","format":99}', "upgrade")],
)
def test_a_damaged_or_newer_study_is_refused(line, cause, capsys):
    log = Path(
        tot(capsys, "eval", "game24", puzzles(["4 4 4 12"]), "--model", "random")["run"], "study.jsonl"
    )
    log.write_text(line + "\n" + log.read_text())
    assert main(["report", "last"]) == main(["resample", "last"]) == 2
    assert cause in capsys.readouterr().err
