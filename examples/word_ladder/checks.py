from dataclasses import dataclass
from pathlib import Path

from tot_lang import Outcome, Verdict, World

WORDS = Path(__file__).with_name("words.txt").read_text("utf-8").split()


@dataclass(frozen=True)
class State:
    rungs: tuple[str, ...]
    goal: str


def distance(a, b):
    return sum(x != y for x, y in zip(a, b, strict=True))


class Ladder(World[State]):
    exhaustive = True

    def start(self, start, goal):
        start, goal = start.lower(), goal.lower()
        for word in (start, goal):
            if word not in WORDS:
                raise ValueError(f"'{word}' is not in words.txt")
        return State((start,), goal)

    def moves(self, state):
        return [word for word in WORDS if distance(word, state.rungs[-1]) == 1]

    def step(self, state, move):
        if move not in self.moves(state):
            return Verdict(False, f"'{move}' is not a listed word one letter from '{state.rungs[-1]}'")
        return State((*state.rungs, move), state.goal)

    def judge(self, state):
        wrong = distance(state.rungs[-1], state.goal)
        if wrong == 0:
            return Outcome.complete("each rung is in words.txt and changes one letter", proved=True)
        return Outcome.open(score=1 - wrong / len(state.goal))

    def answer(self, state):
        return list(state.rungs)

    def key(self, state):
        return state.rungs[-1]
