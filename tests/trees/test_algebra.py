import json
import math
import random
from fractions import Fraction
from pathlib import Path

import pytest

from tests.scripted import Scripted, in_turn
from tot_lang import InputError, Verdict, load
from tot_lang.worlds.algebra import Algebra, WrittenAlgebra
from tot_lang.worlds.algebra.solutions import solutions

WORLD = Algebra()
PROBLEMS = Path(__file__).parents[2] / "benchmarks" / "problems"
WRITTEN = {"reasoning.world": "tot_lang.worlds.algebra:WrittenAlgebra"}
GRID = [Fraction(n, 4) for n in range(-48, 49)]


def solved(equation):
    """The answer after the fewest operations. None of those offered on the way may be illegal."""
    states = [WORLD.start(equation)]
    for state in states:
        if (outcome := WORLD.judge(state)).kind == "complete":
            assert outcome.proved
            return WORLD.answer(state)
        children = [WORLD.step(state, move) for move in WORLD.moves(state)]
        assert not any(isinstance(child, Verdict) for child in children), (state, children)
        states += [child for child in children if child not in states]
        assert len(states) < 200
    return None


@pytest.mark.parametrize(
    ("equation", "answer"),
    [
        ("0.1x + 0.2 = 0.3", "x = 1"),
        ("3 = t", "t = 3"),
        ("x + 1 = x", "no solution"),
        ("2(x + 1) = 2x + 2", "all real numbers"),
        ("x/x = 1", "all real numbers except 0"),
        ("x^2/x = 0", "no solution"),
        ("x^2 = x", "x = 0 or x = 1"),
        ("x^2 = 2", "x = -sqrt(2) or x = sqrt(2)"),
        ("x^2 = -4", "no solution"),
        ("x^3 = -8", "x = -2"),
        ("x^5 - x - 1 = 0", "x = 1.16730397826…"),
        ("sqrt(x) = -1", "no solution"),
        ("sqrt(x + 6) = x", "x = 3"),
        ("sqrt(x)^2 = x", "x ≥ 0"),
        ("|x| = -x", "x ≤ 0"),
        ("|x - 1| + |x + 1| = 2", "-1 ≤ x ≤ 1"),
        ("ln(x^2) = 0", "x = -1 or x = 1"),
        ("2ln(x) = 0", "x = 1"),
        ("log10(x) + log10(x - 3) = 1", "x = 5"),
        ("2^x = 5", "x = ln(5)/ln(2)"),
        ("4^x - 3*2^x + 2 = 0", "x = 0 or x = 1"),
        ("e^x = 0", "no solution"),
        ("x^2 = 9 if x > 0", "x = 3"),
        ("e^x = 2e - 1", "x = ln(2*e - 1)"),
        ("e^{x} = 1", "x = 0"),
        ("|2*|x| - 1| = 3", "x = -2 or x = 2"),
        ("|x|x + |x| = 2", "x = 1"),
        ("1/(|x| + x) = 1", "x = 1/2"),
        ("sqrt(|x| + x - 1) = 1", "x = 1"),
        ("ln(|x| - x) = 0", "x = -1/2"),
    ],
)
def test_equations_with_known_solutions(equation, answer):
    assert solved(equation) == answer


def drawn(draw, depth):
    """A random expression, as text and as a function that owes nothing to the parser or to SymPy."""
    if depth == 0:
        a, b = draw.choice([-2, -1, 1, 2]), draw.randint(-4, 4)
        return f"({a}x + {b})", lambda x: a * x + b
    (one, f), (other, g) = drawn(draw, depth - 1), drawn(draw, draw.randrange(depth))
    return draw.choice(
        [
            (f"({one} + {other})", lambda x: f(x) + g(x)),
            (f"({one}*{other})", lambda x: f(x) * g(x)),
            (f"({one}/{other})", lambda x: f(x) / g(x)),
            (f"abs({one})", lambda x: abs(f(x))),
            (f"sqrt({one})", lambda x: math.sqrt(f(x))),
        ]
    )


def holds(left, right, x, tolerance):
    try:
        return abs(left(x) - right(x)) <= tolerance
    except (ValueError, ZeroDivisionError):
        return False


def crossings(left, right):
    """The roots that bisection finds between the points of the grid."""
    for low in GRID:
        high = low + Fraction(1, 4)
        try:
            if (left(low) - right(low)) * (left(high) - right(high)) >= -1e-12:
                continue
            low, high = float(low), float(high)
            for _ in range(40):
                middle = 0.49 * low + 0.51 * high
                same = (left(middle) > right(middle)) == (left(low) > right(low))
                low, high = (middle, high) if same else (low, middle)
        except (ValueError, ZeroDivisionError):
            continue
        if holds(left, right, low, 1e-7):
            yield low


@pytest.mark.parametrize("seed", range(30))
def test_solution_sets_agree_with_plain_arithmetic(seed):
    draw = random.Random(seed)
    (one, left), (other, right) = drawn(draw, draw.randint(1, 2)), drawn(draw, draw.randint(0, 1))
    found = solutions(f"{one} = {other}", "x")
    points = list(map(float, found.points))
    for x in GRID:
        place = sum((x > point + 1e-12) + (x >= point - 1e-12) for point in points)
        assert found.holds[place] == holds(left, right, x, 1e-12), (one, other, x)
    for root in crossings(left, right):
        assert any(abs(root - point) < 1e-6 for point in points), (one, other, root)
    for point, is_root in zip(points, found.holds[1::2], strict=True):
        assert not is_root or any(holds(left, right, point + off, 1e-5) for off in (0, -1e-13, 1e-13))


@pytest.mark.parametrize(
    ("equation", "line", "reason"),
    [
        ("2x + 1 = 7", "2x = 8", "loses the solution x = 3"),
        ("x^2 = 3x", "x = 3", "loses the solution x = 0"),
        ("x^2 = 4", "x = 2", "loses the solution x = -2"),
        ("sqrt(x + 2) = x", "x + 2 = x^2", "false solution x = -1"),
        ("x/(x - 1) = 1/(x - 1)", "x = 1", "false solution x = 1"),
        ("x/x = 1", "0 = 0", "false solution x = 0"),
        ("ln(x^2) = 0", "2ln(x) = 0", "loses the solution x = -1"),
        ("3x = 1", "x = 0." + "3" * 60, "false solution"),
        ("x^2 = 2 if x > 0", "x = 1.4142135623730950488016887242096980785696718753769", "false solution"),
        ("x = x + 0", "no solution", "loses the solution"),
        ("2x = 6", "y = 3", "y is not the unknown"),
        ("2x = 6", "x = 9**9**9**9", "exponent may be at most"),
        ("2x = 6", "x = __import__('os')", "not allowed"),
        ("2x = 6", "2^x = x + 5", "cannot be checked"),
    ],
)
def test_a_line_that_changes_the_solutions_is_refused_with_a_witness(equation, line, reason):
    world = WrittenAlgebra()
    verdict = world.step(world.start(equation), f"simplify: {line}")
    assert isinstance(verdict, Verdict) and not verdict.ok
    assert reason in verdict.reason


@pytest.mark.parametrize(
    ("equation", "cause"),
    [
        ("x + y = 1", "exactly one unknown, but it has x, y"),
        ("1 = 2", "it has none"),
        ("2x + 1", "expected '='"),
        ("e^x = 2e-1", r"2e-1 is unclear: write 2\*10\^\(-1\) for a number, or 2\*e for"),
        ("x = 3e+2", "is unclear"),
        ("2E-1 = E", "is unclear"),
        ("x^2 = 4 if x > 2e2", "is unclear"),
        ("|2|x| - 1| = 3", "unclear which bars pair up"),
        ("|2|-x| - 1| = 3", "unclear which bars pair up"),
        ("[x] = 2", "no whole or fractional part"),
        ("x = 2³√8", "a root's index"),
        ("x2 = 4", r"write x\^2"),
        ("sin(x) = 0", "algebra has no sin"),
        ("x^x = 4", "needs a positive number as its base"),
        ("x^(1/3) = 2", "must be a whole number"),
        ("x = 9**9**9**9", "at most 100"),
        ("x = 1 or " * 60 + "x = 1", "the limit is 500"),
    ],
)
def test_a_bad_equation_is_refused_with_its_cause(equation, cause):
    with pytest.raises(InputError, match=cause):
        load("algebra", model="random", runs=None)(equation)


def test_the_tree_verifies_what_it_can_and_says_what_it_cannot():
    rows = list(map(json.loads, (PROBLEMS / "algebra_tuning.jsonl").read_text().splitlines()))
    with load("algebra", model="random", runs=None, max_concurrent=1) as tree:
        results, beyond = tree.map([row["equation"] for row in rows]), tree("e^x = x + 2")
    assert [(one.status, one.answer) for one in results] == [("verified", row["answer"]) for row in rows]
    assert results[0].evidence.startswith("4x + 7 = 31 ⇔ 4x = 24 ⇔ x = 6; ")
    assert "substitution confirms 6, and there is no other" in results[0].evidence
    assert beyond.status == "no_answer" and "no step can be checked" in beyond.evidence


def test_a_judge_that_approves_everything_cannot_pass_a_wrong_line():
    wrong = ["divide by x: x = 3", "guess: x = 4", "give up: no solution", "cancel: 0 = 0"]
    judged = {"reasoning.vital.items": ["Is it right?"], "answer.validation.items": ["Is it right?"]}
    engine = Scripted(in_turn(*wrong), lambda prompt: 1.0)
    overrides = WRITTEN | judged | {"reasoning.budget.nodes": 8}
    with load("algebra", model=engine, runs=None, overrides=overrides) as tree:
        refuted = tree("x^2 = 3x")
        engine.write = in_turn(*wrong, "factor: x = 3 or x = 0")
        accepted = tree("x^2 = 3x")
    assert refuted.status == "no_answer" and "loses the solution x = 0" in refuted.evidence
    assert (accepted.status, accepted.answer) == ("verified", "x = 0 or x = 3")


def test_a_slow_check_is_killed_and_the_search_goes_on():
    Path("hasty.py").write_text(
        "from tot_lang.worlds.algebra import WrittenAlgebra\nclass Hasty(WrittenAlgebra):\n    timeout = 2\n"
    )
    slow = "expand: " + "*".join(f"(x^{99 - n} + {n + 2}x + 7)^1" for n in range(12)) + " = sqrt(x + 5)^97"
    events, engine = [], Scripted(in_turn(slow, "halve: x = 3"))
    overrides = {"reasoning.world": f"{Path('hasty.py').resolve()}:Hasty", "reasoning.search.branches": 1}
    with load("algebra", model=engine, runs=None, overrides=overrides, on_event=events.append) as tree:
        result = tree("2x = 6")
    assert (result.status, result.answer) == ("verified", "x = 3")
    assert any("step timed out after 2 s" in str(getattr(event, "reason", "")) for event in events)


@pytest.mark.model
def test_a_real_model_solves_an_equation(small_model):
    with load("algebra", model=str(small_model), runs=None) as tree:
        result = tree("5x - 2 = 3x + 8")
    assert (result.status, result.answer) == ("verified", "x = 5")
    assert result.usage.tokens_evaluated > 0
