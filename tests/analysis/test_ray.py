"""A real Ray cluster of two workers, on loopback."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.analysis.studies import records, tot
from tests.scripted import write_tree
from tot_lang.cli.main import main

# With the first, Ray takes the loopback address for its own, and does not look for another.
LOCAL = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
HEAD = """
import sys, ray
from unittest.mock import patch

# Even with the dashboard and usage statistics off, that process asks the clouds' metadata addresses.
with patch("ray._private.node.Node.start_api_server"):
    started = ray.init(
        address="local", num_cpus=2, num_gpus=0, resources={"TPU": 0}, include_dashboard=False,
        _node_ip_address="127.0.0.1", object_store_memory=100_000_000,
    )
print(started.address_info["gcs_address"], flush=True)
sys.stdin.read()
"""
CHECKS = """
import os, signal, time
from pathlib import Path

NOTES = Path({notes!r})

def derive(number):
    (NOTES / f"pid-{{os.getpid()}}").touch()
    if number == 3 and (NOTES / "armed").exists():
        (NOTES / "armed").unlink()
        os.kill(os.getpid(), signal.SIGKILL)
    for _ in range(600):  # So that one worker cannot finish it all before the other has started.
        if len(list(NOTES.glob("pid-*"))) > 1 or not (NOTES / "cluster").exists():
            break
        time.sleep(0.1)
    return {{}}
"""


def environment():
    """Ray writes a token into the home folder."""
    return os.environ | LOCAL | {"HOME": str(Path.cwd())}


@pytest.fixture
def cluster():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HEAD], env=environment(), text=True, **pipes) as head:
        address = head.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        yield address


def on_ray(address, *arguments):
    command = [sys.executable, "-m", "tot_lang", *map(str, arguments), "--ray", address, "--json", "-q"]
    return json.loads(
        subprocess.run(command, env=environment(), stdout=subprocess.PIPE, check=True, timeout=240).stdout
    )


def test_a_killed_worker_loses_and_repeats_no_result(cluster, tmp_path, capsys):
    tree = write_tree(
        initial="inputs: {number: int}\nprepare: checks.py:derive",
        reasoning="steps: [{choice: [a, b, c]}, {choice: [d, e, f]}]\nsearch: {branches: 2}",
        answer="conclusion: {choice: ['1', '2']}",
        checks=CHECKS.format(notes=str(tmp_path)),
    )
    Path("data.csv").write_text("number,answer\n" + "".join(f"{n},1\n" for n in range(1, 7)))
    evaluate = ["eval", tree, "data.csv", "--model", "random"]
    for name in ("armed", "cluster"):
        Path(name).touch()
    spread = on_ray(cluster, *evaluate)
    assert not Path("armed").exists()
    assert len(list(Path().glob("pid-*"))) >= 2
    assert sorted(one["number"] for one in records(spread["run"], "scored")) == [1, 2, 3, 4, 5, 6]
    assert len(list(Path(spread["run"], "runs").iterdir())) == 6

    Path("armed").touch()
    nodes = on_ray(cluster, "resample", spread["run"], "--trials", 3, "--depths", 1)["nodes"]
    trials = [(one["key"], one["index"]) for one in records(spread["run"], "trial")]
    assert (len(nodes), len(trials), len(set(trials)), Path("armed").exists()) == (12, 36, 36, False)

    alone = tot(capsys, *evaluate)
    assert [one["answer"] for one in alone["problems"]] == [one["answer"] for one in spread["problems"]]


def test_an_address_where_nothing_listens_is_a_clear_error(capsys):
    Path("data.csv").write_text("numbers,answer\n4 6,-\n")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert main(["eval", "game24", "data.csv", "--model", "random", "--ray", address]) == 3
    assert f"cannot reach the Ray cluster at {address}" in capsys.readouterr().err
    assert main(["eval", "game24", "data.csv", "--model", "random", "--ray", "nowhere"]) == 2


def test_ray_is_told_not_to_upload_the_working_folder():
    Path("data.csv").write_text("numbers,answer\n4 6,-\n")
    program = """
from tot_lang.cli.main import main
main(["eval", "game24", "data.csv", "--model", "random", "--ray", "nowhere"])
from ray._private.ray_constants import RAY_ENABLE_UV_RUN_RUNTIME_ENV
print(RAY_ENABLE_UV_RUN_RUNTIME_ENV)
"""
    ended = subprocess.run(
        [sys.executable, "-c", program], env=environment(), capture_output=True, check=True
    )
    assert ended.stdout.split() == [b"False"]


def test_a_tuning_sends_its_learned_files_to_the_workers(cluster):
    tree = write_tree(reasoning="steps: []", answer="conclusion: {choice: [odd, even]}")
    rows = (f"row {n} {'alone' if n % 2 else 'in pairs'},{'odd' if n % 2 else 'even'}\n" for n in range(24))
    Path("data.csv").write_text("arg,answer\n" + "".join(rows))
    tuned = on_ray(cluster, "tune", tree, "data.csv", "-o", "new", "--model", "random")
    assert (tuned["after"]["correct"], tuned["after"]["n"], tuned["tried"][0]["rows"]) == (6, 6, 18)
    assert Path("new/judge.safetensors").is_file()
