"""The world spells the word, the model says which letters match, and code catches each slip."""

import unicodedata
from dataclasses import dataclass, replace

from tot_lang import Outcome, Verdict, World

LONGEST = 100


@dataclass(frozen=True)
class State:
    rest: str
    letter: str
    count: int = 0


def plain(text: str) -> str:
    """Lower case, and an accent joined to its letter however it was typed."""
    return unicodedata.normalize("NFC", "".join(text.split()).lower())


class Spelling(World[State]):
    def start(self, word: str, letter: str) -> State:
        if len(plain(letter)) != 1:
            raise ValueError(f"letter should be one character, not '{letter}'")
        if len(word) > LONGEST:
            raise ValueError(f"word may have at most {LONGEST} characters, not {len(word)}")
        return State(plain(word), plain(letter))

    def step(self, state: State, move: str) -> State | Verdict:
        if not state.rest or move not in ("yes", "no"):
            return Verdict(False, "answer yes or no, once for each letter")
        matches = state.rest[0] == state.letter
        if matches != (move == "yes"):
            return Verdict(False, f"{state.rest[0]} is {'' if matches else 'not '}the letter {state.letter}")
        return replace(state, rest=state.rest[1:], count=state.count + matches)

    def judge(self, state: State) -> Outcome:
        return Outcome.open() if state.rest else Outcome.complete()

    def view(self, state: State) -> dict[str, object]:
        return {"next": state.rest[:1], "count": state.count}


def count_is_right(count: int, word: str, letter: str) -> Verdict:
    if count == plain(word).count(plain(letter)):
        return Verdict(True, f'"{word}" has {count} of "{letter}", counted by code')
    return Verdict(False, f"{count} is not the last running count")
