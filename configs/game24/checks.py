"""The Game of 24, for any count of numbers and any target, in exact fractions."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import combinations

from tot_lang import Outcome, Verdict, World

MOST_NUMBERS = 12
LARGEST = 10**9


@dataclass(frozen=True)
class Term:
    value: Fraction
    expression: str
    binding: int = 2  # 0 for a sum, 1 for a product, 2 for a plain number.

    @cached_property
    def shown(self) -> str:
        return str(self.value) if self.value.denominator == 1 and self.value >= 0 else f"({self.value})"

    def within(self, binding: int) -> str:
        return f"({self.expression})" if self.binding < binding else self.expression


Operation = tuple[Term, str, Term]


@dataclass(frozen=True)
class State:
    terms: tuple[Term, ...]  # In order of value.
    target: int

    @cached_property
    def operations(self) -> dict[str, Operation]:
        return {f"{a.shown} {sign} {b.shown}": (a, sign, b) for a, sign, b in operations(self.terms)}


def operations(terms: tuple[Term, ...]) -> Iterator[Operation]:
    for low, high in combinations(terms, 2):
        yield from ((low, "+", high), (low, "*", high), (high, "-", low), (low, "-", high))
        yield from ((a, "/", b) for a, b in ((high, low), (low, high)) if b.value)


def apply(a: Term, sign: str, b: Term) -> Term:
    binding = int(sign in "*/")
    expression = f"{a.within(binding)} {sign} {b.within(binding + (sign in '-/'))}"
    x, y = a.value, b.value
    return Term(
        x + y if sign == "+" else x - y if sign == "-" else x * y if sign == "*" else x / y,
        expression,
        binding,
    )


class Game24(World[State]):
    exhaustive = True

    def start(self, numbers: list[int], target: int) -> State:
        if not 1 <= len(numbers) <= MOST_NUMBERS:
            raise ValueError(f"give from 1 to {MOST_NUMBERS} numbers, not {len(numbers)}")
        if max(map(abs, [*numbers, target])) > LARGEST:
            raise ValueError(f"the numbers and the target may be at most {LARGEST:,}")
        return State(
            tuple(Term(Fraction(n), str(n) if n >= 0 else f"({n})") for n in sorted(numbers)), target
        )

    def moves(self, state: State) -> list[str]:
        if len(state.terms) > 2:
            return list(state.operations)
        # The last step is plain arithmetic, so the model is not asked.
        return [move for move, parts in state.operations.items() if apply(*parts).value == state.target][:1]

    def step(self, state: State, move: str) -> State | Verdict:
        if move not in state.operations:
            return Verdict(False, f"'{move}' is not among the moves from {self.view(state)['left']}")
        a, sign, b = state.operations[move]
        rest = [term for term in state.terms if term is not a and term is not b]
        return State(tuple(sorted([*rest, apply(a, sign, b)], key=lambda term: term.value)), state.target)

    def judge(self, state: State) -> Outcome:
        if len(state.terms) == 1 and state.terms[0].value == state.target:
            proof = f"{self.answer(state)} = {state.target} in exact arithmetic, with each number used once"
            return Outcome.complete(proof, proved=True)
        if len(state.terms) == 1:
            return Outcome.dead(f"{state.terms[0].shown} is not {state.target}")
        if len(state.terms) == 2 and not self.moves(state):
            return Outcome.dead(
                f"{state.terms[0].shown} and {state.terms[1].shown} cannot make {state.target}"
            )
        return Outcome.open()

    def answer(self, state: State) -> str:
        return state.terms[0].expression

    def view(self, state: State) -> dict[str, str]:
        return {"left": " ".join(term.shown for term in state.terms)}

    def key(self, state: State) -> tuple[str, ...]:
        return tuple(term.shown for term in state.terms)
