"""Which skills can lead to the answer, going by types alone. No number is computed here."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

from tot_lang.worlds.physics.problem import Type, Value
from tot_lang.worlds.physics.skill import Skill

Types = frozenset[tuple[Type, int]]  # A Counter that can be hashed.


class Cost(NamedTuple):
    unused: int  # Stated values that the plan leaves out.
    steps: int


@dataclass(frozen=True, eq=False)
class Use:
    """One way to call a skill: the slot that it computes, and the type that goes into each other one."""

    skill: Skill
    result: str
    takes: tuple[tuple[str, Type], ...]
    needs: Counter[Type]

    @property
    def gives(self) -> Type:
        return self.skill.slots[self.result].types[-1]


@dataclass(frozen=True)
class Stock:
    """The types at hand. A step must take the result of the one before, so a plan is a chain."""

    have: Types
    unused: Types
    steps_left: int
    last: Use | None = None

    @classmethod
    def of(cls, values: Sequence[Value], used: Iterable[int], steps_left: int, last: Use | None) -> "Stock":
        unused = [value.type for at, value in enumerate(values) if value.stated and at not in used]
        return cls(
            _frozen(Counter(value.type for value in values)), _frozen(Counter(unused)), steps_left, last
        )

    def after(self, use: Use) -> "Stock":
        made = Counter([use.gives])
        unused = Counter(dict(self.unused)) - use.needs + made
        return Stock(_frozen(Counter(dict(self.have)) + made), _frozen(unused), self.steps_left - 1, use)


def _frozen(types: Counter[Type]) -> Types:
    return frozenset(types.items())


@cache
def uses_of(skill: Skill) -> list[Use]:
    uses = []
    for result in skill.results:
        others = {name: slot for name, slot in skill.slots.items() if name != result}
        choices = [(*slot.types, *([] if slot.default is None else [None])) for slot in others.values()]
        for types in product(*choices):
            takes = tuple((name, one) for name, one in zip(others, types, strict=True) if one is not None)
            uses.append(Use(skill, result, takes, Counter(one for _, one in takes)))
    return uses


@lru_cache(maxsize=4096)
def plans(skills: tuple[Skill, ...], stock: Stock) -> dict[Type, dict[Use, Cost]]:
    """For each type that can be reached, the first steps that lead to it, each with its best plan's cost."""
    found: dict[Type, dict[Use, Cost]] = {}
    for use in _callable(skills, stock):
        for goal, cost in costs(skills, stock.after(use)).items():
            found.setdefault(goal, {})[use] = Cost(cost.unused, cost.steps + 1)
    return found


def costs(skills: tuple[Skill, ...], stock: Stock) -> dict[Type, Cost]:
    """The cheapest way to each type from here, which may be to stop."""
    best = (
        {goal: min(uses.values()) for goal, uses in plans(skills, stock).items()} if stock.steps_left else {}
    )
    if stock.last:
        now = Cost(sum(count for _, count in stock.unused) - 1, 0)
        best[stock.last.gives] = min(now, best.get(stock.last.gives, now))
    return best


def _callable(skills: tuple[Skill, ...], stock: Stock) -> Iterator[Use]:
    have, last = dict(stock.have), stock.last
    for skill in skills if stock.steps_left else ():
        for use in uses_of(skill):
            if last and (last.gives not in use.needs or (skill is last.skill and use.result != last.result)):
                continue  # The second would only undo the last step.
            if all(have.get(one, 0) >= count for one, count in use.needs.items()):
                yield use


def fillings(use: Use, values: Sequence[Value]) -> Iterator[dict[str, int]]:
    """Each way to give every slot a different value of its type, as positions in `values`."""
    fitting = [[at for at, value in enumerate(values) if value.type == one] for _, one in use.takes]
    for positions in product(*fitting):
        if len(set(positions)) == len(positions):
            yield {name: at for (name, _), at in zip(use.takes, positions, strict=True)}
