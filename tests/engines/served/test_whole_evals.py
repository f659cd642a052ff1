"""Filters, outages, rate limits and locks, through a whole eval."""

import json
import sqlite3
import time
from collections import Counter
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from tests.engines.served import protocols
from tests.engines.served.calls import generate, weigh
from tests.engines.served.mock_server import Answer
from tests.engines.served.test_broken_replies import DOSE, ending, limited
from tests.engines.served.test_runs import tot
from tests.scripted import write_tree
from tot_lang.engines.served import pacing
from tot_lang.memory import Memory

FILTERS = [
    Answer(200, {"choices": [{"message": {"content": DOSE}, "finish_reason": "content_filter"}]}),
    Answer(200, {"choices": [{"finish_reason": "content_filter"}]}),
    Answer(200, {"choices": [{"message": {"content": None, "refusal": "No."}, "finish_reason": "stop"}]}),
    Answer(400, {"error": {"code": "content_filter", "message": "The response was filtered"}}),
]


@pytest.fixture
def server(serve):
    server = serve()
    server.protocol.model.usual = "4"
    return server


def evaluation(server, rows, branches=1):
    Path("data.csv").write_text("arg,answer\n" + "".join(f"cat{row},4\n" for row in range(rows)))
    tree = write_tree(reasoning=f"steps: [{{}}]\nsearch: {{branches: {branches}}}")
    return "eval", str(tree), "data.csv", "--model", server.model


def answering(server, before):
    """`before` sees each request first. Returns a count of those that were then answered."""
    usual, answered = server.protocol.answer, Counter()

    def answer(seen):
        before(body := json.dumps(seen.body))
        data = usual(seen)
        answered[body] += 1
        return data

    server.protocol.answer = answer
    return answered


@pytest.mark.parametrize("filtered", FILTERS)
def test_a_prompt_that_is_always_filtered_costs_only_its_problem(server, filtered):
    def refuse(body):
        if "cat1" in body:
            raise filtered

    answering(server, refuse)
    found = tot(*evaluation(server, 3))
    assert [one["correct"] for one in found["problems"]] == [True, False, True]
    assert "filtered or declined its reply (tried 4 times)" in found["problems"][1]["cause"]


@pytest.mark.parametrize("protocol", [protocols.OpenAI, protocols.Anthropic])
def test_a_filtered_reply_is_tried_again_and_is_no_outage(serve, connect, protocol):
    server = serve(protocol)
    server.protocol.model.usual = "Four."
    engine = connect(server.model, retries=1)
    ending(server, DOSE, "content_filter", times=1)
    assert generate(engine).text == "Four."
    ending(server, DOSE, "content_filter")
    reply, weights = generate(engine), weigh(engine)
    assert (reply.text, reply.finish, weights.probabilities, engine.outage()) == ("", "misfit", (), None)
    assert "filtered" in reply.reason and "filtered" in weights.notices[0]


@pytest.mark.parametrize("status", [502, 402])
def test_calls_in_flight_when_another_fails_are_not_repeated(server, status):
    is_down = True

    def fail_one(body):
        if is_down and "cat0" in body:
            server.quorate.wait(5)
            raise Answer(status)
        time.sleep(0.4 * is_down)

    answered, server.quorum = answering(server, fail_one), 4
    tot(*evaluation(server, 4), "--memory", "memory.sqlite", status=3)
    is_down = False
    first = Counter(answered)
    assert tot("resume", "last")["correct"] == 4
    assert len(first) == 3
    assert [answered[body] for body in first] == [1, 1, 1]


def test_a_steady_rate_limit_only_slows_an_eval(server, monkeypatch):
    monkeypatch.setattr(pacing, "FIRST_WAIT", 0.025)  # Both are a twentieth of the real thing.
    limited(server, 0.05, {}, counts_refusals=False)
    answered = answering(server, lambda body: None)
    assert tot(*evaluation(server, 16, branches=3))["correct"] == 16
    assert set(answered.values()) == {1}
    assert len(server.seen) > len(answered)


def test_a_locked_memory_leaves_problems_undone(server, monkeypatch):
    monkeypatch.setattr(sqlite3, "connect", partial(_impatient, sqlite3.connect))
    command = (*evaluation(server, 4), "--memory", "memory.sqlite", "--concurrency", "1")
    list(Memory("memory.sqlite").entries())
    with closing(sqlite3.connect("memory.sqlite", isolation_level=None, check_same_thread=False)) as other:
        answering(server, lambda body: other.in_transaction or other.execute("BEGIN EXCLUSIVE"))
        assert "locked" in tot(*command, status=2)
        other.execute("ROLLBACK")
        server.protocol.answer = type(server.protocol).answer.__get__(server.protocol)
    found = tot("resume", "last")
    assert (found["correct"], found["refused"]) == (4, 0)


def _impatient(connect, *arguments, **options):
    return connect(*arguments, **options | {"timeout": 0.05})
