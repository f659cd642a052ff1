"""Units as people write them. Their sizes and dimensions are SymPy's."""

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

from sympy.physics import units as u
from sympy.physics.units.systems.si import dimsys_SI

from tot_lang.user_code.expressions import Expr, Syntax

# Angle is a dimension for choosing arguments, so that rad/s is not taken for Hz, but not inside formulas.
BASES = ("kg", "m", "s", "A", "K", "mol", "rad")
Dimension = tuple[float, ...]
NUMBER: Dimension = (0,) * len(BASES)
_SYMPY_BASES = (u.mass, u.length, u.time, u.current, u.temperature, u.amount_of_substance)

_PREFIXES = {
    "f": -15,
    "p": -12,
    "n": -9,
    "μ": -6,
    "µ": -6,
    "u": -6,
    "m": -3,
    "c": -2,
    "k": 3,
    "M": 6,
    "G": 9,
    "T": 12,
}
_PREFIX_WORDS = {
    "pico": -12,
    "nano": -9,
    "micro": -6,
    "milli": -3,
    "centi": -2,
    "kilo": 3,
    "mega": 6,
    "giga": 9,
}
# The symbol, then the words.
_PREFIXED = {
    "m meter metre": u.meter, "g gram": u.gram, "s second sec": u.second, "A ampere amp": u.ampere,
    "K kelvin": u.kelvin, "mol mole": u.mole, "N newton": u.newton, "J joule": u.joule, "W watt": u.watt,
    "Pa pascal": u.pascal, "Hz hertz": u.hertz, "C coulomb": u.coulomb, "V volt": u.volt, "Ω ohm": u.ohm,
    "F farad": u.farad, "H henry henries": u.henry, "T tesla": u.tesla, "Wb weber": u.weber,
    "L liter litre": u.liter, "eV electronvolt": u.electronvolt, "bar bar": u.bar, "rad radian": u.radian,
    "cal calorie": 4.184 * u.joule, "Wh": u.watt * u.hour, "Ah": u.ampere * u.hour,
}  # fmt: skip
_PLAIN = {
    "min minute": u.minute, "h hour hr": u.hour, "day day": u.day, "yr year": u.julian_year,
    "t tonne": 1000 * u.kilogram, "atm atmosphere": u.atmosphere, "psi": u.psi, "mmHg": u.mmHg,
    "ft foot feet": u.foot, "inch inches": u.inch, "mi mile": u.mile, "mph": u.mile / u.hour,
    "lb pound": u.pound, "Å angstrom": 1e-10 * u.meter, "ly": u.lightyear, "AU": u.astronomical_unit,
    "ml": u.liter / 1000, "° degree deg": u.degree, "rpm": 2 * math.pi * u.radian / u.minute,
    "c": u.speed_of_light, "°C": u.kelvin, "°F": 5 * u.kelvin / 9, "% percent": u.percent,
    "kph": u.kilometer / u.hour, "kmph": u.kilometer / u.hour, "knot knot": 1852 * u.meter / u.hour,
    "yd yard": u.yard, "dm": u.meter / 10, "micron micron": 1e-6 * u.meter, "l": u.liter,
    "cc": u.liter / 1000, "ha hectare": 10_000 * u.meter**2, "oz ounce": u.pound / 16, "lbs": u.pound,
    "kgs kilo": u.kilogram, "amu dalton": u.atomic_mass_constant, "lbf": 4.4482216152605 * u.newton,
    "kgf": 9.80665 * u.newton, "dyn dyne": 1e-5 * u.newton, "erg erg": 1e-7 * u.joule,
    "Cal Calorie": 4184 * u.joule, "hp horsepower": 745.69987158227 * u.watt, "hPa": 100 * u.pascal,
    "Torr torr": u.atmosphere / 760, "week week": 7 * u.day, "mins": u.minute,
    "rev revolution rev": 2 * math.pi * u.radian, "gauss": 1e-4 * u.tesla,
}  # fmt: skip
_ZEROS = {"°C": 273.15, "°F": 459.67 * 5 / 9}

CONSTANTS = {
    "c": u.speed_of_light, "h": u.planck, "hbar": u.hbar, "G": u.gravitational_constant,
    "k_B": u.boltzmann_constant, "R": u.molar_gas_constant, "sigma": u.stefan_boltzmann_constant,
    "epsilon_0": u.vacuum_permittivity, "mu_0": u.magnetic_constant,
    "q_e": u.elementary_charge, "m_e": u.electron_rest_mass,
}  # fmt: skip

# Spellings whose parts, read one by one, would give another unit.
_RESPELLINGS = {
    r"(?<![A-Za-z])([kmM]?N|kg(?=m))(m|s)(?![A-Za-z])": r"\1 \2",  # In Nm^-2, the power is the metre's alone.
    r"(?<![A-Za-z])([ck]?m)([sh])(?=\^\(?[-−]|⁻|\*\*-|[-−][12]\b)": r"\1 \2",  # ms^-1 is a speed.
    r"(?<=[A-Za-z] )(k?m|s|h|kg|K|mol)[-−]([123])\b": r"\1^-\2",
    r"\bmm ?(?:of )?(?:Hg|mercury)\b": "mmHg",
    r"\blight[- ]years?\b": "ly",
    r"\belectron[- ]volts?\b": "eV",
    r"\b(?:lbs?|pounds?)(?: per |/)(?:square inch|sq\.? in|in\^?[2²])": "psi",
    r"\b(?:ft|foot)[- ·](?:lbs?|pounds?)\b": "ft·lbf",
    r"\b(?:lbs?|pounds?)(?: of |[- ])(?:force|thrust)\b": "lbf",
    r"\b((?:force|thrust|tension) (?:of|is) [0-9.,]+ ?)(?:lbs?|pounds?)\b": r"\1lbf",
    r"(?:° ?|\bdeg(?:rees?)? )(?:K|[Kk]elvin)\b": "K",
    r"\b[Cc]entigrade\b": "Celsius",
    r"(?<=[0-9]) ([Cc]elsius|[Ff]ahrenheit)\b": r" degrees \1",
    r"\bper cent\b": "percent",
}
_LOOKALIKES = str.maketrans({"\u2103": "°C", "\u2109": "°F", "\u00ba": "°", "\u02da": "°"})
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻−", "0123456789--")
_FACTOR = re.compile(
    r"(?P<join>\s*/\s*\(?|\s*per\s+| (?:an?|each|every) (?=(?:second|minute|hour|day)\b)"
    r"|\s*[·⋅*]\s*|(?<=[A-Za-z])[-.]| ?)(?:(?P<before>square|cubic) )?"
    r"(?:(?:° ?|deg(?:rees?)? )(?P<scale>C|F|[Cc]elsius|[Ff]ahrenheit)\b|(?P<name>[°%]|[A-Za-zμµΩÅ]+))"
    r"(?P<power>(?:\^|\*\*)[-−]?[0-9]|\^\([-−]?[0-9]\)|⁻?[¹²³⁴]|[23]\b| squared| cubed)?(?![A-Za-z0-9'’])"
)
_POWER_WORDS = {"square": 2, "squared": 2, "cubic": 3, "cubed": 3}
MAX_FACTORS = 6


@dataclass(frozen=True)
class Unit:
    text: str
    scale: float = 1.0
    dimension: Dimension = NUMBER
    zero: float = 0.0  # Where a scale of temperature begins, in kelvins.


def combined(*powers: tuple[Dimension, float]) -> Dimension:
    return tuple(round(sum(one[at] * power for one, power in powers), 6) for at in range(len(BASES)))


def in_base_units(dimension: Dimension) -> str:
    powers = zip(BASES, dimension, strict=True)
    return " ".join(base if power == 1 else f"{base}^{power:g}" for base, power in powers if power)


@cache
def measure(quantity: Expr) -> Unit:
    """A product of SymPy's units or constants, in SI."""
    scale, dimension = 1.0, NUMBER
    for part, power in quantity.as_powers_dict().items():
        if isinstance(part, u.Quantity):
            found = dimsys_SI.get_dimensional_dependencies(part.dimension)
            own = (*(float(found.get(base, 0)) for base in _SYMPY_BASES), part in (u.radian, u.degree))
            dimension = combined((dimension, 1), (own, float(power)))
            part = part.scale_factor / 1000 ** found.get(u.mass, 0)  # SymPy counts mass in grams.
        scale *= float(part**power)
    return Unit("", scale, dimension)


@cache
def _names() -> dict[str, tuple[Expr, int]]:
    names: dict[str, tuple[Expr, int]] = {}
    for table, prefixes, prefix_words in ((_PREFIXED, _PREFIXES, _PREFIX_WORDS), (_PLAIN, {}, {})):
        for spellings, quantity in table.items():
            sign, *words = spellings.split()
            names |= {prefix + sign: (quantity, power) for prefix, power in {**prefixes, "": 0}.items()}
            for prefix, power in {**prefix_words, "": 0}.items():
                spelt = [prefix + word + plural for word in words for plural in ("", "s")]
                names |= dict.fromkeys([*spelt, *map(str.capitalize, spelt)], (quantity, power))
    return names


def respelled(text: str) -> str:
    """With each unit in the spelling that `unit_at` reads."""
    text = unicodedata.normalize("NFC", text).translate(_LOOKALIKES)
    for pattern, spelling in _RESPELLINGS.items():
        text = re.sub(pattern, spelling, text)
    return text


def _multiplies(before: str, join: str, name: str) -> bool:
    """Whether a word goes on with the unit, as in "3 kilowatt hours", and not as in "a 2 kg second ball"."""
    if join == ".":  # As in N.m, and not at the end of a sentence.
        return len(before) <= 3 and name in ("m", "s", "K", "h")
    if join.split() in (["a"], ["an"], ["each"], ["every"]):  # "2 hours a day" is a time.
        return measure(_names()[before][0]).dimension != measure(u.second).dimension
    return join not in (" ", "-") or len(name) <= 3 or (len(before) > 3 and not before.endswith("s"))


def unit_at(text: str, start: int) -> tuple[Unit, int]:
    """The longest unit that begins there, and where it ends. All that follows a / divides."""
    unit, end, side, brackets = Unit(""), start, 1, 0
    before = ""
    for count in range(MAX_FACTORS):
        match = _FACTOR.match(text, end)
        name = match and (f"°{match['scale'][0].upper()}" if match["scale"] else match["name"])
        if not match or name not in _names() or (count and not _multiplies(before, match["join"], name)):
            break
        before, side = name, -1 if re.search("[/a-z]", match["join"]) else side
        brackets += match["join"].count("(")
        written = (match["power"] or match["before"] or "1").translate(_RAISED).strip(" ^*()")
        power = side * (_POWER_WORDS.get(written) or int(written))
        quantity, tens = _names()[name]
        one = measure(quantity)
        scale = unit.scale * (one.scale * 10.0**tens) ** power
        zero = _ZEROS.get(name, 0.0) if (count, power) == (0, 1) else 0.0
        unit, end = Unit("", scale, combined((unit.dimension, 1), (one.dimension, power)), zero), match.end()
    end += bool(brackets) and text.startswith(")", end)
    return replace(unit, text=text[start:end].strip()), end


@cache
def read_unit(text: str) -> Unit:
    spelling = re.sub(r"^1?\s*/", "/", respelled(text.strip()))
    unit, end = unit_at(spelling, 0)
    if end < len(spelling):
        raise ValueError(f"{text!r:.60} is not a known unit")
    return replace(unit, text=text.strip())


def dimension_of(formula: Syntax, known: Mapping[str, Dimension]) -> Dimension:
    """Raises ValueError if the formula adds unlike things, or takes the sine of a length."""
    if formula.size is not None:
        return NUMBER
    if formula.kind == "name":
        return (*known[formula.text][:-1], 0)
    first, *others = parts = [dimension_of(part, known) for part in formula.parts]
    if formula.kind == "*":
        return combined(*((part, 1) for part in parts))
    if formula.kind == "+":
        if unlike := [other for other in others if other != first]:
            raise ValueError(
                f"it adds {in_base_units(first) or 'a number'} to {in_base_units(unlike[0]) or 'a number'}"
            )
        return first
    power = {"inverse": -1.0, "sqrt": 0.5, "abs": 1.0}.get(formula.kind, formula.parts[-1].size)
    if power is not None:
        return combined((first, power))
    if unlike := [part for part in parts if part != NUMBER]:
        raise ValueError(f"{formula.kind} needs a plain number, not {in_base_units(unlike[0])}")
    return NUMBER
