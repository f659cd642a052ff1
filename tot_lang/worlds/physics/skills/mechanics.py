"""Newton's, Lagrange's and Hamilton's mechanics."""

import sympy

from tot_lang.user_code.expressions import Expr, symbol
from tot_lang.worlds.physics.definitions import law, procedure
from tot_lang.worlds.physics.skill import Rule, Slot
from tot_lang.worlds.physics.skills.calculus import TIME, rates
from tot_lang.worlds.physics.units import CONSTANTS, measure

FIELD = "mechanics"
LIGHT = measure(CONSTANTS["c"]).scale
GRAVITY = Slot("m/s^2", default=9.80665)
SLOW = [
    Rule(
        lambda speed: speed < LIGHT / 10,
        "above a tenth of the speed of light, relativity matters",
        advisory=True,
    )
]
_VELOCITY, _ACCELERATION = Slot("m/s", signed=True), Slot("m/s^2", signed=True)


def _coordinates(lagrangian: Expr) -> list[Expr]:
    names = sorted(
        one.name.removesuffix("dot") for one in lagrangian.free_symbols if one.name.endswith("dot")
    )
    if not names:
        raise ValueError("a Lagrangian needs a velocity, written as x' or xdot")
    return [symbol(name) for name in names]


@procedure("Lagrange's equations", FIELD, {"lagrangian": "formula", "motion": "formula"})
def lagrange(lagrangian: Expr) -> Expr:
    """The accelerations that follow from a Lagrangian in q and q'."""
    from sympy.physics.mechanics import LagrangesMethod, dynamicsymbols

    time, coordinates = dynamicsymbols._t, _coordinates(lagrangian)
    paths = [sympy.Function(one.name)(time) for one in coordinates]
    moving = {TIME: time}
    for one, path in zip(coordinates, paths, strict=True):
        moving |= {one: path, rates(one)[0]: path.diff(time), rates(one)[1]: path.diff(time, 2)}
    equations = LagrangesMethod(lagrangian.xreplace(moving), paths).form_lagranges_equations()
    equations = equations.xreplace({path: one for one, path in moving.items()})
    return _equations(_solved(list(equations), [rates(one)[1] for one in coordinates]))


@procedure("Legendre transform", FIELD, {"lagrangian": "formula", "hamiltonian": "formula"})
def legendre(lagrangian: Expr) -> Expr:
    """The Hamiltonian of a Lagrangian; the momentum of q is p_q."""
    momenta = {rates(one)[0]: symbol(f"p_{one.name}") for one in _coordinates(lagrangian)}
    speeds = _solved(
        [lagrangian.diff(speed) - momentum for speed, momentum in momenta.items()], list(momenta)
    )
    energy = sum(speed * momentum for speed, momentum in momenta.items()) - lagrangian
    return sympy.expand(sympy.simplify(energy.xreplace(speeds)))


@procedure("Hamilton's equations", FIELD, {"hamiltonian": "formula", "motion": "formula"})
def hamilton(hamiltonian: Expr) -> Expr:
    """The rates of q and p from a Hamiltonian in q and p_q, or in p and one of x, q and theta."""
    names = sorted(one.name for one in hamiltonian.free_symbols)
    pairs = {name[2:]: name for name in names if name.startswith("p_")}
    if "p" in names and not pairs:
        pairs = {next((name for name in ("x", "q", "theta") if name in names), "q"): "p"}
    if not pairs:
        raise ValueError("a Hamiltonian needs a momentum, written as p or p_x")
    found = {}
    for position, momentum in ((symbol(q), symbol(p)) for q, p in pairs.items()):
        found[rates(position)[0]] = hamiltonian.diff(momentum)
        found[rates(momentum)[0]] = -hamiltonian.diff(position)
    return _equations(found)


def _solved(equations: list[Expr], unknowns: list[Expr]) -> dict[Expr, Expr]:
    found = sympy.solve(equations, unknowns, dict=True)
    if len(found) != 1 or set(found[0]) != set(unknowns):
        raise ValueError(f"it does not fix {', '.join(map(str, unknowns))}")
    return {unknown: found[0][unknown] for unknown in unknowns}


def _equations(values: dict[Expr, Expr]) -> list[Expr]:
    return [sympy.Eq(name, sympy.simplify(value), evaluate=False) for name, value in values.items()]


SKILLS = [
    law("constant speed", FIELD, "distance = speed time", {"distance": "m", "speed": "m/s", "time": "s"}),
    law("constant acceleration", FIELD, "final_speed = initial_speed + acceleration time",
        {"initial_speed": _VELOCITY, "final_speed": _VELOCITY, "acceleration": _ACCELERATION, "time": "s"}),
    law("distance under acceleration", FIELD, "distance = initial_speed time + acceleration time^2/2",
        {"initial_speed": _VELOCITY, "acceleration": _ACCELERATION, "time": "s",
         "distance": Slot("m", signed=True)}),
    law("speed over a distance", FIELD, "final_speed^2 = initial_speed^2 + 2 acceleration distance",
        {"initial_speed": "m/s", "final_speed": "m/s", "acceleration": _ACCELERATION, "distance": "m"}),
    law("free fall time", FIELD, "height = gravity time^2/2",
        {"height": "m", "time": "s", "gravity": GRAVITY}),
    law("free fall speed", FIELD, "speed^2 = 2 gravity height",
        {"height": "m", "speed": "m/s", "gravity": GRAVITY}),
    law("projectile range", FIELD, "range = speed^2 sin(2 angle)/gravity",
        {"speed": "m/s", "angle": "°", "range": "m", "gravity": GRAVITY}),
    law("Newton's second law", FIELD, "force = mass acceleration",
        {"force": Slot("N", signed=True), "mass": "kg", "acceleration": _ACCELERATION}),
    law("weight", FIELD, "weight = mass gravity", {"weight": "N", "mass": "kg", "gravity": GRAVITY}),
    law("friction", FIELD, "force = coefficient mass gravity",
        {"mass": "kg", "coefficient": "", "force": "N", "gravity": GRAVITY}),
    law("momentum", FIELD, "momentum = mass speed",
        {"mass": "kg", "speed": "m/s", "momentum": "kg m/s"}, rules=SLOW),
    law("inelastic collision", FIELD,
        "(mass + other_mass) final_speed = mass speed + other_mass other_speed",
        {"mass": "kg", "speed": _VELOCITY, "other_mass": "kg",
         "other_speed": Slot("m/s", signed=True, default=0), "final_speed": _VELOCITY},
        results=["final_speed"]),
    law("kinetic energy", FIELD, "energy = mass speed^2/2",
        {"mass": "kg", "speed": "m/s", "energy": "J"}, rules=SLOW),
    law("potential energy", FIELD, "energy = mass gravity height",
        {"mass": "kg", "height": "m", "energy": "J", "gravity": GRAVITY}),
    law("work", FIELD, "work = force distance cos(angle)",
        {"force": "N", "distance": "m", "angle": Slot("°", default=0), "work": Slot("J", signed=True)}),
    law("power", FIELD, "energy = power time", {"energy": "J", "power": "W", "time": "s"}),
    law("torque", FIELD, "torque = force arm sin(angle)",
        {"force": "N", "arm": "m", "angle": Slot("°", default=90), "torque": "N m"},
        when="torque|moment of|turning|N ?m\\b"),  # Or any energy would pass for one, having its units.
    law("Hooke's law", FIELD, "force = spring_constant extension",
        {"spring_constant": "N/m", "extension": "m", "force": "N"}),
    law("spring energy", FIELD, "energy = spring_constant extension^2/2",
        {"spring_constant": "N/m", "extension": "m", "energy": "J"}),
    law("spring period", FIELD, "period = 2 pi sqrt(mass/spring_constant)",
        {"mass": "kg", "spring_constant": "N/m", "period": "s"}),
    law("pendulum period", FIELD, "period = 2 pi sqrt(length/gravity)",
        {"length": "m", "period": "s", "gravity": GRAVITY}),
    law("centripetal acceleration", FIELD, "acceleration = speed^2/radius",
        {"speed": "m/s", "radius": "m", "acceleration": "m/s^2"}),
    law("gravitation", FIELD, "force = G mass other_mass/distance^2",
        {"mass": "kg", "other_mass": "kg", "distance": "m", "force": "N"},
        results=["force", "distance", "mass"]),
    law("orbital speed", FIELD, "speed = sqrt(G mass/radius)", {"mass": "kg", "radius": "m", "speed": "m/s"}),
    law("escape velocity", FIELD, "speed = sqrt(2 G mass/radius)",
        {"mass": "kg", "radius": "m", "speed": "m/s"}, rules=SLOW),
    lagrange,
    legendre,
    hamilton,
]  # fmt: skip
