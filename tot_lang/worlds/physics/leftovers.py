"""The words around a number. What could belong to it and was not read is refused, never dropped."""

import re

from tot_lang.worlds.physics.units import Unit, unit_at

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_IN_WORDS = re.compile(
    rf"\b(?P<words>(?:(?:{'|'.join(_SMALL)}|\w+teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred"
    r"|(?<![0-9] )(?:thousand|[mb]illion)|half(?: an?)?|quarters? of an?)[- ])+)",
    re.IGNORECASE,
)
_NUMBER = r"[-−]?[0-9.]*[0-9]"
_UNCLEAR = {
    r"[0-9]+,(?![0-9]{3}(?![0-9]))[0-9]+": "write decimals with a point, and a space after a comma",
    r"(?<![\w.^])[0-9]+ [0-9]{3}(?![0-9])": "write one number without spaces, or two with a comma",
    r"[0-9]*[¼-¾⅐-⅞]": "write it as a decimal",
    rf"(?:[Tt]emperature|heated|cooled|warmed)\b[^0-9.;]{{0,30}}{_NUMBER} ?[CF]\b": "write °C or °F",
    rf"(?:[Aa]|[Dd]e)c?celerat\w+ (?:of|at|is) {_NUMBER} ?g\b": "g is a gram; write it in m/s^2",
}

# After these, a number has no unit, whatever ordinary word follows it.
_PLAIN_NAME = re.compile(
    r"(?:\b(?:ind(?:ex|ices)|coefficients?|factor|ratio|efficiency|emissivity|order|level|state|number"
    r"|fraction|magnification|dielectric constant|permittivity|probability|Mach)\b[^0-9.;]{0,40}"
    r"|\b(?:n|mu|μ)(?:_?[0-9]|_\w+)? ?= ?|\b(?:block|ball|body|object|car|point) )$",
    re.IGNORECASE,
)
# Words that may follow a number and are no unit: small ones, and things that are counted.
_HARMLESS = re.compile(
    r"(?:an?|and|or|to|at|of|on|for|from|with|into|is|are|was|has|if|when|while|then|the|that|which|as|by"
    r"|but|so|after|before|over|under|between|through|what|how|find"
    r"|in (?:the|an?|series|parallel|air|water|total)|primary|secondary|moves|hits"
    r"|identical|equal|times|turns?|loops?|coils?|lines|slits?|fringes?|electrons?|protons?|neutrons?|photons?"
    r"|atoms|molecules|nuclei|particles|resistors|capacitors|cells|bulbs|springs|balls|blocks|boxes|cars|people"
    r"|(?:complete |full )?(?:oscillations|swings|cycles|waves)|half-lives|significant|decimal)"
    r"\b(?! per |/)",
    re.IGNORECASE,
)
_ORDINARY_WORD = re.compile(r"(?:in|[a-z]{4,})\b(?! per |[/^*·])")
_NEXT_WORD = re.compile(r"[- ]?(?P<word>[^\s,.;:?!)\]=<>≈(—][^\s,;:?!]*)")
_NEXT_NUMBER = re.compile(rf"(?P<link> and | or | by | ?[x×–-] ?| ){_NUMBER}(?:/[0-9]+)?")
# What goes on with a unit, after the part that was read.
_REST_OF_UNIT = re.compile(
    r"[/·⋅*^]\S+| [/·⋅*] ?[^\W\d]+| per \w+| (?:an?|each|every) (?:week|month|year)\b"
    r"|[0-9⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+|\.[0-9]+|[-−][0-9]\b"
    r"| (?:Hg|H2O|Rankine|R[eé]aumur|force(?<=g force)|squared|cubed)\b"
)
_ADVICE = "Write the value in another unit, or put a comma after a number that has none"


def with_digits(prose: str) -> str:
    """Reads "three kilograms". A longer number in words is refused, if a unit follows it."""

    def in_digits(match: re.Match[str]) -> str:
        if not (unit := unit_at(prose, match.end())[0].text):
            return match[0]
        if (word := match[0][:-1].lower()) not in _SMALL:
            raise ValueError(f"'{match[0]}{unit}' is unclear: write the number in digits")
        return f"{_SMALL.index(word)} "

    return _IN_WORDS.sub(in_digits, prose)


def refuse_unclear(prose: str) -> None:
    for pattern, advice in _UNCLEAR.items():
        if unclear := re.search(pattern, prose):
            raise ValueError(f"'{unclear[0]}' is unclear: {advice}")


def refuse_leftover(prose: str, start: int, end: int, unit: Unit) -> None:
    """For the quantity that was read from `start` to `end`."""
    has_unit = bool(unit.text)
    is_plain = not has_unit and bool(_PLAIN_NAME.search(prose, 0, start))
    if number := _NEXT_NUMBER.match(prose, end):
        other, stop = unit_at(prose, number.end())
        is_mixed = number["link"] == " " and (not other.text or other.dimension == unit.dimension)
        if is_mixed if has_unit else other.text and not is_plain:  # As in 2 h 30 min, and in 3 by 4 m.
            raise ValueError(
                f"'{prose[start:stop]}' is unclear: write each value as one number with its unit"
            )
        if number["link"] != "-" or other.text or not has_unit:  # In "5 J-1", the -1 is a power.
            return
    if has_unit:
        stop = rest.end() if (rest := _REST_OF_UNIT.match(prose, end)) else 0
    else:
        stop = _end_of_unknown_unit(prose, end, is_plain)
    if stop:
        raise ValueError(f"'{prose[start:stop].rstrip('.'):.60}' does not end in a known unit. {_ADVICE}")


def _end_of_unknown_unit(prose: str, end: int, is_plain: bool) -> int:
    if bracket := re.compile(r" ?[(\[]").match(prose, end):
        unit, stop = unit_at(prose, bracket.end())
        return stop + 1 if unit.text else 0
    if not (word := _NEXT_WORD.match(prose, end)):
        return 0
    at = word.start("word")
    return 0 if _HARMLESS.match(prose, at) or (is_plain and _ORDINARY_WORD.match(prose, at)) else word.end()
