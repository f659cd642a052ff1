"""Arithmetic as models write it, in exact fractions. The text is parsed by an allow-list, and never run."""

import math
import re
from collections.abc import Callable
from decimal import Context, Decimal
from fractions import Fraction

from tot_lang.user_code.expressions import MAX_DIGITS, MAX_LENGTH, ExpressionError, Syntax, parse
from tot_lang.user_code.world import Verdict

ROUNDED_DIGITS = 12  # Of a value that is no fraction, such as the root of 2.

# In this order, from what is written to what `parse` reads.
_SPELLINGS: dict[str, str | Callable[[re.Match[str]], str]] = {
    r"\\(?:left|right)\b|\\?[$€£¥₹]": "",
    r"\\times|\\cdot|(?<=[0-9)%])\s*[xX]\s*(?=[-0-9(.])": "*",
    r"\\div": "/",
    r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}": r"((\1)/(\2))",
    r"(?<![0-9.,])[1-9][0-9]{0,2}(?:,[0-9]{3})+(?![0-9,])": lambda found: found[0].replace(",", ""),
    r"(?<![0-9.])([0-9]+)(?: +([0-9]+/[0-9]+)| ?([½⅓⅔¼¾]))(?![0-9.])": r"(\1+\2\3)",
    r"([0-9]*\.?[0-9]+)\s*\\?%(?!\s*[0-9(.])": r"(\1/100)",
    r"(?<=[0-9)])\s+of\s+": "*",
}
# Each has two readings: 3\frac{1}{2} may be a sum, and 80 + 25% a rise by a quarter.
_UNCLEAR = {
    r"[0-9]\s*\\[dt]?frac": "it is unclear whether the fraction is added or multiplied; write + or *",
    r"^[^%]*[0-9)]\s*[-+]\s*[0-9.]+\s*\\?%\s*$": "it is unclear what the percentage is of; use *",
}


def calculate(expression: str) -> str | Verdict:
    """The value as text: a whole number, an exact decimal, or a fraction such as 10/3."""
    try:
        return _written(value_of(expression))
    except ExpressionError as error:
        return Verdict(False, str(error))


def value_of(expression: str) -> Fraction | float:
    """A float only where a root or a function leaves no fraction. Raises ValueError."""
    text = expression
    if len(text) <= MAX_LENGTH:  # A longer one is refused unread.
        for pattern, fault in _UNCLEAR.items():
            if re.search(pattern, text):
                raise ExpressionError(fault)
        for pattern, spelling in _SPELLINGS.items():
            text = re.sub(pattern, spelling, text)
    if word := re.search(r"(?<![0-9A-Za-z])(?!pi\b)[A-Za-z]+\b(?![0-9]*\()", text[:MAX_LENGTH]):
        raise ExpressionError(f"'{word[0]:.40}' is no number; write only numbers and signs")
    try:
        return _value(parse(text))
    except ZeroDivisionError:
        raise ExpressionError("it divides by zero") from None
    except OverflowError:
        raise ExpressionError(f"a value may have at most {MAX_DIGITS} digits") from None


def _value(syntax: Syntax) -> Fraction | float:
    if syntax.size is None or (syntax.kind == "name" and syntax.text != "pi"):
        raise ExpressionError("it holds a letter; write only numbers and signs")
    value = _combined(syntax, [_value(part) for part in syntax.parts])
    if isinstance(value, Fraction) and max(abs(value.numerator), value.denominator) >= 10**MAX_DIGITS:
        raise OverflowError
    return value


def _combined(syntax: Syntax, parts: list[Fraction | float]) -> Fraction | float:
    match syntax.kind, parts:
        case "number", _:
            return Fraction(syntax.text)
        case "+", _:
            return sum(parts, Fraction(0))
        case "*", _:
            return math.prod(parts, start=Fraction(1))
        case "inverse", [part]:
            return 1 / part
        case "abs", [part]:
            return -part if part < 0 else part
        case "^", [Fraction() as base, Fraction(denominator=1) as exponent]:
            # The parser bounds a rough value, which cancelling can make far smaller than the true one.
            if abs(exponent) > MAX_DIGITS:
                raise OverflowError
            return base**exponent.numerator
    return _rounded(syntax, parts)


def _rounded(syntax: Syntax, parts: list[Fraction | float]) -> float:
    name = {"^": "pow", "ln": "log"}.get(syntax.kind, syntax.kind)
    try:
        return math.pi if syntax.kind == "name" else float(getattr(math, name)(*parts))
    except ValueError:
        raise ExpressionError("it has no real value") from None


def _written(value: Fraction | float) -> str:
    if isinstance(value, float):
        return f"{Decimal(f'{value + 0.0:.{ROUNDED_DIGITS}g}'):f}"
    decimal = Context(prec=MAX_DIGITS).divide(value.numerator, value.denominator)
    return f"{decimal:f}" if Fraction(decimal) == value else str(value)
