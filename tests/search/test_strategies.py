"""Each strategy against exhaustive search."""

import asyncio
import itertools
import random
from importlib.metadata import EntryPoint

import pytest

from tests.scripted import Scripted, search, write_tree
from tests.search.random_trees import Known, full_tree, random_tree
from tot_lang import ConfigError, Outcome, TreeOfThoughts, World, load
from tot_lang.events import Entered

SINGLE_AGENT = ["best_first", "beam", "dfs", "doubling", "mcts"]


def explore(world, strategy, events=None, budget=None, **settings):
    settings = {"strategy": strategy, "branches": 2, "max_iterations": None} | settings
    options = {} if events is None else {"on_event": events.append}
    return search(Scripted(), {"world": world, "search": settings, "budget": budget}, **options)


@pytest.mark.parametrize("strategy", SINGLE_AGENT)
@pytest.mark.parametrize("seed", range(12))
def test_exhausting_a_tree_finds_every_winning_leaf_and_returns_the_best(strategy, seed):
    world = Known(*random_tree(seed), wins=lambda path: random.Random(str(path)).random() < 0.6)
    winners = [path for path in world.leaves() if world.wins(path)]
    result, _ = explore(world, strategy, stop="exhaust")
    assert result.stopped_by == "exhausted"
    assert sorted(result.answers) == sorted(map("".join, winners))
    if winners:
        assert world.values[tuple(result.answer)] == max(map(world.values.get, winners))


@pytest.mark.parametrize("strategy", SINGLE_AGENT)
@pytest.mark.parametrize("seed", range(6))
def test_a_single_solution_is_found_and_its_absence_proved(strategy, seed):
    tree = random_tree(seed)
    goal = random.Random(seed).choice(Known(*tree).leaves())
    result, _ = explore(Known(*tree, wins=goal.__eq__, proved=True), strategy)
    assert (result.answer, result.status) == ("".join(goal), "verified")
    result, _ = explore(Known(*tree, wins=lambda path: False), strategy)
    assert result.evidence.startswith("no solution exists")


def selections(strategy, width):
    values = {"a": 0.9, "b": 0.8, "aa": 0.2, "ab": 0.1, "ba": 0.3, "bb": 0.05}
    world = Known(*full_tree(lambda path: values.get("".join(path), 0), 3, "ab"), wins=lambda path: False)
    events = []
    explore(world, strategy, events, width=width)
    paths = {"0": ""}
    for event in events:
        if event.type == "proposed" and event.parent:
            paths[event.node] = paths[event.parent] + event.text
    return [[paths[id] for id in e.nodes] for e in events if isinstance(e, Entered) and e.phase == "select"][
        1:
    ]


def test_each_strategy_looks_in_its_own_order():
    assert selections("best_first", 1) == [["a"], ["b"], ["ba"], ["aa"], ["ab"], ["bb"]]
    assert selections("dfs", 1) == [["a"], ["aa"], ["ab"], ["b"], ["ba"], ["bb"]]
    assert selections("beam", 1)[:3] == [["a"], ["aa"], ["b"]]
    assert selections("beam", 2) == [["a", "b"], ["ba", "aa"], ["ab", "bb"]]


def minimax(world, path=(), plies=99):
    if not world.tree[path] or not plies:
        return world.values[path]
    return (min if len(path) % 2 else max)(
        minimax(world, (*path, move), plies - 1) for move in world.tree[path]
    )


@pytest.mark.parametrize("seed", range(25))
def test_adversarial_agrees_with_minimax(seed):
    world = Known(*random_tree(seed, 5), proved=True)
    result, _ = explore(world, "adversarial")
    answer = result.answer
    assert answer["value"] == minimax(world) == minimax(world, (answer["move"],))
    assert world.values[tuple(answer["line"])] == answer["value"]
    assert result.path == answer["line"]
    assert result.status == "verified"

    result, _ = explore(world, "adversarial", max_depth=2)
    assert result.answer["value"] == minimax(world, plies=2)


def test_adversarial_cuts_lines_off_and_proves_nothing_at_a_horizon():
    world = Known(*full_tree(lambda path: random.Random(str(path)).random(), 5), proved=True)
    _, tree = explore(world, "adversarial", branches=1)
    assert len(tree.nodes) < len(world.tree) * 0.7
    for limits in ({"max_depth": 3}, {"budget": {"nodes": 20}}):
        result, _ = explore(world, "adversarial", **limits)
        assert result.status == "unverified"
        assert result.answer["move"] in "abc"


def test_a_win_that_the_opponent_can_avoid_is_no_answer():
    values = {"aa": 1.0, "ab": 0.0, "ba": 0.5, "bb": 0.5}
    world = Known(*full_tree(lambda path: values.get("".join(path), 0.5), 2, "ab"), proved=True)
    result, _ = explore(world, "adversarial")
    assert [(answer["move"], answer["value"]) for answer in result.answers] == [("b", 0.5)]


class Nim(World):
    """Take one to three; whoever takes the last wins. Its states recur by many orders of moves."""

    exhaustive = True

    def start(self, arg):
        return int(arg), True

    def moves(self, state):
        return [str(n) for n in (1, 2, 3) if n <= state[0]]

    def step(self, state, move):
        return state[0] - int(move), not state[1]

    def judge(self, state):
        return Outcome.open() if state[0] else Outcome.complete(proved=True, score=float(not state[1]))


@pytest.mark.parametrize("pile", range(1, 12))
def test_adversarial_plays_nim_perfectly(pile):
    settings = {"strategy": "adversarial", "branches": "all", "max_iterations": None}
    result, _ = search(Scripted(), {"world": Nim, "search": settings}, argument=str(pile))
    assert (result.status, result.answer["value"]) == ("verified", float(pile % 4 != 0))
    assert pile % 4 in (0, int(result.answer["move"]))
    assert sum(map(int, result.answer["line"])) == pile


def test_adversarial_needs_a_world():
    with pytest.raises(ConfigError, match="needs a world that judges"):
        TreeOfThoughts(reasoning={"search": {"strategy": "adversarial"}})


def test_a_strategy_can_be_named_by_file():
    tree = write_tree(
        reasoning="steps: [{choice: [a, b]}, {choice: [c, d]}]\nsearch: {strategy: 'checks.py:last_child'}",
        checks="""
        async def last_child(search):
            nodes = [search.root]
            while nodes:
                nodes = (await search.expand(nodes))[-1:]
        """,
    )
    engine = Scripted(judge=lambda prompt: {"a": 2, "b": 1, "c": 2, "d": 1})
    assert load(tree, model=engine, runs=None)("x").path == ["b", "d"]


def test_a_strategy_and_a_world_can_be_named_by_entry_point(monkeypatch):
    points = {
        "tot_lang.strategies": ("deep", "tot_lang.search.strategies:dfs"),
        "tot_lang.worlds": ("nim", "tests.search.test_strategies:Nim"),
    }
    monkeypatch.setattr("importlib.metadata.entry_points", lambda group: [EntryPoint(*points[group], group)])
    result, _ = search(Scripted(), {"world": "nim", "search": {"strategy": "deep"}}, argument="4")
    assert sum(map(int, result.path)) == 4
    with pytest.raises(ConfigError, match=r"no world 'nimm'\n  Did you mean 'nim'"):
        TreeOfThoughts(reasoning={"world": "nimm"})


class Unfinished(Known):
    def partial(self, state):
        return "".join(state) + "?"


def test_a_search_that_runs_out_gives_its_worlds_partial_answer_unverified():
    tree = full_tree(lambda path: 0.5, 4)
    result, _ = explore(Unfinished(*tree, proved=True), "dfs", max_iterations=2)
    assert (len(result.answer), result.status, result.stopped_by) == (3, "unverified", "iterations")
    result, _ = explore(Unfinished(*tree, wins=lambda path: False), "dfs")
    assert result.status == "no_answer"


def test_adversarial_proves_nothing_while_a_reply_is_untried():
    settings = {"strategy": "adversarial", "branches": 1, "widen": False, "max_iterations": None}
    assert search(Scripted(), {"world": Nim, "search": settings}, argument="8")[0].status == "unverified"


def test_a_reply_that_leads_to_a_dead_state_refutes_a_move():
    values = {"aa": 1.0, "ba": 0.4, "bb": 0.4}
    tree = full_tree(lambda path: values.get("".join(path), 0.5), 2, "ab")
    result, _ = explore(Known(*tree, wins=lambda path: path != ("a", "b"), proved=True), "adversarial")
    assert (result.answer["move"], result.status) == ("b", "unverified")


@pytest.mark.parametrize(("callback", "status"), [(str.lower, "verified"), (str.upper, "unverified")])
def test_a_worlds_proof_does_not_cover_what_a_callback_has_changed(callback, status):
    world = Known(*full_tree(lambda path: 1, 1), proved=True)
    assert search(Scripted(), {"world": world}, {"callback_fn": callback})[0].status == status


def test_a_world_whose_answer_is_missing_is_a_mistake():
    class Forgetful(Known):
        def answer(self, state):
            pass

    with pytest.raises(ConfigError, match="answer returned None"):
        explore(Forgetful(*full_tree(lambda path: 1, 1), proved=True), "dfs")


def test_a_worlds_methods_may_be_async():
    def awaiting(name):
        async def method(self, *arguments):
            await asyncio.sleep(0)
            return getattr(Known, name)(self, *arguments)

        return method

    methods = {name: awaiting(name) for name in ("start", "moves", "step", "judge", "answer", "view", "key")}
    tree = random_tree(3)
    plain, _ = explore(Known(*tree, proved=True), "dfs")
    awaited, _ = explore(type("Awaiting", (Known,), methods)(*tree, proved=True), "dfs")
    assert (awaited.answers, awaited.status) == (plain.answers, "verified")


@pytest.mark.parametrize(("passing", "samples"), [(1, 1), (2, 2), (3, 4), (5, 8), (9, 14)])
def test_doubling_samples_little_more_than_a_problem_needs(passing, samples):
    numbers = itertools.count(1)
    reasoning = {"steps": [], "search": {"strategy": "doubling", "branches": 6}}
    answer = {"validation": {"items": [{"call": lambda text: text == str(passing), "proves": True}]}}
    engine = Scripted(lambda prompt, seed: str(next(numbers)))
    result = TreeOfThoughts({}, reasoning, answer, model=engine, runs=None)("x")
    assert (result.status, result.usage.calls) == ("verified", samples)
