"""Numbers and short texts, however they are written."""

import numbers
import re
import unicodedata
from decimal import Decimal
from fractions import Fraction

_MAX_NUMBER_LENGTH = 1000
_DRESSED = re.compile(r"(?P<sign>[-+]?)[$€£¥]? ?(?P<digits>.+?) ?[$€£¥%]?\.?")
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?|[-+]?\d+/0*[1-9]\d*", re.ASCII)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([, '’])\d{3}(\1\d{3})*(\.\d+)?")
_DECIMAL_COMMA = re.compile(r"[-+]?(\d+|[1-9]\d{0,2}([. ]\d{3})+),\d+")


def read_number(value: object) -> Fraction | None:
    """The number that a value is or spells, such as 51.0, "$1,200" or "1/2"."""
    if isinstance(value, bool) or not isinstance(value, str | numbers.Real | Decimal):
        return None
    text = folded(value)
    match = _DRESSED.fullmatch(text) if len(text) <= _MAX_NUMBER_LENGTH else None
    if match is None:
        return None
    text = match["sign"] + re.sub(" ?/ ?", "/", match["digits"])
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    elif _DECIMAL_COMMA.fullmatch(text):
        text = re.sub("[. ]", "", text).replace(",", ".")
    return Fraction(text) if _PLAIN.fullmatch(text) else None


def folded(value: object) -> str:
    return " ".join(unicodedata.normalize("NFC", str(value)).replace("−", "-").casefold().split())
