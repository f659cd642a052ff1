"""Bayes' rule at the Fréchet bounds: what test results prove when the tests' dependence is unknown."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

from tot_lang import Outcome, Verdict, World

MOST_TESTS = 100
ROUNDING = Fraction(1, 10**9)  # Lets a computed 1 - 0.95 stand for 0.05.
IS_POSITIVE = {
    **dict.fromkeys(["positive", "pos", "+", "1", "yes", "true"], True),
    **dict.fromkeys(["negative", "neg", "-", "0", "no", "false"], False),
}
MEASUREMENTS = {
    "joint_sensitivity": "cases with the condition",
    "joint_false_positive_rate": "cases without the condition",
}


@dataclass(frozen=True)
class Joint:
    """The chance of all the results together in one group: with the condition, or without it."""

    least: Fraction
    most: Fraction
    independent: Fraction


@dataclass(frozen=True)
class Case:
    """One way in which the tests could depend on each other."""

    name: str
    present: Fraction
    absent: Fraction
    posterior: Fraction

    @property
    def move(self) -> str:
        return f"{self.name}: {shown(self.posterior)}"


@dataclass(frozen=True)
class State:
    prevalence: Fraction
    present: Joint
    absent: Joint
    cases: tuple[Case, ...] = ()


def shown(chance: Fraction) -> str:
    """Three digits, or as many more as keep a doubt from reading as certainty."""
    texts = (f"{float(chance):.{digits}g}" for digits in range(3, 17))
    return next((text for text in texts if text != "1" or chance == 1), "almost 1")


def probability(name: str, value: float) -> Fraction:
    if not 0 <= value <= 1:
        advice = f" For {value:g}%, write {value / 100:g}." if 1.5 < value <= 100 else ""
        raise ValueError(f"{name} is {value}, but a probability lies between 0 and 1.{advice}")
    return Fraction(str(value))  # The decimal as typed, so that 0.9 + 0.1 - 1 is 0.


def read_results(results: list[str] | None, count: int) -> list[bool]:
    if results is None:
        return [True] * count
    words = " ".join(results).lower().split()
    if unknown := [word for word in words if word not in IS_POSITIVE]:
        raise ValueError(f"results holds {unknown[0]!r:.40}, which is neither positive nor negative")
    if len(words) != count:
        raise ValueError(f"results should have one entry for each of the {count} tests, not {len(words)}")
    return [IS_POSITIVE[word] for word in words]


def joint(name: str, rates: list[float], positives: list[bool]) -> Joint:
    exact = [probability(f"entry {number} of {name}", rate) for number, rate in enumerate(rates, 1)]
    chances = [rate if positive else 1 - rate for rate, positive in zip(exact, positives, strict=True)]
    least = max(Fraction(0), sum(chances, Fraction(1 - len(chances))))
    return Joint(least, min(chances), math.prod(chances, start=Fraction(1)))


def measured(allowed: Joint, name: str, value: float | None) -> Joint:
    if value is None:
        return allowed
    chance = probability(name, value)
    if not allowed.least * (1 - ROUNDING) <= chance <= allowed.most * (1 + ROUNDING):
        raise ValueError(
            f"{name} is {value}, which contradicts the single tests' rates: among {MEASUREMENTS[name]}, "
            f"they allow these results together only from {float(allowed.least)} to {float(allowed.most)}"
        )
    chance = min(max(chance, allowed.least), allowed.most)
    return replace(allowed, least=chance, most=chance)


def next_case(state: State) -> Case | None:
    present, absent, prevalence = state.present, state.absent, state.prevalence
    # The posterior rises with the first chance and falls with the second, so corners give its bounds.
    corners = [
        ("lowest", present.least, absent.most),
        ("highest", present.most, absent.least),
        ("if independent", present.independent, absent.independent),
    ]
    if len(state.cases) == len(corners):
        return None
    name, with_it, without_it = corners[len(state.cases)]
    if not prevalence * with_it + (1 - prevalence) * without_it:
        # The results could not occur here. Then only one group can show them, and all other cases agree.
        with_it, without_it = present.most, absent.most
    true, false = prevalence * with_it, (1 - prevalence) * without_it
    return Case(name, with_it, without_it, true / (true + false))


class Evidence(World[State]):
    def start(
        self,
        prevalence: float,
        sensitivities: list[float],
        false_positive_rates: list[float],
        results: list[str] | None = None,
        joint_sensitivity: float | None = None,
        joint_false_positive_rate: float | None = None,
    ) -> State:
        prior, count = probability("prevalence", prevalence), len(sensitivities)
        if not 1 <= count <= MOST_TESTS:
            raise ValueError(f"give sensitivities for 1 to {MOST_TESTS} tests, not {count}")
        if len(false_positive_rates) != count:
            raise ValueError(
                f"sensitivities has {count} entries but false_positive_rates has "
                f"{len(false_positive_rates)}: give one of each for every test"
            )
        positives = read_results(results, count)
        present = joint("sensitivities", sensitivities, positives)
        absent = joint("false_positive_rates", false_positive_rates, positives)
        present = measured(present, "joint_sensitivity", joint_sensitivity)
        absent = measured(absent, "joint_false_positive_rate", joint_false_positive_rate)
        if not prior * present.most + (1 - prior) * absent.most:
            raise ValueError(
                "these results cannot occur: the prevalence and the rates give them a chance of 0"
            )
        return State(prior, present, absent)

    def moves(self, state: State) -> list[str]:
        return [case.move] if (case := next_case(state)) else []

    def step(self, state: State, move: str) -> State | Verdict:
        case = next_case(state)
        if case is None or move != case.move:
            return Verdict(False, f"'{move}' is not the next case")
        return replace(state, cases=(*state.cases, case))

    def judge(self, state: State) -> Outcome:
        if not state.cases:
            return Outcome.open()
        if next_case(state):
            last = state.cases[-1]
            return Outcome.open(
                f"if these results occur together in {shown(last.present)} of cases with the condition "
                f"and {shown(last.absent)} of those without it"
            )
        low, high, independent = (case.posterior for case in state.cases)
        aside = f"Independence would give {shown(independent)}"
        if low == high:
            proof = f"Bayes' rule gives {shown(low)} under every dependence that these facts allow"
            return Outcome.complete(f"{proof}." if independent == low else f"{proof}. {aside}.", proved=True)
        return Outcome.underdetermined(
            f"The facts allow any probability from {shown(low)} to {shown(high)}. {aside}, but nothing "
            f"given shows it. To settle it, run all the tests on the same cases, and measure how often "
            f"exactly these results occur together {self._missing(state)}."
        )

    def _missing(self, state: State) -> str:
        return " and ".join(
            f"among {group} ({name}, now anywhere from {shown(joint.least)} to {shown(joint.most)})"
            for (name, group), joint in zip(MEASUREMENTS.items(), (state.present, state.absent), strict=True)
            if joint.least < joint.most
        )

    def answer(self, state: State) -> dict[str, float]:
        return {"low": float(state.cases[0].posterior), "high": float(state.cases[1].posterior)}

    def view(self, state: State) -> dict[str, object]:
        if not state.cases:
            return {"prevalence": float(state.prevalence)}
        last = state.cases[-1]
        return {
            "case": last.name,
            "probability": float(last.posterior),
            "joint_sensitivity": float(last.present),
            "joint_false_positive_rate": float(last.absent),
        }
