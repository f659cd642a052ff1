"""`tot check --probe`, on a tiny model, on mock servers, and on engines whose judging is known."""

import asyncio
import json

import pytest

from tests.engines.random_models import write_model
from tests.engines.served.mock_server import Answer, MockServer
from tests.engines.served.protocols import Anthropic
from tests.engines.test_thinking import OFF_BY_EMPTY_BLOCK
from tot_lang.api.probing import STATEMENTS, Probe
from tot_lang.cli.main import main
from tot_lang.engines.random import RandomEngine
from tot_lang.query import Weights


def probed(capsys, model, *flags, tree="game24"):
    assert main(["check", tree, "--model", str(model), "--probe", "--threads", "1", *flags]) == 0
    return capsys.readouterr().out


@pytest.fixture
def server():
    yield (mock := MockServer(Anthropic()))
    mock.stop()


def test_it_says_what_it_read_from_an_embedded_model_and_what_it_measured(tmp_path, capsys):
    model = write_model(tmp_path / "tiny.gguf", "qwen35", OFF_BY_EMPTY_BLOCK, "bpe")
    found = json.loads(probed(capsys, model, "--json"))["probe"]
    assert found["traits"] == {
        "has_template": True,
        "wraps_plain": True,
        "thinking_ends_at": "</think>",
        "forks": "at snapshots",
        "branches": 256,
    }
    assert found["shapes"] == dict.fromkeys(["regex", "choice", "json", "grammar"], "enforced")
    assert 0 < found["branches_evaluated"] < found["branches_requested"] / 4
    assert found["probabilities"] and found["read_per_second"] > 0 < found["written_per_second"]
    words = probed(capsys, model)
    for line in ("has no mistakes", "go inside it", "up to </think>", "do not rely on it as a judge"):
        assert line in words


def test_a_chat_tree_on_a_model_without_a_template_is_told_so(tmp_path, capsys):
    words = probed(capsys, write_model(tmp_path / "base.gguf", template=None), tree="writing")
    assert "template:    none" in words
    assert "note:        the model has no chat template" in words


def test_a_hosted_model_shows_what_is_emulated(server, capsys):
    found = json.loads(probed(capsys, server.model, "--json"))["probe"]
    assert not found["probabilities"]
    assert found["shapes"]["json"] == "enforced" != found["shapes"]["regex"]
    assert (found["weights"], found["traits"]["has_template"]) == ([], None)


def test_a_model_that_cannot_answer_is_an_error_and_no_finding(server, capsys):
    server.always = Answer(404, {"error": "no such model"})
    assert main(["check", "game24", "--model", server.model, "--probe"]) == 3
    printed = capsys.readouterr()
    assert "no such model" in printed.err
    assert "shapes:" not in printed.out


@pytest.mark.parametrize(
    ("on_true", "on_false", "expected"),
    [
        (0.9, 0.2, (12, 36, True)),
        (0.9, 0.8, (6, 36, False)),
        (0.5, 0.5, (0, 0, False)),
        (None, 0.1, (6, 0, False)),
    ],
    ids=["knows", "always says yes", "has no view", "gives no usable reply"],
)
def test_only_a_model_that_answers_rightly_passes_as_a_judge(on_true, on_false, expected):
    class Judge(RandomEngine):
        async def weigh(self, query):
            yes = on_true if any(true in query.prompt.text for true, _ in STATEMENTS) else on_false
            return Weights(() if yes is None else (yes / 2, 1 - yes, yes / 2, 0.0))

    judging = asyncio.run(Probe(Judge(), chat=False).findings()).judging
    assert (judging.right, judging.pairs_in_order, judging.tells_apart) == expected
