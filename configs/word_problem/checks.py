"""Arithmetic word problems: the model picks each step, and code works it out in exact fractions."""

import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import permutations

from tot_lang import Outcome, Search, Verdict, World

MOST_CHARACTERS = 4000
MOST_NUMBERS = 16
MOST_STEPS = 8
MOST_MOVES = 200
MOST_DIGITS = 15

_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
WORDS = {word: value for value, word in enumerate(_UNITS.split())}
WORDS |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
WORDS |= {"twice": 2, "half": 2, "dozen": 12}
OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def read_numbers(text: str) -> Iterator[Fraction]:
    for token in re.findall(r"[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?|[a-z]+", text.lower()):
        if token[0].isdigit():
            yield Fraction(token.replace(",", ""))
        elif token in WORDS:
            yield Fraction(WORDS[token])


def plain(value: Fraction) -> int | float:
    return int(value) if value.denominator == 1 else float(value)


@dataclass(frozen=True)
class State:
    unused: tuple[Fraction, ...]
    steps: tuple[str, ...] = ()
    result: Fraction | None = None
    finished: bool = False

    @cached_property
    def moves(self) -> dict[str, "State"]:
        moves = {}
        if self.result is not None:
            moves[f"Answer: {plain(self.result)}"] = replace(self, finished=True)
        for (i, a), (j, b) in permutations(enumerate(self.unused), 2):
            rest = [value for k, value in enumerate(self.unused) if k not in (i, j)]
            for sign, apply in OPERATIONS.items():
                if (sign == "/" and not b) or (value := apply(a, b)) < 0 or len(moves) == MOST_MOVES:
                    continue
                move = f"{plain(a)} {sign} {plain(b)}"
                moves[move] = State((*rest, value), (*self.steps, f"{move} = {plain(value)}"), value)
        return moves


class WordProblem(World[State]):
    def start(self, problem: str) -> State:
        numbers = tuple(read_numbers(problem))
        if not 1 <= len(numbers) <= MOST_NUMBERS:
            raise ValueError(f"the problem must hold from 1 to {MOST_NUMBERS} numbers, not {len(numbers)}")
        return State(numbers, result=numbers[0] if len(numbers) == 1 else None)

    def moves(self, state: State) -> list[str]:
        return list(state.moves)

    def step(self, state: State, move: str) -> State | Verdict:
        return state.moves.get(move) or Verdict(False, f"'{move}' is no step over the problem's numbers")

    def judge(self, state: State) -> Outcome:
        return Outcome.complete("; ".join(state.steps)) if state.finished else Outcome.open()

    def answer(self, state: State) -> int | float:
        assert state.result is not None
        return plain(state.result)

    def view(self, state: State) -> dict[str, str]:
        return {"equals": "" if state.finished or state.result is None else f" = {plain(state.result)}"}

    def key(self, state: State) -> object:
        return state.result if state.finished else (tuple(sorted(state.unused)), state.result)


async def likeliest_first(search: Search) -> None:
    """Best-first, until no open line can beat the best answer: a line's score only falls as it grows."""
    best = 0.0
    while leaves := [leaf for leaf in search.best_leaves() if leaf.score is None or leaf.score > best]:
        await search.expand(leaves)
        ends = [child for leaf in leaves for child in leaf.children if search.state(child).finished]
        best = max([best, *(end.score or 0 for end in ends)])
