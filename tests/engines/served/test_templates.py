"""Thinking, channels and plain prompts on servers: real ones with tiny models, and mocks."""

import asyncio
import re

import gguf
import httpx2
import pytest

from tests.engines.random_models import MARKUP, write_model
from tests.engines.served import protocols, servers
from tests.engines.served.calls import QUESTION, generate, weigh
from tests.engines.served.mock_server import Answer
from tests.engines.served.toy_model import templated, tokenized
from tests.engines.test_thinking import OFF_BY_EMPTY_BLOCK
from tot_lang import TreeOfThoughts
from tot_lang.engines import chat_template
from tot_lang.engines.base import Traits
from tot_lang.engines.chat_template import PLAIN_REQUEST
from tot_lang.engines.served.llama_server import LlamaServer
from tot_lang.query import Choice, Message, Prompt, Query, Regex, Text
from tot_lang.store import read_tree_of

ASKED = PLAIN_REQUEST[0].content
CHAT = Prompt("", (Message("user", "Is ice cold?"),))


def writing_ascii(model):
    """Its likeliest token is a visible ASCII character. A server refuses random bytes, as no UTF-8."""
    [output] = [tensor for tensor in gguf.GGUFReader(model, "r+").tensors if tensor.name == "output.weight"]
    first = 1 + len(MARKUP)
    output.data[:first] = output.data[first + len(range(33, 127)) :] = 0
    return model


@pytest.fixture(scope="module")
def thinker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    model = write_model(folder / "tiny.gguf", template=OFF_BY_EMPTY_BLOCK, vocabulary="bpe")
    with servers.llama_server(writing_ascii(model), folder) as (address, _):
        yield address, model


@pytest.fixture
def completions(thinker, monkeypatch):
    """Each request for a completion, with its prompt spelled."""
    post, sent = LlamaServer._post, []

    def watched(self, route, body, *rest):
        if route == "/completion":
            spelled = httpx2.post(
                f"{thinker[0]}/detokenize", json={"tokens": body["prompt"]}, trust_env=False
            )
            sent.append(body | {"prompt": spelled.json()["content"]})
        return post(self, route, body, *rest)

    monkeypatch.setattr(LlamaServer, "_post", watched)
    return sent


def test_llama_server_thinks_in_the_block_and_then_keeps_to_the_shape(thinker, completions):
    step = {"think": {"max_tokens": 6, "shared": True}, "regex": "[a-c]{3}!"}
    reasoning = {"steps": [step], "search": {"branches": 1, "max_iterations": 1}}
    result = TreeOfThoughts({"chat": True}, reasoning, {}, model=f"llama-server:{thinker[0]}")("q")
    [node] = read_tree_of(result.run).root.children
    thinking, reply = completions[:2]
    assert thinking["prompt"].endswith("assistant:<think>")
    assert (thinking["stop"], thinking["n_predict"], thinking.get("grammar")) == (["</think>"], 6, None)
    assert node.thinking.strip()
    assert reply["prompt"].endswith(f"assistant:<think>{node.thinking.strip()}</think>")
    assert re.fullmatch("[a-c]{3}!", node.text)


def test_llama_server_puts_a_plain_prompt_where_the_embedded_engine_does(thinker, completions, connect):
    served, embedded = connect(f"llama-server:{thinker[0]}"), connect(str(thinker[1]))
    ours, theirs = (weigh(engine, ("yes", "no", "cat")).probabilities for engine in (embedded, served))
    assert theirs == pytest.approx(ours, abs=0.01)
    assert completions[0]["prompt"].endswith(
        f"{ASKED}<|end|><|turn|>assistant:<think></think>{QUESTION.text}"
    )
    assert asyncio.run(served.traits()) == Traits(True, True, "</think>")


def test_llama_servers_stand_in_is_not_taken_for_a_base_models_template(tmp_path, connect):
    with servers.llama_server(write_model(tmp_path / "base.gguf", template=None), tmp_path) as (address, _):
        assert asyncio.run(connect(f"llama-server:{address}").traits()) == Traits(False, False, "")


def ollama_with(rendering, parameters=10**10, capabilities=()):
    class Described(protocols.Ollama):
        def answer(self, seen):
            if seen.path == "/api/show":
                return {"model_info": {"general.parameter_count": parameters}, "capabilities": capabilities}
            if seen.body.get("_debug_render_only"):
                markup = rendering and rendering.format(seen.body["messages"][-1]["content"])
                return {"_debug_info": {"rendered_template": markup}} if markup else {"done": True}
            return super().answer(seen)

    return Described


@pytest.mark.parametrize(
    ("protocol", "opening"),
    [
        (ollama_with("<bos><u>{}<a>"), f"<u>{ASKED}<a>"),
        (ollama_with("<u>{}<a>", 10**8), ""),
        (ollama_with("<u>{}<a><think>", 10**8, ["thinking"]), f"<u>{ASKED}<a><think>\n</think>\n\n"),
        (ollama_with("{}"), ""),
        (ollama_with(None), ""),
    ],
    ids=["large", "small", "it always thinks", "no template", "it shows no rendering"],
)
def test_ollama_gets_a_plain_prompt_inside_the_template_that_it_shows(serve, connect, protocol, opening):
    server = serve(protocol)
    engine = connect(server.model)
    generate(engine)
    before = len(server.seen)
    generate(engine)
    assert [seen.body["prompt"] for seen in server.seen[before:]] == [opening + QUESTION.text]


def test_gpt_oss_on_ollama_answers_in_its_final_channel_with_probabilities(serve, connect):
    server = serve(ollama_with("<|start|>user<|message|>{}<|end|><|start|>assistant"))
    engine = connect(server.model)
    for prompt, ending in [(CHAT, ""), (QUESTION, QUESTION.text)]:
        assert weigh(engine, prompt=prompt).notices == ()
        body = server.seen[-1].body
        assert body["raw"] and body["prompt"].endswith(f"assistant<|channel|>final<|message|>{ending}")


def test_the_real_ollama_renders_a_template_with_channels_as_the_embedded_engine_does(tmp_path, connect):
    source = (
        "{% for m in messages %}<|start|>{{ m.role }}{% if m.role == 'assistant' %}{% if m.thinking %}"
        "<|channel|>analysis<|message|>{{ m.thinking }}<|end|><|start|>assistant{% endif %}<|channel|>final"
        "{% endif %}<|message|>{{ m.content }}<|end|>{% endfor %}"
        "{% if add_generation_prompt %}<|start|>assistant{% endif %}"
    )
    in_go = (
        "{{ range .Messages }}<|start|>{{ .Role }}<|message|>{{ .Content }}<|end|>{{ end }}<|start|>assistant"
    )
    model = writing_ascii(write_model(tmp_path / "tiny.gguf", template=source, vocabulary="bpe"))
    with pytest.MonkeyPatch.context() as patch, servers.ollama(model, tmp_path, in_go) as address:
        patch.setattr(chat_template, "LARGE", 0)
        served, embedded = connect(f"ollama:small@{address}"), connect(str(model))
        spent = generate(served, Text(()), max_tokens=4).spent
        assert spent.requested - spent.generated == len(embedded.tokens(Query(QUESTION, Text()))[0])
        assert generate(served, Choice(("yes", "no")), CHAT).text in ("yes", "no")
        assert served._backend._template.before_plain.endswith("assistant<|channel|>final<|message|>")


def test_vllm_gets_a_plain_prompt_inside_its_template_for_writing_and_for_weighing(serve, connect):
    opening = templated([{"role": "user", "content": ASKED}])

    class Spelling(protocols.Vllm):
        def answer(self, seen):
            return {"prompt": opening} if seen.path == "/detokenize" else super().answer(seen)

    server = serve(Spelling)
    generate(engine := connect(server.model), Regex("[a-c]"))
    body = server.seen[-1].body
    assert (body["prompt"], body["add_special_tokens"]) == (opening + QUESTION.text, False)
    weigh(engine)
    scored = next(seen.body for seen in server.seen if "return_tokens_as_token_ids" in seen.body)
    assert scored["prompt"] == tokenized(opening + QUESTION.text)


def test_vllm_without_a_template_continues_the_text_as_it_is(serve, connect):
    server = serve(protocols.Vllm)
    server.faults.append(Answer(400, {"error": {"message": "you must provide a chat template"}}))
    generate(connect(server.model))
    assert server.seen[-1].body["prompt"] == QUESTION.text
    assert "add_special_tokens" not in server.seen[-1].body
