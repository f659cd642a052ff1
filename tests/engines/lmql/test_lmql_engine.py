"""The LMQL engine on a tiny model with random weights, with the embedded engine as its oracle."""

import asyncio
import json
import os
import re
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import tot_lang.engines.lmql
from tests.engines.test_contract import samples, together
from tot_lang.engines.base import EngineSettings
from tot_lang.engines.registry import describe_model, open_engine
from tot_lang.errors import ContextOverflow, InputError, ModelError
from tot_lang.query import Choice, Grammar, Json, Message, Prompt, Query, Regex, Text

PROMPT = Prompt("The cat is")
AWKWARD = [
    "[X] [[Y]] ]] [",
    "{prompt} {{ } {:user}",
    '""" \'\'\' \\ \\n " where',
    "<lmql:user/> <lmql:<lmql:x/>/> <lmql.next>",
    "lmql: <|turn|> </s> \x00 猫",
    "*",
    "eos",
]
ENDLESS = Query(PROMPT, Regex("(?:a[0-9]){400}"), 900)


@pytest.mark.parametrize("text", AWKWARD)
def test_text_stays_text_in_a_prompt_and_in_an_option(tiny, tiny_embedded, text):
    prompts = [Prompt(text), Prompt(f"{text}\n"), Prompt(text, (Message("user", text),))]
    queries = [Query(prompt, Choice((text, "the", text + "s"))) for prompt in prompts]
    pairs = zip(together(tiny.weigh, queries), together(tiny_embedded.weigh, queries), strict=True)
    for ours, theirs in pairs:
        assert ours.probabilities == pytest.approx(theirs.probabilities, rel=0.05, abs=0)
    assert all(samples(tiny, Text(), 1, 3, prompt)[0].text for prompt in prompts)


@pytest.mark.parametrize("text", AWKWARD)
def test_text_stays_text_in_a_pattern(tiny, text):
    [reply] = samples(tiny, Regex(re.escape(text)), 1, 80, Prompt("List:\n"))
    assert (reply.text, reply.finish) == (text, "stop")


@pytest.mark.parametrize(
    "stop", [("\n",), (), (" ",), tuple("[]{}\"'\\^-"), ("e", "he", "h"), ("th", "n", "E")]
)
def test_free_text_is_what_the_embedded_engine_writes(tiny, tiny_embedded, stop):
    ours, theirs = (samples(engine, Text(stop), 16, 12, PROMPT) for engine in (tiny, tiny_embedded))
    written = [reply for reply in ours if reply.finish != "misfit"]
    assert len(written) >= 13
    assert all(reply.text.strip() and not any(sign in reply.text for sign in stop) for reply in written)
    # Where the shape forces a token, or forbids a blank, the two draw their noise differently.
    assert sum(one.text == other.text for one, other in zip(ours, theirs, strict=True)) >= 10


@pytest.mark.parametrize(
    ("script", "stop", "expected"),
    [
        (" one.\ntwo", (".",), ("one", "stop")),
        (" one.\ntwo", ("ne.",), ("o", "stop")),
        (" a name", ("me", "ame", "n"), ("a ", "stop")),
        (" one two", (" ",), ("one", "stop")),
        (" a [X] ]] {y} two", ("]] {y}",), ("a [X] ", "stop")),
        (" one two", ("one",), ("", "misfit")),
        (" <think>one", (), ("<think>one", "misfit")),
    ],
)
def test_a_reply_ends_at_its_first_stop_and_is_no_thinking_block(tiny, monkeypatch, script, stop, expected):
    tokens = [*tiny.model.masks.tokenizer.continuation(script), 2]  # 2 ends a reply.

    async def predict(prompt, written):
        row = np.full(tiny.model.masks.end, -30, dtype=np.float32)
        row[tokens[len(written)]] = 0
        return row, 0

    monkeypatch.setattr(tiny.model, "predict", predict)
    reply = asyncio.run(tiny.generate(Query(PROMPT, Text(stop), 30)))
    assert (reply.text, reply.finish) == expected


@pytest.mark.parametrize("pattern", ["[^x]{2}", "(?:yes|no) (?:1|10)", "[a-c]{0,3}a", "[猫犬]é", "(?i)cat"])
def test_any_pattern_is_obeyed_and_nothing_is_printed(tiny, pattern, capsys):
    for reply in samples(tiny, Regex(pattern), 6, 40):
        assert reply.finish == "stop"
        assert re.fullmatch(pattern, reply.text)
    assert capsys.readouterr() == ("", "")


def test_nested_json_follows_its_references(tiny):
    point = {"type": "object", "properties": {"x": {"type": "integer", "minimum": -2, "exclusiveMaximum": 1}}}
    schema = {"type": "array", "items": {"$ref": "#/$defs/P"}, "minItems": 1, "maxItems": 2}
    shape = Json(
        json.dumps({**schema, "$defs": {"P": {**point, "required": ["x"], "additionalProperties": False}}})
    )
    values = [json.loads(reply.text) for reply in samples(tiny, shape, 16, 80)]
    assert {len(value) for value in values} <= {1, 2}
    assert {item["x"] for value in values for item in value} == {-2, -1, 0}


def test_a_cap_is_reported_as_length_or_as_a_misfit(tiny):
    for pattern, finish in (("[0-9]{30}", "misfit"), ("[0-9]{30}|[0-9]{2}", "length")):
        [reply] = samples(tiny, Regex(pattern.replace("0-9", "2-9")), 1, 2, Prompt("List:\n"))
        assert (len(reply.text), reply.finish, reply.spent.generated) == (2, finish, 2)


def test_a_full_context_ends_a_reply_or_refuses_a_prompt(tiny_model):
    with closing(open_engine(tiny_model, EngineSettings(threads=1, context=256), "lmql")) as engine:
        [reply] = samples(engine, ENDLESS.shape, 1, 900, Prompt("x" * 245))
        assert (reply.finish, reply.spent.requested) == ("context", 256)
        for shape in (Text(), Choice(("a", "b"))):
            with pytest.raises(ContextOverflow, match="the context holds 256"):
                samples(engine, shape, 1, 4, Prompt("x" * 300))


def test_spent_counts_what_the_model_ran_and_a_prompt_is_run_once(tiny):
    prompt, before = Prompt("one two " * 20), tiny.model.tokens_decoded
    replies = samples(tiny, Text(), 4, 6, prompt) + samples(tiny, Choice(("cat is", "cat the")), 2, 6, prompt)
    evaluated = sum(reply.spent.evaluated for reply in replies)
    assert evaluated == tiny.model.tokens_decoded - before
    assert 40 <= evaluated < 80 < sum(reply.spent.requested for reply in replies)


def test_lmql_runs_off_the_callers_thread_and_stops_when_cancelled(tiny, monkeypatch):
    threads, predict = [], tiny.model.predict

    def watched(*tokens):
        threads.append(threading.current_thread())
        return predict(*tokens)

    async def cancel_midway():
        call = asyncio.ensure_future(tiny.generate(ENDLESS))
        while len(threads) < 3:
            await asyncio.sleep(0.001)
        call.cancel()
        with pytest.raises(asyncio.CancelledError):
            await call
        await tiny.weigh(Query(PROMPT, Choice(("a", "b"))))
        steps = len(threads)
        await asyncio.sleep(0.2)
        assert len(threads) == steps < 400

    monkeypatch.setattr(tiny.model, "predict", watched)
    asyncio.run(cancel_midway())
    assert threading.current_thread() not in threads


def test_closing_fails_running_and_later_calls(tiny_model):
    engine = open_engine(tiny_model, EngineSettings(threads=1), "lmql")

    async def close_midway():
        call = asyncio.ensure_future(engine.generate(ENDLESS))
        await asyncio.sleep(0.05)
        engine.close()
        engine.close()
        return await asyncio.gather(call, engine.generate(ENDLESS), return_exceptions=True)

    for error in asyncio.run(close_midway()):
        assert isinstance(error, ModelError)
        assert "closed" in str(error)


@pytest.mark.parametrize("model", ["random", "ollama:smol", "llama-server"])
def test_only_an_embedded_model_is_taken(model):
    with pytest.raises(InputError, match="runs a GGUF file or an hf: name"):
        open_engine(model, EngineSettings(), "lmql")


def test_a_profile_runs_its_gguf_models_on_lmql(tiny_model):
    Path("mine.yaml").write_text(f"version: 1\ndefault: {tiny_model}\nroles: {{review: random}}")
    said = describe_model("profile:mine.yaml", (), "lmql")
    assert [line for line in said if "LMQL" in line] == [f"{tiny_model} is driven by the LMQL runtime."]
    with closing(open_engine("profile:mine.yaml", EngineSettings(threads=1), "lmql")) as engine:
        assert samples(engine, Regex("ab"), 1)[0].text == "ab"
        with pytest.raises(ModelError, match="the LMQL runtime cannot run"):
            samples(engine, Grammar('start: "a"'), 1)


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "lmql", None)
    with pytest.raises(InputError, match=re.escape('pip install "tot_lang[lmql]"')):
        open_engine("model.gguf", EngineSettings(), "lmql")


QUIET_RUN = """
import asyncio, sys

NETWORK = ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto")

def refuse(event, arguments):
    if event in NETWORK:
        print("network:", event)
        raise OSError(event)

sys.addaudithook(refuse)
from tot_lang.engines.base import EngineSettings
from tot_lang.engines.registry import open_engine
from tot_lang.query import Choice, Prompt, Query, Text

assert not {"lmql", "numpy", "llama_cpp"} & set(sys.modules)
engine = open_engine(sys.argv[1], EngineSettings(threads=1), "lmql")
for shape in (Text(), Choice(("a", "b"))):
    assert asyncio.run(engine.generate(Query(Prompt("The"), shape, 4, 1.0))).text
assert not {"openai", "tiktoken", "aiohttp"} & set(sys.modules)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="an event loop there connects a pair of sockets")
def test_a_run_calls_no_network_prints_nothing_and_leaves_no_file(tiny_model, tmp_path):
    checkout = Path(tot_lang.engines.lmql.__file__).parents[3]
    folders = {"HOME": str(tmp_path), "TMPDIR": str(tmp_path), "PYTHONPATH": str(checkout)}
    command = [sys.executable, "-c", QUIET_RUN, tiny_model]
    done = subprocess.run(command, env=os.environ | folders, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    # All that is kept is the note that this build of llama.cpp runs on this CPU.
    assert {path.parent.name for path in tmp_path.rglob("*") if path.is_file()} <= {"builds"}
