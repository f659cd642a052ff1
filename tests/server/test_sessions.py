"""Creating, running, watching and deleting searches."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.scripted import Scripted
from tests.server.client import SESSIONS, Held, cause, connected, endless, nodes_of, selections
from tests.server.serving import PATIENCE
from tot_lang import ModelError, load
from tot_lang.store import read_tree_of


def logged(session):
    return [json.loads(line) for line in (folder(session) / "events.jsonl").read_bytes().splitlines()]


def folder(session):
    return Path("runs") / session.rpartition("/")[2]


def test_a_search_is_an_ordinary_run_with_the_answer_that_python_gives():
    with connected("random", ["game24"], max_expansions=500) as api:
        session = api.create("game24", {"numbers": "4 9 10 13"}, seed=3)
        found = api.idle(session)
    with load("game24", model="random", seed=3, runs=None) as solve:
        expected = solve("4 9 10 13")
    assert (found["state"], found["inputs"]) == ("finished", {"numbers": [4, 9, 10, 13], "target": 24})
    assert (found["result"]["answer"], found["result"]["status"]) == (expected.answer, "verified")
    assert found["candidates"][0]["node"] == found["result"]["node"]
    assert found["usage"]["calls"] == expected.usage.calls
    assert nodes_of(found).keys() == read_tree_of(folder(session)).nodes.keys()


def test_a_bare_problem_statement_is_an_open_question():
    with connected("random", ["game24", "open_question"]) as api:
        body = {"problem_context": {"problem_statement": "Why is the sky blue?"}, "max_expansions": 2}
        reply = api.post(SESSIONS, json=body)
        found = api.idle(reply.headers["location"])
    assert (found["tree"], found["inputs"]) == ("open_question", {"question": "Why is the sky blue?"})
    assert found["session_id"] == reply.json()["session_id"]
    assert len(found["nodes"]) > 1


def test_creating_answers_before_the_model_does():
    with connected(model := Held(), max_expansions=2) as api:
        session = api.create()
        assert model.asked.wait(PATIENCE)
        found = api.get(session).json()
        assert (found["state"], found["result"]) == ("running", None)
        assert api.get("/health").json() == {"status": "ok", "running": 1}
        assert api.post(f"{session}/run").status_code == 202
        assert "Pause it first" in cause(api.post(f"{session}/step"), 409)
        model.free.set()
        assert api.idle(session)["expansions"] == 2


def test_a_search_can_wait_to_be_stepped_and_run():
    with connected(model := Scripted(), max_expansions=5) as api:
        session = api.create(run_on_create=False)
        found = api.get(session).json()
        assert (found["state"], found["frontier"], model.queries) == ("paused", ["0"], [])
        for count in (1, 2):
            assert api.post(f"{session}/step").status_code == 202
            assert api.idle(session)["expansions"] == count
        assert sorted(api.get(session).json()["frontier"]) == ["0.1.1", "0.1.2", "0.2"]
        api.post(f"{session}/run")
        assert api.idle(session)["expansions"] == 5
        assert len(model.queries) == 10


def test_the_cap_holds_until_more_is_asked_for():
    with connected() as api:
        session = api.create(max_expansions=3)
        assert api.idle(session)["expansions"] == selections(logged(session)) == 3
        for command in ("run", "step"):
            assert "cap of 3 expansions" in cause(api.post(f"{session}/{command}"), 409)
        assert "at most 64" in cause(api.post(f"{session}/run", json={"expansions": 65}), 422)
        api.post(f"{session}/run", json={"expansions": 2})
        found = api.idle(session)
        assert (found["state"], found["expansions"], found["max_expansions"]) == ("paused", 5, 5)


def test_a_wide_search_stops_short_of_its_cap_and_says_what_it_needs():
    with connected(trees=[endless(width=2)]) as api:
        session = api.create(max_expansions=4)
        assert api.idle(session)["expansions"] == selections(logged(session)) == 3
        api.post(f"{session}/nodes/0/note", json={"text": "It is still at its cap."})
        assert '{"expansions": 2} or more' in cause(api.post(f"{session}/run"), 409)
        for command, expansions in (("run", 5), ("step", 7)):
            api.post(f"{session}/{command}", json={"expansions": 1})
            assert api.idle(session)["expansions"] == expansions


def test_pausing_stops_the_search_and_it_goes_on_as_if_it_had_not():
    with connected(Scripted(delay=lambda _: 0.005), max_expansions=100_000) as api:
        session = api.create()
        api.post(f"{session}/pause")
        api.post(f"{session}/run")
        with api.watching(session) as messages:
            next(data for _, _, data in messages if data.get("expansions", 0) > 1)
        paused = api.post(f"{session}/pause").json()
        assert (paused["state"], paused["events"]) == ("paused", len(logged(session)))
        api.post(f"{session}/run", json={"expansions": 2})
        found = api.idle(session)
        assert found["expansions"] == paused["expansions"] + 2
        assert api.idle(api.create(max_expansions=found["expansions"]))["nodes"] == found["nodes"]


def test_the_stream_is_the_log_and_can_be_rejoined():
    with connected(model := Held(), max_expansions=4) as api:
        session = api.create()
        with api.watching(session) as messages:
            before = [next(messages) for _ in range(2)]
        with api.watching(session, {"Last-Event-ID": "2"}, after=0) as messages:
            model.free.set()
            after = []
            while (message := next(messages))[2].get("result") is None:
                after.append(message)
        seen = [(number, data) for _, number, data in before + after if number]
        assert seen == list(enumerate(logged(session), 1))
        assert api.events(session, after=7) == dict(seen[7:])
        assert api.events(session, after=len(seen)) == {}
        assert "no event 9999" in cause(api.get(f"{session}/events?after=9999"), 422)


def test_deleting_stops_a_search_in_the_middle_of_a_call_and_tells_its_watchers():
    with connected(model := Held()) as api:
        kept, session = api.create(run_on_create=False), api.create()
        assert model.asked.wait(PATIENCE)
        assert [f"{SESSIONS}/{one['session_id']}" for one in api.get(SESSIONS).json()["sessions"]] == [
            session,
            kept,
        ]
        with api.watching(session) as messages:
            assert api.delete(session).status_code == 204
            assert list(messages)[-1][0] == "deleted"
        assert list(Path("runs").iterdir()) == [folder(kept)]
        assert api.get(session).status_code == 404
        assert api.get("/health").json()["running"] == 0


def test_a_failed_model_is_named_and_the_search_can_go_on():
    def fail(prompt, seed):
        raise ModelError("the model has melted")

    with connected(model := Scripted(fail), max_expansions=2) as api:
        session = api.create()
        found = api.idle(session)
        assert (found["state"], found["error"]) == ("failed", "the model has melted")
        assert cause(api.post(f"{session}/nodes/0/resample"), 502) == "the model has melted"
        model.write = Scripted().write
        api.post(f"{session}/run")
        found = api.idle(session)
        assert (found["state"], found["error"], found["expansions"]) == ("paused", None, 2)


def test_each_profile_has_its_own_model():
    models = {"small": Scripted(), "big": Scripted()}
    with connected(models=models, max_expansions=1) as api:
        assert api.get("/api/tot/profiles").json() == {"profiles": [{"name": "small"}, {"name": "big"}]}
        api.idle(api.create(inputs={"arg": "hard"}, profile="big"))
        api.idle(api.create(inputs={"arg": "easy"}))
    assert models["big"].prompts() == models["big"].prompts("hard") != []
    assert models["small"].prompts() == models["small"].prompts("easy") != []


def test_the_plain_chain_is_one_more_session_that_goes_with_its_original():
    with connected(max_expansions=3) as api:
        session = api.create()
        first, again = (api.post(f"{session}/plain").json() for _ in range(2))
        assert first["session_id"] == again["session_id"] == api.idle(session)["plain"]
        parents = [node.get("parent") for node in api.idle(f"{SESSIONS}/{first['session_id']}")["nodes"]]
        assert len(parents) == len(set(parents)) > 1
        api.delete(session)
        assert api.get(SESSIONS).json() == {"sessions": []}


def test_searches_at_once_are_limited_even_when_requests_race():
    with connected(model := Held(), max_concurrent=3, max_expansions=1) as api:
        waiting = api.create(run_on_create=False)
        body = {"tree": "endless", "inputs": {"arg": "x"}}
        with ThreadPoolExecutor(8) as pool:
            replies = list(pool.map(lambda _: api.post(SESSIONS, json=body), range(8)))
        assert sorted(reply.status_code for reply in replies) == [201] * 3 + [429] * 5
        assert len(list(Path("runs").iterdir())) == 4
        for command in ("run", "step", "nodes/0/resample"):
            assert "limit of 3 searches" in cause(api.post(f"{waiting}/{command}"), 429)
        model.free.set()
        api.idle(next(reply.headers["location"] for reply in replies if reply.is_success))
        assert api.post(f"{waiting}/run").status_code == 202


def test_code_that_blocks_its_loop_holds_up_neither_the_server_nor_other_searches():
    blocked, free = threading.Event(), threading.Event()

    def write(prompt, seed):
        if "stuck" in prompt:
            blocked.set()
            free.wait()
        return f"thought {seed}"

    with connected(Scripted(write), max_expansions=2) as api:
        try:
            stuck = api.create(inputs={"arg": "stuck"})
            assert blocked.wait(PATIENCE)
            assert api.idle(api.create())["expansions"] == 2
            assert api.get("/health").json()["running"] == 1
            assert api.get(stuck).json()["state"] == "running"
        finally:
            free.set()


@pytest.mark.parametrize("text", ["</script><b>bold</b>", "a\r\n\r\nid: 9\ndata: {}", "日本語 🌳 \0"])
def test_any_text_comes_back_as_it_was_sent(text):
    with connected(max_expansions=1) as api:
        session = api.create(inputs={"arg": text})
        assert api.idle(session)["inputs"] == api.events(session)[1]["inputs"] == {"arg": text}
        assert api.get(session).headers["content-type"] == "application/json"
