"""The two ends of the tree. The calculator does the rest."""

from fractions import Fraction


def read(problem: str) -> dict[str, object]:
    if not problem.strip():
        raise ValueError("the problem is empty")
    return {}


def number(conclusion: str) -> int | float:
    """So that 3, 3.0 and 6/2 are one answer."""
    value = Fraction(conclusion)
    return value.numerator if value.denominator == 1 else float(value)
