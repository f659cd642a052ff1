"""The default token, private and damaged sessions, long bodies, and SIGTERM."""

import http.client
import json
import re
import stat
import sys
from pathlib import Path

import pytest

from tests.server.client import SESSIONS, Client, cause, connected, endless
from tests.server.serving import PATIENCE, TOKEN, tot_serve
from tot_lang.errors import InputError
from tot_lang.server import access_token
from tot_lang.server.record import Record

posix = pytest.mark.skipif(sys.platform == "win32", reason="it needs modes and signals")
SAYS_WHEN_CLOSED = """
import pathlib
from tot_lang.server.catalog import Catalog

Catalog.close = lambda self: pathlib.Path("closed").touch()
"""


@posix
def test_a_default_server_needs_its_printed_token_and_cleans_up_on_sigterm():
    tree = endless()
    with Path(tree, "checks.py").open("a") as checks:
        checks.write(SAYS_WHEN_CLOSED)
    with tot_serve(tree, "--model", "random", TOT_TOKEN="") as (process, address):
        token = re.fullmatch(rf"Open {address}/#token=(\w+)\n", process.stdout.readline())[1]
        with Client(address, token) as api, Client(address, "0" * 48) as stranger:
            session = api.create(run_on_create=False)
            assert "token" in cause(stranger.get(SESSIONS), 401)
            assert "token" in cause(stranger.delete(session), 401)
        process.terminate()
        assert process.wait(PATIENCE) == 0
    assert Path("closed").exists()
    assert access_token.kept_token() == token
    for file in (access_token.token_path(), *Path("runs").glob("*/session.json")):
        assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_a_weak_token_is_refused_with_its_place(monkeypatch):
    monkeypatch.setenv("TOT_TOKEN", "short")
    with pytest.raises(InputError, match="in TOT_TOKEN must be at least 16"):
        access_token.given_token()
    monkeypatch.setattr(access_token, "token_path", lambda: Path("token"))
    Path("token").touch()
    with pytest.raises(InputError, match="Delete the file"):
        access_token.kept_token()


def test_a_session_has_a_version_and_one_without_is_the_first():
    record = Record(tree="t", profile="p", max_expansions=1, seed=0)
    record.write(Path())
    written = json.loads(Path("session.json").read_text())
    assert written.pop("version") == 1
    Path("session.json").write_text(json.dumps(written))
    assert Record.read(Path()) == record
    Path("session.json").write_text(json.dumps(written | {"version": 2}))
    with pytest.raises(InputError, match="reads version 1"):
        Record.read(Path())


DAMAGE = [
    ("session.json", r'Z"', '"'),
    ("session.json", r"(?s).+", "[]"),
    ("events.jsonl", r'"inputs":\{[^}]*\}', '"inputs":3'),
    ("events.jsonl", r'"nodes":\["0"\]', '"nodes":null'),
    ("events.jsonl", r'"status":"\w+"', '"status":"odd"'),
    ("events.jsonl", r'"stopped_by":"\w+"', '"stopped_by":[]'),
    ("events.jsonl", r'\{"type":"finished".*', '{"type":"finished"}'),
    ("events.jsonl", r'\{"type":"finished".*', '{"type":"finished","a":' + "[" * 100_000),
]


def test_no_damage_to_one_session_hides_the_others():
    with connected(max_expansions=1) as api:
        sound, *others = (api.idle(api.create())["session_id"] for _ in range(len(DAMAGE) + 1))
    for name, (file, old, new) in zip(others, DAMAGE, strict=True):
        damaged, count = re.subn(old, new, Path("runs", name, file).read_text())
        assert count, old
        Path("runs", name, file).write_text(damaged)
    with connected() as api:
        assert [one["session_id"] for one in api.get(SESSIONS).json()["sessions"]] == [sound]
        for name, (file, *_) in zip(others, DAMAGE, strict=True):
            assert cause(api.get(f"{SESSIONS}/{name}"), 404 if file == "session.json" else 422)


@pytest.mark.parametrize(("token", "status"), [(TOKEN, 413), ("wrong", 401)])
def test_a_client_that_sends_all_before_it_reads_is_told_why_it_is_refused(token, status):
    megabyte = b" " * 1_000_000
    with connected() as api:
        for body in (megabyte * 30, iter([megabyte] * 30)):
            connection = http.client.HTTPConnection(api.base_url.host, api.base_url.port, timeout=PATIENCE)
            connection.request(
                "POST", SESSIONS, body, {"Authorization": f"Bearer {token}", "Connection": "close"}
            )
            with connection.getresponse() as reply:
                assert (reply.status, list(json.load(reply))) == (status, ["detail"])
