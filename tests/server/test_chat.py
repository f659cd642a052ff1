"""OpenAI's protocol, through OpenAI's own client."""

import contextlib
import sqlite3
import time

import openai
import pytest

from tests.scripted import Scripted, write_tree
from tests.server.client import SESSIONS, Client, Held, endless
from tests.server.serving import PATIENCE, TOKEN, serving
from tot_lang import InputError, ModelError


@contextlib.contextmanager
def chatting(trees=("game24",), engine="random", **options):
    with (
        serving("runs", trees, {"default": engine}, **options) as address,
        openai.OpenAI(base_url=f"{address}/v1", api_key=TOKEN, max_retries=0, timeout=PATIENCE) as client,
        Client(address) as api,
    ):
        yield client, api


def ask(client, model, text, inputs=None, **options):
    messages = [{"role": "user", "content": "earlier"}, {"role": "user", "content": text}]
    return client.chat.completions.create(
        model=model, messages=messages, extra_body={"inputs": inputs or {}}, **options
    )


def test_a_tree_is_a_model_whose_content_is_the_answer_alone():
    with chatting(max_expansions=1) as (client, api):
        assert [model.id for model in client.models.list()] == [client.models.retrieve("game24").id]
        reply = ask(client, "game24", [{"type": "text", "text": "2 5 1"}], {"target": 11}, temperature=0.3)
        assert reply.tot["evidence"].startswith(f"{reply.choices[0].message.content} = 11")
        assert (reply.tot["status"], reply.choices[0].finish_reason) == ("verified", "stop")
        assert reply.usage.total_tokens == reply.usage.prompt_tokens + reply.usage.completion_tokens > 0
        assert (
            api.get(f"{SESSIONS}/{reply.tot['link'].partition('session=')[2]}").json()["state"] == "finished"
        )


def test_a_stream_has_the_thoughts_as_reasoning_and_then_the_answer():
    with chatting() as (client, _):
        whole = ask(client, "game24", "1 2 3 4", seed=3)
        *chunks, last = ask(
            client, "game24", "1 2 3 4", seed=3, stream=True, stream_options={"include_usage": True}
        )
    deltas = [chunk.choices[0].delta for chunk in chunks]
    assert "".join(delta.content or "" for delta in deltas) == whole.choices[0].message.content
    assert sum(hasattr(delta, "reasoning_content") for delta in deltas) > 3
    assert (chunks[-1].tot["status"], last.usage) == ("verified", whole.usage)


@pytest.mark.parametrize("stream", [False, True])
def test_no_answer_and_a_failed_model_are_errors(stream):
    def fail(*_):
        raise ModelError("the model is down")

    with chatting(["game24", write_tree()], Scripted(fail)) as (client, _):
        with pytest.raises(openai.APIError, match="no solution exists") as caught:
            list(ask(client, "game24", "1 1", stream=stream))
        assert (caught.value.code, caught.value.body["tot"]["status"]) == ("no_answer", "no_answer")
        with pytest.raises(openai.APIError, match="the model is down") as caught:
            list(ask(client, "mine", "x", stream=stream))
        assert caught.value.type == "server_error"


def test_refusals_have_openais_form():
    with chatting() as (client, _):
        for error, cause, call in (
            (openai.NotFoundError, "Did you mean 'game24'", lambda: ask(client, "game25", "1")),
            (openai.BadRequestError, "whole number", lambda: ask(client, "game24", "one two")),
            (openai.BadRequestError, "no user message", lambda: ask(client, "game24", " ")),
            (openai.BadRequestError, "only text", lambda: ask(client, "game24", [{"type": "image_url"}])),
            (openai.BadRequestError, "n: ", lambda: ask(client, "game24", "4 6", n=2)),
            (openai.AuthenticationError, "token", lambda: client.with_options(api_key="wrong").models.list()),
        ):
            with pytest.raises(error) as caught:
                call()
            assert cause in caught.value.body["message"]


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_goes_away_cancels_its_search_and_a_full_queue_gives_429(stream):
    with chatting([endless()], engine := Held(), max_concurrent=1) as (client, api):
        if stream:
            with ask(client, "endless", "x", stream=True):
                assert engine.asked.wait(PATIENCE)
                with pytest.raises(openai.RateLimitError):
                    ask(client, "endless", "y")
        else:
            with pytest.raises(openai.APITimeoutError):
                ask(client, "endless", "x", timeout=1)
        deadline = time.monotonic() + PATIENCE
        while [one["state"] for one in api.get(SESSIONS).json()["sessions"]] != ["paused"]:
            assert time.monotonic() < deadline
        assert engine.finished == []


def test_only_the_operator_sets_a_local_input_or_allows_code():
    with contextlib.closing(sqlite3.connect("shop.db")) as database:
        database.executescript("CREATE TABLE part (name TEXT); INSERT INTO part VALUES ('bolt');")
    engine = Scripted(lambda prompt, seed: "SELECT name FROM part")
    with chatting(["sql"], engine, fixed={"database": "shop.db"}) as (client, _):
        assert "bolt" in ask(client, "sql", "Which parts?").choices[0].message.content
        with pytest.raises(openai.BadRequestError, match="a request cannot set it"):
            ask(client, "sql", "Which parts?", {"database": "other.db"})
    running = write_tree(initial="executes: true", reasoning="steps: []")
    with chatting([running], allow_exec=True) as (client, _):
        assert ask(client, "mine", "x").tot["status"] == "unverified"
    for trees, options, cause in (
        (["sql"], {}, "--input database="),
        ([running], {}, "--allow-exec"),
        (["game24"], {"fixed": {"targte": "1"}}, "Did you mean 'target'"),
    ):
        with pytest.raises(InputError, match=cause), chatting(trees, **options):
            pass
