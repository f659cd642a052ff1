"""Dimensional analysis and error propagation."""

import math
from collections.abc import Sequence
from dataclasses import replace

import sympy

from tot_lang.user_code.expressions import Expr, parse, symbol, to_sympy
from tot_lang.worlds.physics.problem import FORMULA, Value, sides
from tot_lang.worlds.physics.skill import Computed, GeneralSkill, exact, propagated
from tot_lang.worlds.physics.units import Dimension, Unit, dimension_of, in_base_units


def convert(values: Sequence[Value], wanted: Dimension) -> Computed:
    if len(values) != 1 or values[0].type != wanted:
        raise ValueError("it needs one quantity, of the answer's dimension")
    return Computed("value", values[0])


def estimate(values: Sequence[Value], wanted: Dimension) -> Computed:
    dimensions = [value.type for value in values if not isinstance(value.type, str)]
    if len(dimensions) < len(values):
        raise ValueError("it needs quantities, not formulas")
    matrix = sympy.Matrix([[exact(power) for power in one[:-1]] for one in (*dimensions, wanted)]).T
    powers, free = matrix[:, :-1].gauss_jordan_solve(matrix[:, -1])
    if free or not all(powers) or wanted[-1]:
        raise ValueError("no single product of them all has that dimension")
    names = [f"x{at}" for at in range(len(values))]
    product = sympy.Mul(*(symbol(name) ** power for name, power in zip(names, powers, strict=True)))
    value = _evaluated(product, dict(zip(names, values, strict=True)), wanted)
    shown = " ".join(f"({one.text})^({power})" for one, power in zip(values, powers, strict=True))
    return Computed(shown, value, ("dimensions fix the answer only up to a factor such as 2 or 2 pi",))


def evaluate(values: Sequence[Value], wanted: Dimension) -> Computed:
    formulas = [sides(value.text)[-1] for value in values if value.type == FORMULA]
    named = {
        name: value
        for value in values
        if value.name
        for name in parse(value.name, [value.name] * value.name.isascii()).variables
    }
    if len(formulas) != 1 or formulas[0].variables != set(named) or len(named) != len(values) - 1:
        raise ValueError("it needs one formula, and a named quantity for each of its letters")
    known = {name: value.type for name, value in named.items() if not isinstance(value.type, str)}
    if dimension_of(formulas[0], known) != wanted:
        raise ValueError("the formula has another dimension")
    return Computed("value", _evaluated(to_sympy(formulas[0]), named, wanted))


def _evaluated(formula: Expr, named: dict[str, Value], dimension: Dimension) -> Value:
    def at(nudged: str = "", step: float = 0.0) -> float:
        numbers = {
            symbol(name): exact(one.number + one.zero) + exact(step * (name == nudged))
            for name, one in named.items()
        }
        number = formula.evalf(30, subs=numbers)
        if not (number.is_real and math.isfinite(number)):
            raise ValueError("it has no real value there")
        return float(number)

    value = Value("", dimension, at(), errors=propagated(named, at(), at))
    return replace(value, text=value.in_unit(Unit(in_base_units(dimension))))


SKILLS = [
    GeneralSkill(
        "unit conversion",
        "dimensional analysis",
        "One quantity in another unit.",
        convert,
        when=r"convert|express|what is \S+ \S+ in\b",
    ),
    GeneralSkill(
        "dimensional analysis",
        "dimensional analysis",
        "The one product of powers of the given quantities that has the answer's dimension.",
        estimate,
        when="dimension",
    ),
    GeneralSkill(
        "evaluate a formula",
        "error propagation",
        "A formula at named values such as m = 2.0 ± 0.1 kg, with its units and its uncertainty.",
        evaluate,
        when="[`$]",
    ),
]
