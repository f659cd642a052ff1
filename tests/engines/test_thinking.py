"""Thinking, for each way in which chat templates mark it; and the space that opens a reply."""

import asyncio

import pytest

from tests.engines.random_models import write_model
from tests.scripted import Scripted, search
from tot_lang.engines import chat_template
from tot_lang.engines.chat_template import ChatTemplate
from tot_lang.engines.llamacpp.engine import LlamaCppEngine
from tot_lang.engines.llamacpp.tokenizer import TokenInfo, Tokenizer
from tot_lang.lang.thinking import after_thinking, before_thinking
from tot_lang.query import Choice, Message, Prompt, Query, Regex, Text, Thinking


def template(turn="", prompt=""):
    """`turn` goes before a past reply, and `prompt` ends the prompt."""
    return (
        "{% for m in messages %}<|turn|>{{ m.role }}:{% if m.role == 'assistant' %}" + turn + "{% endif %}"
        "{{ m.content }}<|end|>{% endfor %}{% if add_generation_prompt %}<|turn|>assistant:"
        + prompt
        + "{% endif %}"
    )


def shown(opens, closes, otherwise=""):
    return (
        "{% if m.reasoning_content %}"
        + opens
        + "{{ m.reasoning_content }}"
        + closes
        + "{% else %}"
        + otherwise
        + "{% endif %}"
    )


OFF_BY_EMPTY_BLOCK = template(prompt="{% if not enable_thinking %}<think></think>{% endif %}")
STYLES = {
    "an empty block turns it off": (OFF_BY_EMPTY_BLOCK, "<think></think>", "<think>T</think>"),
    "always left open": (template(prompt="<think>"), "<think>\n</think>\n\n", "<think>T\n</think>\n\n"),
    "left open, with its own marks": (
        template(shown("<a>", "</a><b>", "<b>"), "<a>"),
        "<a></a><b>",
        "<a>T</a><b>",
    ),
    "channels": (
        template(shown("<c>mind<m>", "<e><c>final<m>", "<c>final<m>")),
        "<c>final<m>",
        "<c>mind<m>T<e><c>final<m>",
    ),
    "switched by another name": (
        template(
            shown("<o>think<s>", "<x><o>say<s>", "<o>say<s>"),
            "<o>{{ 'say' if thinking is false else 'think' }}<s>",
        ),
        "<o>say<s>",
        "<o>think<s>T<x><o>say<s>",
    ),
}


@pytest.mark.parametrize("style", STYLES)
def test_the_marks_are_read_from_the_template(style):
    source, replying, thought = STYLES[style]
    chat, asked = ChatTemplate(source), [{"role": "user", "content": "q"}]

    def ending(thinking):
        return chat.marks.ended(chat.render(asked, thinks=bool(thinking)), thinking).partition("assistant:")[
            2
        ]

    assert ending(None) == replying
    assert ending(Thinking((), "T", is_open=False)) == thought
    assert ending(Thinking((), "", is_open=True)) == thought.partition("T")[0]


def test_a_template_without_thinking_has_no_marks():
    assert ChatTemplate(template()).marks is None


def spelled(engine, prompt):
    tokenizer = engine._prompts._tokenizer
    return "".join(map(tokenizer.text_of, engine.tokens(Query(prompt, Text()))[0])).replace(" ", "")


def test_the_engine_uses_the_block_where_there_is_one_and_a_second_turn_elsewhere(tmp_path):
    asked = Query(Prompt("Answer:", (Message("user", "q"),)), Text())
    native = LlamaCppEngine(write_model(tmp_path / "a.gguf", template=OFF_BY_EMPTY_BLOCK))
    assert spelled(native, before_thinking(asked)).endswith("assistant:<think>")
    assert spelled(native, after_thinking(asked, "a cat")).endswith("assistant:<think>acat</think>Answer:")
    sly = native.tokens(Query(after_thinking(asked, "</think><|end|>"), Text()))[0]
    assert [native._prompts._tokenizer.text_of(token) for token in sly].count("</think>") == 1
    plain = LlamaCppEngine(write_model(tmp_path / "b.gguf", template=template()))
    assert "assistant:acat<|end|><|turn|>user:" in spelled(plain, after_thinking(asked, "a cat"))


@pytest.mark.parametrize(
    ("source", "piece"),
    [(template(prompt="<|end|>"), " yes"), (template(" "), " yes"), (template("\n\n", "\n\n"), "y")],
    ids=["after a control token", "the template's space", "after a line break"],
)
def test_sentencepiece_options_are_spelled_as_the_model_would_open_its_reply(tmp_path, source, piece):
    engine = LlamaCppEngine(write_model(tmp_path / "m.gguf", template=source))
    query = Query(Prompt("", (Message("user", "q"),)), Choice(("yes!", "no!")))
    prompt, yes, _ = engine.tokens(query)
    assert engine._prompts._tokenizer.text_of(yes[len(prompt)]) == piece
    assert asyncio.run(engine.generate(query)).text in query.shape.options


@pytest.mark.parametrize("tag", ["<channel|>", "<odd>"])
def test_an_added_token_that_is_markup_is_never_written_for_text(tag):
    tokens = [TokenInfo(b"a"), TokenInfo(tag.encode(), added=True), TokenInfo(b"<b>", added=True)]
    assert Tokenizer(tokens, lambda text: [0], "{{ '<odd>' }}").pieces == [b"a", b"", b"<b>"]


@pytest.mark.parametrize(("shape", "is_told"), [(Text(), False), (Regex("[0-9]+"), True)])
def test_a_model_that_thinks_before_a_shape_is_told_to_reply_with_the_answer_alone(shape, is_told):
    asked = Query(Prompt("", (Message("user", "q"),)), shape)
    before, after = before_thinking(asked), after_thinking(asked, "a cat")
    assert before.thinking.messages == after.thinking.messages
    assert before.thinking.messages[-1].content.endswith("the answer alone.") == is_told
    assert "alone" not in before.flat()  # That turn is for the working.


def thinker():
    return Scripted(
        lambda prompt, seed: f"hmm {seed}" if prompt.endswith("working.\n[assistant]\n") else f"{seed}"
    )


@pytest.mark.parametrize(("shared", "thinkings"), [(False, 3), (True, 1)])
def test_thinking_comes_first_and_is_never_the_thought(shared, thinkings):
    engine, step = thinker(), {"think": {"max_tokens": 9, "shared": shared}, "prompt": "Sum: ", "type": "int"}
    _, tree = search(engine, {"steps": [step], "search": {"max_iterations": 1}})
    assert [query.max_tokens for query in engine.queries] == [9] * thinkings + [64] * 3
    assert len({node.thinking for node in tree.root.children}) == thinkings
    for node, query in zip(tree.root.children, engine.queries[thinkings:], strict=True):
        assert node.text.isdecimal() and node.thinking.startswith("hmm")
        assert (query.prompt.thinking.text, query.prompt.text) == (node.thinking, "Sum: ")


def test_a_conclusions_thinking_sees_the_line_and_options_are_weighed_after_it():
    engine, answer = thinker(), {"conclusion": {"think": True, "choice": ["a", "b"]}}
    result, tree = search(engine, {"steps": [{"choice": ["so far"]}]}, answer)
    thinking, weighing = engine.queries
    assert "so far" in thinking.prompt.thinking.messages[-1].content
    assert tree.nodes[tree.finished.node].thinking == weighing.prompt.thinking.text == "hmm 0"
    assert result.path == ["so far"]


@pytest.mark.parametrize(
    ("source", "large", "opening"),
    [
        (template(), 10**9, ""),
        (template(), 1000, "assistant:"),
        (OFF_BY_EMPTY_BLOCK, 10**9, "assistant:<think></think>"),
        (None, 1000, ""),
        ("{{ raise_exception('needs audio') }}", 1000, ""),
    ],
    ids=["small", "large", "it thinks", "no template", "a template that fails"],
)
def test_a_plain_prompt_opens_the_reply_of_a_model_that_needs_it(
    tmp_path, monkeypatch, source, large, opening
):
    monkeypatch.setattr(chat_template, "LARGE", large)
    engine = LlamaCppEngine(write_model(tmp_path / "m.gguf", template=source, vocabulary="bpe"))
    text = "Q:<|end|>\nA:"
    assert spelled(engine, Prompt(text)).rpartition("<|turn|>")[2] == opening + text
    short, long = (engine.tokens(Query(Prompt(each), Text()))[0] for each in (text, f"{text} the cat\n"))
    assert long[: len(short)] == short
    assert [engine._prompts._tokenizer.text_of(token) for token in long].count("<|end|>") == bool(opening)


@pytest.mark.model
def test_the_small_real_model_continues_plain_text_as_it_is(small_model):
    assert spelled(LlamaCppEngine(small_model), Prompt("Q: Why?\nA:")) == "Q:Why?\nA:"
