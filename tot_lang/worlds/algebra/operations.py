"""The operations among which the model chooses. Each result is checked like any step that a model wrote."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import sympy

from tot_lang.user_code.expressions import Expr, ExpressionError, symbol, written
from tot_lang.worlds.algebra.signs import sign
from tot_lang.worlds.algebra.solutions import satisfies
from tot_lang.worlds.algebra.statements import Case, Condition, joined, read

Operation = tuple[str, list[Case]]
ZERO = sympy.Integer(0)


def is_solved(case: Case, x: Expr) -> bool:
    """`x = 3`; `0 = 0`, whose conditions then describe the solutions; or the like of `x^5 - x - 1 = 0`."""
    if case.left == case.right:
        return case.left.is_number and not case.domain
    if case.right == 0 and not (case.conditions or case.domain) and _is_beyond_formulas(case.left, x):
        return True
    is_bare = case.text.partition("=")[0].strip() == x.name and not (case.conditions or case.domain)
    return is_bare and case.right.is_number


def _is_beyond_formulas(value: Expr, x: Expr) -> bool:
    poly = value.as_poly(x)
    if poly is None or poly.degree() < 3 or not (poly.domain.is_ZZ or poly.domain.is_QQ):
        return False
    return bool(poly.deflate()[1].degree() > 2 and poly.is_irreducible)


@lru_cache(maxsize=1024)
def operations(statement: str, name: str) -> dict[str, str]:
    """Each operation on the first unsolved case, with the line that it gives."""
    cases, x = read(statement), symbol(name)
    at = next((at for at, case in enumerate(cases) if not is_solved(case, x)), None)
    if at is None:
        return {}
    texts, found = [case.text for case in cases], dict[str, str]()
    for wording, offered in _offered(cases[at], x):
        results = filter(_has_value, offered)
        try:
            line = joined(
                [*texts[:at], *(_with_conditions(one, cases[at]) for one in results), *texts[at + 1 :]]
            )
        except ExpressionError:  # The result is over the parser's limits.
            continue
        if line != statement and line not in found.values():
            found.setdefault(wording, line)
    return found


def _has_value(case: Case) -> bool:
    """Splitting 1/(|x| + x) gives a case that divides by zero for every x, and so has no solution."""
    values = (case.left, case.right, *(condition.value for condition in case.conditions))
    return not any(value.has(sympy.zoo, sympy.nan, sympy.oo, -sympy.oo, sympy.I) for value in values)


def _with_conditions(result: Case, before: Case) -> str:
    """What the old line needed in order to have a value must be said, once the new line hides it."""
    if result.text:
        return result.text
    shown = read(str(replace(result, conditions=())))[0].domain
    conditions = [one for one in (*before.domain, *before.conditions, *result.conditions) if one not in shown]
    return str(replace(result, conditions=tuple(one for one in conditions if not one.always_holds)))


def _offered(case: Case, x: Expr) -> Iterator[Operation]:
    left, right = case.left, case.right
    if left == right:
        yield "cancel both sides", [Case(ZERO, ZERO)]
    elif (left - right).is_number:
        yield "compare the sides", [] if sign(left - right) else [Case(ZERO, ZERO)]
    elif left == x and right.is_number:
        solved = Case(left, right, text=f"{x.name} = {written(right)}")
        yield "check the conditions", [solved] if satisfies(case, x, right) else []
    elif (left - right).is_positive or (left - right).is_negative:
        yield "compare the signs", []
    elif not left.has(x):
        yield "swap the sides", [Case(right, left)]
    else:
        for offer in (_rearranging, _scaling, _polynomial, _undoing):
            yield from offer(left, right, x)


def _rearranging(left: Expr, right: Expr, x: Expr) -> Iterator[Operation]:
    expanded = Case(*(sympy.expand(side, power_exp=False, log=False) for side in (left, right)))
    if (expanded.left, expanded.right) != (left, right):
        yield "expand", [expanded]
    is_linear = (left - right).is_polynomial(x) and sympy.degree(left - right, x) <= 1
    terms = left.as_ordered_terms() if left.is_Add else []
    if (left - right).is_rational_function(x):
        moved = [term for term in right.as_ordered_terms() if term.has(x)]
        moved += [term for term in terms if not term.has(x)]
    else:  # A root, a logarithm or the like must come to stand alone on the left.
        moved = [term for term in right.as_ordered_terms() if not term.is_rational_function(x)]
        moved += [term for term in terms if term.is_rational_function(x)]
    for term in moved:
        wording = f"add {written(-term)}" if term.could_extract_minus_sign() else f"subtract {written(term)}"
        yield wording, [Case(left - term, right - term)]
    if right != 0 and not is_linear and not _is_alone(left, x):
        yield "move everything to the left", [Case(sympy.expand(left - right, power_exp=False), ZERO)]


def _is_alone(left: Expr, x: Expr) -> bool:
    return not (left.is_rational_function(x) or left.as_coeff_Mul()[1].is_Mul or left.is_Add)


def _scaling(left: Expr, right: Expr, x: Expr) -> Iterator[Operation]:
    terms = [sympy.Add.make_args(side) for side in (left, right)]
    denominators = [sympy.fraction(term, exact=True)[1] for side in terms for term in side]
    multiple = sympy.factor(sympy.lcm_list([one for one in denominators if one.is_polynomial(x)]))
    if multiple != 1:
        sides = [sympy.Add(*(sympy.cancel(term * multiple) for term in side)) for side in terms]
        yield f"multiply by {written(multiple)}", [Case(sides[0], sides[1])]
    coefficient, rest = sympy.factor_terms(left).as_independent(x, as_Add=False)
    if coefficient != 1 and (not left.is_Add or rest == x) and sign(coefficient):
        yield f"divide by {written(coefficient)}", [Case(rest, right / coefficient)]


def _polynomial(left: Expr, right: Expr, x: Expr) -> Iterator[Operation]:
    if right != 0:
        return
    bases = [factor.as_base_exp() for factor in sympy.Mul.make_args(left) if factor.has(x)]
    if len(bases) > 1:
        zeros = [base for base, exponent in bases if base.has(x) and exponent > 0]
        yield "set each factor to zero", [Case(base, ZERO) for base in zeros]
        return
    factored = sympy.factor(left)
    if factored != left and not factored.as_independent(x, as_Add=False)[1].is_Add:
        yield "factor", [Case(factored, ZERO)]
    if quadratic := _as_quadratic(left, x):
        inner, (a, b, c) = quadratic
        discriminant = sympy.expand(b**2 - 4 * a * c)
        roots = [sympy.expand((-b + side * sympy.sqrt(discriminant)) / (2 * a)) for side in (-1, 1)]
        yield "use the quadratic formula", [Case(inner, root) for root in roots if sign(discriminant) >= 0]


def _as_quadratic(value: Expr, x: Expr) -> tuple[Expr, list[Expr]] | None:
    """As a quadratic in x, or in something like x^2, ln(x) or 2^x."""
    primes = value.replace(
        lambda part: part.is_Pow and part.base.is_Integer and part.exp.has(x),
        lambda part: sympy.Mul(*(p ** (n * part.exp) for p, n in sympy.factorint(part.base).items())),
    )
    inner = [part for part in sympy.Poly(primes).gens if part.has(x)] if primes.has(x) else []
    if len(inner) != 1:
        return None
    (power,), poly = sympy.Poly(primes, *inner).deflate()
    return (inner[0] ** power, poly.all_coeffs()) if poly.degree() == 2 else None


def _undoing(left: Expr, right: Expr, x: Expr) -> Iterator[Operation]:
    base, exponent = left.as_base_exp()
    if exponent.is_Integer and exponent > 1 and right.is_number:
        root = sympy.root(sign(right) * right, exponent)
        roots = [sign(right) * root] if exponent % 2 else [-root, root] if sign(right) >= 0 else []
        yield "take the square root" if exponent == 2 else "take the root", [Case(base, one) for one in roots]
    if all(_has_root(term, x) for term in sympy.Add.make_args(left)):
        # Squaring keeps the solutions only where the sides are alike in sign.
        alike = (
            ()
            if _is_root(left) and _is_root(right)
            else (Condition(right if _is_root(left) else left * right, "≥"),)
        )
        yield "square both sides", [Case(sympy.expand(left**2), sympy.expand(right**2), alike)]
    if bars := sorted((part for part in (left - right).atoms(sympy.Abs) if part.has(x)), key=str):
        yield "split the absolute value", _split(left, right, bars[0])
    if (left - right).has(sympy.log):
        unit = sympy.factor_terms(left).as_independent(x, as_Add=False)[0]
        sides = [sympy.expand_mul(side / unit) for side in (left, right)]
        if any(isinstance(term, sympy.log) for term in sympy.Add.make_args(sides[0])):
            yield "exponentiate", [Case(sympy.exp(sides[0]), sympy.exp(sides[1]))]
    if (
        left.is_positive
        and right.is_positive
        and not (left.is_Add or (right.is_Add and right.has(x)) or left.is_rational_function(x))
    ):
        logarithms = [sympy.expand_log(sympy.log(side), factor=True) for side in (left, right)]
        yield "take logarithms", [Case(logarithms[0], logarithms[1])]


def _has_root(term: Expr, x: Expr) -> bool:
    return any(part.base.has(x) and not part.exp.is_Integer for part in term.atoms(sympy.Pow))


def _is_root(value: Expr) -> bool:
    """Or a sum or product of roots, which cannot be negative either."""
    if value.is_Add or value.is_Mul:
        return all(part.is_positive or _is_root(part) for part in value.args)
    return bool(value.is_Pow and not value.exp.is_Integer)


def _split(left: Expr, right: Expr, bars: Expr) -> list[Case]:
    inner = bars.args[0]
    if left == bars:
        return [Case(inner, side * right, (Condition(right, "≥"),)) for side in (-1, 1)]
    return [
        Case(left.subs(bars, side * inner), right.subs(bars, side * inner), (Condition(inner, relation),))
        for side, relation in ((-1, "<"), (1, "≥"))
    ]
