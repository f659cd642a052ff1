"""GBNF by llama.cpp's documentation, as an oracle. Like llama.cpp, it refuses left recursion."""

import re
from collections import deque

_WORD = re.compile(r'"(?:\\.|[^"\\])*"|\[(?:\\.|[^\]\\])*\]|\{\d+,\d*\}|[\w-]+|\S')
_REPEATS = {"*": (0, None), "+": (1, None), "?": (0, 1)}


def reader(gbnf):
    """A function that tells whether `root` takes a text. Each part maps a start to all of its ends."""
    rules = {}

    def either(words):
        ways = [series(words)]
        while words and words[0] == "|":
            words.popleft()
            ways.append(series(words))
        return lambda text, at: set().union(*(way(text, at) for way in ways))

    def series(words):
        parts = []
        while words and words[0] not in "|)":
            word = words.popleft()
            if word in _REPEATS or word[0] == "{":
                counts = _REPEATS.get(word) or [int(n) if n else None for n in word[1:-1].split(",")]
                parts[-1] = _repeated(parts[-1], *counts)
            elif word == "(":
                parts.append(either(words))
                assert words.popleft() == ")"
            elif word[0] in '"[.':
                parts.append(_characters(word))
            else:
                parts.append(lambda text, at, name=word: rules[name](text, at))

        def ends(text, at):
            reached = {at}
            for part in parts:
                reached = _after(part, text, reached)
            return reached

        return ends

    for line in gbnf.splitlines():
        name, definition = re.fullmatch(r"([a-z0-9-]+) ::= (.*)", line).groups()
        rules[name] = either(deque(_WORD.findall(definition)))
    return lambda text: len(text) in rules["root"](text, 0)


def _characters(word):
    assert word.isascii()
    literal = word[0] == '"'
    pattern = re.compile(
        re.escape(word[1:-1].encode().decode("unicode_escape")) if literal else word, re.DOTALL
    )
    return lambda text, at: {found.end()} if (found := pattern.match(text, at)) else set()


def _repeated(part, least, most):
    def ends(text, at):
        assert most is not None or at not in part(text, at), "an endless repeat of what can be empty"
        reached, found, count = {at}, set(), 0
        while reached and (most is None or count <= most):
            found |= reached if count >= least else set()
            reached, count = _after(part, text, reached), count + 1
        return found

    return ends


def _after(part, text, starts):
    return set().union(*(part(text, start) for start in starts))
