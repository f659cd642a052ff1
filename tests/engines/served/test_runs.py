"""Whole runs through the command line."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.engines.served import protocols
from tests.engines.served.mock_server import DROP, HANG, Answer
from tests.engines.served.servers import free_port, llama_server, wait_until

TOT = [sys.executable, "-m", "tot_lang"]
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
    done = subprocess.run([*TOT, *arguments, "--json", "-q"], capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stderr
    return done.stderr if status else json.loads(done.stdout)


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
    assert notices.count("took over") == notices.count("checked and retried") == 1
    assert KEY not in stored() + json.dumps(result)


@pytest.mark.parametrize(
    ("fault", "words"),
    [(Answer(429), "HTTP 429"), (Answer(200, "{"), "broken JSON"), (DROP, "broke off"), (HANG, "within 1 s")],
)
def test_a_run_stopped_by_its_server_resumes_without_asking_again(serve, fault, words):
    server = agreeable(serve())
    run = write_profile(
        f"models:\n  main: {{model: '{server.model}', retries: 0, timeout: 1, concurrency: 1}}"
    )
    server.faults += [None] * 3
    server.always = fault
    error = tot("run", *run, status=3)
    assert server.model in error
    assert words in error
    assert len(calls_logged()) == 3
    answered = [seen.body for seen in server.seen[:3]]

    server.always, server.seen = None, []
    assert tot("resume", str(next(Path("runs").iterdir())))["answer"].isdigit()
    assert not [seen for seen in server.seen if seen.body in answered]


@pytest.mark.model
def test_shipped_trees_run_on_llama_server_and_outlive_it(small_model, tmp_path):
    port = free_port()
    model = ("--model", f"llama-server:http://127.0.0.1:{port}")
    with llama_server(small_model, tmp_path, port=port) as (address, process):
        with subprocess.Popen(
            [*TOT, "run", "game24", "1 2 3 4", *model, "-q"], stderr=subprocess.PIPE
        ) as run:
            wait_until(calls_logged, 90)
            process.kill()
            assert address in run.communicate(timeout=60)[1].decode()
        assert run.returncode == 3
    before = calls_logged()

    with llama_server(small_model, tmp_path, port=port):
        assert tot("resume", str(next(Path("runs").iterdir())))["status"] == "verified"
        after = calls_logged()
        assert after[: len(before)] == before
        assert len(set(after)) == len(after) > len(before)

        result = tot("run", "word_problem", "Ann has 3 apples and buys 4 more. How many has she now?", *model)
        assert (result["answer"], result["status"], result["notices"]) == (7, "unverified", [])
