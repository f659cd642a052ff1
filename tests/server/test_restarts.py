"""What outlives the server."""

import signal
from pathlib import Path

from tests.server.client import SESSIONS, Client, Held, cause, connected, endless, nodes_of
from tests.server.serving import PATIENCE, tot_serve


def test_kill_9_loses_no_acknowledged_event_or_edit():
    arguments = (endless(), "--model", "random", "--max-expansions", 40_000)
    with tot_serve(*arguments) as (process, address), Client(address) as api:
        api.idle(session := api.create(max_expansions=2))
        api.post(f"{session}/nodes/0/thought", json={"text": "A thought of my own."}).raise_for_status()
        api.post(f"{session}/run", json={"expansions": 40_000}).raise_for_status()
        api.post(f"{session}/nodes/0/note", json={"text": "Think of the tides."}).raise_for_status()
        pruned = api.delete(f"{session}/nodes/0.1?overrule=true").json()["session"]
        seen = {}
        with api.watching(session) as messages:
            while len(seen) < pruned["events"] + 30:
                _, number, data = next(messages)
                seen |= {number: data} if number else {}
            process.kill()
    log = Path("runs", pruned["session_id"], "events.jsonl")
    assert b'"type":"finished"' not in log.read_bytes().splitlines()[-1]
    with log.open("ab") as file:
        file.write(b'{"type":"proposed","no')

    with tot_serve(*arguments) as (process, address), Client(address) as api:
        kept, found = api.events(session), api.get(session).json()
        assert seen.items() <= kept.items()
        assert [one["kind"] for one in kept.values() if one["type"] == "edited"] == [
            "thought",
            "note",
            "prune",
        ]
        assert (found["state"], found["max_expansions"]) == ("paused", 40_002)
        api.post(f"{session}/run", json={"expansions": 2})
        nodes = nodes_of(later := api.idle(session))
        assert later["expansions"] == found["expansions"] + 2
        assert (nodes["0.1"]["stage"], nodes["0.3"]["text"]) == ("pruned", "A thought of my own.")
        new = api.events(session, after=len(kept)).values()
        assert any("Think of the tides." in one.get("prompt", "") for one in new)
        with api.watching(session) as messages:
            process.send_signal(signal.SIGINT)
            assert "deleted" not in [name for name, _, _ in messages]
        assert process.wait(PATIENCE) == 0


def test_stopping_in_the_middle_of_a_call_leaves_a_search_that_goes_on():
    with connected(model := Held(), max_expansions=2) as api:
        session = api.create()
        assert model.asked.wait(PATIENCE)
    with connected() as api:
        found = api.get(session).json()
        assert (found["state"], found["result"]["stopped_by"]) == ("paused", "interrupted")
        api.post(f"{session}/run")
        assert len(api.idle(session)["nodes"]) == 5


def test_a_session_whose_tree_is_no_longer_offered_can_only_be_read():
    with connected(max_expansions=1) as api:
        before = api.idle(session := api.create())
    with connected(trees=[endless("other")]) as api:
        assert api.get(session).json() == before
        assert "no tree named 'endless' is offered" in cause(api.post(f"{session}/nodes/0/resample"), 409)
        assert api.delete(session).status_code == 204


def test_damaged_sessions_and_other_runs_do_not_spoil_the_list():
    with connected() as api:
        *others, sound = (api.create(run_on_create=False).rpartition("/")[2] for _ in range(4))
    Path("runs", others[0], "session.json").unlink()
    Path("runs", others[1], "session.json").write_text("{")
    Path("runs", others[2], "events.jsonl").write_text('{"type":"started"\n')
    with connected() as api:
        assert [one["session_id"] for one in api.get(SESSIONS).json()["sessions"]] == [sound]
        assert api.delete(f"{SESSIONS}/{others[0]}").status_code == 404
        assert "events.jsonl:1: the log is damaged" in cause(api.get(f"{SESSIONS}/{others[2]}"), 422)
