"""A line of working: equations joined by `or`, each with its conditions, as text and as SymPy objects."""

import re
from dataclasses import dataclass
from functools import lru_cache

import sympy

from tot_lang.user_code.expressions import (
    MAX_LENGTH,
    Expr,
    ExpressionError,
    Syntax,
    parse,
    parse_equation,
    to_sympy,
    written,
)

NO_SOLUTION = "no solution"
_RELATIONS = {"!=": "≠", ">=": "≥", "<=": "≤", "≠": "≠", "≥": "≥", "≤": "≤", ">": ">", "<": "<"}
_SIGNS = {"≠": (-1, 1), "≥": (0, 1), "≤": (-1, 0), ">": (1,), "<": (-1,)}
_ROUNDING = re.compile(r"(?<![\^a-z])(?:\[ ?[^\W\d] ?\]|\{ ?[^\W\d] ?\})")  # As in [x], but not e^{x}.
_LOGARITHMS = ("ln", "log10", "log2")
_KINDS = {"number", "name", "+", "*", "^", "inverse", "sqrt", "abs", "exp", *_LOGARITHMS}


@dataclass(frozen=True)
class Condition:
    """`value` stands in `relation` to zero."""

    value: Expr
    relation: str

    @property
    def signs(self) -> tuple[int, ...]:
        return _SIGNS[self.relation]

    @property
    def always_holds(self) -> bool:
        possible = {-1: self.value.is_negative, 0: self.value.is_zero, 1: self.value.is_positive}
        return all(sign in self.signs or may is False for sign, may in possible.items())

    def __str__(self) -> str:
        constant, rest = self.value.as_coeff_Add()
        return f"{written(rest)} {self.relation} {written(-constant)}"


@dataclass(frozen=True)
class Case:
    left: Expr
    right: Expr
    conditions: tuple[Condition, ...] = ()
    # Where the text has a value, inner parts first. SymPy forgets this when it turns x/x into 1.
    domain: tuple[Condition, ...] = ()
    text: str = ""

    def __str__(self) -> str:
        conditions = " and ".join(dict.fromkeys(map(str, self.conditions)))
        equation = f"{written(self.left)} = {written(self.right)}"
        return f"{equation} if {conditions}" if conditions else equation


@dataclass(frozen=True)
class _ParsedCase:
    text: str
    sides: tuple[Syntax, Syntax]
    conditions: tuple[tuple[Syntax, str, Syntax], ...]

    def parts(self) -> list[Syntax]:
        compared = [side for left, _, right in self.conditions for side in (left, right)]
        return [part for side in (*self.sides, *compared) for part in side.walk()]


def variables(statement: str) -> set[str]:
    """Checks the whole text, without any work by SymPy."""
    return {name for case in _parse(statement) for part in case.parts() for name in part.variables}


@lru_cache(maxsize=1024)
def read(statement: str) -> tuple[Case, ...]:
    return tuple(_build(case) for case in _parse(statement))


def joined(cases: list[str]) -> str:
    return " or ".join(dict.fromkeys(cases)) or NO_SOLUTION


def _parse(statement: str) -> list[_ParsedCase]:
    if len(statement) > MAX_LENGTH:
        raise ExpressionError(
            f"the equation has {len(statement):,} characters, but the limit is {MAX_LENGTH}"
        )
    if rounding := _ROUNDING.search(statement):
        raise ExpressionError(f"{rounding[0]} is unclear: algebra has no whole or fractional part; write ( )")
    cases = []
    for text in [] if statement == NO_SOLUTION else statement.split(" or "):
        equation, _, conditions = text.partition(" if ")
        compared = tuple(map(_comparison, conditions.split(" and "))) if conditions else ()
        cases.append(case := _ParsedCase(text, parse_equation(equation), compared))
        for part in case.parts():
            _refuse_unsupported(part)
    return cases


def _comparison(text: str) -> tuple[Syntax, str, Syntax]:
    pieces = re.split(f"({'|'.join(_RELATIONS)})", text)
    if len(pieces) != 3:
        raise ExpressionError(f"{text!r:.80} is not one comparison, such as x ≠ 1 or x >= 0")
    return parse(pieces[0]), _RELATIONS[pieces[1]], parse(pieces[2])


def _refuse_unsupported(part: Syntax) -> None:
    if part.kind not in _KINDS:
        raise ExpressionError(f"algebra has no {part.kind}; it has powers, sqrt, abs, exp and logarithms")
    if part.kind == "number" and (mark := re.search("[eE]", part.text)):
        digits, tens = part.text.split(mark[0])
        raise ExpressionError(
            f"{part.text} is unclear: write {digits}*10^({tens}) for a number, "
            f"or {digits}*{mark[0]} for a product"
        )
    if part.kind != "^":
        return
    base, exponent = part.parts
    if exponent.size is None and (base.size or 0) <= 0:
        raise ExpressionError("a power with the unknown in its exponent needs a positive number as its base")
    if base.size is None and (exponent.size or 0) * 4 % 1:
        # Books disagree on whether x^(1/3) has a value for negative x.
        raise ExpressionError(
            "a power of the unknown must be a whole number, or a number of halves or quarters"
        )


def _build(case: _ParsedCase) -> Case:
    conditions = [Condition(to_sympy(a) - to_sympy(b), relation) for a, relation, b in case.conditions]
    domain = [condition for part in case.parts() if (condition := _needed_by(part))]
    left, right = map(to_sympy, case.sides)
    return Case(
        left, right, tuple(conditions), tuple(one for one in domain if not one.always_holds), case.text
    )


def _needed_by(part: Syntax) -> Condition | None:
    relation = {"inverse": "≠", "sqrt": "≥", **dict.fromkeys(_LOGARITHMS, ">")}.get(part.kind)
    if part.kind == "^" and (exponent := to_sympy(part.parts[1])).is_number:
        if not isinstance(exponent, sympy.Integer):
            relation = "≥" if exponent > 0 else ">"
        elif exponent < 0:
            relation = "≠"
    return Condition(to_sympy(part.parts[0]), relation) if relation else None
