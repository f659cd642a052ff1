"""The exact sign of a number."""

from functools import lru_cache

import sympy

from tot_lang.user_code.expressions import Expr, written

DIGITS = 40


class Undecided(Exception):
    """The solution set cannot be established."""


@lru_cache(maxsize=4096)
def sign(number: Expr) -> int:
    """Digits can show that a number is not zero. Only algebra can show that it is."""
    if number.is_Rational:
        return int(sympy.sign(number))
    try:
        value = number.evalf(DIGITS, strict=True)
        if value.is_Float and abs(value - number.evalf(3 * DIGITS)) < abs(value) / 10**20:
            return 1 if value > 0 else -1
    except sympy.PrecisionExhausted:
        pass
    if sympy.cancel(sympy.expand_log(sympy.expand(number), factor=True)) == 0 or _is_zero(number):
        return 0
    raise Undecided(f"it is not known whether {written(number):.60} is zero")


def _is_zero(number: Expr) -> bool:
    if not number.has(sympy.log, sympy.exp, sympy.E, sympy.pi):
        plain = number.replace(sympy.Abs, lambda inner: sign(inner) * inner)
        try:
            return bool(sympy.minimal_polynomial(plain).is_Symbol)
        except (sympy.polys.polyerrors.NotAlgebraic, NotImplementedError):
            pass
    # As powers of e, 2^(ln(5)/ln(2)) and the like cancel.
    powers = number.replace(lambda part: part.is_Pow and not part.exp.is_Rational, _as_exp)
    return any(sympy.simplify(form) == 0 for form in (powers, sympy.expand(sympy.logcombine(number))))


def _as_exp(power: Expr) -> Expr:
    return sympy.exp(sympy.cancel(sympy.expand_log(power.exp * sympy.log(power.base), factor=True)))
