import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


def output_of(name, *arguments):
    command = [sys.executable, "-X", "utf8", EXAMPLES / name, *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout.splitlines()


def test_call_a_tree():
    statuses = [line.split()[0] for line in output_of("call_a_tree.py")]
    assert statuses == ["found", "verified", "verified", "no_answer", "verified"]


def test_many_at_once():
    assert output_of("many_at_once.py") == ["verified stopped by answer", "no_answer stopped by callback"]


@pytest.mark.model
def test_tree_from_dicts(small_model):
    assert output_of("tree_from_dicts.py", small_model)[0].split()[:2] in (
        ["verified", "7"],
        ["verified", "13"],
    )
