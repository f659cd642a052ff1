import json
import shutil
from pathlib import Path

import pytest

from tests.release.record import PLACE
from tot_lang.cli.main import main

STORED = Path(__file__).with_name("stored")


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """The working folder of one who used the release. The release itself is gone from their disk."""
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    here = json.dumps(str(tmp_path))[1:-1]
    for file in tmp_path.rglob("*.json*"):
        file.write_bytes(file.read_bytes().replace(PLACE.encode(), here.encode()))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def tot(capsys):
    """Runs a command, which must not fail, and returns what it printed: parsed, if that is JSON."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert status in (0, 1), printed.err
        return json.loads(printed.out) if "--json" in arguments else printed.out

    return run
