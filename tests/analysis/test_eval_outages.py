"""An outage is never a wrong answer, and resuming neither repeats nor miscounts."""

from pathlib import Path

import pytest

from tests.analysis.studies import records, tot
from tests.engines.served.mock_server import Answer, MockServer
from tests.engines.served.protocols import OpenAI
from tests.scripted import Scripted, write_tree
from tot_lang.cli.main import main
from tot_lang.errors import ModelError

TWO_CALLS = "steps: [{}]\nsearch: {branches: 1}"


def failing_at(prompt_start):
    def write(prompt, seed):
        if prompt.startswith(prompt_start):
            raise ModelError("502")
        return "1"

    return Scripted(write)


def start(*flags, initial="inputs: {n: int}"):
    Path("data.csv").write_text("n,answer\n7,1\n8,1\n9,1\n")
    tree = write_tree(initial=initial, reasoning=TWO_CALLS)
    return main(["eval", str(tree), "data.csv", "--concurrency", "1", "-q", *flags])


def test_a_problem_goes_on_in_its_own_folder_and_repeats_no_call(script, capsys):
    script(failing_at("8\n1"))
    assert start() == 3
    assert "2 of 3 are still to do" in capsys.readouterr().err
    engine = script(Scripted(lambda prompt, seed: "1"))
    found = tot(capsys, "resume", "last")
    assert (found["correct"], found["undone"]) == (3, 0)
    assert engine.prompts() == ["8\n1\nAnswer:", "9\n", "9\n1\nAnswer:"]
    assert sorted(Path(found["run"], "runs").iterdir()) == sorted(Path(p["run"]) for p in found["problems"])


def test_a_repeated_line_counts_once(script, capsys):
    script(failing_at("8"))
    start()
    (log,) = Path().glob("runs/*/study.jsonl")
    log.write_text(log.read_text() * 2)
    script(Scripted(lambda prompt, seed: "1"))
    found = tot(capsys, "resume", "last")
    assert (found["n"], found["correct"], len(found["problems"])) == (3, 3, 3)


def test_another_model_cannot_finish_an_eval(script, capsys):
    script(failing_at("8"))
    start()
    assert main(["resume", "last", "--model", "random"]) == 2
    assert "another model's answers" in capsys.readouterr().err
    assert len(records(*Path().glob("runs/*"), "scored")) == 1


def test_a_memory_that_breaks_leaves_problems_undone_until_it_is_restored(script, capsys):
    memory = Path("memory.sqlite")

    def damaging(prompt, seed):
        memory.write_bytes(b"not a database" * 100)
        return "1"

    script(Scripted(damaging))
    assert start("--memory", str(memory)) != 0
    assert len(records(*Path().glob("runs/*"), "scored")) == 1
    memory.unlink()
    script(Scripted(lambda prompt, seed: "1"))
    found = tot(capsys, "resume", "last")
    assert (found["correct"], found["refused"]) == (3, 0)


@pytest.mark.parametrize("status", [429, 502])
def test_a_server_that_fails_until_the_seconds_run_out_scores_nothing(status, capsys):
    server = MockServer(OpenAI())
    server.always = Answer(status, "", {"Retry-After": "30"})
    try:
        assert start("--model", server.model, "--set", "reasoning.budget.seconds=1") == 3
        assert records(*Path().glob("runs/*"), "scored") == []
        server.always = None
        found = tot(capsys, "resume", "last", "--model", server.model)
    finally:
        server.stop()
    assert (found["n"], len(list(Path(found["run"], "runs").iterdir()))) == (3, 3)
