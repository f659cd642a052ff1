"""What a request may name and send, and who may send it."""

import re
import sys
from pathlib import Path

import pytest

from tests.server.client import SESSIONS, cause, connected, endless
from tot_lang.cli.main import main
from tot_lang.server.guard import MAX_BODY_BYTES

TOKEN = "0123456789abcdef"
TYPED = """
    inputs:
      count: {type: int, description: How many.}
      data: {type: json, default: null}
      file: {type: str, default: here.txt, local: true}
    prompt: ${count} ${data} ${file}
"""
GOOD = {"tree": "typed", "inputs": {"count": 1}, "run_on_create": False}
BAD_BODIES = [
    ({}, "give tree and inputs, or problem_context"),
    ([], "body: Input should be a valid dictionary"),
    ({"problem_context": {}}, "problem_context.problem_statement: Field required"),
    ({"problem_context": {"problem_statement": " "}}, "problem_context.problem_statement"),
    ({"problem_context": {"problem_statement": "Why?"}}, "no tree named 'open_question' is offered"),
    (GOOD | {"problem_context": {"problem_statement": "2"}}, "'count' is given twice"),
    (GOOD | {"tree": "typd"}, "Did you mean 'typed'?"),
    (GOOD | {"tree": "./other"}, "no tree named './other' is offered"),
    (GOOD | {"tree": "other"}, "no tree named 'other' is offered"),
    (GOOD | {"tree": "game24"}, "no tree named 'game24' is offered"),
    (GOOD | {"tree": {"initial": {"prepare": "checks.py:run"}}}, "tree: Input should be a valid string"),
    (GOOD | {"profile": "random"}, "no profile named 'random' is offered"),
    (GOOD | {"profile": "profile:work.yaml"}, "no profile named"),
    (GOOD | {"model": "random"}, "model: Extra inputs are not permitted"),
    (GOOD | {"overrides": {"initial.prepare": "checks.py:run"}}, "overrides: Extra inputs"),
    (GOOD | {"inputs": {}}, "missing input: count (int)"),
    (GOOD | {"inputs": {"count": "many"}}, "'count' should be a whole number, not 'many'"),
    (GOOD | {"inputs": {"count": 1, "cont": 1}}, "no input 'cont'"),
    (GOOD | {"inputs": {"count": 1, "file": "there.txt"}}, "'file' is local"),
    (GOOD | {"max_expansions": 0}, "max_expansions: Input should be greater"),
    (GOOD | {"max_expansions": 65}, "allows at most 64"),
    (GOOD | {"run_on_create": "perhaps"}, "run_on_create: Input should be a valid boolean"),
]
BAD_BYTES = [
    (b"", "body: Field required"),
    (b'{"tree": ', "not JSON: Expecting value at character 9"),
    (b'{"tree": "\xff"}', "not JSON"),
    (b"[" * 200_000, "not JSON"),
    (b'{"tree": "typed", "inputs": {"\\ud800": 1}}', "input"),
    (b'{"tree": "typed", "inputs": {"count": NaN}}', "should be a whole number"),
    (b'{"tree": "typed", "inputs": {"count": 1, "data": [NaN]}}', "'data' should be JSON"),
]


@pytest.fixture
def api():
    with connected(trees=[endless("typed", TYPED)]) as api:
        yield api


def test_trees_are_listed_without_their_local_inputs_which_keep_their_defaults(api):
    (tree,) = api.get("/api/tot/trees").json()["trees"]
    assert tree["inputs"] == [
        {"name": "count", "type": "int", "required": True, "default": None, "description": "How many."},
        {"name": "data", "type": "json", "required": False, "default": None, "description": ""},
    ]
    assert api.post(SESSIONS, json=GOOD).json()["inputs"] == {"count": 1, "data": None, "file": "here.txt"}


def test_a_bad_body_is_refused_with_its_cause_and_leaves_nothing(api):
    endless("other")
    for body, expected in BAD_BODIES:
        assert expected in cause(api.post(SESSIONS, json=body), 422)
    for content, expected in BAD_BYTES:
        reply = api.post(SESSIONS, content=content, headers={"Content-Type": "application/json"})
        assert expected in cause(reply, 422)
    assert "Content-Type: application/json" in cause(api.post(SESSIONS, data={"tree": "typed"}), 422)
    assert not list(Path().glob("runs/*"))
    assert api.get("/health").json()["running"] == 0


def test_an_input_that_the_world_refuses_leaves_nothing():
    with connected(trees=["game24"]) as api:
        assert "number" in cause(api.post(SESSIONS, json={"tree": "game24", "inputs": {"numbers": []}}), 422)
        assert not list(Path().glob("runs/*"))


def test_every_route_of_an_unknown_session_is_not_found(api):
    paths = api.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path in paths if "{session_id}" in path for method in paths[path]]
    assert len(routes) == 12
    for method, path in routes:
        reply = api.request(method, path.format(session_id="nobody", node="0"), json={"text": "x"})
        assert cause(reply, 404) == "there is no session 'nobody'"
    assert cause(api.get("/api/nothing"), 404) == "not found: GET /api/nothing"


def test_a_long_body_is_refused_whether_or_not_it_declares_its_length(api):
    spaces = b" " * (MAX_BODY_BYTES + 1)
    for content in (spaces, iter([spaces[:500_000], spaces[500_000:]])):
        assert "longer than 1,000,000 bytes" in cause(api.post(SESSIONS, content=content), 413)


def test_the_page_and_the_reference_need_no_other_host(api):
    page, reference = api.get("/"), api.get("/docs").text
    assert page.headers["content-type"].startswith("text/html")
    assert page.headers["content-security-policy"] == "frame-ancestors 'none'"
    assert "//" not in reference
    for path in api.get("/openapi.json").json()["paths"]:
        assert path in reference
    assert set(re.findall(r'href="#(\w+)"', reference)) == set(re.findall(r'id="(\w+)"', reference))


def test_the_origin_is_checked(api):
    """Only the headers name other hosts: every request goes to the test's own server."""
    own = str(api.base_url).rstrip("/")
    for origin in ("http://other.example", "null", "http://127.0.0.1:1", f"{own}.other.example"):
        assert "Origin" in cause(api.post(SESSIONS, json=GOOD, headers={"Origin": origin}), 403)
    assert api.get(SESSIONS).json() == {"sessions": []}
    assert api.post(SESSIONS, json=GOOD, headers={"Origin": own}).status_code == 201


def test_a_token_is_needed_for_all_but_the_pages():
    with connected(token=TOKEN) as api:
        for given in (b"", b"Bearer", b"Bearer wrong", b"Bearer \xe9", b"Basic " + TOKEN.encode()):
            for path in (SESSIONS, "/health", "/api/tot/trees", f"{SESSIONS}/nobody/events"):
                assert "token" in cause(api.get(path, headers={"Authorization": given}), 401)
        assert TOKEN not in api.get("/").raise_for_status().text
        api.headers.update({"Authorization": f"Bearer {TOKEN}", "Host": "box.example"})
        assert api.get(SESSIONS, headers={"Origin": "https://box.example"}).status_code == 200
        assert api.get(SESSIONS, headers={"Origin": "https://other.example"}).status_code == 403


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["runs_code"], "runs_code cannot be offered: it runs commands or code"),
        (["needs_file"], "no request may set its local input 'file'"),
        (["game24", "game24"], "two trees are named game24"),
        (["--profile", "random"], "--profile takes NAME=VALUE"),
        (["--profile", "default=random"], "a name of its own"),
    ],
)
def test_the_command_refuses_before_it_listens(arguments, expected, capsys, monkeypatch):
    monkeypatch.delenv("TOT_TOKEN", raising=False)
    monkeypatch.setattr("tot_lang.server.serving._bound", lambda *_: pytest.fail("it was about to listen"))
    endless("runs_code", "executes: true")
    endless("needs_file", "inputs: {file: {type: str, local: true}}")
    assert main(["serve", *arguments, "--model", "random"]) == 2
    assert expected in capsys.readouterr().err


def test_a_port_in_use_is_named(api, capsys, monkeypatch):
    monkeypatch.setattr(sys, "setswitchinterval", lambda _: None)
    assert main(["serve", "typed", "--model", "random", "--port", str(api.base_url.port)]) == 2
    assert f"cannot listen on 127.0.0.1:{api.base_url.port}" in capsys.readouterr().err


def test_a_missing_extra_names_its_command(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert main(["serve"]) == 2
    assert 'pip install "tot_lang[serve]"' in capsys.readouterr().err
