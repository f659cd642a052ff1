"""Photons, matter waves and energy levels."""

import math

from sympy.physics import hydrogen, qho_1d
from sympy.physics.quantum.constants import hbar

from tot_lang.user_code.expressions import Expr
from tot_lang.worlds.physics.definitions import law, procedure
from tot_lang.worlds.physics.skill import Rule, Slot
from tot_lang.worlds.physics.skills.mechanics import SLOW
from tot_lang.worlds.physics.units import CONSTANTS, measure

FIELD = "quantum"
_LEVEL = Slot("", whole=True)
_HBAR, _MASS, _CHARGE, _VACUUM = (
    measure(CONSTANTS[name]).scale for name in ("hbar", "m_e", "q_e", "epsilon_0")
)
_HARTREE = _MASS * (_CHARGE**2 / (4 * math.pi * _VACUUM * _HBAR)) ** 2


@procedure("hydrogen energy level", FIELD, {"level": _LEVEL, "energy": Slot("eV", signed=True)})
def hydrogen_level(level: Expr) -> Expr:
    """The energy of level n, for a nucleus at rest."""
    return hydrogen.E_nl(level) * _HARTREE


@procedure("hydrogen transition", FIELD, {"initial_level": _LEVEL, "final_level": _LEVEL, "energy": "eV"})
def hydrogen_transition(initial_level: Expr, final_level: Expr) -> Expr:
    """The energy of the photon between two levels."""
    return abs(hydrogen.E_nl(initial_level) - hydrogen.E_nl(final_level)) * _HARTREE


@procedure(
    "quantum oscillator",
    FIELD,
    {"angular_frequency": "rad/s", "level": Slot("", default=0), "energy": "J"},
    rules=[Rule(lambda level: not level % 1, "the level must be a whole number")],
)
def oscillator(angular_frequency: Expr, level: Expr) -> Expr:
    """The energy of level n, counted from 0."""
    return qho_1d.E_n(level, angular_frequency).xreplace({hbar: _HBAR})


SKILLS = [
    law("photon energy", FIELD, "energy = h c/wavelength", {"wavelength": "m", "energy": "J"}),
    law("Planck relation", FIELD, "energy = h frequency", {"frequency": "Hz", "energy": "J"}),
    law("photoelectric effect", FIELD, "kinetic_energy = h c/wavelength - work_function",
        {"wavelength": "m", "work_function": "eV", "kinetic_energy": "eV"}),
    law("de Broglie wavelength", FIELD, "wavelength = h/(mass speed)",
        {"mass": "kg", "speed": "m/s", "wavelength": "m"}, rules=SLOW),
    law("uncertainty principle", FIELD, "position_spread momentum_spread = hbar/2",
        {"position_spread": "m", "momentum_spread": "kg m/s"}),
    law("particle in a box", FIELD, "energy = level^2 h^2/(8 mass width^2)",
        {"mass": "kg", "width": "m", "level": Slot("", whole=True, default=1), "energy": "J"},
        results=["energy", "width"]),
    law("radioactive decay", FIELD, "fraction_left = 2^(-time/half_life)",
        {"half_life": "s", "time": "s", "fraction_left": ""}),
    hydrogen_level,
    hydrogen_transition,
    oscillator,
]  # fmt: skip
