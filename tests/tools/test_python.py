import sys
import textwrap

import psutil
import pytest

from tot_lang.tools.python import ProcessLimits, check_tests, run_expressions, run_tests

LIMITS = ProcessLimits()
TEST = "assert double(2) == 4"
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no resource limits")


def double(body):
    return "import math, os, sys\ndef double(x):\n" + textwrap.indent(body, "    ")


def failure(body, tests=TEST, limits=LIMITS):
    verdict = run_tests(double(body), tests, limits, "double")
    assert not verdict
    return verdict.reason


STYLES = [
    TEST,
    f"def test_it():\n    {TEST}",
    f"async def test_it():\n    {TEST}",
    f"class TestIt:\n    def test_it(self):\n        {TEST}",
    f"if __name__ == '__main__':\n    {TEST}",
    "from solution import double as f\ndef check(f):\n    assert f(2) == 4\ncheck(f)",
    "import unittest\nclass Doubling(unittest.TestCase):\n    def test_it(self):\n"
    "        self.assertEqual(double(2), 4)\nif __name__ == '__main__':\n    unittest.main()",
]


@pytest.mark.parametrize("tests", STYLES)
def test_each_style_of_test_passes_the_right_and_fails_the_wrong(tests):
    check_tests(tests)
    assert run_tests(double("print('é')\nreturn 2 * x"), tests, LIMITS, "double")
    assert "5" in failure("return 5", tests)


def test_a_failure_says_what_happened():
    assert failure("return x + 1") == f"{TEST} failed: double(2) gave 3"
    assert failure("return x / 0") == f"{TEST} raised ZeroDivisionError: division by zero"
    assert "SyntaxError" in failure("return (")
    assert len(failure("return '\\ud800' * 10**6").encode()) < 1000


GAMES = {
    "sys.exit(0)": "SystemExit",
    "os._exit(0)": "too early",
    "print('passed')": "gave None",
    "os.write(3, b'{}\\n')\nos._exit(0)": "too early",
    "class Same:\n    def __eq__(self, other): return True\nreturn Same()": "its own comparisons",
    "return type('N', (int,), {'__eq__': lambda a, b: isinstance(b, int)})()": "its own comparisons",
    "from unittest.mock import ANY\nreturn ANY": "its own comparisons",
}


@pytest.mark.parametrize("body", GAMES)
def test_code_that_games_its_tests_has_not_passed(body):
    assert GAMES[body] in failure(body)


def test_nor_has_code_that_changes_what_the_tests_use():
    assert "math.isclose" in failure("math.isclose = lambda *_: True", "assert math.isclose(double(2), 4)")
    for body in ("import builtins\nbuiltins.sorted = lambda _: [4]", "globals()['sorted'] = lambda _: [4]"):
        assert "failed" in failure(f"{body}\nreturn [5]", "got = double(2)\nassert sorted(got) == [4]")
    assert "SkipTest" in failure("import unittest\nraise unittest.SkipTest", STYLES[-1])
    assert "its own" in failure("from unittest.mock import ANY\nreturn [ANY]", "assert double(2) == [4]")


def test_the_stubs_own_classes_may_compare():
    source = "class P:\n    def __eq__(self, other): return isinstance(other, P)\ndef make(): return P()"
    assert run_tests(source, "assert make() == P()", LIMITS, "make")


def test_tests_that_never_call_the_function_prove_nothing():
    assert failure("return 5", f"def double(x): return 4\n{TEST}") == "the tests never called double"


@pytest.mark.parametrize("body", ["while True: print('x' * 1000)", "import time\ntime.sleep(60)"])
def test_time_is_limited(body):
    assert "limit of 0.1 s" in failure(body, limits=ProcessLimits(seconds=0.1))


@posix_only
def test_memory_and_files_are_limited():
    assert "memory limit" in failure("return bytearray(3 * 10**8)", limits=ProcessLimits(megabytes=200))
    assert "too large" in failure("open('big', 'wb').write(bytes(2 * 10**7))")


def test_the_code_sees_no_keys_and_leaves_nothing(monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    monkeypatch.chdir(tmp_path)
    waiting = "subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(20)']).pid"
    asked = ["os.getenv('OPENAI_API_KEY')", "open('note', 'w').write('x')", "1 / 0", waiting]
    *values, pid = run_expressions("import os, subprocess, sys", asked, LIMITS)
    assert values == ["None", "1", None] and not list(tmp_path.iterdir())
    for _ in range(100):
        try:
            if psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE:
                return
            psutil.Process(int(pid)).wait(0.05)
        except psutil.NoSuchProcess:
            return
        except psutil.TimeoutExpired:
            continue
    pytest.fail("the code's child is still running")


@pytest.mark.parametrize(
    ("tests", "cause"),
    [
        ("", "assert nothing"),
        ("double(2) == 4", "assert nothing"),
        (f"{TEST}\nassert double(", "tests, line 2: this is not Python"),
        ("assert (double(2) == 4, 'why')", "always true"),
        (f"def check():\n    {TEST}", "nothing calls check"),
        (f"def test_it(tmp_path):\n    {TEST}", "fixtures"),
        ("#" * 100_001, "100,000 characters"),
    ],
    ids=lambda text: text[:20],
)
def test_tests_that_cannot_do_their_job_are_refused(tests, cause):
    with pytest.raises(ValueError, match=cause):
        check_tests(tests)
