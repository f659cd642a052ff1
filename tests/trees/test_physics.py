import runpy
import sys
from pathlib import Path

import pytest

from tests.scripted import Scripted, write_tree
from tot_lang import InputError, Verdict, load
from tot_lang.worlds.physics import Physics, Rule, law, list_skills, procedure, registry

WORLD = Physics()
BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "algebra_and_physics.py"
CAR = "A 1000 kg car moves at 72 km/h. Find its kinetic energy in kJ."
OWN_SKILLS = """
from tot_lang.worlds.physics import Physics, Rule, law, procedure

drag = law(
    "air drag", "fluids", "force = coefficient density area speed^2/2",
    {"coefficient": "", "density": "kg/m^3", "area": "m^2", "speed": "m/s", "force": "N"},
    rules=[Rule(lambda speed: speed < 100, "air is compressible at this speed", advisory=True)],
)

@procedure("endless", "mechanics", {"mass": "kg", "speed": "m/s", "energy": "J"})
def endless(mass, speed):
    return 9**9**9**9

class Mine(Physics):
    timeout = 2
    skills = (drag, endless)
"""


def after(problem, *moves, **inputs):
    state = WORLD.start(problem, **inputs)
    for move in moves:
        state = WORLD.step(state, move)
        assert not isinstance(state, Verdict), (state.reason, move)
    return state


def preferring(*moves):
    """A model that gives these moves four times the weight of any other, and approves everything."""

    class Biased(Scripted):
        async def weigh(self, query):
            options = query.shape.options
            weights = {one: 4 if one in moves else 1 for one in options}
            self.judge = lambda prompt: 1.0 if "Yes" in options else weights
            return await super().weigh(query)

    return Biased()


def test_only_skills_and_arguments_of_the_right_units_are_offered():
    assert WORLD.moves(after(CAR)) == ["energy", "work", "heat", "torque"]
    offered = WORLD.moves(after(CAR, "energy"))
    assert "kinetic energy" in offered and not {"momentum", "Ohm's law"} & set(offered)
    chosen = after(CAR, "energy", "kinetic energy")
    assert WORLD.moves(chosen) == ["mass = 1000 kg, speed = 72 km/h"]
    assert not WORLD.step(chosen, "mass = 72 km/h, speed = 1000 kg").ok


def test_a_result_goes_into_the_next_skill():
    problem = "A force of 30 N pushes a 6 kg box from rest for 4 s."
    first = ["speed", "Newton's second law", "force = 30 N, mass = 6 kg", "constant acceleration"]
    state = after(problem, *first, "initial speed = 0 m/s, acceleration = 5 m/s^2, time = 4 s", "20 m/s")
    assert WORLD.judge(state).kind == "complete"
    assert "speed" not in WORLD.moves(after(problem, steps=1))


def test_a_value_that_was_left_out_is_a_doubt():
    problem = "A 2 kg ball moves at 3 m/s in a room at 290 K."
    state = after(problem, "momentum", "momentum", "mass = 2 kg, speed = 3 m/s", "6 kg m/s")
    assert "doubt: 290 K was not used" in WORLD.judge(state).reason


def test_a_hard_rule_rejects_the_move():
    state = after("A rod of 2 m moves at 1.5c.", "length", "length contraction")
    verdict = WORLD.step(state, "speed = 1.5c, rest length = 2 m")
    assert not verdict.ok and "speed of light" in verdict.reason


def test_an_advisory_rule_lowers_a_line_and_does_not_end_it():
    problem = "Find the momentum of 1 kg at 0.6c, in kg m/s."
    with load("physics", model=preferring("momentum"), runs=None) as tree:
        assert tree(problem).answer == "2.248e8 kg m/s"
        everything = tree.using(overrides={"reasoning.search.stop": "exhaust"})(problem, steps=1)
    assert everything.answers == ["2.248e8 kg m/s", "1.799e8 kg m/s"]


def test_nothing_is_verified_even_when_a_judge_approves_everything():
    judged = {"reasoning.vital.items": ["Is it right?"], "answer.validation.items": ["Is it right?"]}
    engine = preferring("Doppler effect when receding", "kinetic energy")
    with load("physics", model=engine, runs=None, overrides=judged) as tree:
        right, wrong = tree(CAR), tree("A 900 Hz horn comes at you at 34.3 m/s. What do you hear, in Hz?")
        impossible = tree("A wire has 3 Ω. What is its mass, in kg?")
    assert (right.answer, right.status) == ("200 kJ", "unverified")
    assert "kinetic energy (mass = 1000 kg, speed = 72 km/h) gives energy = 200000 J" in right.evidence
    assert (wrong.answer, wrong.status) == ("818.2 Hz", "unverified")
    assert impossible.status == "no_answer" and "no skill leads from 3 Ω" in impossible.evidence


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"problem": "Why is the sky blue?"}, "gives no quantity"),
        ({"problem": "A mass of 2,5 kg"}, "'2,5' is unclear"),
        ({"problem": "A mass of 10 000 kg"}, "'10 000' is unclear"),
        ({"problem": "A mass of 1e999 kg"}, "out of range"),
        ({"problem": "A rod of 2 m ± 3 s"}, "needs a unit like"),
        ({"problem": "Find `9**9**9**9`."}, "exponent may be at most"),
        ({"problem": "Find `__import__('os')`."}, "not allowed"),
        ({"problem": "1 m, " * 9}, "9 quantities and formulas, but the limit is 8"),
        ({"problem": "2 kg " + "x" * 2000}, "limit is 2,000"),
        ({"problem": CAR, "unit": "furlong"}, "'furlong' is not a known unit"),
        ({"problem": CAR, "steps": 4}, "from 1 to 3"),
    ],
)
def test_a_bad_problem_is_refused_with_its_cause(inputs, cause):
    with pytest.raises(InputError, match=cause):
        load("physics", model="random", runs=None)(**inputs)


@pytest.mark.parametrize(
    ("define", "cause"),
    [
        (lambda: law("a", "f", "x = t", {"x": "m", "t": "s"}), "one side is in m, the other in s"),
        (lambda: law("a", "f", "x = x + t", {"x": "m", "t": "s"}), "adds m to s"),
        (lambda: law("a", "f", "n = sin(x)", {"x": "m", "n": ""}), "sin needs a plain number"),
        (lambda: law("a", "f", "x = y", {"x": "m"}), "y must be both a slot and in the equation"),
        (lambda: law("a", "f", "x = 2", {"x": "cubits"}), "not a known unit"),
        (lambda: law("a", "f", "x = 2", {"x": ""}, rules=[Rule(lambda z: z, "")]), "no slot z"),
        (lambda: procedure("a", "f", {"x": "m"})(lambda x: x), "one more for its result"),
    ],
)
def test_a_faulty_skill_is_refused_where_it_is_defined(define, cause):
    with pytest.raises(ValueError, match=f"the skill 'a'.*{cause}"):
        define()


def test_a_user_adds_skills_and_one_that_hangs_costs_only_its_branch():
    checks = write_tree(checks=OWN_SKILLS).resolve() / "checks.py"
    events, engine = [], preferring("endless", "kinetic energy", "air drag")
    overrides = {"reasoning.world": f"{checks}:Mine", "reasoning.search.stop": "exhaust"}
    with load("physics", model=engine, runs=None, overrides=overrides, on_event=events.append) as tree:
        drag = tree("Find the drag on 2 m^2 at 200 m/s, for 1.2 kg/m^3 and a factor of 0.5, in kN.", steps=1)
        car = tree(CAR, steps=1)
    assert drag.answer == "24 kN" and "doubt: air is compressible" in drag.evidence
    assert car.answer == "200 kJ"
    assert any("step timed out after 2 s" in str(getattr(event, "reason", "")) for event in events)


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(target):
        (tmp_path / "drag_skills.py").write_text(OWN_SKILLS)
        (info := tmp_path / "drag_skills-1.dist-info").mkdir()
        (info / "METADATA").write_text("Name: drag_skills\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[tot_lang.skills]\nmine = drag_skills:{target}\n")
        monkeypatch.syspath_prepend(tmp_path)
        registry._installed.cache_clear()

    yield install
    registry._installed.cache_clear()
    sys.modules.pop("drag_skills", None)


def test_an_installed_package_adds_a_skill(install):
    install("drag")
    assert ("fluids", "air drag", "force = coefficient density area speed^2/2") in list_skills()


@pytest.mark.parametrize(("target", "cause"), [("missing", "cannot be loaded"), ("Mine", "must be a skill")])
def test_a_broken_package_is_named(install, target, cause):
    install(target)
    with pytest.raises(InputError, match=f"the entry point 'mine'.*{cause}"):
        list_skills()


@pytest.mark.parametrize(
    ("row", "right", "wrong"),
    [
        ({"equation": "", "answer": "x = -1 or x = 1/2"}, "x = 0.5, x = -1.", "x = 1/2"),
        ({"equation": "", "answer": "all real numbers except 2"}, "All real numbers except 2", "x = 2"),
        ({"equation": "", "answer": "x = -7 or x = 7"}, "x = ±7", "x = 7"),
        ({"equation": "", "answer": "no solution"}, "No solutions", None),
        ({"problem": "", "answer": "135 km/h"}, "v = 37.5 m/s", "135 m/s"),
        ({"problem": "", "answer": "6.00 ± 0.50 m"}, "6 ± 0.5 m", "6 m"),
        ({"problem": "`", "answer": "t = (-u + v)/a"}, "v/a - u/a", "t = (u - v)/a"),
    ],
)
def test_the_benchmark_grades_by_value(row, right, wrong):
    is_right = runpy.run_path(str(BENCHMARK))["is_right"]
    assert is_right(row, right) and not is_right(row, wrong)


def test_the_benchmark_runs(monkeypatch, capsys):
    flags = ["algebra", "--tuning", "--limit", "1", "--model", "random", "--methods", "tree", "plain"]
    monkeypatch.setattr(sys, "argv", ["benchmark", *flags])
    runpy.run_path(str(BENCHMARK), run_name="__main__")
    printed = capsys.readouterr().out
    assert "| the tree | 1 | 1 | 0 |" in printed and "greedy working | 0 | 0 | 0 |" in printed


@pytest.mark.model
def test_a_real_model_picks_the_skill(small_model):
    with load("physics", model=str(small_model), runs=None) as tree:
        result = tree("A 4 kg ball moves at 3 m/s. What is its kinetic energy?")
    assert (result.answer, result.status) == ("18 J", "unverified")
