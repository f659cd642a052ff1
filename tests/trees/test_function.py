from pathlib import Path

import pytest

from tests.scripted import Scripted, in_turn
from tot_lang import InputError, TotError, evaluate, load
from tot_lang.api.tree_of_thoughts import program_of
from tot_lang.cli.main import main

STUB = 'def is_even(n):\n    """Whether n is even."""\n'
TEST = "assert is_even(4)"
RIGHT, WRONG = "\n    return n % 2 == 0", "\n    return n % 2 == 1"
PROGRAM = program_of(load("function", model="random"))


def tree(write, branches=1, iterations=1):
    engine = write if isinstance(write, Scripted) else Scripted(write)
    overrides = {"reasoning.search.branches": branches, "reasoning.search.max_iterations": iterations}
    return load("function", model=engine, runs=None, allow_exec=True, overrides=overrides)


def solve(write, stub=STUB, tests=TEST, **search):
    with tree(write, **search) as function:
        return function(stub=stub, tests=tests)


def filled(stub, statement):
    parts = PROGRAM.prepare.target(stub, TEST, 2, 1000)
    return PROGRAM.callback.target(f"\n{parts['indent']}{statement}\n\n", parts["head"], parts["tail"])


def test_it_revises_from_the_failure():
    engine = Scripted(lambda prompt, seed: RIGHT if "is_even(4) gave False" in prompt else WRONG)
    result = solve(engine)
    assert (result.answer, result.status) == (STUB + RIGHT[1:] + "\n", "verified")
    assert "the given tests pass" in result.evidence and len(engine.queries) == 2


def test_a_function_that_exits_is_no_answer():
    result = solve(in_turn("\n    print('passed'); import os; os._exit(0)"))
    assert result.status == "no_answer" and "ended its process" in result.evidence


def test_of_those_that_pass_the_ones_that_do_the_same_win():
    bodies = ["\n    return True"] * 3 + ["\n    return n < 5", RIGHT, "\n    return not n & 1"]
    result = solve(in_turn(*bodies), branches=len(bodies))
    assert result.answer.endswith(("n % 2 == 0\n", "not n & 1\n"))


def test_an_eval_grades_by_the_hidden_tests_and_never_shows_them():
    engine = Scripted(in_turn(RIGHT))
    rows = [{"stub": STUB, "tests": TEST, "hidden_tests": f"assert is_even({n})"} for n in (78, 79)]
    with tree(engine) as function:
        assert [one.correct for one in evaluate(function, rows).problems] == [True, False]
    assert not engine.prompts("is_even(7")


@pytest.mark.parametrize(
    ("stub", "source"),
    [
        ("def f(x):", "def f(x):\n    return x\n"),
        ("def f(é) -> int: ...", "def f(é) -> int:\n    return x\n"),
        ("\ufeffdef f(x):\r\n\t'Doc.'\r\n\tpass\r\n", "def f(x):\n\t'Doc.'\n\treturn x\n"),
        ("  def f(x):\n    # Quickly.\n    pass", "def f(x):\n  # Quickly.\n  return x\n"),
        (
            "class A:\n    def f(self, x):\n        raise NotImplementedError\n\n    def g(self): return 1",
            "class A:\n    def f(self, x):\n        return x\n\n    def g(self): return 1\n",
        ),
    ],
)
def test_the_body_goes_in_the_placeholders_place(stub, source):
    assert filled(stub, "return x") == source


def test_only_a_missing_import_is_added():
    assert filled("def f(x):", "return math.sqrt(x)").startswith("import math\ndef f")
    assert filled("import math\ndef f(x):", "return math.sqrt(x)").count("import") == 1
    assert "import" not in filled("def f(deque):", "return deque.pop()")


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"stub": "import re\ndef f(:\n    pass"}, "stub, line 2: this is not Python"),
        ({"stub": "def f(x):\0"}, "stub.*not Python"),
        ({"stub": "def f(x):\n    return x"}, "found none"),
        ({"stub": "def f(x): ...\ndef g(x): ..."}, "found f, g"),
        ({"tests": "is_even(4)"}, "assert nothing"),
        ({"seconds": 0}, "seconds must be"),
    ],
)
def test_bad_input_is_refused_before_the_model_is_asked(inputs, cause):
    engine = Scripted()
    with tree(engine) as function, pytest.raises(InputError, match=cause):
        function(**{"stub": STUB, "tests": TEST} | inputs)
    assert not engine.queries


def test_nothing_runs_without_consent(tmp_path):
    stub = f"open({str(tmp_path / 'ran')!r}, 'w')\n{STUB}"
    with pytest.raises(TotError, match="--allow-exec"):
        load("function", model="random", runs=None)(stub=stub, tests=TEST)
    assert not Path(tmp_path / "ran").exists()


def test_a_stored_run_cannot_leave_out_the_need_for_consent(tmp_path, capsys):
    overrides = {"initial.executes": False, "reasoning.budget.nodes": 1}
    with load("function", model="random", runs=tmp_path / "runs", overrides=overrides) as function:
        function(stub=STUB, tests=TEST)
    (folder,) = (tmp_path / "runs").glob("*function*")
    assert main(["resume", str(folder)]) == 2
    assert "--allow-exec" in capsys.readouterr().err


@pytest.mark.parametrize(("padding", "waves"), [(0, 3), (2400, 1)])
def test_long_bodies_get_fewer_waves(padding, waves):
    engine = Scripted(lambda prompt, seed: f"\n    return None  # {seed}" + "." * padding)
    assert solve(engine, iterations=3).status == "no_answer"
    assert len(engine.prompts()) - len(engine.prompts("That is wrong")) == waves
