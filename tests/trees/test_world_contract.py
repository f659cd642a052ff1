"""What the search expects of a world, held against every shipped one. Each needs a line in SAMPLES."""

import asyncio
import json
import pickle
import random
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from tot_lang import Outcome, Verdict, load
from tot_lang.api.tree_of_thoughts import program_of
from tot_lang.engines.random import RandomEngine
from tot_lang.events import rendered
from tot_lang.lang.inputs import bind
from tot_lang.lang.source import read_tree, shipped_trees
from tot_lang.query import Choice, Prompt, Query
from tot_lang.search.problem import pose
from tot_lang.search.world_calls import shape_of

CART = Path(__file__).parents[2] / "examples" / "buggy_cart"
NONSENSE = ["", " ", "--", "0000", "?! ((", "1/0", "9**9**9**9 =", "\0", "<b>${state}", "字 " * 2_000]
ROWS = ["abcde", "fghij", "klmno", "pqrst", "uvwxy"]
MOST_STATES = 20
MOST_MOVES = 40  # Of one state.


@dataclass(frozen=True)
class Sample:
    inputs: dict
    free_moves: list = field(default_factory=list)  # Tried wherever the world lists none.
    meaningful: list = field(default_factory=list)  # What is nonsense only elsewhere.
    prose: bool = False  # Any text is a move.


SAMPLES = {
    "algebra": Sample({"equation": "2x + 1 = 7"}),
    "chess": Sample({"fen": "6k1/5ppp/8/8/8/8/8/R3K3 w", "plies": 2}),
    "crossword": Sample(
        {
            "puzzle": "\n".join(f"Clue {n}" for n in range(10)),
            "words": "\n".join([*ROWS, *map("".join, zip(*ROWS, strict=True))]),
        }
    ),
    "debug": Sample(
        {
            "project": str(CART / "project"),
            "test": f"{shlex.quote(sys.executable)} -S -m unittest",
            "patches": str(CART / "patches"),
            "suspects": "cart.py:15",
            "reruns": 1,
        },
        ["amount = 0"],
        meaningful=["0000", "1/0"],  # These are lines of Python.
    ),
    "decision": Sample(
        {"question": "How do I go?", "options": "Walk,Drive", "facts": "It rains"}, ["It is dry."], prose=True
    ),
    "evidence": Sample({"prevalence": 0.01, "sensitivities": "0.9,0.8", "false_positive_rates": "0.1,0.2"}),
    "game24": Sample({"numbers": "2 3 4"}),
    "letter_count": Sample({"word": "eye", "letter": "e"}, ["yes", "no"]),
    "physics": Sample({"problem": "A 2 kg ball moves at 3 m/s. Find its energy in J."}),
    "word_problem": Sample({"problem": "Mia has 12 pens and gives 5 away. How many pens are left?"}),
    "writing": Sample({"task": "Write about rain."}, ["It rained. And then"], prose=True),
}


@dataclass
class Visit:
    arrived: object
    outcome: Outcome
    state: object  # As judging refined it.
    listed: list = field(default_factory=list)
    children: dict = field(default_factory=dict)


class Walk:
    """Some states of one world, depth first, with what it said of each."""

    def __init__(self, name):
        self.sample = SAMPLES[name]
        self.program = program_of(load(name, model="random", runs=None, allow_exec=True))
        self.world, self.visits = self.program.world.target, []
        waiting, draw = [self.start()], random.Random(0)
        while waiting and len(self.visits) < MOST_STATES:
            self.visits.append(visit := self._visit(waiting.pop(), draw))
            legal = [child for child in visit.children.values() if not isinstance(child, Verdict)]
            waiting += legal
        self.open = [visit for visit in self.visits if visit.outcome.kind == "open"]

    def start(self):
        return asyncio.run(pose(self.program, bind(self.program.inputs, (), self.sample.inputs))).state

    def looks(self, state):
        """All that the search can see of a state without judging it."""
        return state if isinstance(state, Verdict) else (self.world.key(state), dict(self.world.view(state)))

    def _visit(self, state, draw):
        outcome = self.world.judge(state)
        visit = Visit(state, outcome, state if outcome.state is None else outcome.state)
        if outcome.kind == "open":
            moves, tried = self.world.moves(visit.state), self.sample.free_moves
            if moves is not None and isinstance(shape := shape_of(moves), Choice):
                tried = visit.listed = draw.sample(shape.options, min(MOST_MOVES, len(shape.options)))
            elif moves is not None:
                queries = [Query(Prompt(""), shape, seed=seed) for seed in range(5)]
                tried = [*tried, *(asyncio.run(RandomEngine().generate(query)).text for query in queries)]
            visit.children = {move: self.world.step(visit.state, move) for move in tried}
        return visit


@pytest.fixture(scope="module", params=SAMPLES)
def walk(request):
    return Walk(request.param)


def test_every_shipped_world_has_a_sample():
    with_world = {
        name for name in shipped_trees() if (read_tree(name).data.get("reasoning") or {}).get("world")
    }
    assert with_world == set(SAMPLES)


def test_the_sample_leads_to_an_answer(walk):
    finished = [visit for visit in walk.visits if visit.outcome.kind in ("complete", "underdetermined")]
    if not walk.program.world_defines("judge"):  # The tree's steps say where a line ends.
        finished = walk.visits[len(walk.program.steps) :]
    assert finished
    if walk.program.world_defines("answer"):
        for visit in finished:
            answer = walk.world.answer(visit.state)
            assert answer is not None
            assert rendered(answer) == rendered(pickle.loads(pickle.dumps(walk.world.answer(visit.state))))


def test_it_is_pure(walk):
    """Asked again after the whole walk, and in the opposite order, it says the same."""
    for visit in reversed(walk.visits):
        before, again = walk.looks(visit.arrived), walk.world.judge(visit.arrived)
        assert (again.kind, again.proved, again.score) == (
            visit.outcome.kind,
            visit.outcome.proved,
            visit.outcome.score,
        )
        for move, child in reversed(visit.children.items()):
            assert walk.looks(walk.world.step(visit.state, move)) == walk.looks(child)
        assert walk.looks(visit.arrived) == before
    assert walk.looks(walk.start()) == walk.looks(walk.visits[0].arrived)


def test_keys_are_hashable_and_judging_keeps_them(walk):
    for visit in walk.visits:
        assert {walk.world.key(visit.arrived)} == {walk.world.key(visit.state)}


def test_a_pickled_state_is_the_same_state(walk):
    for visit in walk.visits:
        copy = pickle.loads(pickle.dumps(visit.state))
        assert walk.looks(copy) == walk.looks(visit.state)
        if visit.outcome.kind == "open":
            assert walk.world.moves(copy) == walk.world.moves(visit.state)
        for move, child in list(visit.children.items())[:3]:
            assert walk.looks(walk.world.step(copy, move)) == walk.looks(child)


def test_every_listed_move_is_legal_and_in_the_pool(walk):
    for visit in walk.open:
        assert [move for move in visit.listed if isinstance(visit.children[move], Verdict)] == []
        if (pool := walk.world.pool(visit.state)) is not None:
            assert set(visit.listed) <= set(pool)


def test_nonsense_gets_a_verdict_with_a_reason(walk):
    for visit in walk.open:
        for move in (move for move in NONSENSE if move not in walk.sample.meaningful):
            verdict = walk.world.step(visit.state, move)
            if isinstance(verdict, Verdict):
                assert not verdict.ok and verdict.reason
            else:
                assert walk.sample.prose, move[:20]


def test_outcomes_give_their_reasons(walk):
    for outcome in (visit.outcome for visit in walk.visits):
        assert outcome.reason or not (outcome.proved or outcome.kind == "dead")
        assert outcome.score is None or 0 <= outcome.score <= 1


def test_views_are_json_and_hold_what_the_templates_name(walk):
    views = [walk.world.view(state) for visit in walk.visits for state in (visit.arrived, visit.state)]
    assert all(isinstance(view, Mapping) and json.dumps(dict(view), allow_nan=False) for view in views)
    wanted = {
        path[1]
        for template in walk.program.templates
        for path in template.paths
        if path[:1] == ("state",) and path[1:]
    }
    assert all(wanted <= view.keys() for view in views)
