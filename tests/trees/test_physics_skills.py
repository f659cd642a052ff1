"""Every skill against a known result, and the reading of quantities that those results rest on."""

import math
from dataclasses import replace
from pathlib import Path

import pytest

from tot_lang.worlds.physics import list_skills
from tot_lang.worlds.physics.problem import FORMULA, VARIABLE, Value, asked_unit, read_values
from tot_lang.worlds.physics.registry import registry
from tot_lang.worlds.physics.skill import GeneralSkill
from tot_lang.worlds.physics.units import NUMBER, in_base_units, read_unit

SKILLS = registry()
LINES = Path(__file__).with_name("physics_results.txt").read_text(encoding="utf-8").splitlines()
KNOWN = [line.split(" | ") for line in LINES if line and not line.startswith("#")]


def value(text):
    if text.endswith("infinity"):
        return Value(text, NUMBER, float(text))
    return Value(text, VARIABLE) if text.isalpha() else read_values(text)[0]


def arguments(text):
    values = {name: value(one) for name, one in (part.split(": ") for part in text.split("; "))}
    return {  # Each is a measurement of its own.
        name: replace(one, errors=((at, one.uncertainty),) if one.errors else ())
        for at, (name, one) in enumerate(values.items())
    }


def test_every_skill_has_a_known_result():
    assert {name for name, _, _ in KNOWN} == {name for _, name, _ in list_skills()}
    assert all(field and summary for field, _, summary in list_skills())


@pytest.mark.parametrize(("name", "given", "result"), KNOWN, ids=[name for name, _, _ in KNOWN])
def test_a_skill_gives_its_known_result(name, given, result):
    skill, given, (slot, expected) = SKILLS[name], arguments(given), result.split(": ")
    if isinstance(skill, GeneralSkill):
        found = skill.apply(list(given.values()), value(expected).type).value
    else:
        found = skill.apply(slot, given).value
    if found.type == FORMULA:
        assert found.text == expected
    else:
        wanted = value(expected)
        assert found.type == wanted.type
        assert math.isclose(found.number, wanted.number, rel_tol=5e-4)
        assert math.isclose(found.uncertainty, wanted.uncertainty, rel_tol=5e-4)


REVERSIBLE = [row for row in KNOWN if len(getattr(SKILLS.get(row[0]), "results", ())) > 1]


@pytest.mark.parametrize(("name", "given", "result"), REVERSIBLE, ids=[name for name, _, _ in REVERSIBLE])
def test_a_law_solved_for_another_slot_gives_that_value_back(name, given, result):
    skill, values, slot = SKILLS[name], arguments(given), result.partition(":")[0]
    values[slot] = skill.apply(slot, values).value
    for missing in set(skill.results) - {slot}:
        found = skill.apply(missing, {key: one for key, one in values.items() if key != missing}).value
        zero = 0 if found.change else values[missing].zero
        assert math.isclose(found.number, values[missing].number + zero, rel_tol=1e-6)


@pytest.mark.parametrize(
    ("name", "given", "slot", "cause"),
    [
        ("momentum", "mass: 2 m; speed: 3 m/s", "momentum", "the mass needs kg, not 2 m"),
        ("momentum", "mass: -2 kg; speed: 3 m/s", "momentum", "the mass cannot be negative"),
        ("momentum", "mass: 2 kg", "momentum", "the speed is missing"),
        ("constant speed", "distance: 2 m; time: 0 s", "speed", "no real speed"),
        ("Lorentz factor", "speed: 1.2c", "factor", "speed of light"),
        ("velocity addition", "speed: 1.2c; other_speed: 0.1c", "total", "speed of light"),
        ("Carnot efficiency", "hot: 300 K; cold: 400 K", "efficiency", "must be colder"),
        ("Wien's law", "temperature: -300 °C", "wavelength", "cannot be negative"),
        ("hydrogen energy level", "level: 1.5", "energy", "whole number"),
        ("photoelectric effect", "wavelength: 900 nm; work_function: 2 eV", "kinetic_energy", "negative"),
        ("Snell's law", "angle: 60°; first_index: 1.5; second_index: 1", "refracted_angle", "reflection"),
        ("projectile range", "speed: 1 m/s; range: 1 km", "angle", "no real angle"),
        ("limit", "function: `1/x`; variable: x; point: 0", "limit", "no closed form"),
        ("antiderivative", "function: `x^x`; variable: x", "integral", "no closed form"),
        ("Lagrange's equations", "lagrangian: `k x^2`", "motion", "needs a velocity"),
    ],
)
def test_a_wrong_type_or_a_hard_rule_refuses_with_its_cause(name, given, slot, cause):
    with pytest.raises(ValueError, match=cause):
        SKILLS[name].apply(slot, arguments(given))


def test_an_advisory_rule_gives_the_result_and_a_doubt():
    slow, fast = (
        SKILLS["momentum"].apply("momentum", arguments(f"mass: 1 kg; speed: {speed}"))
        for speed in ("3 m/s", "0.5c")
    )
    assert slow.doubts == ()
    assert fast.value.text == "1.499e8 kg m/s" and "relativity matters" in fast.doubts[0]


def test_a_second_root_is_mentioned():
    given = arguments("initial_speed: 20 m/s; acceleration: -10 m/s^2; distance: 15 m")
    found = SKILLS["distance under acceleration"].apply("time", given)
    assert (found.value.text, found.doubts) == ("1 s", ("3 s fits too",))


def test_a_measurement_that_is_used_twice_keeps_one_uncertainty():
    voltage, resistance = read_values("10.0 ± 0.1 V across 5 Ω")
    current = SKILLS["Ohm's law"].apply("current", {"voltage": voltage, "resistance": resistance}).value
    power = SKILLS["electric power"].apply("power", {"voltage": voltage, "current": current}).value
    assert power.text == "20.00 ± 0.40 W"  # As independent errors, it would be 0.28.


@pytest.mark.parametrize(
    ("text", "number", "unit"),
    [
        ("72 km/h", 20, "m s^-1"),
        ("3 metres per second squared", 3, "m s^-2"),
        ("9.8 m·s⁻²", 9.8, "m s^-2"),
        ("2 square centimeters", 2e-4, "m^2"),
        ("a 5-kg box", 5, "kg"),
        ("1,200.5 g", 1.2005, "kg"),
        ("6.0 × 10^24 kg", 6e24, "kg"),
        ("−3×10⁻² ms", -3e-5, "s"),
        ("150 million km", 1.5e11, "m"),
        ("3/4 L", 7.5e-4, "m^3"),
        ("4 kJ/(kg K)", 4000, "m^2 s^-2 K^-1"),
        ("2 kWh", 7.2e6, "kg m^2 s^-2"),
        ("1 MeV", 1.602176634e-13, "kg m^2 s^-2"),
        ("4.7 kΩ", 4700, "kg m^2 s^-3 A^-2"),
        ("0.5c", 149896229, "m s^-1"),
        ("60 rpm", 2 * math.pi, "s^-1 rad"),
        ("180 degrees", math.pi, "rad"),
        ("20 degrees Celsius", 293.15, "K"),
        ("212 °F", 373.15, "K"),
        ("40%", 0.4, ""),
        ("the 2nd of 3 cars", 3, ""),
        ("50 kph", 50 / 3.6, "m s^-1"),
        ("30 miles an hour", 13.4112, "m s^-1"),
        ("10 knots", 18.52 / 3.6, "m s^-1"),
        ("3 ms^-1", 3, "m s^-1"),
        ("3 m s-2", 3, "m s^-2"),
        ("5 Nm⁻²", 5, "kg m^-1 s^-2"),
        ("5 N.m", 5, "kg m^2 s^-2"),
        ("5 newton-metres", 5, "kg m^2 s^-2"),
        ("3 kilowatt hours", 1.08e7, "kg m^2 s^-2"),
        ("a 2 kg second ball", 2, "kg"),
        ("a force of 20 lb", 88.96443230521, "kg m s^-2"),
        ("1 foot-pound", 1.3558179483314, "kg m^2 s^-2"),
        ("2 light years", 2 * 9460730472580800, "m"),
        ("20 \u2103", 293.15, "K"),
        ("300 degrees Kelvin", 300, "K"),
        ("2 k\u2126", 2000, "kg m^2 s^-3 A^-2"),
        ("2 revolutions per second", 4 * math.pi, "s^-1 rad"),
        ("2 hours a day", 7200, "s"),
        ("5 kgs", 5, "kg"),
        ("three kilograms", 3, "kg"),
        ("a refractive index of 1.5 bends it", 1.5, ""),
        ("a coil of 200 turns", 200, ""),
    ],
)
def test_quantities_are_read_into_si(text, number, unit):
    (found,) = read_values(text)
    assert math.isclose(found.number + found.zero, number, rel_tol=1e-9)
    assert in_base_units(found.type) == unit


@pytest.mark.parametrize(
    "text",
    [
        "50 furlongs", "50 KPH", "50kmh", "a 3-stone rock", "2 gallons", "5 Btu", "9 dB", "a 10 in rod",
        "6'", "2 ‰", "50 (km/h)", "50 km/fortnight", "50 km per fortnight", "5 N·furlong", "5 m^10",
        "5 m^0.5", "5 m⁵", "5 N C-1", "30 degrees Rankine", "5 cm Hg", "2 h 30 min", "2 1/2 kg", "2½ kg",
        "3 and 4 kg", "10-20 m", "3 by 4 m", "twenty-five kg", "half a metre", "a temperature of 30 C",
        "it accelerates at 3g", "600 lines per mm", "a coefficient of 5 Btu/h", "2 km a month",
    ],
)  # fmt: skip
def test_a_unit_that_is_not_read_whole_is_refused(text):
    with pytest.raises(ValueError, match=r"known unit|unclear"):
        read_values(f"A 1 kg body, and {text}.")


def test_both_ends_of_a_range_have_its_unit():
    assert [one.text for one in read_values("from 10 to 20 m/s")] == ["10 m/s", "20 m/s"]


@pytest.mark.parametrize("text", ["2.00 ± 0.01 m", "2 m +/- 1 cm", "(200 ± 1) cm", "2 m ± 0.5%"])
def test_uncertainties_are_read_in_their_usual_forms(text):
    assert read_values(text)[0].in_unit(read_unit("m")) == "2.000 ± 0.010 m"


def test_a_temperature_has_an_offset_and_a_change_of_temperature_has_none():
    celsius = read_unit("°C")
    given = arguments("mass: 1 kg; specific_heat: 1 kJ/(kg K); heat: 5 kJ")
    assert value("300 K").in_unit(celsius) == "26.85 °C"
    assert SKILLS["specific heat"].apply("temperature_change", given).value.in_unit(celsius) == "5 °C"


@pytest.mark.parametrize(
    ("problem", "unit"),
    [("Find its speed in km/h.", "km/h"), ("How far, in nm?", "nm"), ("It stops in 3 s. How far?", None)],
)
def test_the_unit_of_the_answer_is_read_from_the_question(problem, unit):
    assert getattr(asked_unit(problem), "text", None) == unit
