"""One line for each option: its advocate, the skeptic's finding on every fact, and what it assumes."""

from dataclasses import dataclass, replace

from tot_lang import Outcome, Search, World

FINDINGS = {"good": 1.0, "irrelevant": 0.5, "bad": 0.0}
MOST_OPTIONS = 20
MOST_FACTS = 50


@dataclass(frozen=True)
class Case:
    options: tuple[str, ...]
    facts: tuple[str, ...]
    option: str = ""
    argument: str = ""
    findings: tuple[str, ...] = ()
    assumption: str = ""

    @property
    def open_fact(self) -> str | None:
        return (
            self.facts[len(self.findings)] if self.argument and len(self.findings) < len(self.facts) else None
        )


@dataclass(frozen=True)
class Recommendation:
    option: str
    argument: str
    findings: dict[str, str]
    assumptions: list[str]

    def __str__(self) -> str:
        lines = [self.option, f"advocate: {self.argument}"]
        lines += [f"skeptic: {finding} for it: {fact}" for fact, finding in self.findings.items()]
        return "\n".join([*lines, *(f"assumes: {assumption}" for assumption in self.assumptions)])


class Hearing(World[Case]):
    def start(self, options: list[str], facts: list[str]) -> Case:
        case = Case(tuple(dict.fromkeys(filter(None, options))), tuple(dict.fromkeys(filter(None, facts))))
        if not 2 <= len(case.options) <= MOST_OPTIONS:
            raise ValueError(f"give from 2 to {MOST_OPTIONS} different options, not {len(case.options)}")
        if not 1 <= len(case.facts) <= MOST_FACTS:
            raise ValueError(f"give from 1 to {MOST_FACTS} facts, not {len(case.facts)}")
        return case

    def moves(self, state: Case) -> tuple[str, ...] | None:
        return state.options if not state.option else tuple(FINDINGS) if state.open_fact else None

    def step(self, state: Case, move: str) -> Case:
        if not state.option:
            return replace(state, option=move)
        if not state.argument:
            return replace(state, argument=move)
        if state.open_fact:
            return replace(state, findings=(*state.findings, move))
        return replace(state, assumption=move)

    def judge(self, state: Case) -> Outcome:
        if not state.assumption:
            return Outcome.open()
        counts = ", ".join(f"{state.findings.count(finding)} {finding}" for finding in FINDINGS)
        score = sum(FINDINGS[finding] for finding in state.findings) / len(state.findings)
        return Outcome.complete(f"the skeptic found the facts {counts}", score=score)

    def answer(self, state: Case) -> Recommendation:
        findings = dict(zip(state.facts, state.findings, strict=True))
        outweighed = [f'"{fact}" is outweighed.' for fact, finding in findings.items() if finding == "bad"]
        assumptions = [state.assumption, *outweighed, "The facts are true, complete, and of equal weight."]
        return Recommendation(state.option, state.argument, findings, assumptions)

    def view(self, state: Case) -> dict[str, str]:
        if not state.argument:
            return {"cue": f"Option: {state.option}\nAdvocate: " if state.option else "Option: "}
        if state.open_fact:
            return {"cue": f'Fact: {state.open_fact}\nSkeptic: For "{state.option}", this fact is '}
        return {"cue": f'Assumption: "{state.option}" is right only if '}


async def hear_every_option(search: Search) -> None:
    """All the options go through each step together, so that the engine batches them."""
    lines = await search.expand([search.root])
    while lines:
        lines = await search.expand(lines, branches=1)
