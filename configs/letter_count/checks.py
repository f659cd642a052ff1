"""The world spells the word, the model says which letters match, and code catches each slip."""

import unicodedata
from dataclasses import dataclass, replace

import regex

from tot_lang import Outcome, Verdict, World

LONGEST = 100
# A mark such as Hindi's or Thai's vowel signs is a letter of its own. An accent or a nukta is not.
VOWEL_SIGN = regex.compile(
    r"[[\p{M}\u0e33\u0eb3]--[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\u3099\u309a\ufe00-\ufe2f"
    r"\p{ccc=Nukta}]]",
    regex.VERSION1,
)
# Tags are invisible too, but they tell one flag from another.
INVISIBLE = regex.compile(r"[\s\p{Default_Ignorable_Code_Point}--[\U000e0020-\U000e007f]]", regex.VERSION1)
# Ligatures and letters in a wide or a bold face.
STYLED = regex.compile(r"[\p{LC}[\p{L}&&[\ufb00-\uffef]]]", regex.VERSION1)


@dataclass(frozen=True)
class State:
    rest: tuple[str, ...]
    letter: str
    count: int = 0


def letters(text: str) -> tuple[str, ...]:
    """What a reader sees as one character each, in lower case, however it was typed."""
    text = STYLED.sub(lambda styled: unicodedata.normalize("NFKC", styled[0]), text)
    found = []
    for cluster in regex.findall(r"\X", unicodedata.normalize("NFC", text)):
        found += regex.findall(r".\p{ccc=Nukta}?", cluster) if VOWEL_SIGN.search(cluster) else [cluster]
    return tuple(visible.lower() for one in found if (visible := INVISIBLE.sub("", one)))


def is_same(one: str, other: str) -> bool:
    """Unicode's caseless match. Lower case is not enough: a Greek capital sigma has two small forms."""
    return (
        len({unicodedata.normalize("NFD", unicodedata.normalize("NFD", x).casefold()) for x in (one, other)})
        == 1
    )


class Spelling(World[State]):
    def start(self, word: str, letter: str) -> State:
        spelled, wanted = letters(word), letters(letter)
        if len(wanted) != 1:
            raise ValueError(f"letter should be one character, not {letter!r:.40}")
        if len(spelled) > LONGEST:
            raise ValueError(f"word may have at most {LONGEST} characters, not {len(spelled)}")
        return State(spelled, wanted[0])

    def step(self, state: State, move: str) -> State | Verdict:
        if not state.rest or move not in ("yes", "no"):
            return Verdict(False, "answer yes or no, once for each letter")
        matches = is_same(state.rest[0], state.letter)
        if matches != (move == "yes"):
            return Verdict(False, f"{state.rest[0]} is {'' if matches else 'not '}the letter {state.letter}")
        return replace(state, rest=state.rest[1:], count=state.count + matches)

    def judge(self, state: State) -> Outcome:
        return Outcome.open() if state.rest else Outcome.complete()

    def view(self, state: State) -> dict[str, object]:
        return {"next": "".join(state.rest[:1]), "count": state.count}


def count_is_right(count: int, word: str, letter: str) -> Verdict:
    if count == sum(is_same(one, letters(letter)[0]) for one in letters(word)):
        return Verdict(True, f'"{word}" has {count} of "{letter}", counted by code')
    return Verdict(False, f"{count} is not the last running count")
