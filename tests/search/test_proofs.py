"""The search's own ways to a proof, each against an oracle that shares none of its code."""

import functools
import random

import pytest

from tests.scripted import Scripted, search
from tests.search.random_trees import Known, random_tree
from tests.search.test_strategies import Nim, minimax
from tot_lang import ConfigError
from tot_lang.search.strategies import STRATEGIES, adversarial

ALL = {"branches": "all", "max_iterations": None}


class NimWithWinner(Nim):
    def answer(self, state):
        return "second wins" if state[1] else "first wins"


class DeclaredNim(NimWithWinner):
    two_player = True


def wrapped(strategy):
    async def of_my_own(search):
        await strategy(search)

    return of_my_own


@pytest.mark.parametrize("pile", range(1, 10))
def test_a_game_is_one_by_being_played_however_its_strategy_is_named(pile):
    reasoning = {"world": NimWithWinner, "search": {"strategy": wrapped(adversarial), **ALL}}
    result, _ = search(Scripted(), reasoning, argument=str(pile))
    assert (result.status, result.answer["value"]) == ("verified", float(pile % 4 != 0))


@pytest.mark.parametrize("strategy", ["best_first", "beam", "dfs", "mcts"])
def test_one_line_of_play_never_proves_a_game(strategy):
    result, _ = search(
        Scripted(), {"world": DeclaredNim, "search": {"strategy": strategy, **ALL}}, argument="9"
    )
    assert (result.status, result.evidence) == ("unverified", "one line of play proves no game")


def test_a_wrapped_game_strategy_refuses_what_the_named_one_does():
    with pytest.raises(ConfigError, match="needs a world that judges"):
        search(Scripted(), {"search": {"strategy": wrapped(adversarial)}})


@pytest.mark.parametrize("seed", range(60))
def test_a_strategy_that_claims_any_line_is_believed_only_when_it_is_right(seed):
    world, draw = Known(*random_tree(seed, 3), proved=True), random.Random(seed)

    async def boastful(search):
        search.play_game()
        waiting = [search.root]
        while waiting:
            leaves = await search.expand([waiting.pop()])
            waiting += [leaf for leaf in leaves if not leaf.is_complete and draw.random() < 0.9]
        node = search.root
        while node.children:
            node = draw.choice(node.children)
        search.propose_line(node.path(), draw.choice([node.score, minimax(world)]), node.depth)

    result, _ = search(Scripted(), {"world": world, "search": {"strategy": boastful, **ALL}})
    line = tuple(result.answer["line"])
    is_right = all(minimax(world, line[:n]) == result.answer["value"] for n in range(len(line) + 1))
    assert result.status == "unverified" or (is_right and not world.tree[line])


@pytest.mark.parametrize("seed", range(60))
def test_no_solution_is_claimed_only_where_none_exists_whatever_the_strategy_skips(seed):
    draw = random.Random(seed)
    wins = functools.cache(lambda path: random.Random(f"{seed}{path}").random() < 0.1)
    world, skipped = Known(*random_tree(seed, 3), wins=wins, proved=True), []

    async def lazy(search):
        waiting = [search.root]
        while waiting:
            for leaf in await search.expand([waiting.pop()]):
                (skipped if draw.random() < 0.1 else waiting).append(leaf)

    result, _ = search(Scripted(), {"world": world, "search": {"strategy": lazy, **ALL}})
    is_solvable = any(map(wins, world.leaves()))
    assert result.evidence.startswith("no solution exists") == (not is_solvable and not skipped)
    assert result.status != "verified" or wins(tuple(result.answer))


@pytest.mark.parametrize("seed", range(30))
def test_only_a_proving_check_that_passed_verifies_a_written_answer(seed):
    draw = random.Random(seed)
    checks = [
        {"divisor": draw.randint(1, 3), "proves": draw.random() < 0.5, "advisory": draw.random() < 0.3}
        for _ in range(draw.randint(0, 3))
    ]
    items = [
        {
            "call": lambda n, d=check["divisor"]: int(n) % d == 0,
            **{k: check[k] for k in ("proves", "advisory")},
        }
        for check in checks
    ]
    engine = Scripted(lambda prompt, seed: str(seed % 12), lambda prompt: 1.0)
    reasoning = {"steps": [], "search": {"branches": 6, "max_iterations": 1, "stop": "exhaust"}}
    _, tree = search(engine, reasoning, {"validation": {"items": [*items, "Is it right?"]}}, seed=seed)
    for node in (node for node in tree.root.children if node.stage != "merged"):
        passed = [int(node.text) % check["divisor"] == 0 for check in checks]
        stands = all(ok or check["advisory"] for ok, check in zip(passed, checks, strict=True))
        proved = any(ok and check["proves"] for ok, check in zip(passed, checks, strict=True))
        expected = None if not stands else "verified" if proved else "unverified"
        assert (node.answered and node.answered.status) == expected


@pytest.mark.parametrize("name", ["best_first", "beam", "dfs", "mcts"])
def test_a_strategy_does_the_same_under_any_name(name):
    def run(strategy):
        engine = Scripted(judge=lambda prompt: random.Random(prompt).random())
        reasoning = {"steps": [{}, {}], "vital": {"items": ["Sound?"]}, "search": {"strategy": strategy}}
        result, _ = search(engine, reasoning)
        return result.answers, result.stopped_by, engine.prompts()

    assert run(name) == run(STRATEGIES[name]) == run(wrapped(STRATEGIES[name]))
