"""Whole runs through the command line."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from tests.engines.served import protocols
from tests.engines.served.mock_server import DROP, HANG, Answer
from tests.engines.served.servers import free_port, llama_server
from tot_lang import load
from tot_lang.cli.main import main
from tot_lang.errors import ModelError
from tot_lang.events import Called

KEY = "made-up-0123456789-secret"
TREE = """
initial: {prompt: "Count the legs of ${arg}."}
reasoning:
  graded: {items: [The count is right.]}
  stopping: {suffix: "Is it done?"}
  search: {width: 1, branches: 2, max_iterations: 2}
answer:
  conclusion: {regex: '[0-9]'}
  validation: {items: [{ask: "Is that so?", expect: yes}]}
"""


def tot(*arguments, status=0):
    """The JSON that the command printed, or its error."""
    with redirect_stdout(io.StringIO()) as output, redirect_stderr(io.StringIO()) as errors:
        assert main([*arguments, "--json"]) == status, errors.getvalue()
    return errors.getvalue() if status else json.loads(output.getvalue())


def stored():
    return "".join(path.read_text(errors="replace") for path in Path("runs").rglob("*") if path.is_file())


def calls_logged():
    """The key of each model call, in the order of the log."""
    lines = [line for log in Path("runs").glob("*/events.jsonl") for line in log.read_text().split("\n")[:-1]]
    return [event["key"] for event in map(json.loads, lines) if "requested" in event and "key" in event]


def agreeable(server):
    server.protocol.model.first_tokens = lambda prompt: {"Yes": 0.5, "9": 0.5}
    return server


def write_profile(text):
    Path("tree.yaml").write_text(TREE)
    Path("mine.yaml").write_text(f"version: 1\ndefault: main\n{text}")
    return ("tree.yaml", "a cat", "--model", "profile:mine.yaml")


def test_a_result_tells_of_roles_costs_emulation_and_fallback_but_not_of_the_key(serve, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    writer, down, judge = serve(), serve(), agreeable(serve(protocols.Ollama))
    down.always = Answer(503, KEY)
    run = write_profile(f"""
roles: {{evaluate: down, review: down}}
models:
  main: {{model: "{writer.model}", key_env: MY_KEY, price: {{input: 1, output: 2}}}}
  down: {{model: "{down.model}", key_env: MY_KEY, retries: 0, fallback: "{judge.model}"}}
""")
    result = tot("run", *run)
    usage, notices = result["usage"], "\n".join(result["notices"])
    assert usage["by_model"].keys() == {writer.model, judge.model}
    assert usage["cost"] == usage["by_role"]["generate"]["cost"] > 0
    assert usage["by_role"]["review"]["cost"] is None
    assert sum(phase["cost"] or 0 for phase in usage["by_phase"].values()) == pytest.approx(usage["cost"])
    assert len(usage["by_phase"]) > 1
    assert notices.count("took over") == notices.count("checked and retried") == 1
    assert KEY not in stored() + json.dumps(result)


def test_a_password_in_the_models_name_is_refused_before_anything_is_stored(serve):
    model = serve().model.replace("//", "//me:hunter2@")
    assert "hunter2" not in tot("run", "game24", "2 3 4", "--model", model, status=2)
    assert not Path("runs").exists()


def test_a_phase_of_32_calls_overlaps_them_up_to_the_limit(serve):
    server = agreeable(serve())
    server.delay, server.quorum = 0.2, 12
    run = write_profile(f"models: {{main: {{model: '{server.model}', concurrency: 12}}}}")
    result = tot("run", *run, "--set", "reasoning.search.branches=32")
    assert result["usage"]["by_phase"]["generate"]["calls"] >= 32
    assert server.most_in_flight == 12


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        *((Answer(status), f"HTTP {status}") for status in (429, 500, 503)),
        (Answer(200, "{"), "broken JSON"),
        (DROP, "broke off"),
        (HANG, "within 0.3 s"),
    ],
)
def test_a_run_stopped_by_its_server_resumes_and_loses_nothing(serve, monkeypatch, fault, words):
    server = agreeable(serve())

    def with_timeout(seconds):
        options = f"retries: 1, timeout: {seconds}, concurrency: 1"
        return write_profile(f"models: {{main: {{model: '{server.model}', {options}}}}}")

    unbroken = tot("run", *with_timeout(60), "--runs", "elsewhere")
    server.seen, server.always = [], DROP if fault == HANG else fault
    server.faults += [None] * 3
    error = tot("run", *with_timeout(60), status=3)
    [run] = map(str, Path("runs").absolute().iterdir())
    if fault == HANG:  # Apart, since on a busy machine a short timeout would also end a healthy call.
        server.always = HANG
        with_timeout(0.3)
        error = tot("resume", run, status=3)
    assert server.model in error
    assert words in error
    assert len(calls_logged()) == 3
    answered = [seen.body for seen in server.seen[:3]]

    server.always, server.seen = None, []
    with_timeout(60)
    monkeypatch.chdir("elsewhere")
    resumed = tot("resume", run)
    assert not [seen for seen in server.seen if seen.body in answered]
    for result in (unbroken, resumed):
        del result["run"], result["usage"]["seconds"]
    assert resumed == unbroken


@pytest.mark.model
def test_shipped_trees_run_on_llama_server_and_outlive_it(small_model, tmp_path):
    port = free_port()
    model = f"llama-server:http://127.0.0.1:{port}"
    with llama_server(small_model, tmp_path, port=port) as (address, process):

        def kill_after_a_call(event):
            if isinstance(event, Called):
                process.kill()
                process.wait()

        solve = load("game24", model=model, on_event=kill_after_a_call)
        with solve, pytest.raises(ModelError, match=f"{address} cannot be reached"):
            solve("1 2 3 4")
    before = calls_logged()

    with llama_server(small_model, tmp_path, port=port):
        assert tot("resume", "last")["status"] == "verified"
        after = calls_logged()
        assert after[: len(before)] == before
        assert len(set(after)) == len(after) > len(before) > 0

        run = ("run", "word_problem", "Ann has 12 apples. She eats 5. How many apples are left?")
        result = tot(*run, "--model", model)
    embedded = tot(*run, "--model", str(small_model), "--threads", "1")
    assert (result["answer"], result["status"], result["notices"]) == (embedded["answer"], "unverified", [])
    assert result["usage"]["tokens_evaluated"] > 0


@pytest.mark.parametrize("status", [429, 502])
def test_an_outage_that_outlasts_the_seconds_is_no_budgets_end(serve, status):
    server = agreeable(serve())
    server.always = Answer(status, "", {"Retry-After": "100"})
    run = write_profile(f"models: {{main: {{model: '{server.model}'}}}}")
    assert f"HTTP {status}" in tot("run", *run, "--set", "reasoning.budget.seconds=1.5", status=3)
