"""Calculus and equation solving."""

import sympy

from tot_lang.user_code.expressions import Expr, symbol
from tot_lang.worlds.physics.definitions import procedure
from tot_lang.worlds.physics.skill import Rule, Slot

FIELD = "calculus"
_OF_ONE = {"function": "formula", "variable": "variable"}
_DEPENDS = Rule(
    lambda function, variable: function.has(variable),
    "the function does not hold that variable",
    advisory=True,
)
_HOLDS = Rule(lambda equation, variable: equation.has(variable), "the equation does not hold that variable")
TIME = symbol("t")


def rates(variable: Expr) -> tuple[Expr, Expr]:
    """The symbols that x' and x'' are read as."""
    return symbol(f"{variable.name}dot"), symbol(f"{variable.name}ddot")


@procedure("derivative", FIELD, {**_OF_ONE, "derivative": "formula"}, rules=[_DEPENDS])
def derivative(function: Expr, variable: Expr) -> Expr:
    """The derivative of a formula."""
    return sympy.diff(function, variable)


@procedure("second derivative", FIELD, {**_OF_ONE, "derivative": "formula"}, rules=[_DEPENDS])
def second_derivative(function: Expr, variable: Expr) -> Expr:
    """The second derivative of a formula."""
    return sympy.diff(function, variable, 2)


@procedure("antiderivative", FIELD, {**_OF_ONE, "integral": "formula"}, rules=[_DEPENDS])
def antiderivative(function: Expr, variable: Expr) -> Expr:
    """An indefinite integral, without its constant."""
    return sympy.integrate(function, variable, conds="none")


@procedure(
    "definite integral",
    FIELD,
    {**_OF_ONE, "start": "value", "end": "value", "integral": "formula"},
    rules=[_DEPENDS],
)
def definite_integral(function: Expr, variable: Expr, start: Expr, end: Expr) -> Expr:
    """An integral between two bounds, taking the other letters as positive."""
    others = sympy.Tuple(function, start, end).free_symbols - {variable}
    positive = {one: sympy.Dummy(positive=True) for one in others}
    bounds = (variable, start.xreplace(positive), end.xreplace(positive))
    found = sympy.simplify(sympy.integrate(function.xreplace(positive), bounds))
    return found.xreplace({dummy: one for one, dummy in positive.items()})


@procedure("limit", FIELD, {**_OF_ONE, "point": "value", "limit": "formula"}, rules=[_DEPENDS])
def limit(function: Expr, variable: Expr, point: Expr) -> Expr:
    """The limit at a point, from both sides, or at infinity."""
    return sympy.limit(function, variable, point, *([] if point.is_infinite else ["+-"]))


@procedure(
    "Taylor series",
    FIELD,
    {**_OF_ONE, "order": Slot("", whole=True, default=4), "series": "formula"},
    rules=[_DEPENDS],
)
def taylor_series(function: Expr, variable: Expr, order: Expr) -> Expr:
    """The series about zero, up to and with the given power (4 if none is given)."""
    return sympy.series(function, variable, 0, order + 1).removeO()


@procedure(
    "solve an equation",
    FIELD,
    {"equation": "equation", "variable": "variable", "solution": "formula"},
    rules=[_HOLDS],
)
def solve(equation: Expr, variable: Expr) -> Expr:
    """The roots that SymPy finds for one letter."""
    if not (roots := sympy.solve(equation, variable)):
        raise ValueError(f"SymPy finds no real {variable}")
    return {sympy.Eq(variable, root, evaluate=False) for root in roots}


@procedure(
    "differential equation", FIELD, {"equation": "equation", "variable": "variable", "solution": "formula"}
)
def differential_equation(equation: Expr, variable: Expr) -> Expr:
    """The general solution of an equation in x, x' and x'' over time t, the other letters positive."""
    speed, acceleration = rates(variable)
    if not equation.has(speed, acceleration) or variable == TIME:
        raise ValueError(f"the equation holds no {variable}' or {variable}''")
    path = sympy.Function(variable.name)(TIME)
    others = equation.free_symbols - {variable, speed, acceleration, TIME}
    positive = {one: sympy.Dummy(positive=True) for one in others}
    moving = {variable: path, speed: path.diff(TIME), acceleration: path.diff(TIME, 2)}
    found = sympy.dsolve(equation.xreplace(positive | moving), path)
    back = {dummy: one for one, dummy in positive.items()} | {path: variable}
    return {one.xreplace(back) for one in (found if isinstance(found, list) else [found])}


SKILLS = [
    derivative,
    second_derivative,
    antiderivative,
    definite_integral,
    limit,
    taylor_series,
    solve,
    differential_equation,
]
