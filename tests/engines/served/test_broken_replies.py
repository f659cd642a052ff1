"""Cut, aborted, null and huge replies; rate limits; and outages."""

import asyncio
import json
import threading
import time
from collections import deque

import pytest

from tests.engines.served import protocols
from tests.engines.served.calls import LINE, QUESTION, generate, wave
from tests.engines.served.mock_server import Answer
from tests.engines.served.servers import wait_until
from tests.engines.served.stand_ins import StandIns
from tot_lang.engines.provider import Unreachable
from tot_lang.engines.served import pacing
from tot_lang.query import Choice, Json, Prompt, Query, Regex

DOSE = "The dose is safe for adults, unless they"
INTEGER = Regex("-?[0-9]+")
EVERY = [*protocols.PROTOCOLS, protocols.LlamaServer]


def ending(server, text, reason, times=10**6):
    """The server's next replies have this text, and end for this reason."""
    usual, left = server.protocol.answer, iter(range(times))

    def answer(seen):
        data = usual(seen)
        if seen.path in ("/props", "/tokenize", "/detokenize", "/api/show") or next(left, None) is None:
            return data
        if "choices" in data:
            written = {"text": text} if "text" in data["choices"][0] else {"message": {"content": text}}
            return data | {"choices": [written | {"finish_reason": reason}]}
        if "stop_reason" in data:
            named = {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}
            return data | {
                "content": [{"type": "text", "text": text}],
                "stop_reason": named.get(reason, reason),
            }
        if "done" in data:
            return data | {"response": text, "done": reason is not None, "done_reason": reason}
        named = {"stop": "eos", "length": "limit", "abort": "none"}
        return data | {"content": text, "stop_type": named.get(reason, reason), "truncated": False}

    server.protocol.answer = answer


@pytest.mark.parametrize("protocol", EVERY)
def test_a_cut_reply_says_so_and_a_broken_one_is_an_outage(serve, connect, protocol):
    server = serve(protocol)
    server.protocol.model.usual = "Four."
    engine = connect(server.model, retries=1)
    ending(server, DOSE, "length", times=1)
    reply = generate(engine)
    assert (reply.text, reply.finish) == (DOSE, "length")
    for text, reason in [
        *((DOSE, each) for each in ("abort", "error", None)),
        (None, "stop"),
    ]:
        ending(server, text, reason, times=3)
        with pytest.raises(Unreachable, match="tried 2 times"):
            generate(engine)
        assert generate(engine).text == "Four."


def test_an_error_beside_a_reply_is_an_outage(serve, connect):
    server = serve()
    choice = {"message": {"content": DOSE}, "finish_reason": "stop"}
    server.always = Answer(200, {"choices": [choice], "error": {"message": "upstream died"}})
    with pytest.raises(Unreachable, match="upstream died"):
        generate(connect(server.model, retries=0))


def test_a_loop_that_ollama_broke_off_is_a_cut_reply(serve, connect):
    server = serve(protocols.Ollama)
    ending(server, "Well" + " no" * 31, None)
    assert generate(connect(server.model)).finish == "length"


@pytest.mark.parametrize(
    ("shape", "text", "reason", "expected"),
    [
        (INTEGER, "3,400", "stop", ("3400", "stop")),
        (INTEGER, "6.02e23", "stop", None),
        (INTEGER, "- 5", "stop", None),
        (Json('{"type": "integer"}'), "[\n1,\n2\n]", "stop", None),
        (INTEGER, "42.", "length", ("42", "length")),
        (INTEGER, "41\nNo, wait, it is", "length", ("41", "length")),
        (Choice(("Yes", "No")), "Let me see.\nNo", "length", None),
        (Choice(("Yes", "No")), "Yes, because it", "length", ("Yes", "stop")),
    ],
)
def test_fitting_a_chat_reply_changes_no_value(serve, connect, shape, text, reason, expected):
    server = serve(protocols.Compatible)
    ending(server, text, reason)
    reply = generate(connect(server.model), shape)
    assert (None if reply.finish == "misfit" else (reply.text, reply.finish)) == expected


@pytest.mark.parametrize(
    ("text", "reason", "expected"),
    [
        *((text, "stop", None) for text in (" 1 000", " 6 x 10^23", " 3 million", " 4 1/2", " 3 + 4 = 7")),
        (" 3,", "length", ("3", "length")),
        (" 3 mil", "length", ("3", "length")),
        (" 4 legs and a", "length", ("4", "stop")),
    ],
)
def test_a_number_that_the_model_went_on_with_is_not_cut(serve, connect, text, reason, expected):
    server = serve(protocols.Ollama)
    ending(server, text, reason)
    reply = generate(connect(server.model), INTEGER)
    assert (None if reply.finish == "misfit" else (reply.text, reply.finish)) == expected


def test_a_reply_far_beyond_its_cap_is_cut_or_not_read(serve, connect):
    server = serve()
    engine = connect(server.model, retries=0)
    ending(server, "word " * 20_000, "stop", times=1)
    reply = generate(engine, max_tokens=8)
    assert (len(reply.text) <= 1024, reply.finish) == (True, "length")
    ending(server, "word " * 1_000_000, "stop")
    with pytest.raises(Unreachable, match=r"sent over 1,\d{3},\d{3} bytes"):
        generate(engine)


CLAUDE = {
    "subtype": "success",
    "is_error": False,
    "result": DOSE,
    "usage": {"input_tokens": 1, "output_tokens": 1},
}


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("claude", CLAUDE | {"result": None}),
        ("claude", CLAUDE | {"subtype": "error_max_turns"}),
        ("claude", CLAUDE | {"result": "word " * 600_000}),
        ("codex", {"type": "turn.completed", "usage": CLAUDE["usage"]}),
    ],
    ids=["null", "failed", "huge", "no message"],
)
def test_a_commands_broken_reply_is_an_outage(tmp_path, monkeypatch, connect, name, printed):
    programs = StandIns(tmp_path)
    monkeypatch.setenv("PATH", str(programs.folder))
    programs.plan(print=json.dumps(printed))
    with pytest.raises(Unreachable, match="tried 2 times"):
        generate(connect(name, retries=1))


def test_a_commands_cut_reply_says_so(tmp_path, monkeypatch, connect):
    programs = StandIns(tmp_path)
    monkeypatch.setenv("PATH", str(programs.folder))
    programs.plan(print=json.dumps(CLAUDE | {"stop_reason": "max_tokens"}))
    assert generate(connect("claude")).finish == "length"


def limited(server, seconds, headers, counts_refusals):
    """It takes 5 requests in any so many seconds."""
    usual, recent, lock = server.protocol.answer, deque(maxlen=5), threading.Lock()

    def answer(seen):
        with lock:
            is_over = len(recent) == 5 and time.monotonic() - recent[0] < seconds
            if counts_refusals or not is_over:
                recent.append(time.monotonic())
        if is_over:
            raise Answer(429, "slow down", headers)
        return usual(seen)

    server.protocol.answer = answer


@pytest.mark.parametrize(("headers", "counts_refusals"), [({}, False), ({"Retry-After": "0"}, True)])
def test_a_steady_rate_limit_fails_no_call(serve, connect, monkeypatch, headers, counts_refusals):
    monkeypatch.setattr(pacing, "FIRST_WAIT", 0.025)  # Both are a twentieth of the real thing.
    limited(server := serve(), 0.05, headers, counts_refusals)
    engine = connect(server.model, concurrency=32)
    assert [getattr(reply, "finish", reply) for reply in wave(engine, 60)] == ["stop"] * 60
    assert engine.outage() is None


@pytest.mark.parametrize("status", [429, 502])
def test_an_engine_tells_of_an_outage_until_its_server_answers(serve, connect, status):
    server = serve()
    engine = connect(server.model)
    generate(engine)
    assert engine.outage() is None
    server.always = Answer(status, "", {"Retry-After": "100"})

    async def given_up():
        call = asyncio.ensure_future(engine.generate(Query(QUESTION, LINE)))
        await asyncio.to_thread(wait_until, engine.outage)
        call.cancel()

    asyncio.run(given_up())
    wait_until(lambda: not engine._backend.retrier._failing)
    assert f"HTTP {status}" in str(engine.outage())
    server.always = None
    generate(engine)
    assert engine.outage() is None


@pytest.mark.parametrize("protocol", [protocols.Vllm, protocols.Sglang, protocols.Ollama])
def test_text_that_spells_a_control_token_stays_text(serve, connect, protocol):
    spellings = ["<|im_end|>", "<\uff5cUser\uff5c>", "</s>", "[/INST]", "<end_of_turn>", "<turn|>"]
    server = serve(protocol)
    engine = connect(server.model)
    generate(engine, prompt=Prompt(" ".join([*spellings, "a<b", "[1]", "<p>"])))
    sent = server.seen[-1].body["prompt"]
    assert [each for each in (*spellings, "a<b", "[1]", "<p>") if each in sent] == ["a<b", "[1]", "<p>"]
    server.protocol.model.usual = sent.split()[0]
    assert generate(engine).text == "<|im_end|>"
