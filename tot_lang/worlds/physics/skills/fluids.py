"""Fluids at rest and in flow."""

from tot_lang.worlds.physics.definitions import law
from tot_lang.worlds.physics.skills.mechanics import GRAVITY

FIELD = "fluids"

SKILLS = [
    law("density", FIELD, "density = mass/volume", {"mass": "kg", "volume": "m^3", "density": "kg/m^3"}),
    law("pressure", FIELD, "pressure = force/area", {"force": "N", "area": "m^2", "pressure": "Pa"}),
    law("hydrostatic pressure", FIELD, "pressure = density gravity depth",
        {"density": "kg/m^3", "depth": "m", "pressure": "Pa", "gravity": GRAVITY}),
    law("buoyant force", FIELD, "force = density gravity volume",
        {"density": "kg/m^3", "volume": "m^3", "force": "N", "gravity": GRAVITY}),
    law("flow rate", FIELD, "flow_rate = area speed", {"area": "m^2", "speed": "m/s", "flow_rate": "m^3/s"}),
    law("continuity", FIELD, "first_area first_speed = second_area second_speed",
        {"first_area": "m^2", "first_speed": "m/s", "second_area": "m^2", "second_speed": "m/s"},
        results=["second_speed", "second_area"]),
    law("Bernoulli's equation", FIELD,
        "first_pressure + density first_speed^2/2 = second_pressure + density second_speed^2/2",
        {"density": "kg/m^3", "first_pressure": "Pa", "first_speed": "m/s", "second_pressure": "Pa",
         "second_speed": "m/s"}, results=["second_pressure", "second_speed"]),
    law("Reynolds number", FIELD, "number = density speed length/viscosity",
        {"density": "kg/m^3", "speed": "m/s", "length": "m", "viscosity": "Pa s", "number": ""},
        results=["number", "speed"]),
    law("Stokes drag", FIELD, "force = 6 pi viscosity radius speed",
        {"viscosity": "Pa s", "radius": "m", "speed": "m/s", "force": "N"}),
]  # fmt: skip
