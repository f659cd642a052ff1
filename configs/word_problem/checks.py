"""Arithmetic word problems: the model picks each step, and code works it out in exact fractions."""

import operator
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from itertools import combinations
from typing import Literal, NamedTuple

from tot_lang import Outcome, Verdict, World

MOST_STEPS = 8
MOST_MOVES = 200
LARGEST = 10**30
DOUBT = 0.1  # Each doubt multiplies an answer's score by this. The rules are rough, so none rejects.
OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def written(value: Fraction) -> str:
    """A short decimal where that is exact, and otherwise a fraction in brackets."""
    if value.denominator == 1:
        return str(value)
    decimal = f"{Decimal(value.numerator) / value.denominator:f}"
    return decimal if Fraction(decimal) == value else f"({value})"


class Step(NamedTuple):
    left: Fraction
    sign: str
    right: Fraction

    @property
    def result(self) -> Fraction:
        return Fraction(OPERATIONS[self.sign](self.left, self.right))

    def unordered(self) -> "Step":
        """The same for `a + b` and `b + a`."""
        return (
            Step(self.right, self.sign, self.left) if self.sign in "+*" and self.left > self.right else self
        )

    def __str__(self) -> str:
        return f"{written(self.left)} {self.sign} {written(self.right)}"


@dataclass(frozen=True)
class Problem:
    stated: tuple[Fraction, ...]
    implied: tuple[Fraction, ...]
    topics: tuple[frozenset[str], ...]  # For each stated number, the question's words that are said of it.
    signed: bool  # Results may be negative.
    counts: bool  # It is about whole things, so results must be whole.
    compares: bool  # It asks how many more, or the like.


@dataclass(frozen=True)
class State:
    problem: Problem
    steps: tuple[Step, ...] = ()
    wants: Literal["step", "decision", "result", "nothing"] = "step"

    @property
    def result(self) -> Fraction:
        return self.steps[-1].result

    @property
    def used(self) -> set[Fraction]:
        return {number for step in self.steps for number in (step.left, step.right)}

    @cached_property
    def moves(self) -> dict[str, "State"]:
        moves: dict[str, State] = {}
        if self.wants == "step":
            for step in self._steps():
                moves[str(step)] = State(self.problem, (*self.steps, step), "decision")
                if len(moves) == MOST_MOVES:
                    break
        elif self.wants == "decision":
            moves["Answer:"] = replace(self, wants="result")
            if len(self.steps) < MOST_STEPS and any(self._steps()):
                moves["Next:"] = replace(self, wants="step")
        elif self.wants == "result":
            # A move of its own: with no choice left to the model, its grade is the world's alone.
            moves[written(self.result)] = replace(self, wants="nothing")
        return moves

    def _steps(self) -> Iterator[Step]:
        """New steps that take the newest result or a number not yet used; those on the newest come first."""
        problem, taken = self.problem, {step.unordered() for step in self.steps}
        results = [step.result for step in reversed(self.steps)]
        spent = self.used.difference(results[:1])
        for a, b in combinations([*results, *problem.stated, *problem.implied], 2):
            if {a, b} <= spent:
                continue
            for step in (Step(x, sign, y) for sign in OPERATIONS for x, y in ((a, b), (b, a))):
                if (step.sign == "/" and not step.right) or step.unordered() in taken:
                    continue
                top, bottom = step.result.as_integer_ratio()
                is_possible = (problem.signed or top >= 0) and (bottom == 1 or not problem.counts)
                if is_possible and max(abs(top), bottom) < LARGEST:
                    yield step

    def doubts(self) -> Iterator[str]:
        problem, used = self.problem, self.used
        if problem.compares and self.steps[-1].sign != "-":
            yield "a comparison usually ends in a subtraction"
        topics = list(zip(problem.stated, problem.topics, strict=True))
        for number, words in topics:
            left_out = number not in used and number != 1  # "What does one cost?" needs no step with 1.
            if left_out and any(words > fewer for other, fewer in topics if other in used):
                yield f"it leaves out {written(number)}, which the question seems to be about"
                break


class WordProblem(World[State]):
    def start(
        self,
        stated: tuple[Fraction, ...],
        implied: tuple[Fraction, ...],
        topics: tuple[frozenset[str], ...],
        signed: bool,
        counts: bool,
        compares: bool,
    ) -> State:
        return State(Problem(stated, implied, topics, signed, counts, compares))

    def moves(self, state: State) -> list[str]:
        return list(state.moves)

    def step(self, state: State, move: str) -> State | Verdict:
        return state.moves.get(move) or Verdict(False, f"{move!r:.60} is no legal {state.wants} here")

    def judge(self, state: State) -> Outcome:
        if state.wants != "nothing":
            return Outcome.open()
        working = ", ".join(f"{step} = {written(step.result)}" for step in state.steps)
        doubts = [f"doubt: {doubt}" for doubt in state.doubts()]
        return Outcome.complete("; ".join([working, *doubts]), score=DOUBT ** len(doubts))

    def answer(self, state: State) -> int | float:
        return int(state.result) if state.result.denominator == 1 else float(state.result)

    def view(self, state: State) -> dict[str, str]:
        """The text before the next move, and after the last one."""
        after = "\n" if state.wants == "nothing" else " "
        if state.wants == "decision":
            after = f" = {written(state.result)}\n"
        return {"before": "" if state.steps else "Step: ", "after": after}

    def key(self, state: State) -> Hashable:
        return state.wants, tuple(step.unordered() for step in state.steps)
