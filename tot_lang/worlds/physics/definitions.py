"""The two ways to define a skill."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cache

import sympy

from tot_lang.user_code.expressions import Expr, parse_equation, symbol, to_sympy
from tot_lang.worlds.physics.skill import Rule, Skill, Slot, exact
from tot_lang.worlds.physics.units import CONSTANTS, dimension_of, in_base_units, measure, read_unit

Slots = Mapping[str, Slot | str]


def law(
    name: str,
    field: str,
    equation: str,
    slots: Slots,
    *,
    results: Sequence[str] = (),
    rules: Sequence[Rule] = (),
    when: str = "",
) -> Skill:
    """An equation that SymPy solves for whichever of `results` is missing; by default, for any slot.

    Its units are checked here. With `when`, it is offered only for problems that match that pattern.
    """
    typed = _typed(slots)
    constants = {name: measure(one) for name, one in CONSTANTS.items() if name not in typed}
    try:
        sides = parse_equation(equation, [*typed, *constants])
        used = sides[0].variables | sides[1].variables
        if odd := (used - set(constants)) ^ set(typed) or set(results) - set(typed):
            raise ValueError(f"{min(odd)} must be both a slot and in the equation")
        units = constants | {name: read_unit(slot.unit) for name, slot in typed.items()}
        left, right = (
            dimension_of(side, {name: unit.dimension for name, unit in units.items()}) for side in sides
        )
        if left != right:
            raise ValueError(
                f"one side is in {in_base_units(left) or 1}, the other in {in_base_units(right) or 1}"
            )
    except ValueError as error:
        raise ValueError(f"the skill '{name}': {error}") from None

    @cache
    def solved(result: str) -> list[Expr]:
        difference = to_sympy(sides[0]) - to_sympy(sides[1])
        return list(sympy.solve(difference, symbol(result), check=False, simplify=False))

    def compute(result: str, given: Mapping[str, Expr]) -> list[Expr]:
        known = {symbol(name): sympy.Float(exact(constants[name].scale), 50) for name in used - set(typed)}
        known |= {symbol(name): value for name, value in given.items()}
        roots = [root.xreplace(known).evalf(50) for root in solved(result)]
        terms = [*sympy.Add.make_args(to_sympy(sides[0])), *sympy.Add.make_args(-to_sympy(sides[1]))]
        return [root for root in roots if root.is_finite and _balances(terms, known | {symbol(result): root})]

    free = [name for name, slot in typed.items() if slot.default is None]
    return Skill(name, field, equation, typed, tuple(results or free), compute, rules, when)


def _balances(terms: Sequence[Expr], values: Mapping[Expr, Expr]) -> bool:
    """Solving may square an equation, so each root is put back into it."""
    numbers = [term.xreplace(values).evalf(50) for term in terms]
    return all(one.is_finite for one in numbers) and bool(
        abs(sum(numbers)) <= max(map(abs, numbers)) / 10**20
    )


def procedure(
    name: str, field: str, slots: Slots, *, rules: Sequence[Rule] = (), when: str = ""
) -> Callable[[Callable[..., Expr]], Skill]:
    """Decorates a function of SymPy values, in SI. Its result is the one slot that it does not take."""

    def define(function: Callable[..., Expr]) -> Skill:
        takes = set(inspect.signature(function).parameters)
        results = tuple(set(slots) - takes)
        if len(results) != 1 or takes - set(slots):
            raise ValueError(
                f"the skill '{name}' needs a slot for each argument, and one more for its result"
            )
        summary = (inspect.getdoc(function) or "").partition("\n")[0]
        return Skill(
            name, field, summary, _typed(slots), results, lambda _, given: [function(**given)], rules, when
        )

    return define


def _typed(slots: Slots) -> dict[str, Slot]:
    return {name: Slot(slot) if isinstance(slot, str) else slot for name, slot in slots.items()}
