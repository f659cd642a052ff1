"""What a model or its server does wrong, followed through a whole run."""

import json
from pathlib import Path

import pytest

from tests.engines.random_models import write_model
from tests.engines.served.mock_server import Answer, MockServer
from tests.engines.served.protocols import OpenAI
from tests.scripted import write_tree
from tot_lang.store import LOG, read_tree_of


class OneReply(OpenAI):
    def answer(self, seen):
        if "n" in seen.body:
            raise Answer(400, {"error": {"message": "n is not supported"}})
        return super().answer(seen)


class Chatty(OpenAI):
    def answer(self, seen):
        reply = super().answer(seen)
        reply["choices"][0]["message"]["content"] = "Sure! Here are some ideas:\n- cats\n- dogs"
        return reply


@pytest.fixture
def served(request):
    server = MockServer(request.param())
    yield server
    server.stop()


def run(tot, tree, model):
    result = json.loads(tot("run", tree, "x", "--model", model, "--json")[1])
    return result, read_tree_of(Path(result["run"]))


@pytest.mark.parametrize("served", [OneReply], indirect=True)
def test_every_branch_comes_back_from_a_server_that_refuses_n(tot, served):
    _, tree = run(
        tot, write_tree(reasoning="steps: []\nsearch: {branches: 64, max_iterations: 1}"), served.model
    )
    assert len(tree.root.children) == len({seen.body["seed"] for seen in served.seen}) == 64


@pytest.mark.parametrize("served", [Chatty], indirect=True)
def test_a_chatty_reply_is_retried_and_then_counted_and_shown(tot, served):
    reasoning = "steps: [{regex: '[0-9]+'}]\nsearch: {branches: 2, max_iterations: 1}"
    result, tree = run(tot, write_tree(reasoning=reasoning), served.model)
    assert (result["status"], len(served.seen)) == ("no_answer", 6)
    assert [node.stage for node in tree.root.children] == ["pruned"] * 2
    assert "2 pruned" in result["evidence"]
    assert "did not fit its regex shape" in tot("show", "last")[1]


def test_a_cap_inside_a_character_leaves_valid_text_in_the_log_and_page(tot):
    answer = "conclusion: {regex: '[🦜🦩]{2}', max_tokens: 6}"  # Each takes four tokens, one for each byte.
    folder = write_tree(reasoning="steps: []\nsearch: {branches: 2, max_iterations: 1}", answer=answer)
    result, tree = run(tot, folder, write_model(Path("tiny.gguf"), "llama"))
    assert {call.text for call in tree.calls["0"]} in ({"🦜"}, {"🦩"}, {"🦜", "🦩"})
    assert result["status"] == "no_answer"
    assert tot("view", "last")[0] == 0
    for path in (Path(result["run"], LOG), Path("tree.html")):
        text = path.read_text("utf-8")
        assert "\ufffd" not in text
        assert "\\ufffd" not in text


def test_an_eval_and_a_resampling_show_their_progress(tot):
    Path("puzzles.csv").write_text("Puzzles\n1 1 4 6\n1 2 3 4\n")
    assert "2/2" in tot("eval", "game24", "puzzles.csv", "--model", "random")[2]
    tot("run", "game24", "2 3 4", "--model", "random")
    assert "trial" in tot("resample", "last")[2]
