import json
import runpy
import sys
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.scripted import Scripted
from tot_lang import InputError, Verdict, load
from tot_lang.api.tree_of_thoughts import program_of

PROGRAM = program_of(load("word_problem", model="random"))
WORLD, read = PROGRAM.world.target, PROGRAM.prepare.target
BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "word_problem.py"
PENS = "Mia has 12 pens, gives 5 pens away and buys 3 pens. How many pens has she now?"


def after(problem, *moves):
    state = WORLD.start(**read(problem))
    for move in moves:
        state = WORLD.step(state, move)
        assert not isinstance(state, Verdict), state.reason
    return state


def finished(problem, *moves):
    state = after(problem, *moves, "Answer:")
    (result,) = WORLD.moves(state)
    return WORLD.step(state, result)


def solve(problem, weights, **options):
    """`weights` maps the prompt's ending to the weights of the options there. Elsewhere it answers."""

    def judge(prompt):
        said = (said for ending, said in weights.items() if prompt.rstrip().endswith(ending))
        return next(said, None if prompt.rstrip().endswith(":") else {"Answer:": 1})

    engine = Scripted(judge=judge)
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
        ("On the 2nd day a third friend paid 4 for each one, often 9", "4 9"),
        ("between one hundred and two hundred", "100 200"),
        ("from -5 to −2, pages 3-9, 10 - 4, a 6-pack, -$8", "-5 -2 3 9 10 4 6 -8"),
        ("1,2,3 and .5 of 20 m².7 more", "1 2 3 0.5 20 7"),
        ("5/0", "5 0"),
        ("On 12/25 he had 4. He lost 3 on 1/2, and by 1/5/2024 spent 2 on 3/4 cup", "4 3 2 3/4"),
    ],
)
def test_numbers_are_read_as_people_write_them(text, numbers):
    assert read(text)["stated"] == tuple(map(Fraction, numbers.split()))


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
        ("How many apples are there?", "needs two numbers to work with, and it holds 0"),
        ("Ann has 5 apples. How many?", "it holds 1"),
        (", ".join(map(str, range(1, 18))), "16 numbers, not 17"),
        ("Add 1 to " + "9" * 3000, "at most 15 digits"),
        ("1 apple. " * 500, "4,000 characters, not 4,500"),
    ],
    ids=["none", "one", "many", "digits", "long"],
)
def test_a_problem_beyond_the_limits_is_refused_before_any_call(problem, cause):
    engine = Scripted()
    with pytest.raises(InputError, match=cause):
        load("word_problem", model=engine, runs=None)(problem)
    assert not engine.queries


def test_arithmetic_is_exact():
    assert WORLD.answer(finished("0.1 and 0.2", "0.1 + 0.2")) == 0.3
    answer = WORLD.answer(finished("1 of 49", "1 / 49", "Next:", "(1/49) * 49"))
    assert (answer, type(answer)) == (1, int)


def test_results_are_negative_only_where_the_problem_suggests_it():
    assert "3 - 8" not in WORLD.moves(after("He has 3 pens and 8 cups."))
    assert "3 - 8" in WORLD.moves(after("The temperature is 3 and falls by 8."))


@pytest.mark.parametrize(
    ("question", "may_be_fraction"),
    [
        ("How many are left?", False),
        ("What is the ratio?", True),
        ("How many hours does it take?", True),
        ("How many pizzas does each get?", True),
        ("Half leave. How many stay?", True),
    ],
)
def test_a_count_of_things_is_whole(question, may_be_fraction):
    assert ("12 / 5" in WORLD.moves(after(f"There are 12, and then 5. {question}"))) == may_be_fraction


def test_a_number_can_be_used_again_but_a_step_cannot():
    moves = WORLD.moves(after("48 and 2", "48 * 2", "Next:"))
    assert "96 + 48" in moves
    assert not {"48 * 2", "2 * 48"} & set(moves)


@settings(max_examples=25)
@given(st.lists(st.integers(0, 10**15 - 1), min_size=2, max_size=16), st.randoms(use_true_random=False))
def test_every_line_ends_within_the_limits_on_the_right_value(numbers, draw):
    state, steps = after(", ".join(map(str, numbers))), 0
    while True:
        moves = WORLD.moves(state)
        assert 0 < len(moves) <= 200
        move, steps = draw.choice(moves), steps + 1
        left, sign, right = move.split()
        a, b = Fraction(left.strip("()")), Fraction(right.strip("()"))
        state = WORLD.step(state, move)
        assert state.result == (
            a + b if sign == "+" else a - b if sign == "-" else a * b if sign == "*" else a / b
        )
        if "Next:" not in WORLD.moves(state):
            break
        state = WORLD.step(state, "Next:")
    assert steps <= 8


def test_the_limit_on_moves_keeps_those_on_the_newest_result():
    state = after(", ".join(map(str, range(101, 117))), "101 + 102", "Next:")
    assert {f"203 + {number}" for number in range(103, 117)} <= set(WORLD.moves(state))


@pytest.mark.parametrize(
    ("problem", "doubted", "doubt", "sound"),
    [
        ("Al is 12 and Bo is 5. How much older is one?", "12 + 5", "ends in a subtraction", "12 - 5"),
        (
            "Al has 12 pens and 9 cups. He loses 4 cups and 5 pens. How many pens remain?",
            "12 - 4",
            "it leaves out 5",
            "12 - 5",
        ),
    ],
)
def test_a_doubt_costs_an_answer_nine_tenths_of_its_score(problem, doubted, doubt, sound):
    result, _ = solve(problem, {"Step:": {doubted: 9, sound: 1}})
    assert (result.path[0], "doubt" in result.evidence) == (sound, False)
    result, _ = solve(problem, {"Step:": {doubted: 11, sound: 1}})
    assert result.path[0] == doubted
    assert doubt in result.evidence


@pytest.mark.parametrize(
    ("problem", "move"),
    [
        ("Al has 12 and Bo has 4. How many times more has one?", "12 / 4"),
        ("On Monday he ran 3 miles, on Tuesday 4 and on Friday 8. How far by Monday and Friday?", "3 + 8"),
    ],
)
def test_sound_answers_are_not_doubted(problem, move):
    assert WORLD.judge(finished(problem, move)).score == 1


def test_the_model_picks_the_steps_and_the_answer_is_unverified():
    result, engine = solve(PENS, {"Step:": {"12 - 5": 1}, "= 7": {"Next:": 1}, "Next:": {"7 + 3": 1}})
    assert (result.answer, result.status) == (10, "unverified")
    assert result.evidence.startswith("12 - 5 = 7, 7 + 3 = 10;")
    assert engine.prompts()[-1].endswith(f"{PENS}\nStep: 12 - 5 = 7\nNext: 7 + 3 = 10\n")
    assert len(engine.queries) == 4  # No line that could not win was followed.


def test_both_orders_of_a_sum_pool_their_likelihood():
    assert solve(PENS, {"Step:": {"12 - 5": 4, "12 + 5": 3, "5 + 12": 3}})[0].answer == 17


def test_it_goes_back_when_the_first_line_ends_badly():
    result, _ = solve(PENS, {"Step:": {"12 + 3": 6, "12 - 5": 4}, "= 15": {"Next:": 1, "Answer:": 1}})
    assert (result.answer, result.stopped_by) == (7, "exhausted")


@pytest.mark.parametrize("strategy", ["best_first", "beam", "dfs", "mcts"])
def test_it_works_under_each_built_in_strategy(strategy):
    weights = {"Step:": {"12 - 5": 1}, "= 7": {"Next:": 1}, "12 - 5 = 7\nNext:": {"7 + 3": 1}}
    assert solve(PENS, weights, overrides={"reasoning.search.strategy": strategy})[0].answer == 10


def test_a_judge_that_approves_everything_verifies_nothing():
    approval = {"answer.validation.items": ["Is this right?"]}
    result, engine = solve(PENS, {"Step:": {"12 * 5": 1}, "Yes or no:": 1.0}, overrides=approval)
    assert engine.prompts("Is this right?")
    assert (result.answer, result.status) == (60, "unverified")


def test_the_benchmark_grades_each_method_and_goes_on_from_its_file(monkeypatch, capsys):
    rows = [{"problem": "Add 0 and 0.", "answer": answer} for answer in (0, 1)]
    Path("data.jsonl").write_text("\n".join(map(json.dumps, rows)))
    command = ["word_problem.py", "data.jsonl", "--model", "random", "--keep", "kept.jsonl"]
    monkeypatch.setattr(sys, "argv", command)
    for _ in range(2):
        benchmark = runpy.run_path(str(BENCHMARK), run_name="__main__")
        assert "| the tree | 1 (50.0%) | 9%–91% |" in capsys.readouterr().out
        assert len(Path("kept.jsonl").read_text().splitlines()) == 2 * len(benchmark["METHODS"])
    assert benchmark["as_equation"](["7 + 8", "Next:", "15 * 2", "Answer:", "30"]) == "(7 + 8) * 2 = 30"
    assert [benchmark["calculate"](text) for text in ("(7 + 8) * 2", "1 / 0", "2 ** 3", "(4")] == [
        30,
        *[None] * 3,
    ]


@pytest.mark.model
def test_a_real_model_solves_an_easy_problem(small_model):
    with load("word_problem", model=str(small_model), runs=None) as tree:
        result = tree("A shelf holds 19 jars. Omar takes 6 jars. How many jars remain?")
    assert (result.answer, result.status) == (13, "unverified")
