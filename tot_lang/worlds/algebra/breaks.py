"""Where an expression can be zero. Each method may give too many points, but never too few."""

import sympy

from tot_lang.user_code.expressions import Expr, written
from tot_lang.worlds.algebra.signs import Undecided, sign


def breaks(value: Expr, x: Expr) -> list[Expr]:
    """Points such that between them, inside its domain, the value is always zero or never zero."""
    if value.has(sympy.nan, sympy.zoo, sympy.I):
        raise Undecided("a part of it has no real value")
    if bars := [part for part in value.atoms(sympy.Abs) if part.has(x)]:
        inner = bars[0].args[0]
        sides = [{bars[0]: inner}, {bars[0]: -inner}]
        readings = (inner, *(value.xreplace(side) for side in sides if not _is_never_real(value, side)))
        return [point for one in readings if not one.has(sympy.nan, sympy.zoo) for point in breaks(one, x)]
    numerator = sympy.together(value).as_numer_denom()[0]
    if not numerator.has(x) or not sympy.expand(numerator).has(x):
        return []
    if numerator.is_Mul:
        return [point for factor in numerator.args for point in breaks(factor, x)]
    if numerator.is_polynomial(x):
        return _real_roots(numerator, x)
    if isinstance(numerator, sympy.exp) or numerator.is_Pow:
        return breaks(numerator.as_base_exp()[0], x)
    roots = [part for part in numerator.atoms(sympy.Pow) if part.base.has(x) and not part.exp.is_Integer]
    if roots:
        return breaks(_without_root(numerator, max(roots, key=lambda root: root.base.count_ops()), x), x)
    return [point for simpler in _inverted(numerator, x) for point in breaks(simpler, x)]


def _is_never_real(value: Expr, side: dict[Expr, Expr]) -> bool:
    """As sqrt(|x| + x - 1) is where |x| is -x."""
    roots = [part for part in value.atoms(sympy.Pow) if part.exp.is_Rational and not part.exp.is_Integer]
    return any(part.args[0].xreplace(side).is_negative for part in (*roots, *value.atoms(sympy.log)))


def _real_roots(polynomial: Expr, x: Expr) -> list[Expr]:
    roots = []
    for factor, _ in sympy.factor_list(sympy.expand(polynomial), x)[1]:
        poly = sympy.Poly(factor, x)
        if sign(poly.LC()) == 0:
            raise Undecided("a coefficient is zero in disguise")
        if poly.degree() == 1:
            roots.append(sympy.radsimp(-poly.nth(0) / poly.nth(1)))
        elif poly.degree() == 2:
            a, b, c = poly.all_coeffs()
            if sign(discriminant := sympy.expand(b**2 - 4 * a * c)) >= 0:
                roots += [sympy.expand((-b + side * sympy.sqrt(discriminant)) / (2 * a)) for side in (-1, 1)]
        elif poly.degree() > 2:
            roots += _higher_roots(poly, x)
    return roots


def _higher_roots(poly: Expr, x: Expr) -> list[Expr]:
    (power,), inner = poly.deflate()
    if power > 1:
        values = [value for value in _real_roots(inner.as_expr(), x) if power % 2 or sign(value) >= 0]
        roots = [sign(value) * sympy.root(sign(value) * value, power) for value in values]
        return roots if power % 2 else [*roots, *(-root for root in roots)]
    if not all(coefficient.is_Rational for coefficient in poly.coeffs()):
        raise Undecided(f"the roots of {written(poly.as_expr()):.60} are not known")
    return list(poly.real_roots())


def _without_root(value: Expr, root: Expr, x: Expr) -> Expr:
    """A multiple of the value that is free of one root, and so has at least the same zeros."""
    # With two logarithms, the multiple could be zero all along a stretch without showing it.
    if not root.exp.is_Rational or len(_transcendentals(value, x)) > 1:
        raise Undecided(f"the zeros of {written(value):.60} are not known")
    powers = [part for part in value.atoms(sympy.Pow) if part.base == root.base and part.exp.is_Rational]
    y, order = sympy.Dummy(), sympy.ilcm(1, *(power.exp.q for power in powers))
    in_y = sympy.numer(sympy.together(value.xreplace({power: y ** (power.exp * order) for power in powers})))
    if in_y.is_polynomial(y):
        multiple = sympy.resultant(in_y, sympy.numer(sympy.together(y**order - root.base)), y)
        if sympy.expand(multiple) != 0:
            return multiple
    raise Undecided(f"the zeros of {written(value):.60} are not known")


def _transcendentals(value: Expr, x: Expr) -> set[Expr]:
    return {part for part in value.atoms(sympy.log, sympy.exp, sympy.Pow) if part.args[-1].has(x)}


def _inverted(value: Expr, x: Expr) -> list[Expr]:
    """Values without the outer logarithms or exponentials, whose zeros include those of this one."""
    outer = _transcendentals(value, x)
    y = sympy.Dummy(real=True)
    if (
        len(outer) == 1
        and not (in_y := value.xreplace(dict.fromkeys(outer, y))).has(x)
        and in_y.is_polynomial(y)
    ):
        (part,) = outer
        if isinstance(part, sympy.log):
            return [part.args[0] - sympy.exp(sympy.cancel(root)) for root in _real_roots(in_y, y)]
        return [_logarithm(part / root) for root in _real_roots(in_y, y) if sign(root) > 0]
    constant, rest = sympy.expand_mul(value).as_independent(x, as_Add=True)
    terms = [term.as_independent(x, as_Add=False) for term in sympy.Add.make_args(rest)]
    unit = terms[0][0]
    if all(isinstance(part, sympy.log) and (weight / unit).is_Rational for weight, part in terms):
        unit /= sympy.ilcm(1, *((weight / unit).q for weight, _ in terms))
        product = sympy.Mul(*(part.args[0] ** (weight / unit) for weight, part in terms))
        return [product - sympy.exp(sympy.cancel(-constant / unit))]
    if all(_is_exponential(part, x) for _, part in terms):
        return _inverted_exponentials(constant, terms, x)
    factors = [factor for factor in sympy.Mul.make_args(sympy.factor(value)) if factor.has(x)]
    if len(factors) > 1:
        return factors
    raise Undecided(f"the zeros of {written(value):.60} are not known")


def _is_exponential(value: Expr, x: Expr) -> bool:
    return not any(factor.as_base_exp()[0].has(x) for factor in sympy.Mul.make_args(value))


def _logarithm(product: Expr) -> Expr:
    """Of a product of powers of positive numbers."""
    powers = [factor.as_base_exp() for factor in sympy.Mul.make_args(product)]
    logarithm = sympy.Add(*(exponent * sympy.log(sign(base) * base) for base, exponent in powers))
    return sympy.expand_log(logarithm, factor=True)


def _inverted_exponentials(constant: Expr, terms: list[tuple[Expr, Expr]], x: Expr) -> list[Expr]:
    exponents = [_logarithm(part) for _, part in terms]
    if len(terms) + (constant != 0) == 2:
        other = constant if len(terms) == 1 else terms[1][0] * terms[1][1]
        return [_logarithm(terms[0][0] * terms[0][1]) - _logarithm(other)]
    # As in 4^x - 3*2^x + 2: a polynomial in one exponential.
    shifts, rates = zip(*(sympy.expand(one).as_independent(x, as_Add=True) for one in exponents), strict=True)
    ratios = [sympy.cancel(rate / rates[0]) for rate in rates]
    if not all(ratio.is_Rational for ratio in ratios):
        raise Undecided("its exponentials are not powers of one another")
    y, order = sympy.Dummy(real=True), sympy.ilcm(1, *(ratio.q for ratio in ratios))
    powers = [
        term[0] * sympy.exp(shift) * y ** (ratio * order)
        for term, shift, ratio in zip(terms, shifts, ratios, strict=True)
    ]
    roots = _real_roots(sympy.numer(sympy.together(constant + sympy.Add(*powers))), y)
    return [rates[0] / order - _logarithm(root) for root in roots if sign(root) > 0]
