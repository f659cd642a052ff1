"""Which of the listed moves a person means, however they have spelled it."""

import operator
import re
import unicodedata
from collections.abc import Callable, Hashable, Sequence
from fractions import Fraction

_SIGNS = {
    "*": r"[×·∙⋅]|\btimes\b|\bmultiplied by\b|(?<=[\d)]) ?[xX] ?(?=[\d(])",
    "/": r"[÷\u2044]|\bdivided by\b|(?<=[\d)]) ?: ?(?=[\d(])",
    "-": r"[−–]|\bminus\b",
    "+": r"\bplus\b",
    "=": r"\bequals\b",
}
_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_NUMBER = r"\(?(-?\d{1,30}(?:\.\d{1,30}|/[1-9]\d{0,30})?)\)?"
_SUM = re.compile(rf"\(?{_NUMBER}([-+*/]){_NUMBER}\)?(?:={_NUMBER}(?:\(.*\))?)?")


def meant_move(text: str, moves: Sequence[str]) -> str | None:
    """None if it is none of them, or could be several."""
    readings: list[Callable[[str], Hashable]] = [str, _squeezed, lambda one: _squeezed(one).casefold(), _sum]
    for read in readings:
        if (wanted := read(text)) and len(found := [move for move in moves if read(move) == wanted]) == 1:
            return found[0]
    return None


def wrong_sum(text: str) -> str | None:
    """What is wrong with the result that a text such as `9 + 4 = 14` states, if anything is."""
    found = _SUM.fullmatch(_squeezed(text))
    if found is None or found[4] is None:
        return None
    left, sign, right, stated = Fraction(found[1]), found[2], Fraction(found[3]), Fraction(found[4])
    if sign == "/" and not right:
        return "it divides by zero"
    result = _OPERATIONS[sign](left, right)
    return None if result == stated else f"{found[1]} {sign} {found[3]} is {result}, not {found[4]}"


def _squeezed(text: str) -> str:
    """With one form of each sign, no spaces, and no closing marks, such as a full stop or chess's check."""
    text = unicodedata.normalize("NFKC", text)
    for sign, forms in _SIGNS.items():
        text = re.sub(forms, sign, text)
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(text.split())).rstrip(".:!?+#")


def _sum(text: str) -> Hashable:
    found = _SUM.fullmatch(_squeezed(text))
    if found is None or wrong_sum(text):
        return None
    sign, numbers = found[2], (Fraction(found[1]), Fraction(found[3]))
    return sign, frozenset(numbers) if sign in "+*" else numbers
