"""Optics and waves."""

from tot_lang.user_code.expressions import Expr
from tot_lang.worlds.physics.definitions import law, procedure
from tot_lang.worlds.physics.skill import Rule, Slot

FIELD = "optics and waves"
_AIR = Slot("", default=1)
_SIGNED = Slot("m", signed=True)
_INDEX = Rule(lambda index: index >= 1, "a refractive index below 1 is unusual", advisory=True)
_SMALL_ANGLES = Rule(
    lambda wavelength, slit_separation, screen_distance: (
        5 * wavelength < slit_separation < screen_distance / 5
    ),
    "the formula holds only for small angles and a far screen",
    advisory=True,
)


@procedure(
    "Snell's law", FIELD, {"angle": "°", "first_index": _AIR, "second_index": "", "refracted_angle": "°"}
)
def snell(angle: Expr, first_index: Expr, second_index: Expr) -> Expr:
    """The angle of refraction, from the normal."""
    from sympy.physics.optics import refraction_angle

    return refraction_angle(angle, first_index, second_index)


@procedure("critical angle", FIELD, {"index": "", "outer_index": _AIR, "angle": "°"}, rules=[_INDEX])
def critical(index: Expr, outer_index: Expr) -> Expr:
    """The least angle of total internal reflection."""
    from sympy.physics.optics import critical_angle

    return critical_angle(index, outer_index)


@procedure("Brewster's angle", FIELD, {"index": "", "outer_index": _AIR, "angle": "°"}, rules=[_INDEX])
def brewster(index: Expr, outer_index: Expr) -> Expr:
    """The angle at which reflected light is wholly polarised."""
    from sympy.physics.optics import brewster_angle

    return brewster_angle(outer_index, index)


SKILLS = [
    law("wave speed", FIELD, "speed = frequency wavelength",
        {"speed": "m/s", "frequency": "Hz", "wavelength": "m"}),
    law("light frequency", FIELD, "c = frequency wavelength", {"frequency": "Hz", "wavelength": "m"}),
    law("period and frequency", FIELD, "frequency = 1/period", {"frequency": "Hz", "period": "s"}),
    law("wave on a string", FIELD, "speed = sqrt(tension/linear_density)",
        {"tension": "N", "linear_density": "kg/m", "speed": "m/s"}),
    law("Doppler effect when approaching", FIELD,
        "heard = frequency sound_speed/(sound_speed - source_speed)",
        {"frequency": "Hz", "source_speed": "m/s", "sound_speed": Slot("m/s", default=343), "heard": "Hz"},
        results=["heard"]),
    law("Doppler effect when receding", FIELD, "heard = frequency sound_speed/(sound_speed + source_speed)",
        {"frequency": "Hz", "source_speed": "m/s", "sound_speed": Slot("m/s", default=343), "heard": "Hz"},
        results=["heard"]),
    law("refractive index", FIELD, "speed = c/index", {"index": "", "speed": "m/s"}, rules=[_INDEX]),
    law("thin lens", FIELD, "1/focal_length = 1/object_distance + 1/image_distance",
        {"focal_length": _SIGNED, "object_distance": "m", "image_distance": _SIGNED}),
    law("double slit", FIELD, "fringe_spacing = wavelength screen_distance/slit_separation",
        {"wavelength": "m", "slit_separation": "m", "screen_distance": "m", "fringe_spacing": "m"},
        results=["fringe_spacing", "wavelength"],
        rules=[_SMALL_ANGLES]),
    law("diffraction grating", FIELD, "spacing sin(angle) = order wavelength",
        {"wavelength": "m", "spacing": "m", "order": Slot("", whole=True, default=1), "angle": "°"}),
    snell,
    critical,
    brewster,
]  # fmt: skip
