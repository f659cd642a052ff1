"""Charges, circuits and magnetic fields."""

from tot_lang.worlds.physics.definitions import law
from tot_lang.worlds.physics.skill import Slot

FIELD = "electromagnetism"
_CHARGE = Slot("C", signed=True)
_ACROSS = Slot("°", default=90)
_RESISTORS = {"first": "Ω", "second": "Ω", "resistance": "Ω"}

SKILLS = [
    law("Coulomb's law", FIELD, "force = abs(charge other_charge)/(4 pi epsilon_0 distance^2)",
        {"charge": _CHARGE, "other_charge": _CHARGE, "distance": "m", "force": "N"},
        results=["force", "distance"]),
    law("electric field of a charge", FIELD, "field = charge/(4 pi epsilon_0 distance^2)",
        {"charge": _CHARGE, "distance": "m", "field": Slot("N/C", signed=True)}),
    law("electric force", FIELD, "force = charge field",
        {"charge": _CHARGE, "field": "N/C", "force": Slot("N", signed=True)}),
    law("energy of a charge", FIELD, "energy = charge voltage",
        {"charge": "C", "voltage": "V", "energy": "J"}),
    law("current", FIELD, "charge = current time", {"charge": "C", "current": "A", "time": "s"}),
    law("Ohm's law", FIELD, "voltage = current resistance",
        {"voltage": "V", "current": "A", "resistance": "Ω"}),
    law("electric power", FIELD, "power = voltage current", {"voltage": "V", "current": "A", "power": "W"}),
    law("resistors in series", FIELD, "resistance = first + second", _RESISTORS, results=["resistance"]),
    law("resistors in parallel", FIELD, "1/resistance = 1/first + 1/second", _RESISTORS,
        results=["resistance"]),
    law("capacitance", FIELD, "charge = capacitance voltage",
        {"capacitance": "F", "voltage": "V", "charge": "C"}),
    law("capacitor energy", FIELD, "energy = capacitance voltage^2/2",
        {"capacitance": "F", "voltage": "V", "energy": "J"}),
    law("RC time constant", FIELD, "time = resistance capacitance",
        {"resistance": "Ω", "capacitance": "F", "time": "s"}),
    law("LC resonance", FIELD, "frequency = 1/(2 pi sqrt(inductance capacitance))",
        {"inductance": "H", "capacitance": "F", "frequency": "Hz"}),
    law("Lorentz force", FIELD, "force = charge speed field sin(angle)",
        {"charge": "C", "speed": "m/s", "field": "T", "angle": _ACROSS, "force": "N"}),
    law("force on a wire", FIELD, "force = current length field sin(angle)",
        {"current": "A", "length": "m", "field": "T", "angle": _ACROSS, "force": "N"}),
    law("magnetic field of a wire", FIELD, "field = mu_0 current/(2 pi distance)",
        {"current": "A", "distance": "m", "field": "T"}),
    law("Faraday's law", FIELD, "voltage = turns flux_change/time",
        {"turns": Slot("", whole=True, default=1), "flux_change": "Wb", "time": "s", "voltage": "V"}),
]  # fmt: skip
