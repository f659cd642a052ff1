"""Special relativity."""

from tot_lang.worlds.physics.definitions import law
from tot_lang.worlds.physics.skill import Rule, Slot
from tot_lang.worlds.physics.skills.mechanics import LIGHT

FIELD = "special relativity"
_SLOWER = Rule(lambda speed: abs(speed) < LIGHT, "nothing with mass reaches the speed of light")
_FAST = [
    _SLOWER,
    Rule(lambda speed: abs(speed) > LIGHT / 1e5, "relativity hardly matters at this speed", advisory=True),
]
_ROOT = "sqrt(1 - speed^2/c^2)"
_VELOCITY = Slot("m/s", signed=True)

SKILLS = [
    law("Lorentz factor", FIELD, f"factor = 1/{_ROOT}", {"speed": "m/s", "factor": ""}, rules=_FAST),
    law("time dilation", FIELD, f"observed_time = proper_time/{_ROOT}",
        {"speed": "m/s", "proper_time": "s", "observed_time": "s"}, rules=_FAST),
    law("length contraction", FIELD, f"moving_length = rest_length {_ROOT}",
        {"speed": "m/s", "rest_length": "m", "moving_length": "m"}, rules=_FAST),
    law("rest energy", FIELD, "energy = mass c^2", {"mass": "kg", "energy": "J"}),
    law("relativistic kinetic energy", FIELD, f"energy = mass c^2 (1/{_ROOT} - 1)",
        {"mass": "kg", "speed": "m/s", "energy": "J"}, rules=_FAST),
    law("relativistic momentum", FIELD, f"momentum = mass speed/{_ROOT}",
        {"mass": "kg", "speed": "m/s", "momentum": "kg m/s"}, rules=_FAST),
    law("velocity addition", FIELD, "total = (speed + other_speed)/(1 + speed other_speed/c^2)",
        {"speed": _VELOCITY, "other_speed": _VELOCITY, "total": _VELOCITY}, results=["total"],
        rules=[_SLOWER, Rule(lambda other_speed: abs(other_speed) <= LIGHT, "nothing is faster than light")]),
]  # fmt: skip
