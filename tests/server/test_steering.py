"""Deleting subtrees, and notes, thoughts and fresh samples from the user."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.scripted import Scripted
from tests.server.client import cause, connected, nodes_of

APPROVING = 0.9


def stages_below(api, session, node):
    return {
        one["stage"] for one in api.get(session).json()["nodes"] if f"{one['id']}.".startswith(f"{node}.")
    }


def test_a_deletion_that_the_review_model_approves_closes_the_subtree():
    with connected(model := Scripted(judge=lambda _: APPROVING)) as api:
        api.idle(session := api.create(max_expansions=3))
        reply = api.delete(f"{session}/nodes/0.1", params={"reason": "it goes in circles"}).json()
        assert reply["deleted"] and reply["review"]["approved"]
        assert "review" in {query.role for query in model.queries if "in circles" in query.prompt.flat()}
        assert api.get(session).json()["frontier"] == ["0.2"]
        api.post(f"{session}/run", json={"expansions": 2})
        assert "0.2.1" in nodes_of(api.idle(session))
        assert stages_below(api, session, "0.1") == {"pruned"}


def test_the_review_model_can_object_and_be_overruled():
    script = {"write": lambda prompt, seed: f"it is needed {seed}", "judge": lambda _: 1 - APPROVING}
    with connected(model := Scripted(**script)) as api:
        api.idle(session := api.create(max_expansions=2))
        reply = api.delete(f"{session}/nodes/0.1").json()
        assert (reply["deleted"], reply["review"]["approved"]) == (False, False)
        assert "it is needed" in reply["review"]["reason"]
        assert "pruned" not in stages_below(api, session, "0.1")
        asked = len(model.queries)
        reply = api.delete(f"{session}/nodes/0.1?overrule=true").json()
        assert (reply["deleted"], reply["review"], len(model.queries)) == (True, None, asked)
        assert stages_below(api, session, "0.1") == {"pruned"}


def test_deleting_the_answer_reopens_a_finished_search():
    with connected("random", ["game24"], max_expansions=500) as api:
        session = api.create("game24", {"numbers": "1 2 3 4"})
        first = api.idle(session)["result"]["node"]
        line = ".".join(first.split(".")[:2])
        assert api.delete(f"{session}/nodes/{line}?overrule=true").json()["session"]["state"] == "paused"
        assert first not in [one["node"] for one in api.get(session).json()["candidates"]]
        api.post(f"{session}/run")
        result = api.idle(session)["result"]
        assert result["status"] == "verified"
        assert result["node"] != first


def test_a_note_after_a_deletion_reaches_later_prompts():
    with connected(model := Scripted()) as api:
        api.idle(session := api.create(max_expansions=1))
        api.delete(f"{session}/nodes/0.1?overrule=true")
        reply = api.post(f"{session}/nodes/0/note", json={"text": "Think of the tides."}).json()
        assert (reply["state"], reply["expansions"], model.prompts("tides")) == ("paused", 1, [])
        api.post(f"{session}/run", json={"expansions": 1})
        api.idle(session)
        assert len(model.prompts("Think of the tides.")) == 2


def test_a_thought_of_ones_own_is_judged_like_any_other():
    with connected("random", ["game24"]) as api:
        session = api.create("game24", {"numbers": "4 9 10 13"}, run_on_create=False)
        for text in ("13 - 9", "5 + 5"):
            assert api.post(f"{session}/nodes/0/thought", json={"text": text}).status_code == 200
        stages = {node["text"]: node["stage"] for node in api.get(session).json()["nodes"][1:]}
        assert stages == {"13 - 9": "evaluated", "5 + 5": "pruned"}


def test_resampling_gives_fresh_children():
    with connected() as api:
        api.idle(session := api.create(max_expansions=1))
        assert api.post(f"{session}/nodes/0/resample").json()["expansions"] == 1
        assert (
            len({node["text"] for node in api.get(session).json()["nodes"] if node.get("parent") == "0"}) == 4
        )


def test_a_running_search_takes_edits_from_many_clients_and_runs_on():
    with connected(Scripted(delay=lambda _: 0.02), max_expansions=100_000) as api:
        session = api.create()
        notes = [f"note {number}" for number in range(4)]
        with ThreadPoolExecutor(4) as pool:
            replies = pool.map(lambda text: api.post(f"{session}/nodes/0/note", json={"text": text}), notes)
        assert {reply.json()["state"] for reply in replies} == {"running"}
        assert cause(api.post(f"{session}/nodes/0/note", json={"text": "x" * 900_000}), 422)
        so_far = api.get(session).json()["expansions"]
        with api.watching(session) as messages:
            next(data for name, _, data in messages if name and data["expansions"] > so_far + 1)
        assert sorted(one["text"] for one in api.events(session).values() if one["type"] == "edited") == notes


@pytest.mark.parametrize("node", ["0.9", "x", "0."])
def test_an_unknown_node_is_not_found_and_nothing_is_logged(node):
    with connected() as api:
        session = api.create(run_on_create=False)
        before, path = api.events(session), f"{session}/nodes/{node}"
        for reply in (
            api.delete(path),
            api.post(f"{path}/resample"),
            api.post(f"{path}/note", json={"text": "x"}),
        ):
            assert f"no node '{node}'" in cause(reply, 404)
        assert api.events(session) == before
