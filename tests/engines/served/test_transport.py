"""Limits, retries, timeouts and keys, against mocks."""

import asyncio
import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from email.utils import formatdate
from pathlib import Path

import pytest

from tests.engines.served import protocols
from tests.engines.served.calls import LINE, QUESTION, generate, wave
from tests.engines.served.mock_server import CUT, DROP, HANG, Answer
from tests.engines.served.servers import wait_until
from tot_lang.engines.provider import ModelSpec, Unreachable
from tot_lang.engines.served import openai, pacing
from tot_lang.errors import ContextOverflow, ModelError
from tot_lang.query import Completion, Prompt, Query, Regex

KEY = "made-up-0123456789-secret"
PASSING = {
    "HTTP 429": Answer(429, {"error": {"message": "slow down"}}),
    "HTTP 500": Answer(500, "<html>\nOops\x1b[2J</html>"),
    "HTTP 503": Answer(503),
    "HTTP 529": Answer(529, {"type": "error", "error": {"message": "Overloaded"}}),
    "broken JSON": Answer(200, '{"choices": [{"mess'),
    "wrong form": Answer(200, {"choices": []}),
    "broke off": DROP,
    "broke off the connection": CUT,
}


@pytest.mark.parametrize(
    ("protocol", "limit"),
    [(protocols.OpenAI, 8), (protocols.Vllm, 32), (protocols.LlamaServer, 6)],
)
def test_32_calls_overlap_up_to_the_limit(serve, connect, protocol, limit):
    server = serve(protocol)
    server.delay, server.quorum = 0.2, limit
    replies = wave(connect(server.model), 32)
    assert [reply.finish for reply in replies] == ["stop"] * 32
    assert server.most_in_flight == limit


def test_one_limit_holds_across_threads_and_loops(serve, connect):
    server = serve()
    server.delay, server.quorum = 0.05, 3
    engine = connect(server.model, concurrency=3)
    with ThreadPoolExecutor(6) as pool:
        replies = [reply for replies in pool.map(lambda _: wave(engine, 3), range(6)) for reply in replies]
    assert all(isinstance(reply, Completion) for reply in replies)
    assert server.most_in_flight == 3


@pytest.mark.parametrize("name", PASSING)
def test_a_passing_fault_is_retried_and_a_lasting_one_is_named(serve, connect, name):
    server = serve()
    engine = connect(server.model, retries=2)
    server.faults += [PASSING[name]] * 2
    assert generate(engine).finish == "stop"
    server.always = PASSING[name]
    with pytest.raises(Unreachable, match=f"openai:toy@.*{name}.*tried 3 times") as error:
        generate(engine)
    assert len(server.seen) == 6
    assert str(error.value).isprintable()


@pytest.mark.parametrize("protocol", [*protocols.PROTOCOLS, protocols.LlamaServer])
@pytest.mark.parametrize("body", ["null", "[]", "{}", '{"choices": [{"message": {"content": 3}}]}'])
def test_json_of_another_form_is_named_by_every_back_end(serve, connect, protocol, body):
    server = serve(protocol)
    server.always = Answer(200, body)
    with pytest.raises(Unreachable, match="wrong form"):
        generate(connect(server.model, retries=0))


@pytest.mark.parametrize("status", [400, 404])
def test_a_refusal_is_not_retried(serve, connect, status):
    server = serve()
    server.always = Answer(status, {"error": {"message": "no such model"}})
    with pytest.raises(ModelError, match=f"HTTP {status}: no such model") as error:
        generate(connect(server.model))
    assert not isinstance(error.value, Unreachable)
    assert len(server.seen) == 1


@pytest.mark.parametrize(
    ("header", "least", "most"),
    [
        (lambda: {"Retry-After": "7"}, 7, 7),
        (lambda: {"retry-after-ms": "1500", "Retry-After": "2"}, 1.5, 1.5),
        (lambda: {"Retry-After": formatdate(time.time() + 60, usegmt=True)}, 40, 60),
        (lambda: {"Retry-After": "nan"}, 0.001, 0.005),
    ],
)
def test_retry_after_sets_the_wait(serve, connect, monkeypatch, header, least, most):
    waits, sleep = [], asyncio.sleep

    async def noted(seconds):
        waits.append(seconds)
        await sleep(0)

    monkeypatch.setattr(pacing.asyncio, "sleep", noted)
    server = serve()
    server.faults.append(Answer(429, "", header()))
    generate(connect(server.model))
    assert least <= max(waits) <= most


def test_a_wait_of_an_hour_is_reported_and_not_sat_through(serve, connect):
    server = serve()
    server.always = Answer(429, "", {"Retry-After": "3600"})
    with pytest.raises(Unreachable, match="a wait of 3600 s"):
        generate(connect(server.model))


def test_a_server_that_hangs_is_tried_twice_and_its_queue_fails_with_it(serve, connect):
    server = serve()
    server.always = HANG
    engine = connect(server.model, timeout=0.4, concurrency=2)
    errors = wave(engine, 20)
    assert all(isinstance(error, Unreachable) and "within 0.4 s" in str(error) for error in errors)
    assert len(server.seen) <= 4
    server.always = None
    engine._backend.spec = replace(engine._backend.spec, timeout=60)
    assert generate(engine).finish == "stop"


def test_a_server_that_dies_is_named_and_works_again_once_it_is_back(serve, connect):
    server = serve()
    engine = connect(server.model)
    threading.Thread(target=lambda: (wait_until(lambda: server.in_flight == 4), server.stop())).start()
    server.always = HANG
    assert all(isinstance(error, Unreachable) and server.address in str(error) for error in wave(engine, 4))
    serve(port=server.server_port)
    assert generate(engine).finish == "stop"


def test_loading_a_model_uses_up_no_retries(serve, connect):
    server = serve(protocols.LlamaServer)
    server.faults += [Answer(503, {"error": {"message": "Loading model", "type": "unavailable_error"}})] * 5
    assert generate(connect(server.model, retries=0)).finish == "stop"


def test_a_full_shared_context_lowers_the_limit(serve, connect):
    server = serve(protocols.LlamaServer)
    engine = connect(server.model)
    generate(engine)
    server.faults += [None, *[Answer(500, {"error": {"message": "Context size has been exceeded."}})] * 2]
    assert generate(engine).finish == "stop"
    server.delay, server.quorum = 0.1, server.protocol.slots - 2
    server.quorate.clear()
    wave(engine, 12)
    assert server.most_in_flight == server.protocol.slots - 2


def test_an_ending_that_llama_server_missed_is_cut_off(serve, connect):
    server = serve(protocols.LlamaServer)
    server.protocol.model.usual = " YES.” And so on"
    reply = generate(connect(server.model), Regex("[A-Z]+"))
    assert (reply.text, reply.finish) == ("YES", "stop")


def test_cancelling_hangs_up_and_frees_the_turn(serve, connect):
    server = serve()
    server.faults.append(HANG)
    engine = connect(server.model, concurrency=1)

    async def cancelled():
        call = asyncio.ensure_future(engine.generate(Query(QUESTION, LINE)))
        await asyncio.to_thread(wait_until, lambda: server.in_flight)
        call.cancel()

    asyncio.run(cancelled())
    wait_until(lambda: server.hung_up)
    assert generate(engine).finish == "stop"


def test_closing_fails_the_calls_in_flight_and_those_after(serve, connect):
    server = serve()
    server.always = HANG
    engine = connect(server.model)
    threading.Thread(target=lambda: (wait_until(lambda: server.in_flight), engine.close())).start()
    for words in ("closed during a call", "is closed"):
        with pytest.raises(ModelError, match=words):
            generate(engine)


@pytest.mark.parametrize(
    "protocol", [protocols.OpenAI, protocols.Vllm, protocols.Anthropic, protocols.Ollama]
)
def test_a_prompt_that_is_too_long_overflows(serve, connect, protocol):
    with pytest.raises(ContextOverflow) as error:
        generate(connect(serve(protocol).model), prompt=Prompt("word " * 9000))
    assert error.value.available == (8192 if protocol is protocols.Ollama else protocols.CONTEXT)
    assert 9000 <= error.value.needed < 9500


@pytest.mark.parametrize(
    ("protocol", "header", "value"),
    [
        (protocols.OpenAI, "authorization", f"Bearer {KEY}"),
        (protocols.Azure, "api-key", KEY),
        (protocols.Anthropic, "x-api-key", KEY),
    ],
)
def test_a_key_goes_to_another_address_only_when_it_is_named(
    serve, connect, monkeypatch, protocol, header, value
):
    for variable in ("OPENAI_API_KEY", "AZURE_OPENAI_API_KEY", "ANTHROPIC_API_KEY", "MY_KEY"):
        monkeypatch.setenv(variable, KEY)
    server = serve(protocol)
    generate(connect(server.model))
    assert KEY not in str(server.seen)
    generate(connect(server.model, key_env="MY_KEY"))
    assert server.seen[-1].headers[header] == value


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_providers_own_address_gets_its_key_from_dot_env(serve, connect, monkeypatch, encoding):
    server = serve()
    monkeypatch.setattr(openai.OpenAI, "home", f"{server.address}/v1")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with pytest.raises(ModelError, match="Set OPENAI_API_KEY"):
        connect("openai:toy")
    Path(".env").write_bytes(f'export OPENAI_API_KEY="{KEY}"  # mine\r\n'.encode(encoding))
    generate(connect("openai:toy"))
    assert server.seen[0].headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    ("address", "at_home"),
    [
        ("https://mine.openai.azure.com", True),
        ("http://mine.openai.azure.com", False),
        ("https://mine.openai.azure.com.example", False),
    ],
)
def test_azures_key_is_for_its_own_hosts(address, at_home):
    assert openai.Azure(ModelSpec("azure", "toy", address)).at_home() is at_home  # This calls nothing.


@pytest.mark.parametrize("status", [200, 400, 401, 500])
def test_a_key_that_a_server_echoes_is_not_shown(serve, connect, monkeypatch, caplog, status):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("MY_KEY", KEY)
    server = serve()
    server.always = Answer(status, {"error": {"message": f"{'x' * 285} {KEY}"}})
    engine = connect(server.model, key_env="MY_KEY", retries=1)
    with pytest.raises(ModelError) as error:
        generate(engine)
    shown = f"{error.getrepr(style='native')} {caplog.text} {engine.name} {vars(engine._backend)}"
    assert KEY[:12] not in shown


def test_a_key_with_a_line_break_is_refused_by_name(serve, connect, monkeypatch):
    monkeypatch.setenv("MY_KEY", f"{KEY}\nmore")
    with pytest.raises(ModelError, match=r"^the key in MY_KEY has characters"):
        connect(serve().model, key_env="MY_KEY")


def test_a_redirect_is_not_followed(serve, connect):
    server, elsewhere = serve(), serve()
    server.always = Answer(307, "", {"Location": f"{elsewhere.address}/v1/chat/completions"})
    with pytest.raises(ModelError, match="Redirects are not followed"):
        generate(connect(server.model))
    assert not elsewhere.seen


def test_a_proxy_is_not_used_for_this_machine(serve, connect, monkeypatch):
    server, proxy = serve(), serve()
    for variable in ("http_proxy", "HTTP_PROXY"):
        monkeypatch.setenv(variable, proxy.address)
    for variable in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(variable, raising=False)
    assert generate(connect(server.model)).finish == "stop"
    assert not proxy.seen
