"""What code can read in an English problem: its numbers, what each is said of, and the kind of question."""

import re
import unicodedata
from collections.abc import Iterator
from fractions import Fraction

MOST_CHARACTERS = 4000
MOST_NUMBERS = 16
MOST_DIGITS = 15

ONES = "one|two|three|four|five|six|seven|eight|nine"
TEENS = "ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen"
TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
PARTS = "third|fourth|fifth|sixth|seventh|eighth|ninth|tenth"
VALUES = {word: value for value, word in enumerate(f"zero|{ONES}|{TEENS}".split("|"))}
VALUES |= {word: 10 * value for value, word in enumerate(TENS.split("|"), 2)} | {"a": 1, "an": 1}
DENOMINATORS = {word: value for value, word in enumerate(PARTS.split("|"), 3)} | {"quarter": 4}
SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
MULTIPLES = {"twice": 2, "doubl": 2, "thrice": 3, "tripl": 3, "quadrupl": 4}

DIGITS = r"(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?|(?<![\w.])\.[0-9]+"
SMALL = rf"\b(?:(?:{TENS})(?:[- ](?:{ONES})\b)?|{TEENS}|{ONES}|zero)\b"
SCALE = rf"(?:{'|'.join(SCALES)})\b"
WHOLE = rf"(?:{DIGITS}|{SMALL}|\b(?={SCALE}))(?: ?{SCALE}(?: {SMALL}| and {SMALL}(?! hundred))?)*"
# "Three quarters" may be coins, and "a third" a position: a fraction needs "of", or a hyphen.
NAMED_PART = rf"\b(?:an?|{ONES})(?:-(?:{PARTS}|quarter)s?\b| (?:{PARTS}|quarter)s?(?= of\b| as\b))"
PART = r"[0-9]+/0*[1-9][0-9]*|[¼-¾⅐-⅞]"
# 12/25 is a date where it has a year, or follows "on" and no noun could follow it.
DAY = r"[0-3]?[0-9]/[0-3]?[0-9]"
DATE = (
    rf"\b{DAY}/[0-9]{{2,4}}\b|\b(?:on|since|until) {DAY}(?=[,?]|\.(?![0-9])|$)"
    rf"|(?:^|(?<=[.?!] ))on {DAY}\b(?! of\b)"
)
QUANTITY = re.compile(
    rf"""(?P<no_quantity>(?-x:{DATE})|[0-9]+(?:st|nd|rd|th)\b
     |\b(?:each|every|no|which|this|that)\ one\b(?!-))
    |\b(?P<multiple>twice|thrice|(?:doubl|tripl|quadrupl)(?=e[sd]?\b|ing\b))
    |(?P<minus>(?<![^\s(])[-−](?=[$€£]?[0-9]))?[$€£]?
     (?:(?P<part>(?-x:{PART}|{NAMED_PART}|\b(?:one[- ])?half\b(?: a(?= dozen))?|\b(?=dozen\b)))
      |(?P<whole>(?-x:{WHOLE}))(?:\ ?(?P<mixed>{PART}|and\ a\ half\b))?)
     (?P<dozen>\ ?dozen\b)?(?P<percent>\ ?(?:%|per\ ?cent\b))?""",
    re.VERBOSE,
)

# These would be read as other numbers than were meant. A list such as 1,2,3 is not among them.
MISREAD = {
    r"(?<![0-9,.])[0-9]+(?:\.[0-9]{3})*,[0-9]{1,2}(?![0-9]|,[0-9]|,? (?:and|or) [0-9])": (
        "may have a decimal comma. Write 1200.5, or put a space after a comma that parts two numbers"
    ),
    r"[0-9]+[\xa0\u2009\u202f'’][0-9]{3}(?![0-9])": "may be one number or two. Write 1200 or 1,200",
    r"(?<!\S),[0-9]{3}(?![0-9])": "has lost its start. A shell drops $1, so put the problem in single quotes",
}

# A number is implied where the problem matches all of its patterns.
IMPLIED = [
    (100, [r"\bpercentage|\b(what|many) per ?cent"]),
    (100, [r"\bcents?\b", r"\$|\bdollar"]),
    (60, [r"\bminute", r"\b(hour|seconds)"]),
    (24, [r"\bhours", r"\bdays\b"]),
    (7, [r"\bweek", r"\b(days?|daily)\b"]),
    (12, [r"\bmonth", r"\byear"]),
    (2, [r"\b(perimeter|pairs?)\b"]),
    (12, [r"\binch", r"\b(foot|feet)\b"]),
]
SUGGESTS_NEGATIVES = re.compile(r"\b(temperature|degrees|negative|balance|below (zero|sea))\b|°")
COMPARISON = re.compile(r"\bhow (many|much) (more|less|fewer|(long|short|tall|old|young|f[au]rth|heavi)er)\b")
# "How many" of these may be a fraction.
DIVISIBLE = re.compile(
    r"\b(each|every|per|average|times|percent|degrees|seconds|minutes|hours|days|weeks|months|years"
    r"|\w*(met(er|re)|lit(er|re)|gram|spoon|byte|watt)s|inches|feet|yards|miles|acres|[ck]m|kg|kilos"
    r"|ounces|pounds|tons|tonnes|cups|pints|quarts|gallons|dollars|euros|cents|dozens?|units)\b"
)
CLAUSE_END = re.compile(r"[.,;?!] |\b(?:and|but|while)\b")
FILLER = (
    "a an the this that these those some he she it they you i we his her their them there "
    "of in on at to for with from by as so if and or than how many much what more "
    "is are was were be been do does did has have had will would can"
)


def read(problem: str) -> dict[str, object]:
    """The arguments of the world's `start`."""
    if len(problem) > MOST_CHARACTERS:
        raise ValueError(f"the problem may have {MOST_CHARACTERS:,} characters, not {len(problem):,}")
    for pattern, fault in MISREAD.items():
        if misread := re.search(pattern, problem):
            raise ValueError(f"'{misread[0]}' {fault}")
    text = " ".join(problem.lower().split())
    if re.search(rf"[0-9]{{{MOST_DIGITS + 1}}}", re.sub("[.,]", "", text)):
        raise ValueError(f"a number may have at most {MOST_DIGITS} digits")
    found = [one for one in QUANTITY.finditer(text) if not one["no_quantity"]]
    if len(found) > MOST_NUMBERS:
        raise ValueError(f"the problem may hold {MOST_NUMBERS} numbers, not {len(found)}")
    stated = tuple(map(_value, found))
    if any(abs(one) >= 10**MOST_DIGITS for one in stated):
        raise ValueError(f"a number may have at most {MOST_DIGITS} digits")
    implied = _implied(text, stated)
    if not stated or len(stated + implied) < 2:
        raise ValueError(f"the problem needs two numbers to work with, and it holds {len(stated)}")
    sentences = re.split(r"(?<=[.?!]) ", text)
    question = next((one for one in reversed(sentences) if one.endswith("?")), sentences[-1])
    asks_count = "how many" in question and not DIVISIBLE.search(question)
    return {
        "stated": stated,
        "implied": implied,
        "topics": tuple(_stems(phrase) & _stems(question) for phrase in _phrases(text, found)),
        "signed": min(stated) < 0 or bool(SUGGESTS_NEGATIVES.search(text)),
        "counts": asks_count and all(one.denominator == 1 for one in stated),
        "compares": bool(COMPARISON.search(question)),
    }


def _implied(text: str, stated: tuple[Fraction, ...]) -> tuple[Fraction, ...]:
    numbers = [Fraction(value) for value, signs in IMPLIED if all(re.search(one, text) for one in signs)]
    for share in (one for one in stated if 0 < one < 1):  # "25% off" needs 1 - 0.25, and "half" a division.
        numbers += [Fraction(1), *([1 / share] if share.numerator == 1 else [])]
    again = stated if re.search(r"\b(square|cube)", text) else ()  # A side is multiplied by itself.
    return (*(one for one in dict.fromkeys(numbers) if one not in stated), *again)


def _phrases(text: str, numbers: list[re.Match[str]]) -> Iterator[str]:
    """Each number's clause. Where a clause holds several, the words after a number belong to it."""
    ends = [0, *(one.start() for one in CLAUSE_END.finditer(text)), len(text)]
    for before, number, after in zip([None, *numbers], numbers, [*numbers[1:], None], strict=False):
        start = max(end for end in ends if end <= number.start())
        stop = min(end for end in ends if end >= number.end())
        is_first = before is None or before.end() <= start
        yield text[start if is_first else number.start() : min(stop, after.start()) if after else stop]


def _stems(text: str) -> frozenset[str]:
    words = set(re.findall(r"[a-z]+", text)).difference(FILLER.split())
    return frozenset(re.sub(r"(ing|ed|es|e|s)$", "", word) if len(word) > 3 else word for word in words)


def _value(found: re.Match[str]) -> Fraction:
    if found["multiple"]:
        return Fraction(MULTIPLES[found["multiple"]])
    value = _part(found["part"]) if found["whole"] is None else _whole(found["whole"])
    value += _part(found["mixed"]) if found["mixed"] else 0
    value *= (12 if found["dozen"] else 1) * (-1 if found["minus"] else 1)
    return value / 100 if found["percent"] else value


def _whole(text: str) -> Fraction:
    total = group = Fraction(0)
    for word in re.findall(r"[0-9.]+|[a-z]+", text.replace(",", "").replace(" and ", " ")):
        if word == "hundred":
            group = (group or Fraction(1)) * 100
        elif word in SCALES:
            total, group = total + (group or 1) * SCALES[word], Fraction(0)
        else:
            group += VALUES[word] if word in VALUES else Fraction(word)
    return total + group


def _part(text: str) -> Fraction:
    if not text:  # "A dozen" has nothing before its "dozen".
        return Fraction(1)
    if "half" in text:
        return Fraction(1, 2)
    if len(text) == 1:
        return Fraction(unicodedata.numeric(text)).limit_denominator(10)
    if "/" in text:
        return Fraction(text)
    count, name = re.split("[- ]", text)
    return Fraction(VALUES[count], DENOMINATORS[name.removesuffix("s")])
