"""The built-in skills, one module for each field."""

from tot_lang.worlds.physics.skill import GeneralSkill, Skill
from tot_lang.worlds.physics.skills import (
    calculus,
    electromagnetism,
    fluids,
    measurement,
    mechanics,
    optics,
    quantum,
    relativity,
    thermodynamics,
)

_FIELDS = (
    calculus,
    mechanics,
    electromagnetism,
    quantum,
    thermodynamics,
    relativity,
    optics,
    fluids,
    measurement,
)
BUILT_IN: list[Skill | GeneralSkill] = [skill for module in _FIELDS for skill in module.SKILLS]
