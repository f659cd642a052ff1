"""What the mocks and stand-ins have for a model."""

import math
import re
import zlib
from collections import deque
from random import Random

from llguidance.gbnf_to_lark import gbnf_to_lark

from tot_lang.engines.random_walk import walk
from tot_lang.query import Grammar, Json, Regex

_TOLD = {
    r"regular expression as a whole: (.*)": Regex,
    r"JSON Schema: (.*)": Json,
    r"(?s)Lark grammar accepts:\n(.*?)(?:\n\n|\nAn earlier|\n<|$)": Grammar,
}


class ToyModel:
    """It says what `script` holds, then `usual`; without those, whatever it is told or forced to."""

    def __init__(self):
        self.script = deque()
        self.usual = None
        self.first_tokens = None  # A function from the prompt to tokens with their probabilities.

    def write(self, prompt, seed, shape=None):
        rng = Random(f"{prompt}{seed}")
        if self.script or self.usual is not None:
            return self.script.popleft() if self.script else self.usual
        for pattern, kind in _TOLD.items():
            if not shape and (told := re.search(pattern, prompt)):
                shape = kind(told[1])
        if shape:
            return walk(shape, rng, 12, 200)[0]
        if options := re.search(r"(?s)and nothing else:\n(.*?)(?:\n\n|\nAn earlier|\n<|$)", prompt):
            return rng.choice(options[1].split("\n"))
        return "2, 1" if "numbers of the best" in prompt else f"w{rng.randrange(999)} and so on\nMore."

    def top(self, prompt, count):
        tokens = ("Yes", "No", "A", "B", "7", "3", "The")
        shares = (
            self.first_tokens(prompt) if self.first_tokens else {each: 1 / len(tokens) for each in tokens}
        )
        likeliest = sorted(shares, key=shares.get, reverse=True)[:count]
        return [{"token": token, "logprob": math.log(shares[token])} for token in likeliest]


def tokenized(text):
    """Up to four letters a token, with the space before them; otherwise a byte."""
    pieces = re.findall(rb"(?s) ?[A-Za-z]{2,4}|.", text.encode())
    return [piece[0] if len(piece) == 1 else 256 + zlib.crc32(piece) % 256 for piece in pieces]


def next_logprobs(tokens):
    """A distribution over the next token, which depends on the last three."""
    weights = [(hash((*tokens[-3:], token)) % 97 + 1) ** 2 for token in range(512)]
    whole = sum(weights)
    return [math.log(weight / whole) for weight in weights]


def templated(messages, *, open_ended=False):
    turns = "\n".join(f"<{turn['role']}>\n{turn['content']}" for turn in messages)
    return turns if open_ended else f"{turns}\n<assistant>\n"


def cut(text, cap, stops=()):
    """The text, its tokens of four bytes each, and whether the cap ended it."""
    for stop in stops:
        text = text.partition(stop)[0]
    data = text.encode()
    return data[: cap * 4].decode(errors="replace"), min(math.ceil(len(data) / 4), cap), len(data) > cap * 4


def read_gbnf(gbnf):
    """By llguidance's reader, which drops the leading zeros of an escape, so those are spelled otherwise."""

    def spelled(escape):
        code = int(escape[0][2:], 16)
        return f"\\x{code:02X}" if code < 256 else chr(code)

    return Grammar(gbnf_to_lark(re.sub(r"\\u\w{4}|\\U\w{8}", spelled, gbnf)))


def size(prompt):
    return len(prompt.encode()) // 5 + 1
