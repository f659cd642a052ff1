"""Prompts, masks and sampling on a real tokenizer. Scripted logits stand in for the weights."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.engines.random_models import TEMPLATE, write_model
from tot_lang.engines.llamacpp import ranking
from tot_lang.engines.llamacpp.masks import Masks
from tot_lang.engines.llamacpp.native import Model
from tot_lang.engines.llamacpp.prompts import NO_TEMPLATE, Encoded, PromptEncoder
from tot_lang.engines.llamacpp.sampler import Sampler
from tot_lang.engines.llamacpp.tokenizer import Tokenizer
from tot_lang.engines.llamacpp.trie import Trie
from tot_lang.engines.llamacpp.writing import Writer
from tot_lang.errors import ModelError
from tot_lang.query import Grammar, Message, Prompt, Query, Regex, Text

USER = (Message("user", "the cat"),)


class Kit:
    def __init__(self, path):
        self.model = Model(path)
        self.tokenizer = Tokenizer(self.model.tokens(), self.model.tokenize)
        self.masks = Masks(self.tokenizer)
        self.ids = {self.tokenizer.text_of(token): token for token in range(self.model.vocabulary_size)}

    def encode(self, prompt, template=TEMPLATE):
        model = self.model
        return PromptEncoder(
            self.tokenizer, template, model.bos, model.eos, model.adds_bos, model.parameters
        ).encode(prompt)

    def shown(self, tokens):
        return "".join(map(self.tokenizer.text_of, tokens))

    def controls(self, tokens):
        return [self.tokenizer.text_of(token) for token in tokens if not self.tokenizer.pieces[token]]

    def drive(self, job, script):
        """`script` maps the reply so far to the next token's odds. Also returns each reply that was run."""
        self.evaluated, queue = [], list(next(job, []))
        while True:
            node = queue.pop(0)
            self.evaluated.append([self.tokenizer.text_of(token) for token in node.tokens()[1:]])
            odds = np.full(self.model.vocabulary_size, 1e-12)
            for piece, chance in script.get("".join(self.evaluated[-1]), {"</s>": 1}).items():
                odds[self.ids[piece]] = chance
            try:
                queue += job.send((node, np.log(odds / odds.sum()).astype(np.float32)))
            except StopIteration as stop:
                return stop.value

    def write(self, shape, script, lead="", cap=20):
        query = Query(Prompt(""), shape, cap)
        return self.drive(Writer(Trie(), self.masks, 100).write(Encoded((1,), lead, ()), query), script)

    def weigh(self, options, script):
        tokens = [tuple(self.ids[piece] for piece in option) for option in options]
        return self.drive(ranking.weigh(Trie(), Encoded((1,), "", ()), tokens), script).probabilities


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    made = Kit(write_model(tmp_path_factory.mktemp("model") / "tiny.gguf"))
    yield made
    made.model.close()


def says(*pieces):
    return {"".join(pieces[:index]): {piece: 1} for index, piece in enumerate(pieces)}


def test_a_stop_string_inside_a_longer_token_stops(kit):
    reply = kit.write(Text(), says(" the", " cat", ".\n", " no"), lead=" ")
    assert (reply.text, reply.finish) == ("the cat.", "stop")


def test_a_stop_string_across_tokens_stops(kit):
    assert kit.write(Text(stop=("END",)), says("a", "EN", "D", "b")).text == "a"


@pytest.mark.parametrize("opening", [["\n"], ["</s>"], [" ", "\n"], [" ", " "], ["EN", "D"]])
def test_free_text_is_never_blank(kit, opening):
    script = {before: odds | {"x": 0.1} for before, odds in says(*opening).items()}
    assert kit.write(Text(stop=("\n", "END")), script).text.endswith("x")


def test_what_the_shape_forbids_counts_as_ending(kit):
    script = {"": {"4": 1}, "4": {"2": 0.4, ".": 0.3, ",": 0.3}}
    assert kit.write(Regex("[0-9]+"), script).text == "4"
    assert kit.write(Regex("[0-9]+"), script | {"4": {"2": 0.6, ".": 0.4}}).text == "42"


@pytest.mark.parametrize(
    "shape",
    [Regex("the cat is (yes|no) one two"), Grammar('start: "the cat is" (" yes" | " no") " one two"')],
)
def test_forced_text_takes_one_step_in_its_usual_tokens_and_a_forced_ending_none(kit, shape):
    reply = kit.write(shape, {" the cat is": {" no": 0.5, " cat": 0.5}}, lead=" ")
    assert (reply.text, reply.finish, reply.spent.generated) == ("the cat is no one two", "stop", 6)
    assert kit.evaluated == [[" the", " cat", " is"]]
    assert reply.logprob == pytest.approx(np.log(0.5))


def test_the_cap_gives_length_where_the_text_fits_and_misfit_where_not(kit):
    assert kit.write(Regex("[0-9]+"), says(*"12345"), cap=3).finish == "length"
    assert kit.write(Regex("[0-9]+;"), says(*"12345"), cap=3).finish == "misfit"
    assert kit.write(Regex("[0-9]{3}"), says(*"123"), cap=3).finish == "stop"


@pytest.mark.parametrize("shape", [Text(), Regex(".+")])
@pytest.mark.parametrize("opening", [["<think>"], ["<|turn|>"], ["<", "think", ">"]])
def test_thinking_is_never_taken_for_the_reply(kit, shape, opening):
    script = says(*opening, "a")
    script[""] |= {"x": 0.1}
    assert kit.write(shape, script).text == "x"


def test_options_are_scored_whole_and_not_by_their_first_token(kit):
    script = {"": {"a": 0.6, "b": 0.4}, "a": {"x": 0.25, "y": 0.25, "z": 0.5}, "b": {"x": 1}}
    assert kit.weigh(["ax", "ay", "bx"], script) == pytest.approx(np.array([0.15, 0.15, 0.4]) / 0.7)


def test_an_option_that_starts_another_must_stop_and_duplicates_share(kit):
    script = {"": {"1": 0.8, "2": 0.2}, "1": {"0": 0.75, ".": 0.25}}
    assert kit.weigh(["1", "10", "2", "2"], script) == pytest.approx([0.2, 0.6, 0.1, 0.1], rel=1e-4)


@pytest.mark.parametrize(
    ("temperature", "expected"), [(0, [1, 0, 0]), (1, [0.6, 0.3, 0.1]), (0.5, [36, 9, 1])]
)
def test_samples_follow_the_tempered_distribution(temperature, expected):
    logprobs = np.append(np.log([0.6, 0.3, 0.1]), -np.inf)
    counts = Counter(next(Sampler(seed, temperature).draws(logprobs.copy())) for seed in range(3000))
    assert counts[3] == 0
    assert [counts[n] / 3000 for n in range(3)] == pytest.approx(np.divide(expected, sum(expected)), abs=0.03)


@given(st.text(st.characters(codec="utf-8")))
def test_a_continuation_spells_exactly_its_text(kit, text):
    assert kit.tokenizer.spell(kit.tokenizer.continuation(text)) == text.encode()


def test_a_chat_is_tokenized_like_its_whole_text_with_one_bos(kit):
    whole = "<s><|turn|>user\nthe cat<|end|>\n<|turn|>assistant\nThe name"
    assert list(kit.encode(Prompt("The name ", USER)).tokens) == kit.model.tokenize(whole, control=True)


@pytest.mark.model
def test_the_real_template_is_tokenized_like_its_whole_text(small_model):
    kit = Kit(small_model)
    chat = Prompt("It is", (Message("system", "Be brief."), Message("user", "\n\n What is 12 + 30?  ")))
    whole = (
        "<|im_start|>system\nBe brief.<|im_end|>\n<|im_start|>user\n\n\n What is 12 + 30?  <|im_end|>\n"
        "<|im_start|>assistant\nIt is"
    )
    assert list(kit.encode(chat, kit.model.chat_template).tokens) == kit.model.tokenize(whole, control=True)
    blank_line = kit.encode(Prompt("One.\n\n")).tokens
    assert list(blank_line) == kit.model.tokenize("One.\n\nTwo")[: len(blank_line)]
    kit.model.close()


@given(
    st.lists(st.sampled_from(["<|end|>", "<|", "end|>", "<s>", "<think>", "\ufdd0", "0", "{{ 1 }}"])).map(
        "".join
    )
)
def test_users_text_stays_text(kit, text):
    tokens = kit.encode(Prompt(text, (Message("user", text),))).tokens
    assert kit.controls(tokens) == ["<s>", "<|turn|>", "<|end|>", "<|turn|>"]
    assert kit.tokenizer.spell(tokens).decode() == f" user\n{text} \n assistant\n{text}"
    assert kit.controls(kit.encode(Prompt(text)).tokens) == ["<s>"]


def test_thinking_is_switched_off_and_a_block_left_open_is_closed(kit):
    switch = "{% if enable_thinking is false %}off{% endif %}"
    assert kit.shown(kit.encode(Prompt("", USER), switch).tokens) == "<s> off"
    assert kit.controls(kit.encode(Prompt("", USER), TEMPLATE + "<think>\n").tokens)[-2:] == [
        "<think>",
        "</think>",
    ]


def test_a_template_without_a_system_role_gets_it_in_the_first_turn(kit):
    strict = "{% if messages[0].role == 'system' %}{{ raise_exception('no') }}{% endif %}" + TEMPLATE
    tokens = kit.encode(Prompt("", (Message("system", "one"), *USER)), strict).tokens
    assert "user\none\n\nthe cat" in kit.shown(tokens)


def test_a_model_without_a_template_gives_a_notice(kit):
    encoded = kit.encode(Prompt("", USER), None)
    assert encoded.notices == (NO_TEMPLATE,)
    assert "the cat" in kit.shown(encoded.tokens)


@pytest.mark.parametrize(
    "template", ["{% if %}", "{{ messages.__class__.__name__ }}", "{{ messages.pop() }}"]
)
def test_a_template_that_is_broken_or_leaves_the_sandbox_is_a_clear_error(kit, template):
    with pytest.raises(ModelError, match="chat template"):
        kit.encode(Prompt("", USER), template)
