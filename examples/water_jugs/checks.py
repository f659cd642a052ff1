from dataclasses import dataclass, replace
from itertools import permutations

from tot_lang import Outcome, Verdict, World


@dataclass(frozen=True)
class State:
    sizes: tuple[int, ...]
    goal: int
    levels: tuple[int, ...]
    done: tuple[str, ...] = ()


def results(state):
    """Each move that changes something, with the levels that it leaves."""
    sizes, levels, changes = state.sizes, state.levels, {}
    for a, size in enumerate(sizes):
        changes[f"fill the {size}"] = {a: size}
        changes[f"empty the {size}"] = {a: 0}
    for a, b in permutations(range(len(sizes)), 2):
        poured = min(levels[a], sizes[b] - levels[b])
        changes[f"pour the {sizes[a]} into the {sizes[b]}"] = {a: levels[a] - poured, b: levels[b] + poured}
    after = {move: tuple(new.get(*jug) for jug in enumerate(levels)) for move, new in changes.items()}
    return {move: left for move, left in after.items() if left != levels}


class Jugs(World[State]):
    exhaustive = True

    def start(self, sizes, goal):
        if min([*sizes, goal]) < 1 or len(set(sizes)) < len(sizes):
            raise ValueError("the sizes must differ, and they and the goal must be at least 1")
        return State(tuple(sizes), goal, (0,) * len(sizes))

    def moves(self, state):
        return list(results(state))

    def step(self, state, move):
        if move not in results(state):
            return Verdict(False, f"'{move}' is not a move here")
        return replace(state, levels=results(state)[move], done=(*state.done, move))

    def judge(self, state):
        if state.goal in state.levels:
            return Outcome.complete(f"played out, the moves leave {state.levels}", proved=True)
        return Outcome.open()

    def answer(self, state):
        return list(state.done)

    def view(self, state):
        return {"levels": " and ".join(map(str, state.levels))}

    def key(self, state):
        return state.levels
