"""What is made up for where a back end has no shapes, no probabilities or no continuation."""

import json
import math

import pytest

from tests.engines.served import protocols
from tests.engines.served.calls import QUESTION, generate, weigh
from tests.engines.served.toy_model import next_logprobs, tokenized
from tot_lang.engines.served.fitting import find, fits
from tot_lang.errors import ModelError
from tot_lang.query import Choice, Grammar, Json, Message, Prompt, Query, Regex, Text

NUMBER = Regex("[0-9]+")
YES_NO = Choice(("Yes", "No"))
POINT = Json('{"type": "object", "properties": {"x": {"type": "integer", "minimum": 3}}, "required": ["x"]}')


@pytest.fixture
def scripted(serve, connect):
    def start(protocol, *script, usual=None, **options):
        server = serve(protocol)
        server.protocol.model.script += script
        server.protocol.model.usual = usual
        return connect(server.model, **options), server

    return start


@pytest.mark.parametrize(
    ("shape", "reply", "found"),
    [
        (NUMBER, " 42\n", "42"),
        (NUMBER, "A: **42**.", "42"),
        (NUMBER, "Sure! Here it is:\n\n- 42", "42"),
        (NUMBER, "41\nor\n42", None),
        (NUMBER, "-42", None),
        (NUMBER, "4.2", None),
        (NUMBER, "It is not 42", None),
        (YES_NO, "yes, since it is cold.", "Yes"),
        (YES_NO, "**No**\n\nIt is not.", "No"),
        (YES_NO, "No doubt it is.", None),
        (YES_NO, "Nobody knows", None),
        (Choice(tuple("123456789")), "7/9", "7"),
        (Choice(tuple("123456789")), "7.5", None),
        (Choice(tuple("123456789")), "10", None),
        (Choice(("Bb4", "bb4")), "BB4", None),
        (POINT, 'Here:\n```json\n{\n  "x": 4\n}\n```', '{ "x": 4 }'),
        (POINT, '{"x": 2}', None),
        (Json('{"type": "number"}'), "NaN", None),
        (Grammar('start: "(" start? ")"'), "`(())`", "(())"),
        (Grammar('start: "(" start? ")"'), "(()", None),
    ],
)
def test_the_answer_is_found_in_a_chatty_reply_and_never_guessed(shape, reply, found):
    assert find(shape, reply, cue="A:") == found


@pytest.mark.parametrize(
    ("reply", "found"), [(" 4 legs.\nQ:", "4"), (" 4.", "4"), (" 4.5", None), (" 1,000", "1000")]
)
def test_a_model_that_writes_on_is_cut_where_its_answer_ends(reply, found):
    assert find(NUMBER, reply, cue=None) == found


def test_a_pattern_that_would_backtrack_for_ever_is_checked():
    assert not fits(Regex("(a+)+b"), "a" * 5000)


def test_a_schema_fetches_nothing(serve):
    server = serve()
    with pytest.raises(ModelError, match="not part of it"):
        fits(Json(json.dumps({"$ref": f"{server.address}/schema.json"})), "1")
    assert not server.seen


def test_a_chat_model_is_told_the_text_and_the_shape_and_retried(scripted):
    engine, server = scripted(protocols.OpenAI, "Cats are great.", "4")
    reply = generate(engine, NUMBER)
    first, second = (seen.body for seen in server.seen)
    assert (reply.text, reply.finish) == ("4", "stop")
    assert QUESTION.text in first["messages"][0]["content"]
    assert NUMBER.pattern in first["messages"][0]["content"]
    assert first["seed"] != second["seed"]
    assert first["temperature"] == 0 < second["temperature"]
    assert reply.spent.generated == 5
    assert "checked and retried" in reply.notices[0]


def test_a_reply_that_never_fits_is_a_misfit(scripted):
    engine, server = scripted(protocols.OpenAI, usual="Cats are great.")
    reply = generate(engine, NUMBER, max_tokens=4)
    assert (reply.finish, len(server.seen)) == ("misfit", 3)
    assert "did not fit its regex shape in 3 tries" in reply.notices[-1]
    assert reply.spent.requested <= engine.most_tokens(Query(QUESTION, NUMBER, 4))


def test_a_server_that_ignores_a_constraint_is_caught(scripted):
    engine, _ = scripted(protocols.Vllm, usual=" four")
    assert generate(engine, NUMBER).finish == "misfit"


def test_free_text_loses_its_preamble_and_the_echo_of_its_cue(scripted):
    engine, _ = scripted(protocols.Anthropic, "Sure, here is the next line:\n\nA: Four legs.\nAnything else?")
    assert generate(engine).text == "Four legs."
    engine, _ = scripted(protocols.Anthropic, "<text>\nA: Four legs.</text>")
    assert generate(engine).text == "Four legs."


def test_a_begun_reply_is_continued_natively_where_that_can_be(scripted):
    prompt = Prompt("Step 1: ", (Message("system", "Be brief."), Message("user", "Count.")))
    for protocol, role in (
        (protocols.Vllm, "assistant"),
        (protocols.Anthropic, "user"),
        (protocols.Ollama, "user"),
    ):
        engine, server = scripted(protocol, usual=" one")
        assert generate(engine, prompt=prompt).text == "one"
        last = server.seen[-1].body["messages"][-1]
        assert last["role"] == role
        assert "Step 1:" in last["content"]
        assert "Be brief." in json.dumps(server.seen[-1].body)


@pytest.mark.parametrize("protocol", [protocols.Compatible, protocols.Vllm, protocols.Ollama])
@pytest.mark.parametrize("opening", ["<think>\n", "\n<think>\n"])
def test_thinking_is_never_the_thought(scripted, protocol, opening):
    engine, _ = scripted(protocol, usual=opening + "Hmm, 5?\n" * 50 + "</think>\n\nFour legs.\n")
    reply = generate(engine, max_tokens=8)
    assert (reply.text, reply.finish) == ("Four legs.", "stop")
    assert "thinks before it replies" in reply.notices[0]
    assert generate(engine, max_tokens=8).spent.requested <= engine.most_tokens(Query(QUESTION, Text(), 8))


@pytest.mark.parametrize(
    ("protocol", "text"),
    [
        (protocols.OpenAI, "Drop the <think> tag"),
        (protocols.OpenAI, "Drop <think>this</think> too"),
        (protocols.LlamaServer, "Drop the </think> tag"),
    ],
)
def test_a_thought_about_thinking_tags_is_kept_whole(serve, connect, protocol, text):
    server = serve(protocol)
    server.protocol.model.usual = text
    reply = generate(connect(server.model))
    assert (reply.text, reply.notices) == (text, ())


def test_thinking_is_never_the_verdict(scripted):
    engine, server = scripted(protocols.Compatible, usual="<think>\nYes\n</think>\nNo")
    server.protocol.model.first_tokens = lambda prompt: {"<think>": 0.98, "Yes": 0.02}
    assert weigh(engine).probabilities == (0, 1)
    engine, _ = scripted(protocols.Groq, usual="<think>\nYes\n")
    assert weigh(engine).probabilities == ()


def test_a_reasoning_model_is_learnt_from_its_refusals(scripted):
    engine, server = scripted(protocols.Reasoning, usual="Yes")
    weights = weigh(engine)
    assert weights.probabilities == (1, 0)
    assert any("takes no temperature" in notice for notice in weights.notices)
    assert any("voted 5 times" in notice for notice in weights.notices)
    before = len(server.seen)
    assert generate(engine).text == "Yes"
    assert len(server.seen) == before + 1


def test_a_refused_schema_is_checked_instead(scripted):
    engine, server = scripted(protocols.Groq, usual='{"x": 4}')
    replies = [generate(engine, POINT) for _ in range(2)]
    assert all(reply.finish == "stop" and "cannot enforce a json" in reply.notices[0] for reply in replies)
    assert len(server.seen) == 3


def test_a_bound_that_a_strict_schema_leaves_out_is_still_held(scripted):
    engine, _ = scripted(protocols.OpenAI, '{"x": 2}', '{"x": 3}')
    assert generate(engine, POINT).text == '{"x": 3}'


def test_votes_are_counted_and_those_for_nothing_are_not(scripted):
    engine, server = scripted(protocols.Groq, "Yes", "yes.", "No", "Yes", "Perhaps")
    weights = weigh(engine)
    assert weights.probabilities == (0.75, 0.25)
    assert len({seen.body["seed"] for seen in server.seen}) == 5
    assert any("not counted" in notice for notice in weights.notices)
    assert weights.spent.requested <= engine.most_tokens(Query(QUESTION, YES_NO))


@pytest.mark.parametrize("protocol", [protocols.Anthropic, protocols.OpenAI])
@pytest.mark.parametrize("options", [("Yes", "No"), ("four legs", "two legs")])
def test_no_usable_reply_gives_no_weights(scripted, protocol, options):
    engine, server = scripted(protocol, usual="I have 2 views on that.")
    server.protocol.model.first_tokens = lambda prompt: {"I": 0.999, "Yes": 0.001}
    weights = weigh(engine, options)
    assert weights.probabilities == ()
    assert 0 < weights.spent.requested <= engine.most_tokens(Query(QUESTION, Choice(options)))
    assert "left without a score" in weights.notices[-1]


def test_first_tokens_add_up_their_spellings(scripted):
    engine, server = scripted(protocols.OpenAI)
    server.protocol.model.first_tokens = lambda prompt: {"Yes": 0.3, " yes": 0.3, "No": 0.2, "Not": 0.2}
    weights = weigh(engine)
    assert weights.probabilities == pytest.approx((0.75, 0.25))
    assert (len(server.seen), weights.notices) == (1, ())


def test_a_grade_is_read_after_the_space_before_it(scripted):
    engine, server = scripted(protocols.Ollama)
    after_space, before = {"1": 0.25, "2": 0.75}, {" ": 0.8, " 1": 0.2}
    server.protocol.model.first_tokens = lambda prompt: after_space if prompt.endswith(" ") else before
    assert weigh(engine, "12").probabilities == pytest.approx((0.4, 0.6))


def test_a_server_that_leaves_out_probabilities_votes_from_then_on(scripted):
    engine, server = scripted(protocols.Compatible, usual="No", votes=3)
    server.protocol.has_logprobs = False
    assert [weigh(engine).probabilities for _ in range(2)] == [(0, 1)] * 2
    assert len(server.seen) == 1 + 3 + 3


@pytest.mark.parametrize("count", [3, 20, 21, 450])
def test_many_options_are_ranked_by_the_letters_of_lists(scripted, count):
    def by_value(prompt):
        values = {line[0]: int(line[8:]) for line in prompt.split("\n") if line[1:8] == ". move "}
        return {letter: value / sum(values.values()) for letter, value in values.items()}

    engine, server = scripted(protocols.OpenAI)
    server.protocol.model.first_tokens = by_value
    values = range(1, count + 1)
    options = tuple(f"move {value}" for value in values)
    weights = weigh(engine, options)
    assert weights.probabilities == pytest.approx([value / sum(values) for value in values])
    assert weights.spent.requested <= engine.most_tokens(Query(QUESTION, Choice(options)))


def test_without_probabilities_options_are_ranked_by_ballots(scripted):
    engine, _ = scripted(protocols.Anthropic, "3, 1", "3, 99, 1", "Best first:\n1, 3, 3", votes=3)
    cat, ant, bee = weigh(engine, ("cat", "ant", "bee")).probabilities
    assert cat > ant > bee > 0


@pytest.mark.parametrize("protocol", [protocols.Vllm, protocols.Sglang])
@pytest.mark.parametrize("options", [("four legs", "four paws", "猫"), tuple("123456789"), ("1", "10")])
def test_gpu_servers_score_whole_options_exactly(scripted, protocol, options):
    def chance(option):
        tokens = tokenized(f"{QUESTION.text} {option}")
        return math.exp(
            sum(
                next_logprobs(tokens[:at])[tokens[at]]
                for at in range(len(tokenized(QUESTION.text)), len(tokens))
            )
        )

    chances = [
        chance(option) - (chance("10") if option == "1" and "10" in options else 0) for option in options
    ]
    engine, _ = scripted(protocol)
    weights = weigh(engine, options)
    assert weights.probabilities == pytest.approx([each / sum(chances) for each in chances], rel=1e-9)
    assert generate(engine, Choice(options)).text == options[chances.index(max(chances))]


def test_sglang_says_that_it_cannot_score_a_chat(scripted):
    engine, _ = scripted(protocols.Sglang)
    weights = weigh(engine, ("four legs", "two legs"), Prompt("It has", (Message("user", "A cat?"),)))
    assert len(weights.probabilities) == 2
    assert "picks from a list" in weights.notices[0]


@pytest.mark.parametrize("protocol", [protocols.OpenAI, protocols.Anthropic, protocols.Vllm])
def test_cached_tokens_are_requested_but_not_evaluated(scripted, protocol):
    spent = generate(scripted(protocol, usual="Four")[0]).spent
    assert (spent.requested - spent.evaluated, spent.generated) == (1, 1)
