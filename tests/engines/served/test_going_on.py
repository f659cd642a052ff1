"""Segments of a thought with tools, on back ends that write on and on those that only chat."""

from dataclasses import replace

import pytest

from tests.engines.served import protocols
from tests.engines.served.calls import generate
from tot_lang import TreeOfThoughts
from tot_lang.engines.segments import CHANGED_RESULT
from tot_lang.query import Prompt, Text

CALLS = Text(pauses=(("<<", "="),))
GOING_ON = replace(CALLS, goes_on=True)
LAST = {"conclusion": {"choice": ["${thought}"]}}


@pytest.fixture
def ask(serve, connect):
    def reply_to(protocol, said, line="Step: She has 12", shape=GOING_ON, **sampling):
        server = serve(protocol)
        server.protocol.model.usual = said
        return generate(connect(server.model), shape, Prompt(f"Count.\n{line}"), **sampling)

    return reply_to


@pytest.mark.parametrize("protocol", protocols.PROTOCOLS)
def test_every_back_end_goes_on_from_a_result(ask, protocol):
    for said, text in [(" cats.\nMore", " cats."), (".", "."), ("\nStep: More", ""), ("", "")]:
        reply = ask(protocol, said)
        assert (reply.text, reply.finish) == (text, "stop")


@pytest.mark.parametrize(
    ("line", "said", "text"),
    [
        ("Step: She has 12", "cats.", " cats."),
        ("Step: She has 12 ", "cats.", "cats."),
        ("Step: She has 12", "Step: She has 12 cats.", " cats."),
        ("Step: She has 12", "She has 12.", "."),
        ("Step: She has 12", "12 cats", " cats"),
        ("Step: She has 12", "125 cats", " 125 cats"),
        ("Step: She has 12", "Sure!\ncats", " cats"),
        ("Step: She has 12", "</text>", ""),
        ("Step: She has <<3*4=12>>", "<<3*4=12>>12 cats", "12 cats"),
        ("Step: She has <<3*4=12>>", "so <<12+1=14>> now", " so <<12+1="),
    ],
)
def test_a_chat_reply_is_joined_to_its_line(ask, line, said, text):
    assert ask(protocols.Anthropic, said, line).text == text


@pytest.mark.parametrize("protocol", [protocols.LlamaServer, protocols.OpenAI])
def test_a_cap_after_a_call_cuts_nothing(ask, protocol):
    reply = ask(protocol, " It is <<3*4=13>> and so on" * 9, "Step:", CALLS, max_tokens=8)
    assert (reply.text, reply.finish) == ("It is <<3*4=", "stop")


def test_a_result_gets_no_more_digits(ask):
    reply = ask(protocols.LlamaServer, ".5 cats")
    assert (reply.finish, reply.reason) == ("misfit", CHANGED_RESULT)


@pytest.mark.parametrize("protocol", [protocols.LlamaServer, protocols.Anthropic])
def test_a_thought_with_tools_comes_out_whole(serve, protocol):
    server = serve(protocol)
    server.protocol.model.script += ["It is [2+3] 6 cats", " cats, and [5+4] 8.", "."]
    add = {"between": ["[", "]"], "call": lambda text: sum(map(int, text.split("+"))), "insert": " ${value}"}
    reasoning = {"steps": [{"tools": {"add": add}}], "search": {"width": 1, "branches": 1}}
    with TreeOfThoughts({"prompt": "Count ${arg}:"}, reasoning, LAST, model=server.model) as count:
        assert count("them").path == ["It is [2+3] 5 cats, and [5+4] 9."]
