"""Judging by comparison: the model picks one of several."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tot_lang.events import Judged
from tot_lang.lang.context import Context
from tot_lang.lang.criteria.judges import Judges, Subject
from tot_lang.lang.deliberation import MOST_COMPARED, comparison_query
from tot_lang.lang.program import Criterion, Declaration, Program
from tot_lang.lang.template import Template
from tot_lang.query import Role

Contest = tuple[Subject, Sequence[str]]  # The node that the candidates follow, and their texts.


@dataclass(frozen=True, kw_only=True)
class Vote(Criterion):
    """Grades a node by its chance against an average sibling, so that a tie is neutral in any group."""

    key = "vote"
    turn = 2
    question: Template
    rounds: int

    @classmethod
    def settings(cls, context: Context, item: Declaration) -> dict[str, Any]:
        question = context.template(item.spec.vote, (*item.path, "vote"), item.names)
        return {"label": item.spec.vote.strip(), "question": question, "rounds": item.spec.rounds}

    async def judge(self, judges: Judges, nodes: Sequence[Subject]) -> list[Judged]:
        groups = _sibling_groups(judges, nodes)
        contests = [(parent, [node.text for node in group]) for parent, group in groups]
        results = await shares(judges, contests, self.question, self.rounds, "evaluate")
        return [
            self.judged(
                node.id,
                "model",
                True,
                value=share / (share + (1 - share) / (len(group) - 1)),
                weight=self.weight,
                reason=f"{share:.0%} of the vote among {len(group)}",
            )
            for (_, group), result in zip(groups, results, strict=True)
            for node, share in zip(group, result, strict=False)
        ]


def votes(program: Program) -> list[Vote]:
    return [criterion for criterion in program.criteria["graded"] if isinstance(criterion, Vote)]


def _sibling_groups(judges: Judges, nodes: Sequence[Subject]) -> list[tuple[Subject, list[Subject]]]:
    families: dict[Subject, list[Subject]] = {}
    for node in nodes:
        assert node.parent is not None
        families.setdefault(node.parent, []).append(node)
    groups = []
    for parent, siblings in families.items():
        random.Random(judges.seed_for(siblings[0].id, "vote")).shuffle(siblings)
        count = math.ceil(len(siblings) / MOST_COMPARED)
        groups += [(parent, siblings[first::count]) for first in range(count) if len(siblings) > 1]
    return groups


async def shares(
    judges: Judges, contests: Sequence[Contest], question: Template, rounds: int, role: Role
) -> list[list[float]]:
    """Each contest's mean shares over rotations of its list, which cancel a liking for any one position."""
    asked = []
    for index, (node, texts) in enumerate(contests):
        turns = min(rounds, len(texts))
        for shift in (turn * len(texts) // turns for turn in range(turns)):
            query = comparison_query(node.view, question, [*texts[shift:], *texts[:shift]], role)
            asked.append((index, shift, (node.id, query)))
    ballots: list[list[list[float]]] = [[] for _ in contests]
    for (index, shift, _), call in zip(asked, await judges.ask([one for *_, one in asked]), strict=True):
        if chances := call.probabilities:
            ballots[index].append([*chances[-shift:], *chances[:-shift]])
        else:
            judges.notice("a comparison got no usable reply, and was left out")
    return [[sum(column) / len(column) for column in zip(*rows, strict=True)] for rows in ballots]
