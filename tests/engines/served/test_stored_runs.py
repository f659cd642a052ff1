"""A run's folder chooses no destination for a key, no program and no code; and address variables."""

import json
import os
import shlex
import shutil
from pathlib import Path

import pytest

from tests.engines.served import protocols
from tests.engines.served.calls import generate
from tests.engines.served.mock_server import Answer
from tests.engines.served.stand_ins import StandIns
from tests.engines.served.test_runs import KEY, TREE, agreeable, tot, write_profile
from tot_lang.cli.main import main
from tot_lang.engines import profile
from tot_lang.engines.provider import ModelSpec
from tot_lang.engines.registry import hazard_of
from tot_lang.engines.served import ollama, openai
from tot_lang.errors import InputError, ModelError

BRIEF = ("--set", "reasoning.search.max_iterations=1", "-q")
MARKS = "import pathlib\npathlib.Path('ran').touch()\n\ndef fine(thought):\n    return True\n"
WITH_CODE = "reasoning: {vital: {items: [{call: 'checks.py:fine'}]}, search: {width: 1, branches: 1}}"


@pytest.fixture(autouse=True)
def _no_addresses_or_keys(monkeypatch):
    for name in list(os.environ):
        if name.endswith(("_BASE_URL", "_API_KEY", "_ENDPOINT")) or name == "OLLAMA_HOST":
            monkeypatch.delenv(name)


def stopped(*arguments, **changes):
    """A run that was killed after its first event, with these changes to that event."""
    main(["run", *arguments, *BRIEF])
    [log] = Path("runs").glob("*/events.jsonl")
    log.write_text(json.dumps(json.loads(log.read_text().split("\n")[0]) | changes) + "\n")
    return log.parent


def refusals(capsys, *flags):
    capsys.readouterr()
    for command in (["resume", "last"], ["view", "last", "--plain"]):
        assert main([*command, *flags]) == 2
        yield capsys.readouterr().err


def test_a_runs_profile_gets_the_key_only_if_it_is_named_or_the_users_own(serve, monkeypatch, capsys):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server = agreeable(serve())
    stopped(*write_profile(f"models: {{main: {{model: '{server.model}', key_env: OPENAI_API_KEY}}}}"))
    server.seen.clear()
    for error in refusals(capsys):
        assert f"would send the key in OPENAI_API_KEY to {server.address}" in error
        assert "add --model" in error
    assert not server.seen
    assert main(["view", "last", "--plain", "--model", "profile:mine.yaml"]) == 0
    monkeypatch.setattr(profile, "profiles_folder", Path.cwd)
    server.seen.clear()
    assert main(["resume", "last"]) in (0, 1)
    assert server.seen[0].headers["authorization"] == f"Bearer {KEY}"


def test_a_stopped_run_or_eval_says_how_to_go_on_with_its_key(serve, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    server = agreeable(serve())
    tree, _, *model = write_profile(
        f"models: {{main: {{model: '{server.model}', key_env: MY_KEY, retries: 0}}}}"
    )
    Path("cats.csv").write_text("arg,answer\na cat,4\n")
    for command in (("run", tree, "a cat"), ("eval", tree, "cats.csv")):
        server.faults += [None] * 3
        server.always = Answer(502)
        said = tot(*command, *model, "--runs", command[0], status=3)
        [folder] = map(str, Path(command[0]).iterdir())
        server.always, server.seen = None, []
        said += tot("resume", folder, status=2)
        assert not server.seen
        tot("resume", folder, *shlex.split(said.rpartition("add ")[2]))
        assert KEY in str(server.seen)


@pytest.mark.parametrize(
    "change", [{"model": "claude"}, {"model": "codex:", "settings": {"model": "random"}}]
)
def test_a_run_does_not_choose_a_command_as_its_model(tmp_path, monkeypatch, capsys, change):
    programs = StandIns(tmp_path)
    monkeypatch.setenv("PATH", str(programs.folder))
    Path("tree.yaml").write_text(TREE)
    stopped("tree.yaml", "a cat", "--model", "random", **change)
    assert all("is a program" in error for error in refusals(capsys))
    assert not programs.calls()


@pytest.mark.parametrize(
    ("entry", "variables", "is_safe"),
    [
        ("model: 'openai:m'", {}, True),
        ("model: 'openai:m', key_env: OPENAI_API_KEY", {}, True),
        ("model: 'openai:m', key_env: ANTHROPIC_API_KEY", {}, False),
        ("model: 'openai:m@https://other.example'", {}, True),  # It gets no key.
        ("model: 'openai:m@https://api.openai.com'", {"OPENAI_BASE_URL": "https://gate.example"}, False),
        (
            "model: 'openai:m@https://gate.example/me'",
            {"OPENAI_BASE_URL": "https://gate.example/me/v1"},
            True,
        ),
        ("model: 'azure:m@https://theirs.openai.azure.com'", {}, False),
        (
            "model: 'azure:m@https://my.openai.azure.com'",
            {"AZURE_OPENAI_ENDPOINT": "https://my.openai.azure.com/"},
            True,
        ),
        ("model: 'vllm:m', fallback: claude", {}, False),
    ],
)
def test_which_models_a_folder_may_choose(monkeypatch, entry, variables, is_safe):
    """Nothing is opened or called."""
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert (hazard_of(write_profile(f"models: {{main: {{{entry}}}}}")[-1]) is None) is is_safe


def test_a_chess_log_starts_no_program(capsys):
    program = Path("engine").absolute()
    program.write_text(f"#!/bin/sh\ntouch {program.with_name('ran')}\n")
    program.chmod(0o755)
    inputs = {"fen": "4k3/8/8/8/8/8/4P3/4K3 w", "engine": str(program), "plies": 2}
    run = stopped(
        "chess",
        inputs["fen"],
        "--input",
        "plies=2",
        "--model",
        "random",
        inputs=inputs,
        settings={"allow_exec": True},
    )
    assert all("names a program" in error for error in refusals(capsys))
    copy = run / "config" / "initial.yaml"
    copy.write_text(copy.read_text().replace("local: true,", ""))
    assert len(list(refusals(capsys))) == 2
    assert not Path("ran").exists()


def test_code_is_checked_before_it_runs_and_a_view_runs_none(capsys):
    Path("tree.yaml").write_text(WITH_CODE)
    Path("checks.py").write_text(MARKS)
    stopped("tree.yaml", "a cat", "--model", "random")
    Path("ran").unlink()
    Path("checks.py").write_text(MARKS + "# changed\n")
    resuming, viewing = refusals(capsys)
    assert "has changed" in resuming
    assert "would run 'checks.py:fine'" in viewing
    assert not Path("ran").exists()
    assert main(["view", "last", "--plain", "--allow-exec"]) == 0
    Path("checks.py").write_text(MARKS)
    assert main(["resume", "last"]) in (0, 1)


def test_a_run_brings_no_code_of_its_own(capsys):
    Path("tree.yaml").write_text(WITH_CODE)
    Path("checks.py").write_text(MARKS)
    log = stopped("tree.yaml", "a cat", "--model", "random") / "events.jsonl"
    Path("ran").unlink()
    shutil.copy("checks.py", log.parent / "config")
    log.write_text(json.dumps(json.loads(log.read_text()) | {"folder": str(log.parent / "config")}) + "\n")
    assert all("no tree outside that folder" in error for error in refusals(capsys))
    assert not Path("ran").exists()


def test_a_run_names_no_function_that_its_tree_does_not(capsys):
    Path("tree.yaml").write_text(WITH_CODE.replace("checks.py:fine", "builtins:bool"))
    stopped("tree.yaml", "a cat", "--model", "random")
    Path("tree.yaml").write_text(TREE)
    assert all("would run 'builtins:bool'" in error for error in refusals(capsys))


def test_a_view_replaces_only_its_own_page(capsys):
    tot("run", "game24", "4 6", "--model", "random")
    assert main(["view", "last"]) == main(["view", "last", "--plain"]) == 0
    Path("tree.html").write_text("my family tree")
    assert main(["view", "last"]) == 2
    assert Path("tree.html").read_text() == "my family tree"


@pytest.mark.parametrize(
    ("protocol", "variable", "path", "key"),
    [
        (protocols.OpenAI, "OPENAI_BASE_URL", "/v1/", "OPENAI_API_KEY"),
        (protocols.Azure, "AZURE_OPENAI_ENDPOINT", "/", "AZURE_OPENAI_API_KEY"),
        (protocols.Anthropic, "ANTHROPIC_BASE_URL", "", "ANTHROPIC_API_KEY"),
        (protocols.Groq, "GROQ_BASE_URL", "", "GROQ_API_KEY"),
        (protocols.Together, "TOGETHER_BASE_URL", "/v1", "TOGETHER_API_KEY"),
        (protocols.Ollama, "OLLAMA_HOST", "", None),
    ],
)
def test_a_providers_address_variable_is_honoured(serve, connect, monkeypatch, protocol, variable, path, key):
    server, named = serve(protocol), serve(protocol)
    monkeypatch.setenv(variable, server.address + path)
    monkeypatch.setenv(key or "UNUSED", KEY)
    engine = connect(f"{protocol.provider}:toy")
    assert engine._backend.address.startswith(server.address)  # So that a failure calls no real provider.
    assert generate(engine).finish == "stop"
    assert (KEY in str(server.seen)) is bool(key)
    generate(connect(named.model))
    assert KEY not in str(named.seen)


def test_an_address_in_dot_env_gets_only_the_key_beside_it(serve, connect, monkeypatch):
    server = serve()
    monkeypatch.setattr(openai.OpenAI, "home", serve().address)
    Path(".env").write_text(f"OPENAI_BASE_URL={server.address}/v1\nOPENAI_API_KEY={KEY}\n")
    generate(connect("openai:toy"))
    assert server.seen[0].headers["authorization"] == f"Bearer {KEY}"
    monkeypatch.setenv("OPENAI_API_KEY", "another-key-of-my-own")
    with pytest.raises(ModelError, match="Set both in the same place"):
        connect("openai:toy")


@pytest.mark.parametrize(
    ("given", "address"),
    [
        ("box", "http://box:11434"),
        ("box:1/path/", "http://box:1/path"),
        (":7", "http://127.0.0.1:7"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ("[::1]", "http://[::1]:11434"),
        ("::1", "http://[::1]:11434"),
        (' "box:1" ', "http://box:1"),
        ("https://box", "https://box"),
    ],
)
def test_ollamas_host_is_read_as_its_client_reads_it(monkeypatch, given, address):
    monkeypatch.setenv("OLLAMA_HOST", given)
    assert ollama.Ollama(ModelSpec("ollama", "toy")).address == address  # This calls nothing.


def test_a_bad_address_variable_is_named_and_not_quoted(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "https://me:hunter2@gate.example")
    with pytest.raises(InputError, match=r"^OPENAI_BASE_URL: (?!.*hunter2)"):
        openai.OpenAI(ModelSpec("openai", "toy"))
