"""Judging by comparison: a vote among siblings, and a tournament among answers."""

import math
import random
from collections.abc import Sequence

from tot_lang.events import Judged, worded
from tot_lang.lang.deliberation import MOST_COMPARED, comparison_query
from tot_lang.lang.template import Template
from tot_lang.query import Role
from tot_lang.search.calls import Request
from tot_lang.search.run import Found, Run
from tot_lang.tree import Node

_Contest = tuple[Node, Sequence[str]]  # The node that the candidates follow, and their texts.


async def vote(run: Run, nodes: Sequence[Node]) -> None:
    """Grade each node by its chance against an average sibling, so that a tie is neutral in any group."""
    if not run.program.votes:
        return
    families: dict[Node, list[Node]] = {}
    for node in nodes:
        assert node.parent is not None
        families.setdefault(node.parent, []).append(node)
    groups: list[tuple[Node, list[Node]]] = []
    for parent, siblings in families.items():
        random.Random(run.seed_for(siblings[0], "vote")).shuffle(siblings)
        count = math.ceil(len(siblings) / MOST_COMPARED)
        groups += [(parent, siblings[first::count]) for first in range(count) if len(siblings) > 1]
    contests = [(parent, [node.text for node in group]) for parent, group in groups]
    for criterion in run.program.votes:
        assert criterion.vote is not None
        results = await _shares(run, contests, criterion.vote, criterion.rounds, "evaluate")
        for (_, group), shares in zip(groups, results, strict=True):
            for node, share in zip(group, shares, strict=False):
                chance = share / (share + (1 - share) / (len(group) - 1))
                head = (node.id, criterion.name, criterion.label)
                reason = f"{share:.0%} of the vote among {len(group)}"
                run.journal.emit(Judged(*head, "model", True, None, chance, criterion.weight, reason))


async def tournament(run: Run, entrants: list[Found], question: Template) -> Found:
    """A knock-out, best seed against worst. A tie goes to the better seed."""
    root, round_ = run.journal.tree.root, 0
    while len(entrants) > 1:
        round_ += 1
        half = len(entrants) // 2
        byes, playing = entrants[: len(entrants) % 2], entrants[len(entrants) % 2 :]
        matches = list(zip(playing[:half], reversed(playing[half:]), strict=True))
        contests = [(root, [worded(one.value) for one in match]) for match in matches]
        entrants = byes
        for match, shares in zip(matches, await _shares(run, contests, question, 2, "review"), strict=True):
            entrants.append(winner := match[bool(shares) and shares[1] > shares[0]])
            for one, rival, share in zip(match, reversed(match), shares, strict=False):
                head = (one.node.id, f"tournament_{round_}", f"preferred to {rival.node.id}")
                run.journal.emit(Judged(*head, "model", one is winner, value=share))
    return entrants[0]


async def _shares(
    run: Run, contests: Sequence[_Contest], question: Template, rounds: int, role: Role
) -> list[list[float]]:
    """Each contest's mean shares over rotations of its list, which cancel a liking for any one position."""
    asked = []
    for index, (node, texts) in enumerate(contests):
        turns = min(rounds, len(texts))
        for shift in (turn * len(texts) // turns for turn in range(turns)):
            query = comparison_query(
                run.positions[node.id].view, question, [*texts[shift:], *texts[:shift]], role
            )
            asked.append((index, shift, Request(node.id, query)))
    ballots: list[list[list[float]]] = [[] for _ in contests]
    for (index, shift, _), call in zip(asked, await run.calls.ask([one for *_, one in asked]), strict=True):
        if chances := call.probabilities:
            ballots[index].append([*chances[-shift:], *chances[:-shift]])
        else:
            run.journal.notice("a comparison got no usable reply, and was left out")
    return [[sum(column) / len(column) for column in zip(*rows, strict=True)] for rows in ballots]
