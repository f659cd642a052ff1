"""A thought with tools is written in segments: one pauses at a call, and the next goes on from its result."""

import asyncio
from contextlib import closing
from dataclasses import replace

import pytest

from tests.engines.test_llamacpp_text import kit, says  # noqa: F401 (a fixture)
from tot_lang.engines.base import EngineSettings
from tot_lang.engines.llamacpp.prompts import Encoded
from tot_lang.engines.llamacpp.trie import Trie
from tot_lang.engines.llamacpp.writing import Writer
from tot_lang.engines.registry import open_engine
from tot_lang.query import Prompt, Query, Text, split_boundary

CALLS = Text(pauses=(("<<", "="), ("[", '"')))
GOING_ON = replace(CALLS, goes_on=True)
SHOTS = "".join(
    f"Q: What is {a} times {b}?\nA: It is <<{a}*{b}={a * b}>> in all.\n" for a, b in ((3, 4), (7, 8), (5, 9))
)


@pytest.fixture
def written(kit):  # noqa: F811
    def run(shape, script, before="", cap=20):
        prompt = Encoded((1,), split_boundary(before)[1], ())
        reply = kit.drive(
            Writer(Trie(), kit.masks, 100).write(prompt, Query(Prompt(before), shape, cap)), script
        )
        return reply.text, reply.finish

    return run


@pytest.mark.parametrize(
    ("pieces", "text"),
    [
        ([*"<<1+1=3>>"], "<<1+1="),
        ([*"x=<<2=2"], "x=<<2="),
        ([*"[a", '":', "b"], '[a"'),
        ([*"<<1\n="], "<<1"),
        ([*"a=b"], "a=b"),
    ],
)
def test_a_reply_pauses_at_its_first_whole_call(written, kit, pieces, text):  # noqa: F811
    assert written(CALLS, says(*pieces)) == (text, "stop")
    assert max(map(len, kit.evaluated)) <= len(text)


def test_a_call_that_ends_at_the_cap_is_whole(written):
    assert written(CALLS, says(*"<<1=2"), cap=4) == ("<<1=", "stop")


@pytest.mark.parametrize("before", ["It is 12", "It is <<3*4=12>>"])
@pytest.mark.parametrize(
    ("pieces", "text"), [([" cat"], " cat"), ([".\n"], "."), (["\n", "a"], ""), ([], "")]
)
def test_after_a_result_a_reply_may_be_blank_and_its_space_is_its_own(written, before, pieces, text):
    assert written(GOING_ON, says(*pieces), before) == (text, "stop")


def test_a_space_that_ends_the_result_is_not_repeated(written):
    assert written(GOING_ON, says(" cat"), "It is 12 ") == ("cat", "stop")


@pytest.mark.parametrize(("pieces", "text"), [("0", " cat"), (".5", ". cat"), (",000", ", cat")])
def test_a_result_gets_no_more_digits(written, pieces, text):
    script = {before: odds | {" cat": 0.1} for before, odds in says(*pieces).items()}
    assert written(GOING_ON, script, "It is 12") == (text, "stop")


@pytest.mark.model
@pytest.mark.parametrize("runtime", [None, "lmql"])
def test_going_on_evaluates_only_the_new_tokens(small_model, runtime):
    with closing(open_engine(str(small_model), EngineSettings(threads=1, context=256), runtime)) as engine:

        def ask(text, shape):
            return asyncio.run(engine.generate(Query(Prompt(text), shape, 16)))

        question = f"{SHOTS}Q: What is 6 times 7?\nA:"
        call = ask(question, CALLS)
        assert (call.text, call.finish) == ("It is <<6*7=", "stop")
        rest = ask(f"{question} {call.text}42>>", GOING_ON)
        assert (rest.text, rest.finish) == (" in all.", "stop")
        # The closing mark was written but not run; then come 4, 2 and >>, and all but the reply's last.
        assert rest.spent.evaluated <= 4 + rest.spent.generated - 1
        assert ask(f"{question} {call.text}42>> in all.", GOING_ON).text == ""
