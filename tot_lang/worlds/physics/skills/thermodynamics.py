"""Gases, heat and radiation."""

from tot_lang.worlds.physics.definitions import law
from tot_lang.worlds.physics.skill import Rule, Slot

FIELD = "thermodynamics"
_ENERGY = Slot("J", signed=True)
_HEATED: dict[str, Slot | str] = {"mass": "kg", "specific_heat": "J/(kg K)", "heat": _ENERGY}

SKILLS = [
    law("ideal gas law", FIELD, "pressure volume = amount R temperature",
        {"amount": "mol", "temperature": "K", "volume": "m^3", "pressure": "Pa"}),
    law("Boyle's law", FIELD, "initial_pressure initial_volume = final_pressure final_volume",
        {"initial_volume": "m^3", "initial_pressure": "Pa", "final_volume": "m^3", "final_pressure": "Pa"},
        results=["final_volume", "final_pressure"]),
    law("specific heat", FIELD, "heat = mass specific_heat temperature_change",
        {**_HEATED, "temperature_change": Slot("K", signed=True, change=True)}),
    law("heating between temperatures", FIELD,
        "heat = mass specific_heat (final_temperature - initial_temperature)",
        {**_HEATED, "initial_temperature": "K", "final_temperature": "K"},
        results=["heat", "final_temperature", "mass"]),
    law("latent heat", FIELD, "heat = mass latent_heat", {"mass": "kg", "latent_heat": "J/kg", "heat": "J"}),
    law("first law of thermodynamics", FIELD, "energy_change = heat_added - work_by_gas",
        {"heat_added": _ENERGY, "work_by_gas": _ENERGY, "energy_change": _ENERGY}, results=["energy_change"]),
    law("isothermal work", FIELD, "work = amount R temperature ln(final_volume/initial_volume)",
        {"amount": "mol", "temperature": "K", "initial_volume": "m^3", "final_volume": "m^3",
         "work": _ENERGY}, results=["work"]),
    law("Carnot efficiency", FIELD, "efficiency = 1 - cold/hot", {"hot": "K", "cold": "K", "efficiency": ""},
        rules=[Rule(lambda cold, hot: cold < hot, "the cold side must be colder than the hot one")]),
    law("entropy change", FIELD, "entropy = heat/temperature",
        {"heat": _ENERGY, "temperature": "K", "entropy": Slot("J/K", signed=True)}),
    law("rms speed", FIELD, "speed = sqrt(3 R temperature/molar_mass)",
        {"temperature": "K", "molar_mass": "kg/mol", "speed": "m/s"}),
    law("Stefan-Boltzmann law", FIELD, "power = emissivity sigma area temperature^4",
        {"area": "m^2", "temperature": "K", "emissivity": Slot("", default=1), "power": "W"},
        rules=[Rule(lambda emissivity: emissivity <= 1, "an emissivity is at most 1")]),
    law("Wien's law", FIELD, "wavelength = h c/(4.965114231744 k_B temperature)",
        {"temperature": "K", "wavelength": "m"}),
]  # fmt: skip
