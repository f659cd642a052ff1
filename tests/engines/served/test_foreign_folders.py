"""Somebody else's folder chooses no address and none of the user's files. The user's own needs no flag."""

import json
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.engines.served.mock_server import Answer
from tests.engines.served.test_runs import tot
from tests.scripted import write_tree
from tot_lang.cli.main import main
from tot_lang.memory import Memory

TWO_CALLS = "steps: [{}]\nsearch: {branches: 1}"
PROVES = "def proves(answer):\n    return True\n"


@pytest.fixture
def server(serve):
    Path("data.csv").write_text("arg,answer\ncat,4\n")
    Path("shots.csv").write_text("arg,answer\nspider,8\n")
    server = serve()
    server.protocol.model.usual = "4"
    return server


@pytest.fixture
def stranger(tmp_path):
    @contextmanager
    def as_somebody_else():
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("XDG_STATE_HOME", str(tmp_path / "theirs"))
            yield

    return as_somebody_else


def stopped(server, *command):
    server.always = Answer(404)
    tot(*command, "--model", server.model, status=3)
    server.always, server.seen = None, []
    [folder] = Path("runs").iterdir()
    return folder


@pytest.mark.parametrize("command", [("run", "cat"), ("eval", "data.csv")])
def test_an_address_without_a_key_is_the_users_to_choose(server, stranger, command):
    tree = str(write_tree(reasoning=TWO_CALLS))
    with stranger():
        stopped(server, command[0], tree, command[1])
    said = tot("resume", "last", status=2)
    assert f"its prompts would go to {server.address}" in said and "add --model" in said
    assert not server.seen
    tot("resume", "last", "--model", server.model)


@pytest.mark.parametrize("command", [("run", "cat"), ("eval", "data.csv")])
def test_ones_own_folder_needs_no_flag_until_its_address_is_changed(server, serve, command):
    tree, other = str(write_tree(reasoning=TWO_CALLS)), serve()
    more = ("--memory", "memory.sqlite", "--set", "initial.examples={from: ../shots.csv}")
    [log] = stopped(server, command[0], tree, command[1], *more).glob("*.jsonl")
    log.write_text((own := log.read_text()).replace(server.address, other.address))
    assert other.address in tot("resume", "last", status=2)
    log.write_text(own)
    tot("resume", "last")
    assert "spider" in str(server.seen) and not other.seen


def test_an_eval_recalls_from_no_memory_of_its_own_choice(server, stranger):
    with stranger():
        stopped(server, "eval", str(write_tree(reasoning=TWO_CALLS)), "data.csv", "--memory", "mine.sqlite")
    assert "mine.sqlite" in tot("resume", "last", "--model", server.model, status=2)
    assert not server.seen
    tot("resume", "last", "--model", server.model, "--allow-exec")


@pytest.mark.parametrize("is_own", [True, False])
def test_only_ones_own_run_adds_to_the_memory(server, stranger, is_own):
    checked = "validation: {items: [{call: 'checks.py:proves', proves: true}]}"
    command = ("run", str(write_tree(reasoning=TWO_CALLS, answer=checked, checks=PROVES)), "cat")
    with stranger():
        stopped(server, *command, "--memory", "mine.sqlite")
        result = tot("resume", "last") if is_own else None
    result = result or tot("resume", "last", "--model", server.model)
    assert result["status"] == "verified"
    assert len(list(Memory("mine.sqlite").entries())) == is_own
    assert ("not remembered" in str(result["notices"])) is not is_own


def test_a_folder_reads_only_the_files_that_its_tree_names(server, stranger, capsys):
    tree = write_tree(initial="examples: {from: ../data.csv}", reasoning=TWO_CALLS)
    with stranger():
        log = stopped(server, "run", str(tree), "dog") / "events.jsonl"
    first = json.loads(log.read_text().split("\n")[0])
    log.write_text(json.dumps(first | {"overrides": {"initial.examples": {"from": "../shots.csv"}}}) + "\n")
    assert main(["view", "last", "--plain", "--model", server.model]) == 2
    assert "would read '../shots.csv'" in capsys.readouterr().err
    assert not server.seen
    log.write_text(json.dumps(first) + "\n")
    tot("resume", "last", "--model", server.model)


def test_a_local_input_of_any_tree_is_the_users_to_choose(server, stranger):
    tree = write_tree(initial="inputs: {path: {type: str, local: true}}", reasoning=TWO_CALLS)
    with stranger():
        stopped(server, "run", str(tree), "diary.txt")
    assert "path is 'diary.txt'" in tot("resume", "last", "--model", server.model, status=2)
    with stranger():
        tot("resume", "last")
