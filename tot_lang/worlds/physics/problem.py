"""What a problem's text gives: quantities with their units, formulas, and perhaps the answer's unit."""

import math
import re
from dataclasses import dataclass, replace

from tot_lang.user_code.expressions import Syntax, parse, parse_equation
from tot_lang.worlds.physics.leftovers import refuse_leftover, refuse_unclear, with_digits
from tot_lang.worlds.physics.units import (
    CONSTANTS,
    NUMBER,
    Dimension,
    Unit,
    measure,
    read_unit,
    respelled,
    unit_at,
)

MAX_LENGTH = 2000
MAX_GIVEN = 8
FORMULA, VARIABLE = "formula", "variable"
Type = Dimension | str

_DIGITS = r"(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?|\.[0-9]+"
_TENS = r"10(?:(?:\^|\*\*)\(?[-−+]?[0-9]+\)?|⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]+)"
_PLUS_MINUS = r"\s*(?:±|\+/?-)\s*"
_QUANTITY = re.compile(
    rf"(?:(?P<name>(?<!\w)[A-Za-z\u03b1-ω]\w{{0,20}})\s*=\s*|(?P<two>\b[Tt]wo )|(?<![\w.^]))"
    r"(?P<text>(?P<open>\()?(?P<sign>[-−+])?"
    rf"(?:(?P<alone>{_TENS})|(?P<digits>{_DIGITS})(?P<e>[eE][-−+]?[0-9]+)?(?:/(?P<over>[1-9][0-9]*))?)"
    rf"(?:{_PLUS_MINUS}(?P<error>(?:{_DIGITS})(?:[eE][-+]?[0-9]+)?)(?P<percent> ?%)?)?"
    rf"(?(open)\))(?:\s*[x×*·]\s*(?P<tens>{_TENS}))?)"
)
_LATE_ERROR = re.compile(rf"{_PLUS_MINUS}({_DIGITS})")
_RANGE = re.compile(rf" to [-−]?(?:{_DIGITS})(?![0-9])")
_FORMULA = re.compile(r"`([^`]+)`|\$([^$]+)\$")
_PLAIN_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻−", "0123456789--", ",^*()")
_PARTICLE_CHARGE = (measure(CONSTANTS["q_e"]).scale, "C")
# What a phrase gives without a number.
_IMPLIED = {
    r"\b(rest|standstill|dropped|stops?|stopping)\b": [(0.0, "m/s")],
    r"\belectrons?\b": [(measure(CONSTANTS["m_e"]).scale, "kg"), _PARTICLE_CHARGE],
    r"\bprotons?\b": [(1.67262192e-27, "kg"), _PARTICLE_CHARGE],
    r"\bwater\b": [(1000.0, "kg/m^3"), (4186.0, "J/(kg K)")],
    r"\b(air|vacuum|ground state)\b": [(1.0, "")],
}


@dataclass(frozen=True)
class Value:
    """An argument or a result. It holds no SymPy object, so it passes to and from the worker as it is."""

    text: str
    type: Type
    number: float = 0.0  # In SI. For 20 °C it is 20, and `zero` is 273.15.
    zero: float = 0.0
    errors: tuple[tuple[int, float], ...] = ()  # What each measurement adds to its uncertainty.
    name: str = ""
    stated: bool = True  # False for what the problem only implies, which need not be used.
    change: bool = False  # A difference of temperatures is as many °C as K.

    @property
    def uncertainty(self) -> float:
        return math.hypot(*(error for _, error in self.errors))

    def in_unit(self, unit: Unit) -> str:
        """To four digits; with an uncertainty, to the place of that one's second digit."""
        number = (self.number + self.zero - (0 if self.change else unit.zero)) / unit.scale
        text = f"{number + 0:.4g}"
        if 1e4 <= abs(float(text)) < 1e6:
            text = f"{float(text):.0f}"
        if error := self.uncertainty / unit.scale:
            places = 1 - math.floor(math.log10(error))
            text = " ± ".join(
                f"{one:.{places}f}" if 0 <= places <= 6 else f"{round(one, places):.12g}"
                for one in (number, error)
            )
        return re.sub(r"e\+?(-?)0*", r"e\1", text) + ("" if unit.text in ("", "°", "%") else " ") + unit.text


def sides(formula: str) -> tuple[Syntax, ...]:
    formula = re.sub(r"^\s*(\w+)\([a-z, ]+\)\s*=", r"\1 =", formula)  # x(t) = ... defines x.
    return parse_equation(formula) if "=" in formula else (parse(formula),)


def read_values(problem: str) -> tuple[Value, ...]:
    if len(problem) > MAX_LENGTH:
        raise ValueError(f"the problem has {len(problem):,} characters, but the limit is {MAX_LENGTH:,}")
    prose = with_digits(respelled(_FORMULA.sub(" ; ", problem)))
    formulas = [" ".join((ticked or dollars).split()) for ticked, dollars in _FORMULA.findall(problem)]
    values = [*_quantities(prose), *_formulas(list(dict.fromkeys(formulas)))]
    count = sum(value.stated for value in values)
    if count == 0:
        raise ValueError("the problem gives no quantity such as 2 kg, and no formula between backticks")
    if count > MAX_GIVEN:
        raise ValueError(f"the problem gives {count} quantities and formulas, but the limit is {MAX_GIVEN}")
    stated = {value.type for value in values}
    for phrase, implied in _IMPLIED.items():
        for number, text in implied if re.search(phrase, prose, re.IGNORECASE) else ():
            value = Value(f"{number:.4g} {text}".strip(), read_unit(text).dimension, number, stated=False)
            if value not in values and (number in (0, 1) or value.type not in stated):
                values.append(value)
    if formulas and re.search(r"infinity|∞", prose):
        values += [
            Value(text, NUMBER, side * math.inf, stated=False)
            for text, side in (("infinity", 1), ("-infinity", -1))
        ]
    return tuple(values)


def asked_unit(problem: str) -> Unit | None:
    """As in "What is its speed in km/h?"."""
    problem = respelled(problem)
    for match in reversed(list(re.finditer(r"\b(?:in|to|into) ", problem))):
        unit, end = unit_at(problem, match.end())
        if (
            unit.text not in ("", "c", "t", "h")
            and re.match(r"\s*([?.,)]|$)", problem[end:])
            and "`" not in problem
        ):
            return unit
    return None


def _quantities(prose: str) -> list[Value]:
    refuse_unclear(prose)
    for word, tens in (("thousand", 3), ("million", 6), ("billion", 9)):
        prose = re.sub(rf"(?<=[0-9]) {word}\b", f" × 10^{tens}", prose)
    values, at = list[Value](), 0
    while match := _QUANTITY.search(prose, at):
        unit, at = unit_at(prose, match.end() + prose.startswith("-", match.end()))
        if not unit.text:
            at = match.end()
        if re.match(r"st\b|nd\b|rd\b|th\b", prose[at:]):
            continue
        if not unit.text and (other_end := _RANGE.match(prose, at)):  # As in "from 10 to 20 m/s".
            unit = unit_at(prose, other_end.end())[0]
        scale = unit.scale * _float(f"1e{match['tens'][2:]}" if match["tens"] else "1")
        digits = f"1e{match['alone'][2:]}" if match["alone"] else match["digits"] + (match["e"] or "")
        number = _float((match["sign"] or "") + digits) / _float(match["over"] or "1") * scale
        error = _float(match["error"] or "0") * (abs(number) / 100 if match["percent"] else scale)
        if late := _LATE_ERROR.match(prose, at):  # As in 2 m ± 1 cm.
            error_unit, at = unit_at(prose, late.end())
            if error_unit.text != "%" and error_unit.dimension != unit.dimension:
                raise ValueError(
                    f"the uncertainty in '{prose[match.start() : at]}' needs a unit like its value's"
                )
            error = _float(late[1]) * error_unit.scale * (abs(number) if error_unit.text == "%" else 1)
        refuse_leftover(prose, match.start("text"), at, unit)
        for _ in range(2 if match["two"] else 1):
            errors = ((len(values), error),) if error else ()
            text = prose[match.start("text") : at]
            text += f" {unit.text}" * (unit.text not in text)
            values.append(Value(text, unit.dimension, number, unit.zero, errors, match["name"] or ""))
    return values


def _float(text: str) -> float:
    text = text.translate(_PLAIN_DIGITS)
    number, is_zero = float(text), not text.lower().partition("e")[0].strip("+-0.")
    if not (is_zero or 1e-100 <= abs(number) <= 1e100):
        raise ValueError(f"{text:.30} is out of range: a number must lie between 1e-100 and 1e100")
    return number


def _formulas(texts: list[str]) -> list[Value]:
    values, names = [], set[str]()
    for text in texts:
        parsed = sides(text)
        parts = [part for side in parsed for part in side.walk()]
        unclear = [part.text for part in parts if part.kind == "number" and re.search("e[-+]", part.text)]
        if unclear and any(part.text == "e" for part in parts):
            raise ValueError(f"{unclear[0]} is unclear beside the constant e: write *10^ or *e")
        names |= {re.sub("d?dot$", "", name) for side in parsed for name in side.variables}
        values.append(Value(text, FORMULA, stated=len(parsed) > 1 or parsed[0].kind != "name"))
    variable = Value("", VARIABLE, stated=False)
    return [*values, *(replace(variable, text=name) for name in sorted(names))]
