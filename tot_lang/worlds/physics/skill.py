"""A skill: typed slots, the code that computes one of them from the rest, and its rules."""

import inspect
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import sympy

from tot_lang.user_code.expressions import Expr, symbol, to_sympy, written
from tot_lang.worlds.physics.problem import FORMULA, VARIABLE, Type, Value, sides
from tot_lang.worlds.physics.units import NUMBER, Dimension, read_unit

_SYMBOLIC: dict[str, tuple[Type, ...]] = {
    "formula": (FORMULA,),
    "equation": (FORMULA,),
    "variable": (VARIABLE,),
    "value": (NUMBER, FORMULA),
}
_NUDGE = 1e-7


@dataclass(frozen=True)
class Slot:
    """An argument or a result. `unit` may also be formula, equation, variable or value."""

    unit: str
    signed: bool = False
    """It may be negative."""
    default: float | None = None
    """In `unit`, for when the problem does not give it."""
    whole: bool = False
    """It is 1, 2, 3..."""
    change: bool = False
    """It is a difference, so that 20 °C means 20 K."""

    @cached_property
    def types(self) -> tuple[Type, ...]:
        return _SYMBOLIC.get(self.unit) or (read_unit(self.unit).dimension,)

    def objection(self, number: float) -> str | None:
        if self.whole and (number < 1 or abs(number - round(number)) > 1e-6):
            return "must be a whole number from 1"
        return "cannot be negative" if number < 0 and not self.signed else None


@dataclass(frozen=True)
class Rule:
    """`holds` takes the slots that it names, in SI. A broken rule rejects, unless it is advisory."""

    holds: Callable[..., object]
    reason: str
    advisory: bool = False

    @property
    def names(self) -> list[str]:
        return list(inspect.signature(self.holds).parameters)


@dataclass(frozen=True)
class Computed:
    name: str
    value: Value
    doubts: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Skill:
    """Make one with `law` or `procedure`."""

    name: str
    field: str
    summary: str
    slots: Mapping[str, Slot]
    results: tuple[str, ...]  # The slots that it can compute.
    compute: Callable[[str, Mapping[str, Expr]], Sequence[Expr]]  # Every candidate.
    rules: Sequence[Rule] = ()
    when: str = ""

    def __post_init__(self) -> None:
        re.compile(self.when)
        for name, slot in self.slots.items():
            try:
                _ = slot.types
            except ValueError as error:
                raise ValueError(f"the skill '{self.name}', slot {name}: {error}") from None
        if strangers := {name for rule in self.rules for name in rule.names} - set(self.slots):
            raise ValueError(f"the skill '{self.name}' has no slot {min(strangers)}, which a rule names")

    def apply(self, result: str, arguments: Mapping[str, Value]) -> Computed:
        """Raises ValueError if a type or a hard rule is broken, or if there is no real result."""
        given = {
            name: _argument(name, slot, arguments.get(name))
            for name, slot in self.slots.items()
            if name != result
        }
        slot = self.slots[result]
        self._doubts(given)  # A hard rule says more than the failure to compute would.
        if slot.unit in _SYMBOLIC:
            (formula,) = self.compute(result, given)
            return Computed(result, Value(_text(formula), FORMULA), self._doubts(given | {result: formula}))
        number, *others = self._numbers(result, given)
        doubts = self._doubts(given | {result: number})
        unit = read_unit(slot.unit)
        doubts += tuple(
            f"{other / unit.scale:.4g} {unit.text} fits too"
            for other in others
            if other > 0 and not unit.dimension[-1]
        )

        def nudged(name: str, step: float) -> float:
            found = _real(self.compute(result, given | {name: given[name] + step}))
            return min(found, key=lambda one: abs(one - number), default=math.nan)

        errors = propagated(arguments, number, nudged)
        value = Value("", unit.dimension, number, errors=errors, change=slot.change)
        return Computed(result, replace(value, text=value.in_unit(unit)), doubts)

    def _numbers(self, result: str, given: Mapping[str, Expr]) -> list[float]:
        """The least positive first."""
        found = sorted(_real(self.compute(result, given)), key=lambda one: (one <= 0, abs(one)))
        if not found:
            raise ValueError(f"these values give no real {spoken(result)}")
        slot = self.slots[result]
        if allowed := [one for one in found if not slot.objection(one)]:
            return allowed
        raise ValueError(f"the {spoken(result)} would be {found[0]:.4g}, but it {slot.objection(found[0])}")

    def _doubts(self, values: Mapping[str, Expr]) -> tuple[str, ...]:
        rules = [rule for rule in self.rules if set(rule.names) <= set(values)]
        broken = [rule for rule in rules if not rule.holds(**{name: values[name] for name in rule.names})]
        if hard := [rule for rule in broken if not rule.advisory]:
            raise ValueError(hard[0].reason)
        return tuple(rule.reason for rule in broken)


@dataclass(frozen=True, eq=False)
class GeneralSkill:
    """One that works on all of a problem's values, and whose result can have any dimension."""

    name: str
    field: str
    summary: str
    apply: Callable[[Sequence[Value], Dimension], Computed]
    when: str = ""


def spoken(name: str) -> str:
    return name.replace("_", " ")


def propagated(
    arguments: Mapping[str, Value], result: float, nudged: Callable[[str, float], float]
) -> tuple[tuple[int, float], ...]:
    """To first order, and kept apart by measurement, so that one used twice is not taken for two."""
    errors = dict[int, float]()
    for name, value in arguments.items():
        if value.errors:
            step = _NUDGE * max(abs(value.number + value.zero), value.uncertainty)
            slope = (nudged(name, step) - result) / step
            if not math.isfinite(slope):
                raise ValueError(f"the uncertainty in the {spoken(name)} cannot be propagated at this value")
            for source, error in value.errors:
                errors[source] = errors.get(source, 0.0) + slope * error
    return tuple(errors.items())


def exact(number: float) -> Expr:
    if math.isinf(number):
        return sympy.oo if number > 0 else -sympy.oo
    return sympy.Rational(*Fraction(f"{number:.15g}").as_integer_ratio())


def _argument(name: str, slot: Slot, value: Value | None) -> Expr:
    if value is None:
        if slot.default is None:
            raise ValueError(f"the {spoken(name)} is missing")
        unit = read_unit(slot.unit)
        value = Value("", unit.dimension, slot.default * unit.scale, unit.zero)
    if value.type not in slot.types:
        raise ValueError(f"the {spoken(name)} needs {slot.unit or 'a plain number'}, not {value.text}")
    if value.type == VARIABLE:
        return symbol(value.text)
    if value.type == FORMULA:
        parsed = sides(value.text)
        if slot.unit == "equation":
            return to_sympy(parsed[0]) - (to_sympy(parsed[1]) if parsed[1:] else 0)
        if parsed[1:] and (parsed[0].kind != "name" or parsed[0].text in parsed[1].variables):
            raise ValueError(f"the {spoken(name)} needs a formula, not the equation {value.text}")
        return to_sympy(parsed[-1])
    number = value.number + (0 if slot.change else value.zero)
    if slot.unit == "value":
        return exact(number)
    if objection := ("must be finite" if math.isinf(number) else slot.objection(number)):
        raise ValueError(f"the {spoken(name)} {objection}")
    return exact(number) if slot.whole else sympy.Float(exact(number), 50)


def _real(candidates: Sequence[Expr]) -> list[float]:
    numbers = [(sympy.S.One * one).evalf(30) for one in candidates]
    finite = [complex(one) for one in numbers if one.is_number and one.is_finite]
    return list(
        dict.fromkeys(
            one.real for one in finite if math.isfinite(abs(one)) and abs(one.imag) <= 1e-20 * abs(one)
        )
    )


def _text(formula: Expr) -> str:
    """A list is of equations that hold together; a set, of alternatives."""
    if isinstance(formula, list | set):
        texts = list(map(_text, formula))
        return ", ".join(texts) if isinstance(formula, list) else " or ".join(sorted(texts))
    if isinstance(formula, sympy.Eq):
        return f"{written(formula.lhs)} = {_text(formula.rhs)}"
    if formula.has(sympy.Integral, sympy.Limit, sympy.nan, sympy.zoo, sympy.AccumBounds):
        raise ValueError("SymPy finds no closed form")
    return re.sub(r"\boo\b", "infinity", written(formula))
