import ast
import operator
import random
import re
from fractions import Fraction
from functools import cache
from itertools import combinations

import pytest

from tot_lang import InputError, Verdict, load
from tot_lang.api.tree_of_thoughts import program_of
from tot_lang.engines.random import RandomEngine
from tot_lang.query import Weights
from tot_lang.search.strategies import STRATEGIES
from tot_lang.tree import Tree

OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
# The adversarial strategy is for games of two players.
SOLO_STRATEGIES = [name for name in STRATEGIES if name != "adversarial"]


@cache
def reachable(numbers):
    """Every value of an expression over them. It splits the numbers in two, where the world joins pairs."""
    if len(numbers) == 1:
        return {Fraction(numbers[0])}
    values, places = set(), range(len(numbers))
    for left in (left for size in places[1:] for left in combinations(places, size)):
        for a in reachable(tuple(numbers[at] for at in left)):
            for b in reachable(tuple(numbers[at] for at in places if at not in left)):
                values |= {a + b, a - b, a * b, *([a / b] if b else [])}
    return values


def value(node):
    if isinstance(node, ast.BinOp):
        return OPERATORS[type(node.op)](value(node.left), value(node.right))
    return Fraction(ast.literal_eval(node))


def assert_agrees_with_solver(result, numbers, target):
    if target in reachable(tuple(numbers)):
        assert result.status == "verified", (numbers, target)
        for answer in result.answers:
            assert value(ast.parse(answer, mode="eval").body) == target
            assert sorted(map(int, re.findall(r"-?\d+", answer))) == sorted(numbers)
    else:
        assert (result.status, result.stopped_by) == ("no_answer", "exhausted"), (numbers, target)
        assert result.evidence.startswith("no solution exists")


class ApprovingJudge(RandomEngine):
    async def weigh(self, query):
        if query.role == "generate":
            return await super().weigh(query)
        return Weights(tuple(float(option in ("Yes", "9")) for option in query.shape.options))


@pytest.fixture(scope="module")
def solve():
    with load("game24", model="random", runs=None) as tree:
        yield tree


def test_any_count_of_numbers_and_any_target(solve):
    draw, statuses = random.Random(0), set()
    for count in [1] * 5 + [2] * 20 + [3] * 50 + [4] * 30 + [5] * 2:
        numbers = [draw.randint(-3, 13) for _ in range(count)]
        target = draw.choice([24, 0, numbers[0], draw.randint(-30, 100)])
        assert_agrees_with_solver(result := solve(numbers, target), numbers, target)
        statuses.add(result.status)
    assert statuses == {"verified", "no_answer"}


@pytest.mark.parametrize("strategy", SOLO_STRATEGIES)
def test_every_strategy_with_a_judge_that_approves_everything(strategy):
    overrides = {
        "reasoning.search.strategy": strategy,
        "reasoning.graded.items": ["This leads to the goal."],
        "reasoning.vital.items": ["Can the goal be reached?"],
        "answer.validation.items": ["Is this right?"],
    }
    with load("game24", model=ApprovingJudge(), runs=None, overrides=overrides) as tree:
        for numbers in ([1, 1, 4, 6], [3, 3, 8, 8], [1, 1, 1, 1], [1, 5, 5, 5], [4, 9, 10, 13], [2, 7, 7, 9]):
            assert_agrees_with_solver(result := tree(numbers), numbers, 24)
            assert result.usage.by_role["evaluate"].calls


def test_every_answer_of_an_exhaustive_search_is_right(solve):
    result = solve.using(overrides={"reasoning.search.stop": "exhaust"})("2 3 4 6")
    assert_agrees_with_solver(result, [2, 3, 4, 6], 24)


def test_fractions_are_exact(solve):
    assert solve("3 3 8 8").answer == "8 / (3 - 8 / 3)"


def test_a_spent_budget_does_not_claim_that_no_solution_exists(solve):
    result = solve.using(overrides={"reasoning.budget.nodes": 5})("1 1 1 1")
    assert (result.status, result.stopped_by) == ("no_answer", "nodes")
    assert "no solution" not in result.evidence


def test_a_line_that_a_check_cut_off_is_no_proof_that_none_exists(solve):
    result = solve.using(overrides={"reasoning.vital.items": [lambda thought: False]})("1 1 4 6")
    assert result.status == "no_answer"
    assert "no solution" not in result.evidence


def test_equal_states_are_one_node(solve):
    grown = Tree()
    solve.using(on_event=grown.apply)("2 2 4 6", target=1000)
    moves = [node.text for node in grown.root.children]
    assert ("4 + 6" in moves) != ("6 + 4" in moves)
    distinct = [node.state["left"] for node in grown.walk() if node.stage != "merged"]
    assert len(distinct) == len(set(distinct)) < len(grown.nodes)


def test_the_world_refuses_false_work(solve):
    world = program_of(solve).world.target
    state = world.start([1, 1, 4, 6], 24)
    for move in ("6 + 3", "4 * 4", "(6+3)*4/2", "4 * 6 = 24"):
        assert isinstance(world.step(state, move), Verdict)
    assert world.judge(world.step(state, "4 * 6")).kind == "open"  # The two ones are still unused.
    assert isinstance(world.step(world.step(state, "1 - 1"), "4 / 0"), Verdict)


@pytest.mark.parametrize(
    ("numbers", "cause"),
    [("", "from 1 to 12"), ("1 " * 13, "not 13"), ("1 2 x", "whole number"), (f"1 {10**10}", "at most")],
)
def test_bad_numbers_are_refused(solve, numbers, cause):
    with pytest.raises(InputError, match=cause):
        solve(numbers)


@pytest.mark.model
def test_on_a_real_model(small_model):
    with load("game24", model=str(small_model), runs=None) as tree:
        assert_agrees_with_solver(result := tree("2 3 4"), [2, 3, 4], 24)
    assert result.usage.tokens_evaluated
