"""Small trees whose every value is known, as worlds."""

import itertools
import random

from tot_lang import Outcome, Verdict, World


def random_tree(seed, depth=4):
    """A dict from each path to its moves, and one from each path to a value."""
    draw, moves, values, waiting = random.Random(seed), {}, {}, [()]
    while waiting:
        path = waiting.pop()
        count = 0 if len(path) == depth else draw.randint(0 if path else 2, 4)
        moves[path], values[path] = list("abcd"[:count]), round(draw.random(), 3)
        waiting += [(*path, move) for move in moves[path]]
    return moves, values


def full_tree(value, depth, letters="abc"):
    paths = [path for n in range(depth + 1) for path in itertools.product(letters, repeat=n)]
    moves = {path: list(letters) if len(path) < depth else [] for path in paths}
    return moves, {path: value(path) for path in paths}


class Known(World):
    """Leaves that `wins` accepts are complete, and the others dead. Inner values are hints, if any."""

    exhaustive = True

    def __init__(self, moves, values, wins=lambda path: True, proved=False, hints=True):
        self.tree, self.values, self.wins, self.proved, self.hints = moves, values, wins, proved, hints

    def leaves(self):
        return [path for path, moves in self.tree.items() if not moves]

    def start(self):
        return ()

    def moves(self, state):
        return self.tree[state]

    def step(self, state, move):
        return (*state, move) if move in self.tree[state] else Verdict(False, "no such move")

    def judge(self, state):
        if self.tree[state]:
            return Outcome.open(score=self.values[state] if self.hints else None)
        if not self.wins(state):
            return Outcome.dead("a wrong leaf")
        return Outcome.complete("a leaf", proved=self.proved, score=self.values[state])

    def answer(self, state):
        return "".join(state)
