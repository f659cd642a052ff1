"""The rules of a physics problem: say what is asked for, pick a skill, fill it in, and perhaps go on."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

from tot_lang.user_code.world import Outcome, Verdict, World
from tot_lang.worlds.physics.plans import Cost, Stock, Use, costs, fillings, plans, uses_of
from tot_lang.worlds.physics.problem import FORMULA, Type, Value, asked_unit, read_values
from tot_lang.worlds.physics.registry import AnySkill, registry
from tot_lang.worlds.physics.skill import Computed, GeneralSkill, Skill, spoken
from tot_lang.worlds.physics.units import Unit, read_unit

MAX_STEPS = 3
MAX_FILLINGS = 120
DONE = "none"
# Words for what a question asks for. A dimension that is missing here goes by its slot's name.
_KINDS = {
    "m": "distance, height, length, wavelength, radius", "m/s": "speed, velocity", "m/s^2": "acceleration",
    "s": "time, period", "kg": "mass", "N": "force, weight", "J": "energy, work, heat", "W": "power",
    "kg m/s": "momentum", "N m": "torque", "Hz": "frequency", "Pa": "pressure", "K": "temperature",
    "m^2": "area", "m^3": "volume", "kg/m^3": "density", "A": "current", "V": "voltage", "Ω": "resistance",
    "C": "charge", "F": "capacitance", "N/C": "electric field", "T": "magnetic field", "°": "angle",
    "": "number, efficiency", "N/m": "spring constant", "mol": "amount",
}  # fmt: skip


@dataclass(frozen=True)
class Progress:
    problem: str
    values: tuple[Value, ...]  # The problem's, then the results.
    steps_left: int
    unit: Unit | None = None
    wanted: Type | None = None
    skill: str | None = None  # Chosen, and not yet filled in.
    last: tuple[str, int] | None = None  # The last skill, and which of its uses it was.
    used: frozenset[int] = frozenset()
    done: bool = False  # No more skills follow.
    answered: bool = False
    working: tuple[str, ...] = field(default=(), compare=False)
    doubts: tuple[str, ...] = field(default=(), compare=False)
    objection: str = field(default="", compare=False)  # What an advisory rule said of the last move.
    result: str = field(default="", compare=False)

    @property
    def unused(self) -> list[str]:
        given = self.values[: len(self.values) - len(self.working)]
        return [value.text for at, value in enumerate(given) if value.stated and at not in self.used]

    @property
    def has_answer(self) -> bool:
        return bool(self.working) and self.skill is None and self.values[-1].type == self.wanted


class Physics(World[Progress]):
    """Its answers are never `verified`: right arithmetic and units do not show that a skill applies."""

    timeout = 20.0
    skills: Sequence[Skill] = ()
    """A subclass adds its own here."""

    @cached_property
    def _registry(self) -> dict[str, AnySkill]:
        return registry(self.skills)

    def start(self, problem: str, unit: str = "", steps: int = 2) -> Progress:
        if not 1 <= steps <= MAX_STEPS:
            raise ValueError(f"steps must be from 1 to {MAX_STEPS}, not {steps}")
        _ = self._registry  # A broken plug-in is reported now, and not from the worker.
        problem = " ".join(problem.split())
        values = read_values(problem)
        return Progress(problem, values, steps, read_unit(unit) if unit else asked_unit(problem))

    def moves(self, state: Progress) -> list[str]:
        if state.wanted is None:
            return list(self._goals(state))
        if state.done:  # As a move of its own, the answer waits until the search selects this line.
            return [self.answer(state)]
        return list(self._fillings(state) if state.skill else self._choices(state))

    def step(self, state: Progress, move: str) -> Progress | Verdict:
        if move not in self.moves(state):
            return Verdict(False, f"'{move}' does not fit here")
        after = replace(state, objection="", result="")
        if state.wanted is None:
            wanted, unit, cost = self._goals(state)[move]
            objection = "no way to it uses every given value" if cost.unused else ""
            return replace(after, wanted=wanted, unit=state.unit or unit, objection=objection)
        if state.done:
            return replace(after, answered=True)
        if state.skill:
            try:
                return self._computed(after, *self._fillings(state)[move])
            except (ValueError, NotImplementedError, ZeroDivisionError) as error:
                return Verdict(False, f"{state.skill}: {error}")
        choices = self._choices(state)
        after = replace(after, objection=_comparison(choices[move], min(choices.values())))
        return replace(after, done=True) if move == DONE else replace(after, skill=move)

    def judge(self, state: Progress) -> Outcome:
        if state.answered:
            doubts = [*state.doubts, *(f"{text} was not used" for text in state.unused)]
            checked = "SymPy did the working" + ("" if state.wanted == FORMULA else " and the units agree")
            notes = [*state.working, f"{checked}, but the model chose the skills and their arguments"]
            return Outcome.complete("; ".join([*notes, *(f"doubt: {doubt}" for doubt in doubts)]))
        if not self.moves(state):
            given = ", ".join(value.text for value in state.values if value.stated)
            return Outcome.dead(f"no skill leads from {given} to what is asked for")
        return Outcome.open(state.objection, score=0.0 if state.objection else None)

    def answer(self, state: Progress) -> str:
        return state.values[-1].in_unit(state.unit) if state.unit else state.values[-1].text

    def view(self, state: Progress) -> dict[str, str]:
        cue = "Given" if state.skill else "Answer" if state.done else "Skill"
        result = state.result and f"Result: {state.result}\n"
        return {"cue": "Asked for" if state.wanted is None else cue, "result": result}

    def _offered(self, state: Progress) -> tuple[Skill, ...]:
        skills = [skill for skill in self._registry.values() if isinstance(skill, Skill)]
        return tuple(skill for skill in skills if re.search(skill.when, state.problem, re.IGNORECASE))

    def _general(self, state: Progress, wanted: Type) -> dict[str, Computed]:
        if state.working or isinstance(wanted, str):
            return {}
        found = {}
        for skill in self._registry.values():
            if isinstance(skill, GeneralSkill) and re.search(skill.when, state.problem, re.IGNORECASE):
                with suppress(ValueError):
                    found[skill.name] = skill.apply([one for one in state.values if one.stated], wanted)
        return found

    def _stock(self, state: Progress) -> Stock:
        skill = self._registry[state.last[0]] if state.last else None
        last = uses_of(skill)[state.last[1]] if state.last and isinstance(skill, Skill) else None
        return Stock.of(state.values, state.used, state.steps_left, last)

    def _goals(self, state: Progress) -> dict[str, tuple[Type, Unit | None, Cost]]:
        skills = self._offered(state)
        reachable = costs(skills, self._stock(state))
        units = {word: read_unit(text) for text, words in _KINDS.items() for word in words.split(", ")}
        named: set[Type] = {FORMULA, *(unit.dimension for unit in units.values())}
        for use in (use for skill in skills for use in uses_of(skill) if use.gives not in named):
            named.add(use.gives)
            units.setdefault(spoken(use.result), read_unit(use.skill.slots[use.result].unit))
        if state.unit:
            words = [word for word, unit in units.items() if unit.dimension == state.unit.dimension]
            units = dict.fromkeys(words or [state.unit.text], state.unit)
        goals: dict[str, tuple[Type, Unit | None, Cost]] = {}
        for word, unit in units.items():
            cost = Cost(0, 1) if self._general(state, unit.dimension) else reachable.get(unit.dimension)
            if cost:
                goals[word] = (unit.dimension, unit, cost)
        if FORMULA in reachable and not state.unit:
            goals[FORMULA] = (FORMULA, None, reachable[FORMULA])
        return goals

    def _uses(self, state: Progress) -> dict[Use, Cost]:
        assert state.wanted is not None
        return plans(self._offered(state), self._stock(state)).get(state.wanted, {})

    def _choices(self, state: Progress) -> dict[str, Cost]:
        assert state.wanted is not None
        choices = dict.fromkeys(self._general(state, state.wanted), Cost(0, 1))
        for use, cost in self._uses(state).items():
            choices[use.skill.name] = min(cost, choices.get(use.skill.name, cost))
        if state.has_answer:  # Going on must bring in a value that is still unused.
            stop = Cost(len(state.unused), 0)
            return {DONE: stop} | {name: cost for name, cost in choices.items() if cost < stop}
        return choices

    def _fillings(self, state: Progress) -> dict[str, tuple[Use | None, dict[str, int]]]:
        if isinstance(self._registry[state.skill or ""], GeneralSkill):
            stated = {str(at): at for at, value in enumerate(state.values) if value.stated}
            return {", ".join(state.values[at].text for at in stated.values()): (None, stated)}
        found: dict[str, tuple[Use | None, dict[str, int]]] = {}
        uses = self._uses(state)
        for use in sorted((use for use in uses if use.skill.name == state.skill), key=uses.__getitem__):
            for filling in fillings(use, state.values):
                if not state.working or len(state.values) - 1 in filling.values():
                    text = ", ".join(
                        f"{spoken(name)} = {state.values[at].text}" for name, at in filling.items()
                    )
                    found.setdefault(text, (use, filling))
        return dict(islice(found.items(), MAX_FILLINGS))

    def _computed(self, state: Progress, use: Use | None, filling: dict[str, int]) -> Progress:
        assert state.skill and state.wanted is not None
        arguments = {name: state.values[at] for name, at in filling.items()}
        computed = (
            use.skill.apply(use.result, arguments) if use else self._general(state, state.wanted)[state.skill]
        )
        result = f"{spoken(computed.name)} = {computed.value.text}"
        if computed.value.type == FORMULA and "=" in computed.value.text:
            result = computed.value.text
        given = ", ".join(
            f"{spoken(name)} = {value.text}" if use else value.text for name, value in arguments.items()
        )
        after = replace(
            state,
            values=(*state.values, computed.value),
            steps_left=state.steps_left - 1 if use else 0,
            skill=None,
            last=(state.skill, uses_of(use.skill).index(use)) if use else None,
            used=state.used | set(filling.values()),
            working=(*state.working, f"{state.skill} ({given}) gives {result}"),
            doubts=(*state.doubts, *computed.doubts),
            objection="; ".join(computed.doubts),
            result=result,
        )
        if use and not after.objection:
            best = min(cost for other, cost in self._uses(state).items() if other.skill is use.skill)
            left = costs(self._offered(after), self._stock(after))[state.wanted]
            after = replace(after, objection=_comparison(Cost(left.unused, left.steps + 1), best))
        return replace(after, done=after.has_answer and list(self._choices(after)) == [DONE])


def _comparison(cost: Cost, best: Cost) -> str:
    """Two advisory rules for every skill: a problem tends to need all that it gives, and no detour."""
    if cost.unused > best.unused:
        return "another way uses more of the given values"
    return "another way is shorter" if cost > best else ""
