import json
import runpy
import sys
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.scripted import Scripted
from tot_lang import InputError, Verdict, load
from tot_lang.api.tree_of_thoughts import program_of

WORLD = program_of(load("word_problem", model="random")).world.target
BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "word_problem.py"
PENS = "Mia has 12 pens, gives 5 away and buys 3. How many pens has she now?"


def after(problem, *moves):
    state = WORLD.start(problem)
    for move in ("a plan", *moves):
        state = WORLD.step(state, move)
        assert not isinstance(state, Verdict), state.reason
    return state


def solve(problem, weights, **options):
    """`weights` maps the prompt's ending to the weights of the options there."""

    def judge(prompt):
        return next((said for ending, said in weights.items() if prompt.rstrip().endswith(ending)), None)

    engine = Scripted(lambda prompt, seed: "a plan", judge)
    return load("word_problem", model=engine, runs=None, **options)(problem), engine


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("It costs $1,200.50, or $ 3.", "1200.5 3"),
        ("3/4 cup, 2 1/2 cups, 1½ cups and ¼ cup", "3/4 5/2 3/2 1/4"),
        ("25% off, then 7.5 percent, then ten per cent", "0.25 0.075 0.1"),
        ("Twenty-one, sixteen, sixty six and ninety", "21 16 66 90"),
        ("one hundred and five; two thousand three hundred; a million; 1.5 billion", "105 2300 1e6 1.5e9"),
        ("twice as many, then it triples", "2 3"),
        ("half of them, two-thirds, a quarter of it, two and a half hours", "1/2 2/3 1/4 5/2"),
        ("a dozen, half a dozen, 3 dozen, two dozen", "12 6 36 24"),
        ("He has 7 and half of them are in 3 half-litre jars", "7 1/2 3 1/2"),
        ("three quarters and two dimes", "3 2"),
        ("On the 2nd day a third friend paid 4 for each one, often", "4"),
        ("from -5 to −2, pages 3-9, 10 - 4, a 6-pack, -$8", "-5 -2 3 9 10 4 6 -8"),
        ("1,2,3 and .5 of 20 m².7 more", "1 2 3 0.5 20 7"),
        ("5/0", "5 0"),
    ],
)
def test_numbers_are_read_as_people_write_them(text, numbers):
    assert WORLD.start(text).stated == tuple(map(Fraction, numbers.split()))


@pytest.mark.parametrize(
    ("problem", "move"),
    [
        ("He earns 12 an hour and works 50 minutes.", "50 / 60"),
        ("Half of 48 leave.", "48 / 2"),
        ("A coat of $80 is 25% off.", "1 - 0.25"),
        ("9 of 12 pass. What percentage is that?", "9 * 100"),
        ("A square has sides of 7.", "7 * 7"),
    ],
)
def test_implied_numbers_can_be_used(problem, move):
    assert move in WORLD.moves(after(problem))


def test_a_number_must_be_stated_or_implied():
    assert not WORLD.step(after("He works 50 minutes and 12 more minutes."), "50 / 60")


@pytest.mark.parametrize(
    ("problem", "cause"),
    [
        ("How many apples are there?", "holds no number"),
        (" ".join(map(str, range(1, 18))).replace(" ", ", "), "16 numbers, not 17"),
        ("Add 1 to " + "9" * 3000, "at most 15 digits"),
        ("1 apple. " * 500, "4,000 characters, not 4,500"),
    ],
    ids=["none", "many", "digits", "long"],
)
def test_a_problem_beyond_the_limits_is_refused_before_any_call(problem, cause):
    engine = Scripted()
    with pytest.raises(InputError, match=cause):
        load("word_problem", model=engine, runs=None)(problem)
    assert not engine.queries


def test_arithmetic_is_exact():
    assert WORLD.answer(after("0.1 and 0.2", "0.1 + 0.2", "Answer: 0.3")) == 0.3
    answer = WORLD.answer(after("1 of 49", "1 / 49", "Next:", "(1/49) * 49", "Answer: 1"))
    assert (answer, type(answer)) == (1, int)


def test_results_are_negative_only_where_the_problem_suggests_it():
    assert "3 - 8" not in WORLD.moves(after("He has 3 pens and 8 cups."))
    assert "3 - 8" in WORLD.moves(after("The temperature is 3 and falls by 8."))


def test_a_number_can_be_used_again_but_a_step_cannot():
    moves = WORLD.moves(after("48 and 2", "48 * 2", "Next:"))
    assert "96 + 48" in moves
    assert not {"48 * 2", "2 * 48"} & set(moves)


@given(st.lists(st.integers(0, 10**15 - 1), min_size=1, max_size=16), st.randoms(use_true_random=False))
def test_every_line_ends_within_the_limits_on_the_right_value(numbers, draw):
    state, steps = after(", ".join(map(str, numbers))), 0
    while True:
        moves = WORLD.moves(state)
        assert 0 < len(moves) <= 200
        move, steps = draw.choice(moves), steps + 1
        left, sign, right = move.split()
        a, b = Fraction(left.strip("()")), Fraction(right.strip("()"))
        state = WORLD.step(state, move)
        assert state.result == (a + b if sign == "+" else a - b if sign == "-" else a * b if sign == "*" else a / b)
        if "Next:" not in WORLD.moves(state):
            break
        state = WORLD.step(state, "Next:")
    assert steps <= 8


def test_the_limit_on_moves_keeps_those_on_the_newest_result():
    state = after(", ".join(map(str, range(101, 117))), "101 + 102", "Next:")
    assert {f"203 + {number}" for number in range(103, 117)} <= set(WORLD.moves(state))


def test_the_model_picks_the_steps_and_the_answer_is_unverified():
    weights = {"Step:": {"12 - 5": 1}, "= 7": {"Next:": 1}, "Next:": {"7 + 3": 1}, "= 10": {"Answer: 10": 1}}
    result, engine = solve(PENS, weights)
    assert (result.answer, result.status) == (10, "unverified")
    assert result.evidence.startswith("12 - 5 = 7, 7 + 3 = 10;")
    assert engine.prompts()[-1].endswith(f"{PENS}\nPlan: a plan\nStep: 12 - 5 = 7\nNext: 7 + 3 = 10\n")
    assert len(engine.queries) == 5  # No line that could not win was followed.


def test_both_orders_of_a_sum_pool_their_likelihood():
    weights = {
        "Step:": {"12 - 5": 4, "12 + 5": 3, "5 + 12": 3},
        "= 7": {"Answer: 7": 1},
        "= 17": {"Answer: 17": 1},
    }
    assert solve(PENS, weights)[0].answer == 17


def test_it_goes_back_when_the_first_line_ends_badly():
    weights = {
        "Step:": {"12 + 3": 6, "12 - 5": 4},
        "= 15": {"Next:": 9, "Answer: 15": 1},
        "= 7": {"Answer: 7": 1},
    }
    result, _ = solve(PENS, weights)
    assert (result.answer, result.stopped_by) == (7, "exhausted")
    assert 15 in result.answers


@pytest.mark.parametrize(("question", "answer"), [("How many are left?", 7), ("What is the ratio?", 2.4)])
def test_a_fractional_count_is_doubted(question, answer):
    weights = {"Step:": {"12 / 5": 6, "12 - 5": 4}, "= 2.4": {"Answer: 2.4": 1}, "= 7": {"Answer: 7": 1}}
    assert solve(f"There are 12, and then 5. {question}", weights)[0].answer == answer


def test_the_benchmark_grades_each_method_and_goes_on_from_its_file(monkeypatch, capsys):
    Path("data.jsonl").write_text(json.dumps({"problem": "Add 0 and 0.", "answer": 0}))
    command = ["word_problem.py", "data.jsonl", "--model", "random", "--keep", "kept.jsonl"]
    monkeypatch.setattr(sys, "argv", command)
    for _ in range(2):
        benchmark = runpy.run_path(str(BENCHMARK), run_name="__main__")
        assert "| the tree | 1 (100.0%) | 21%–100% |" in capsys.readouterr().out
    assert len(Path("kept.jsonl").read_text().splitlines()) == 3
    thoughts = ["a plan", "7 + 8", "Next:", "15 * 2", "Answer: 30"]
    assert benchmark["as_equation"](thoughts) == "(7 + 8) * 2 = 30"


@pytest.mark.model
def test_a_real_model_solves_an_easy_problem(small_model):
    with load("word_problem", model=str(small_model), runs=None) as tree:
        result = tree("A shelf holds 19 jars. Omar takes 6 jars. How many jars remain?")
    assert (result.answer, result.status) == (13, "unverified")
