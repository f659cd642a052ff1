"""Numbers with their units, as labels and answers write them."""

import re
from dataclasses import dataclass
from fractions import Fraction

from tot_lang.meaning.numbers import read_number

_FLOAT_NOISE = Fraction(1, 10**12)
_MAX_ROUNDING = Fraction(1, 100)
_MAX_LENGTH = 1000
_SPELLINGS = (
    "$ us$ usd dollar",
    "€ eur euro",
    "£ gbp",
    "¥ jpy yen",
    "₹ inr rupee",
    "% percent",
    "° degree",
    "°c",
    "°f",
    "km kilometer kilometre",
    "m meter metre",
    "cm centimeter centimetre",
    "mm millimeter millimetre",
    "ft foot feet",
    "kg kilogram",
    "g gram",
    "mg milligram",
    "l liter litre",
    "ml milliliter millilitre",
    "h hr hour",
    "min minute",
    "s sec second",
    "ms millisecond",
)
_UNITS = {name: names.split()[0] for names in _SPELLINGS for name in names.split()}
# After a number, these change it or take it back.
_NOT_UNITS = re.compile(
    r"\b(k|bn|mn|dozen|hundred|thousand|lakh|crore|\w+illion|half|halves|third|quarter|fourth|fifth|sixth"
    r"|seventh|eighth|ninth|\w+(te|tie)nth|tenth|hundredth|squared|cubed|factorial|pi|π|[eixyzn]"
    r"|or|and|to|not|no|is|plus|minus)s?\b"
)
_QUANTITY = re.compile(
    r"(?P<sign>[-+]?)(?P<before>[a-z]{0,2}[$€£¥₹₩₽₺]|usd|eur|gbp|jpy|inr)? ?"
    r"(?P<digits>[-+]?\.?\d(?:[\d.,'’ /]*\d)?(?:e[-+]?\d+)?)"
    r"(?P<gap> ?)(?P<after>[$€£¥₹₩₽₺%]|°[cf]?|[^\W\d_]+(?:[ /][^\W\d_]+){0,2}(?:\^?[23])?)?"
)


@dataclass(frozen=True)
class Quantity:
    value: Fraction
    digits: str
    units: frozenset[str]


def read_quantity(text: str, *, with_words: bool) -> Quantity | None:
    """From folded text such as "$1,200" or "5 km". `with_words` also takes any noun, as in "5 apples"."""
    match = _QUANTITY.fullmatch(text) if len(text) <= _MAX_LENGTH else None
    if match is None or (value := read_number(match["sign"] + match["digits"])) is None:
        return None
    if after := match["after"]:
        # 5m may be five million.
        is_known = _unit(after) in _UNITS and (after != "m" or bool(match["gap"]))
        if not is_known and not (with_words and match["gap"] and not _NOT_UNITS.search(after)):
            return None
    return Quantity(value, match["digits"], frozenset(map(_unit, filter(None, (match["before"], after)))))


def _unit(words: str) -> str:
    singular = words.removesuffix("s")
    return _UNITS.get(words) or _UNITS.get(singular, singular)


def same_quantity(first: Quantity, second: Quantity, *, as_texts: bool) -> bool:
    """A unit that one side leaves out is understood. As texts, 02134 and 1.10 are codes and versions."""
    if first.units and second.units and first.units != second.units:
        return False
    if as_texts and not first.units and not second.units and _differ_as_codes(first, second):
        return False
    return (
        first.value == second.value
        or _rounds_to(first.value, second.value)
        or _rounds_to(second.value, first.value)
    )


def _differ_as_codes(first: Quantity, second: Quantity) -> bool:
    if any(re.match(r"0\d", one.digits) for one in (first, second)):
        return True
    are_decimals = all(re.fullmatch(r"\d+\.\d+", one.digits) for one in (first, second))
    return are_decimals and first.value == second.value and first.value.denominator != 1


def _rounds_to(exact: Fraction, rounded: Fraction) -> bool:
    """Whether `rounded` is a decimal of two places or more that stands for `exact`."""
    if rounded.denominator == 1:
        return False
    error = abs(exact - rounded)
    if error <= _FLOAT_NOISE * abs(exact):
        return True
    places = next((places for places in range(20) if 10**places % rounded.denominator == 0), 0)
    return places >= 2 and error <= min(Fraction(1, 2 * 10**places), _MAX_ROUNDING * abs(exact))
