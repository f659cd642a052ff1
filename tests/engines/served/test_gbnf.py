"""The converter, against `re` and Lark. The real server reads its grammars in test_llama_server.py."""

import itertools
import re

import lark
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.engines.served.gbnf_reader import reader
from tot_lang.engines.served.fitting import exact
from tot_lang.engines.served.gbnf import to_gbnf
from tot_lang.query import Choice, Grammar, Json, Regex, Text

_ATOMS = [
    "a",
    "b",
    "1",
    " ",
    ".",
    r"\.",
    r"\n",
    '"',
    r"\\",
    "é",
    "[ab]",
    "[^a]",
    r"\d",
    r"\S",
    r"[\]\-^]",
    "",
]
_REPEATS = ["*", "+", "?", "*?", "{2}", "{1,2}", "{2,}", "{0}"]
REGEXES = st.recursive(
    st.sampled_from(_ATOMS),
    lambda inner: st.one_of(
        st.tuples(inner, inner).map("".join),
        st.tuples(inner, inner).map(lambda pair: f"({pair[0]}|{pair[1]})"),
        st.tuples(inner, st.sampled_from(_REPEATS)).map(lambda pair: f"(?:{pair[0]}){pair[1]}"),
        inner.map("(?i:{})".format),
    ),
    max_leaves=6,
)


def texts(alphabet, longest):
    return [
        "".join(each) for length in range(longest + 1) for each in itertools.product(alphabet, repeat=length)
    ]


def body_of(shape):
    return reader(f"root ::= body\n{to_gbnf(shape).rules}")


@settings(max_examples=100)
@given(REGEXES, st.data())
def test_a_regex_and_its_grammar_take_the_same_texts(regex, data):
    accepts = body_of(Regex(regex))
    matching = data.draw(st.from_regex(regex, fullmatch=True, alphabet='abAB1 .\n"\\éÉ]-^'))
    for text in [matching, matching[:-1], matching + "a", *texts("aB1\n", 2)]:
        assert accepts(text) == bool(re.fullmatch(regex, text)), text


@pytest.mark.parametrize(
    ("grammar", "alphabet"),
    [
        ('start: sum\nsum: sum "+" atom | atom\natom: "1" | "(" sum ")"', "1+()"),
        ('start: ("(" start ")")*', "()"),
        ('start: item ("," item)~1..2\nitem: "a"i | DIGIT\n%import common.DIGIT', "A1,"),
        ('start: ["-"] /[0-9]/+ tail?\ntail: "a".."b"', "-1b"),
    ],
)
def test_a_lark_grammar_and_its_gbnf_take_the_same_texts(grammar, alphabet):
    accepts, parser = body_of(Grammar(grammar)), lark.Lark(grammar)

    def parses(text):
        try:
            return parser.parse(text) is not None
        except lark.LarkError:
            return False

    candidates = texts(alphabet, 5)
    assert [text for text in candidates if accepts(text)] == list(filter(parses, candidates)) != []


@pytest.mark.parametrize(
    "shape",
    [
        Regex(r"(a)\1"),
        Regex(r"a(?=b)b"),
        Regex("a{3000}"),
        Grammar('start: other "a" | "b"\nother: start "c"'),
        Grammar('start: maybe start "a" | "b"\nmaybe: "c"?'),
        Grammar('start: %json {"type": "integer"}'),
        Grammar("start: X\n%import .elsewhere.X"),
    ],
)
def test_what_llama_cpp_cannot_follow_is_not_converted(shape):
    assert to_gbnf(shape) is None


def test_anchors_are_ignored_in_every_alternative():
    accepts = body_of(Regex(r"^1{2}$|(\A[$^]\$\Z)"))
    assert set(filter(accepts, texts("1$^", 3))) == {"11", "$$", "^$"}


def test_a_reply_may_end_only_on_what_its_shape_cannot_hold():
    number, words = to_gbnf(Regex(r"[0-9]+(\.[0-9])?")), to_gbnf(Regex(r"[a-z\n]+"))
    assert {"\n", ", ", " a"} <= set(number.endings)
    assert not {".", ","} & set(number.endings)
    assert not {"\n", " a"} & set(words.endings)
    accepts = reader(number.whole(" ", number.endings))
    assert all(map(accepts, [" 4", " 4\n\n", " 4 legs"]))
    assert not any(map(accepts, ["4", " \n", " 4 4"]))


@pytest.mark.parametrize("meant", ["3,400", "3.75", "6.02e23", "1/2", "3 million"])
def test_a_number_runs_on_past_its_shape_and_is_read_whole_or_not_at_all(meant):
    shape = Regex("[0-9]+")
    gbnf = to_gbnf(shape)
    assert reader(gbnf.whole("", gbnf.endings))(f"{meant}. So")
    assert not any(ending in meant for ending in gbnf.endings)
    assert exact(shape, f"{meant}.") == ("3400" if meant == "3,400" else None)


def test_an_exponent_in_json_needs_no_sign():
    accepts = body_of(Json('{"type": "number"}'))
    assert all(map(accepts, ["6.02e23", "1e-3", "1E+2"]))


def test_options_are_literal_and_free_text_is_not_blank_or_thinking():
    options = ('a"b', "\\", "[x]*", "猫😀", "")
    accepts = body_of(Choice(options))
    assert all(accepts(option) for option in options)
    assert not accepts("x")
    free = body_of(Text())
    assert all(map(free, ["a", "<table>"]))
    assert not any(map(free, ["", " ", "\na", "<think>"]))
