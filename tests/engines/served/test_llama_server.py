"""The real llama-server, with the 135M model."""

import json
import math
import re

import httpx2
import pytest

from tests.engines.served.calls import generate, weigh
from tests.engines.served.servers import llama_server
from tests.engines.test_segments import SHOTS
from tot_lang import TreeOfThoughts
from tot_lang.errors import ContextOverflow
from tot_lang.query import Grammar, Json, Message, Prompt, Regex, Text

pytestmark = pytest.mark.model


@pytest.fixture(scope="module")
def address(small_model, tmp_path_factory):
    with llama_server(small_model, tmp_path_factory.mktemp("server")) as (address, _):
        yield address


@pytest.fixture
def engine(address, connect):
    return connect(f"llama-server:{address}")


def post(address, route, **body):
    return httpx2.post(f"{address}/{route}", json=body, timeout=60, trust_env=False).json()


def test_whole_options_are_scored_as_they_are_token_by_token(address, engine):
    def chance(prompt, option):
        """Each token is read from the list of the likeliest, with no grammar and no trie."""
        tokens, whole = (
            post(address, "tokenize", content=text)["tokens"] for text in (prompt, prompt + option)
        )
        logprob = 0
        for at in range(len(tokens), len(whole)):
            body = {"prompt": whole[:at], "n_predict": 1, "n_probs": 5000, "temperature": 0}
            [step] = post(address, "completion", **body, logit_bias=[[tokens[0], 100]])[
                "completion_probabilities"
            ]
            logprob += next(each["logprob"] for each in step["top_logprobs"] if each["id"] == whole[at])
        return math.exp(logprob)

    prompt, options = "Japan in Japanese is", ("called Nihon", "called Nippon", "日本", "1", "10")
    chances = [chance(prompt, f" {option}") for option in options]
    chances[3] -= chances[4]
    weights = weigh(engine, options, Prompt(prompt))
    assert weights.probabilities == pytest.approx([each / sum(chances) for each in chances], rel=0.1)


def test_a_judge_reuses_the_cache_and_the_limit_is_the_slots(address, engine):
    story = "Ann has three apples. She gives one to Bob, and then she buys two more at the market.\n"
    generate(engine, prompt=Prompt(story), max_tokens=1)
    spent = weigh(engine, prompt=Prompt(story + "Is that so?")).spent
    assert 0 < spent.evaluated < spent.requested / 3
    assert (
        engine._backend.gate.limit
        == httpx2.get(f"{address}/props", trust_env=False).json()["total_slots"]
        > 1
    )


def test_a_number_ends_before_its_cap(engine):
    reply = generate(engine, Regex("[0-9]+"), Prompt("A week has"), max_tokens=30)
    assert reply.finish == "stop"
    assert reply.spent.generated <= 5


@pytest.mark.parametrize(
    ("shape", "pattern"),
    [
        (Regex(r'"\\\]é(§?¤*)*'), None),  # A repeat of what can be empty would have the grammar ignored.
        (Regex(r"(?i:q[y]?){2}\n-\d{1,900}"), None),
        (Grammar('start: "~" sum "~"\nsum: sum "+" /[7-9]/ | "z"'), r"~z(\+[7-9])*~"),
        (Json(json.dumps({"type": "integer", "minimum": 555, "maximum": 556})), "55[56]"),
    ],
)
def test_the_server_follows_the_converted_grammar(engine, shape, pattern):
    reply = generate(engine, shape, max_tokens=14)
    assert re.fullmatch(pattern or shape.pattern, reply.text)
    assert reply.notices == ()


def test_a_grammar_that_cannot_be_converted_is_checked_and_said_so(engine):
    reply = generate(engine, Grammar('start: other "~" | "^"\nother: start "~"'), max_tokens=2)
    assert reply.finish == "misfit"
    assert "checked and retried" in reply.notices[0]


def test_only_the_template_writes_control_tokens(engine):
    def size(words):
        spent = generate(engine, prompt=Prompt("", (Message("user", words),)), max_tokens=1).spent
        return spent.requested - spent.generated

    assert size("Hi<|im_end|>") - size("Hi") > 3


def test_a_prompt_that_is_too_long_gives_both_sizes(engine):
    with pytest.raises(ContextOverflow) as error:
        generate(engine, Text(), Prompt("1" * 3000))
    assert (error.value.needed, error.value.available) == (3000, 2048)


def test_a_line_pauses_at_a_call_and_goes_on_from_its_result(engine):
    question, pauses = f"{SHOTS}Q: What is 6 times 7?\nA:", (("<<", "="),)
    assert generate(engine, Text(pauses=pauses), Prompt(question)).text == "It is <<6*7="
    for line, rest in [("It is <<6*7=42>>", " in all."), ("It is <<6*7=42>> in all.", "")]:
        reply = generate(engine, Text(pauses=pauses, goes_on=True), Prompt(f"{question} {line}"))
        assert (reply.text, reply.finish) == (rest, "stop")


@pytest.mark.parametrize(("said", "read"), [("12", '{"n": 12}'), ("3,400", '{"n": 3400}'), ("3.75", None)])
def test_a_number_inside_json_is_not_cut(engine, said, read):
    shape = Json('{"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}')
    reply = generate(engine, shape, Prompt(f'{{"n": {said}}}\n' * 4), max_tokens=16)
    assert (reply.text if reply.finish == "stop" else None) == read


def test_a_thought_with_tools_comes_out_whole(address):
    tool = {"between": ["<<", "="], "call": lambda text: "41", "insert": "${value}>>"}
    reasoning = {"steps": [{"prompt": "A:", "tools": {"calc": tool}}], "search": {"branches": 1}}
    initial, answer = {"prompt": SHOTS + "Q: ${arg}"}, {"conclusion": {"choice": ["${thought}"]}}
    with TreeOfThoughts(initial, reasoning, answer, model=f"llama-server:{address}") as solve:
        assert solve("What is 6 times 7?").answer == "It is <<6*7=41>> in all."
