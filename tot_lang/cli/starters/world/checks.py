"""A world is a problem's rules, as pure functions of a state that never changes."""

from typing import NamedTuple

from tot_lang import Outcome, Verdict, World


class State(NamedTuple):
    goal: int
    number: int = 1
    done: tuple[str, ...] = ()


def results(number: int) -> dict[str, int]:
    return {"double": 2 * number, "add 3": number + 3}


class Reach(World[State]):
    exhaustive = True  # All moves are listed, so trying them all shows that there is no way.

    def start(self, goal: int) -> State:
        return State(goal)

    def moves(self, state: State) -> list[str]:
        return list(results(state.number))

    def step(self, state: State, move: str) -> State | Verdict:
        if move not in results(state.number):
            return Verdict(False, f"'{move}' is not a move")
        return State(state.goal, results(state.number)[move], (*state.done, move))

    def judge(self, state: State) -> Outcome:
        if state.number > state.goal:
            return Outcome.dead(f"{state.number} is too large")
        if state.number < state.goal:
            return Outcome.open()
        return Outcome.complete(f"the moves lead from 1 to {state.goal}", proved=True)

    def answer(self, state: State) -> list[str]:
        return list(state.done)

    def view(self, state: State) -> dict[str, object]:
        return {"number": state.number}

    def key(self, state: State) -> int:
        return state.number  # Two ways to one number are one state.


def is_shortest(result: list[str], answer: str) -> bool:
    return len(result) == int(answer)
