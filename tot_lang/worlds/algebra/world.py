"""The rules of solving one equation."""

import re
from dataclasses import dataclass, field, replace

from tot_lang.user_code.expressions import ExpressionError, symbol
from tot_lang.user_code.world import Outcome, Verdict, World
from tot_lang.worlds.algebra.operations import is_solved, operations
from tot_lang.worlds.algebra.signs import Undecided
from tot_lang.worlds.algebra.solutions import satisfies, shown, solutions
from tot_lang.worlds.algebra.statements import read, variables


@dataclass(frozen=True)
class Working:
    """Text only: unpickling a SymPy object would simplify it again, outside the worker."""

    line: str
    equation: str = field(compare=False)
    unknown: str = field(compare=False)
    earlier: tuple[str, ...] = field(default=(), compare=False)


class Algebra(World[Working]):
    """The model chooses an operation, and code carries it out."""

    timeout = 10.0

    def start(self, equation: str) -> Working:
        line = " ".join(equation.split())
        names = sorted(variables(line))
        if len(names) != 1:
            raise ValueError(
                f"the equation needs exactly one unknown, but it has {', '.join(names) or 'none'}"
            )
        if re.fullmatch(r"[A-Za-z][0-9]+", names[0]):
            raise ValueError(f"{names[0]} is unclear: write {names[0][0]}^{names[0][1:]} for a power")
        return Working(line, line, names[0])

    def moves(self, state: Working) -> list[str] | re.Pattern[str]:
        return list(operations(state.line, state.unknown))

    def step(self, state: Working, move: str) -> Working | Verdict:
        line = operations(state.line, state.unknown).get(move)
        return self._checked(state, line) if line else Verdict(False, f"'{move}' is not an operation here")

    def _checked(self, state: Working, line: str) -> Working | Verdict:
        name = state.unknown
        try:
            if strangers := variables(line) - {name}:
                return Verdict(False, f"{min(strangers)} is not the unknown")
            before = solutions(state.equation, name)
            witness = before.difference(solutions(line, name))
            if witness is None:
                return replace(state, line=line, earlier=(*state.earlier, state.line))
            change = "loses the solution" if before.contains(witness) else "brings in the false solution"
            return Verdict(False, f"it {change} {name} = {shown(witness)}")
        except ExpressionError as error:
            return Verdict(False, str(error))
        except Undecided as error:
            return Verdict(False, f"the step cannot be checked: {error}")

    def judge(self, state: Working) -> Outcome:
        x = symbol(state.unknown)
        try:
            found = solutions(state.line, state.unknown)
        except (ExpressionError, Undecided) as error:
            return Outcome.dead(f"no step can be checked: {error}")
        if not all(is_solved(case, x) for case in read(state.line)):
            return Outcome.open()
        proof = " ⇔ ".join([*state.earlier, state.line]) + "; each step kept the exact real solution set"
        if found.is_finite and found.points:
            for root in found.points:
                if not any(satisfies(case, x, root) for case in read(state.equation)):
                    return Outcome.dead(f"{state.unknown} = {shown(root)} fails when substituted")
            proof += f"; substitution confirms {', '.join(map(shown, found.points))}, and there is no other"
        return Outcome.complete(proof, proved=True)

    def answer(self, state: Working) -> str:
        return solutions(state.line, state.unknown).describe(state.unknown)

    def view(self, state: Working) -> dict[str, str]:
        return {"line": state.line, "shown": f": {state.line}"}


class WrittenAlgebra(Algebra):
    """The model names its step and writes the next line too. Only the line is checked."""

    def moves(self, state: Working) -> re.Pattern[str]:
        return re.compile(r"[a-z][^:\n]*: [^:\n]+")

    def step(self, state: Working, move: str) -> Working | Verdict:
        return self._checked(state, " ".join(move.rpartition(":")[2].split()))

    def view(self, state: Working) -> dict[str, str]:
        return {"line": state.line, "shown": ""}
