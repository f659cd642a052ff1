"""What every engine promises. To hold another engine to it, add a line to ENGINES."""

import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tests.engines.random_models import write_model
from tests.engines.served.fixtures import SERVED, held  # noqa: F401 (a fixture)
from tot_lang.engines.base import EngineSettings
from tot_lang.engines.lmql.engine import LmqlEngine
from tot_lang.engines.registry import open_engine
from tot_lang.errors import ModelError
from tot_lang.query import Choice, Grammar, Json, Message, Passage, Prompt, Query, Regex, Text
from tot_lang.shapes import matching


def tiny(kind, architecture, vocabulary):
    def model(fixture):
        path = fixture("tmp_path_factory").mktemp("model") / "tiny.gguf"
        return write_model(path, architecture, vocabulary=vocabulary)

    return pytest.param(model, id=f"tiny-{kind}-{vocabulary}")


def on_lmql(fixture):
    return fixture("small_model")


# Each gives the model's name, and may ask for fixtures of module scope or wider, such as a server.
ENGINES = [
    pytest.param(lambda fixture: "random", id="random"),
    pytest.param(lambda fixture: fixture("small_model"), id="llamacpp", marks=pytest.mark.model),
    pytest.param(on_lmql, id="lmql", marks=pytest.mark.model),
    tiny("dense", "llama", "bpe"),
    tiny("sliding-window", "gemma3", "sentencepiece"),
    tiny("hybrid", "qwen35", "bpe"),
    tiny("recurrent", "mamba", "sentencepiece"),
    *SERVED,
]

QUESTION = Prompt("Q: How many legs has a cat?\nA:")
PERSON = {
    "type": "object",
    "properties": {"name": {"enum": ["Ann", "Zoë"]}, "adult": {"type": "boolean"}},
    "required": ["name", "adult"],
}
AGE = {"type": "integer", "minimum": 18, "maximum": 21}
QUOTED = {"type": "object", "properties": {'a"b': {"type": "null"}}, "required": ['a"b']}
SHAPES = {
    "choice": (Choice(("four", "four legs", "猫")), lambda text: text in ("four", "four legs", "猫")),
    "regex": (Regex(r"[a-z]: (yes|no)"), re.compile("[a-z]: (yes|no)").fullmatch),
    "regex with anchors": (Regex(r"^[0-9]{2}$|^[$^]\$$"), re.compile(r"[0-9]{2}|[$^]\$").fullmatch),
    "regex with a long repeat": (Regex(r"[a-c/]{14}"), re.compile("[a-c/]{14}").fullmatch),
    "json": (Json(json.dumps(PERSON)), lambda text: json.loads(text).keys() == {"name", "adult"}),
    "json with bounds": (Json(json.dumps(AGE)), lambda text: 18 <= json.loads(text) <= 21),
    "json with a quote in a key": (Json(json.dumps(QUOTED)), lambda text: json.loads(text) == {'a"b': None}),
    "span": (Passage('"four" 猫'), re.compile('"|"?four("( 猫)?)?|(" )?猫').fullmatch),
    "grammar": (
        Grammar('start: "(" item "," item ")"\nitem: /[0-9]/ | "[" /[a-z]/ "]"'),
        re.compile(r"\((\d|\[[a-z]\]),(\d|\[[a-z]\])\)").fullmatch,
    ),
}
ENDING_IN_A_NUMBER = ("regex with anchors", "json with bounds")
OPTIONS = [
    ("Yes", "No", "yes", "no"),
    tuple("123456789"),
    ("1", "10", "100", "2"),
    ("four legs", "four paws", "four", "two legs"),
    ("four", "two", "four"),
    ("", "four"),
    ("four",),
]


@pytest.fixture(scope="module", params=ENGINES)
def engine(request):
    model, runtime = request.param(request.getfixturevalue), "lmql" if request.param is on_lmql else None
    opened = open_engine(str(model), EngineSettings(threads=1, context=1024), runtime)
    yield opened
    opened.close()


def together(call, queries):
    async def wave():
        return await asyncio.gather(*map(call, queries))

    return asyncio.run(wave())


def samples(engine, shape, count=4, max_tokens=8, prompt=QUESTION):
    return together(engine.generate, [Query(prompt, shape, max_tokens, 1.0, seed) for seed in range(count)])


def nearly(engine, probabilities):
    """A server that cannot promise seeds has logits that drift with its batches."""
    return pytest.approx(probabilities, abs=None if engine.capabilities.seeds else 0.02)


def refuses(engine, shape):
    """The LMQL runtime emulates nothing."""
    return isinstance(engine, LmqlEngine) and isinstance(shape, Grammar)


@pytest.mark.parametrize("name", SHAPES)
def test_a_reply_has_its_shape_or_is_marked_as_a_misfit(engine, name):
    shape, fits = SHAPES[name]
    if refuses(engine, shape):
        with pytest.raises(ModelError, match="no constraint for a context-free grammar"):
            samples(engine, shape)
        return
    replies = samples(engine, shape, count=4 if engine.capabilities.seeds else 2, max_tokens=48)
    is_enforced = type(shape).__name__.lower() in engine.capabilities.shapes
    if is_enforced and name not in ENDING_IN_A_NUMBER:
        assert "stop" in {reply.finish for reply in replies}
    for reply in replies:
        if reply.finish != "misfit":
            assert reply.finish == "stop"
            assert fits(reply.text)
        elif is_enforced:
            assert "the model meant" in reply.reason  # A number that would have been cut.
        else:
            assert not matching.fits(shape, reply.text)
            assert any("did not fit" in notice for notice in reply.notices)


def test_a_string_that_is_no_passage_is_never_taken_for_a_span(engine):
    schema = json.dumps(
        {"type": "object", "properties": {"a": {"type": "string", "x-span": "text"}}, "required": ["a"]}
    )
    for reply in samples(engine, Json(schema, (("text", "a\\猫"),)), count=2, max_tokens=32):
        assert reply.finish == "misfit" or json.loads(reply.text)["a"] in "a\\猫"


def test_what_no_mask_can_hold_is_never_taken_for_a_fit(engine):
    impossible = {"type": "array", "items": {"const": "a"}, "minItems": 2, "maxItems": 2, "uniqueItems": True}
    shape = Json(json.dumps(impossible))
    if isinstance(engine, LmqlEngine):
        with pytest.raises(ModelError, match="uniqueItems"):
            samples(engine, shape, count=1)
    else:
        assert samples(engine, shape, count=1, max_tokens=16)[0].finish == "misfit"


@pytest.mark.parametrize("text", ["", "List:", "List: ", "List:\n", "List:\n\n", 'He said "'])
def test_free_text_is_one_line_that_is_not_blank(engine, text):
    for reply in samples(engine, Text(), prompt=Prompt(text), max_tokens=4):
        assert reply.text.strip()
        assert "\n" not in reply.text
        assert reply.finish in ("stop", "length")


def test_a_chat_prompt_is_answered(engine):
    chat = Prompt("", (Message("system", "Be brief."), Message("user", "Name a colour.")))
    assert all(reply.text.strip() for reply in samples(engine, Text(), count=2, prompt=chat))


@pytest.mark.parametrize("cap", [1, 2, 3, 4])
def test_a_cap_inside_a_character_leaves_valid_text(engine, cap):
    for shape in (Regex("[𝔞-𝔷]+"), Choice(("𝔞𝔟", "🦜🦩")), Text()):  # noqa: RUF001
        for reply in samples(engine, shape, count=2, max_tokens=cap):
            assert "\ufffd" not in reply.text.encode().decode()
            if isinstance(shape, Regex) and reply.finish != "misfit":
                assert re.fullmatch(shape.pattern, reply.text)


def test_any_seed_is_taken_and_a_promised_one_reproduces_its_reply(engine):
    first = [reply.text for reply in samples(engine, Text(), count=8)]
    assert all(text.strip() for text in first)
    if engine.capabilities.seeds:
        assert len(set(first)) > 2
        assert first == [reply.text for reply in samples(engine, Text(), count=8)]


def test_weights_sum_to_one_whatever_the_order(engine):
    if not engine.capabilities.ranking:  # It picks from a list, and may name no option.
        weights = asyncio.run(engine.weigh(Query(QUESTION, Choice(("four legs", "two legs")))))
        assert any("cannot score whole options" in notice for notice in weights.notices)
        assert weights.probabilities == () or sum(weights.probabilities) == pytest.approx(1)
        return
    for options in OPTIONS:
        queries = [Query(QUESTION, Choice(each)) for each in (options, options[::-1])]
        forward, backward = together(engine.weigh, queries)
        assert len(forward.probabilities) == len(options)
        assert min(forward.probabilities) > 0
        assert sum(forward.probabilities) == pytest.approx(1)
        assert forward.probabilities == nearly(engine, backward.probabilities[::-1])


def test_a_space_at_the_end_of_the_prompt_changes_no_verdict(engine):
    prompts = [Prompt("Is ice cold? Answer:"), Prompt("Is ice cold? Answer: ")]
    bare, spaced = together(engine.weigh, [Query(prompt, Choice(("Yes", "No"))) for prompt in prompts])
    assert sum(bare.probabilities) == pytest.approx(1) or bare.notices
    if engine.capabilities.probabilities:
        assert bare.probabilities == nearly(engine, spaced.probabilities)


def test_most_tokens_bounds_what_is_requested(engine):
    shapes = [shape for shape, _ in SHAPES.values() if not refuses(engine, shape)]
    queries = [Query(QUESTION, shape, cap) for shape in shapes for cap in (1, 6)]
    for query, reply in zip(queries, together(engine.generate, queries), strict=True):
        assert 0 < reply.spent.requested <= engine.most_tokens(query)
    for choice in (Choice(("Yes", "No")), Choice(("four", "more than two"), allow_for_prior=True)):
        query = Query(QUESTION, choice)
        assert 0 < asyncio.run(engine.weigh(query)).spent.requested <= engine.most_tokens(query)


def test_bad_queries_fail_alone(engine):
    bad = [Regex("("), Json("{"), Json('{"type": 3}'), Grammar("start: x"), Choice(())]

    async def wave():
        calls = (engine.generate(Query(QUESTION, shape, 2)) for shape in (Text(), *bad, Text()))
        return await asyncio.gather(*calls, return_exceptions=True)

    before, *failed, after = asyncio.run(wave())
    assert all(isinstance(error, ModelError) for error in failed)
    assert before.text
    assert after.text


def test_many_threads_and_loops_get_their_own_replies_while_one_is_cancelled(engine):
    enforces = "regex" in engine.capabilities.shapes

    async def caller(number):
        query = Query(QUESTION, Regex(f"{number}-[a-z]-{number}") if enforces else Text(), 12, 1.0, number)
        if number == 5:
            doomed = asyncio.ensure_future(
                engine.generate(replace(query, shape=Text(stop=()), max_tokens=500))
            )
            await engine.generate(query)
            doomed.cancel()
        return (await engine.generate(query)).text

    with ThreadPoolExecutor(16) as pool:
        texts = list(pool.map(lambda number: asyncio.run(caller(number)), range(16)))
    for number, text in enumerate(texts):
        assert re.fullmatch(f"{number}-[a-z]-{number}" if enforces else r".*\S.*", text)
