"""The exact real solution set of a line of working.

SymPy's `solve` may miss roots, and both it and `solveset` see an equation only after x/x has become 1. So
we find a finite set of points between which the line cannot change its truth, and then substitute each
point, and one number from each gap. Where no such set can be proved, the answer is Undecided.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cmp_to_key, lru_cache
from itertools import groupby, pairwise

import sympy

from tot_lang.user_code.expressions import Expr, symbol, written
from tot_lang.worlds.algebra.breaks import breaks
from tot_lang.worlds.algebra.signs import DIGITS, sign
from tot_lang.worlds.algebra.statements import NO_SOLUTION, Case, read


@dataclass(frozen=True)
class Solutions:
    """`holds` covers the line from the left: the gap before each point, the point, and the last gap."""

    points: tuple[Expr, ...]
    holds: tuple[bool, ...]

    @property
    def is_finite(self) -> bool:
        return not any(self.holds[::2])

    def contains(self, number: Expr) -> bool:
        return self.holds[sum(sign(number - point) + 1 for point in self.points)]

    def difference(self, other: "Solutions") -> Expr | None:
        """A number that is in only one of the two sets."""
        samples = _samples(_ordered([*self.points, *other.points]))
        return next((one for one in samples if self.contains(one) != other.contains(one)), None)

    def describe(self, name: str) -> str:
        if all(self.holds[::2]):
            exceptions = ", ".join(shown(point) for point in self.points)
            return f"all real numbers except {exceptions}" if exceptions else "all real numbers"
        runs = [list(run) for held, run in groupby(range(len(self.holds)), self.holds.__getitem__) if held]
        return " or ".join(self._stretch(name, run[0], run[-1]) for run in runs) or NO_SOLUTION

    def _stretch(self, name: str, first: int, last: int) -> str:
        low, high = (
            shown(self.points[at]) if 0 <= at < len(self.points) else ""
            for at in ((first - 1) // 2, last // 2)
        )
        if first == last and first % 2:
            return f"{name} = {low}"
        if not high:
            return f"{name} {'≥' if first % 2 else '>'} {low}"
        below = f"{name} {'≤' if last % 2 else '<'} {high}"
        return f"{low} {'≤' if first % 2 else '<'} {below}" if low else below


def shown(number: Expr) -> str:
    if not number.has(sympy.CRootOf):
        return written(number)
    return f"{number.evalf(12)}…"


@lru_cache(maxsize=1024)
def solutions(statement: str, name: str) -> Solutions:
    cases, x = read(statement), symbol(name)
    values = [case.left - case.right for case in cases]
    values += [condition.value for case in cases for condition in (*case.domain, *case.conditions)]
    points = _ordered([point for value in values for point in breaks(value, x)])
    holds = [any(satisfies(case, x, sample) for case in cases) for sample in _samples(points)]
    kept = [at for at in range(len(points)) if len(set(holds[2 * at : 2 * at + 3])) > 1]
    return Solutions(
        tuple(points[at] for at in kept),
        (holds[0], *(held for at in kept for held in holds[2 * at + 1 : 2 * at + 3])),
    )


def satisfies(case: Case, x: Expr, number: Expr) -> bool:
    """By substitution."""
    conditions = (*case.domain, *case.conditions)
    allowed = all(sign(one.value.subs(x, number)) in one.signs for one in conditions)
    return allowed and sign((case.left - case.right).subs(x, number)) == 0


def _compare(a: Expr, b: Expr) -> int:
    return sign(a - b)


def _ordered(points: Sequence[Expr]) -> list[Expr]:
    simplest_first = sorted(set(points), key=lambda point: (len(str(point)), str(point)))
    ordered = sorted(simplest_first, key=cmp_to_key(_compare))
    return ordered[:1] + [b for a, b in pairwise(ordered) if sign(b - a)]


def _samples(points: Sequence[Expr]) -> list[Expr]:
    if not points:
        return [sympy.Integer(0)]
    samples = [sympy.floor(points[0].evalf(3 * DIGITS)) - 1]
    for low, high in pairwise(points):
        middle = (low + high) / 2
        near = sympy.Rational(middle.evalf(8))
        samples += [low, near if sign(near - low) == sign(high - near) == 1 else middle]
    return [*samples, points[-1], sympy.ceiling(points[-1].evalf(3 * DIGITS)) + 1]
