import ast
import contextlib
import math
import subprocess
import sys
from pathlib import Path

import pytest
import sympy
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import tot_lang
from tot_lang.user_code.expressions import ExpressionError, parse, parse_equation, symbol, to_sympy, written

x, y = symbol("x"), symbol("y")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2x + 1", 2 * x + 1),
        ("0.1 + 1e-2", sympy.Rational(11, 100)),
        ("-x^2", -(x**2)),
        ("2^3^2", 512),
        ("2**-x", 2**-x),
        ("x/2/y", x / (2 * y)),
        ("3(x + 1)(x - 1)", sympy.Mul(3, x + 1, x - 1)),
        ("xy", x * y),
        ("x² − 2 × x⁻¹ ÷ 4", x**2 - 1 / (2 * x)),
        ("½x + √[y]", x / 2 + sympy.sqrt(y)),
        ("||x| - 1| + 2|y|", abs(abs(x) - 1) + 2 * abs(y)),
        ("sqrt(x^2)", abs(x)),
        ("2πe^x", 2 * sympy.pi * sympy.exp(x)),
        ("log2(8) + log10(100) + ln(e)", 6),
        ("ω x' + x''", symbol("omega") * symbol("xdot") + symbol("xddot")),
        ("v_0 xsin(y)", symbol("v_0") * x * sympy.sin(y)),
        ("E I S N", sympy.Mul(*map(symbol, "EISN"))),  # SymPy has objects of these names.
    ],
)
def test_maths_is_read_as_people_write_it(text, expected):
    assert to_sympy(parse(text)) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("9**9**9**9", "exponent may be at most 100"),
        ("((x^50)^50)^50", "nested ones multiplied"),
        ("(9^99)(9^99)", "must lie between"),
        ("exp(exp(exp(9)))", "must lie between"),
        ("1e999999999", "at most 100 digits"),
        ("9" * 101, "at most 100 digits"),
        ("(" * 200 + "x" + ")" * 200, "nested more than 20"),
        ("x^" * 200 + "x", "nested more than 20"),
        ("√" * 400 + "x", "nested more than 20"),
        ("x + " * 200 + "x", "the limit is 500"),
        ("1/0", "divides by zero"),
        ("1/(2 - 2)", "divides by zero"),
        ("0^-1", "no real value"),
        ("sqrt(-1)", "no real value"),
        ("__import__('os').getcwd()", "'_' is not allowed"),
        ("eval(x)", "'eval' is no known function"),
        ("factorial(99999)", "no known function"),
        ("x.__class__", "'.' is not allowed"),
        ("lambda: 1", "':' is not allowed"),
        ("9!", "'!' is not allowed"),
        ("x; y", "';' is not allowed"),
        ("x\0", "is not allowed"),
        ("٣", "is not allowed"),
        ("", "not the end"),
        ("(x", r"expected '\)'"),
        ("x = 1", "expected the end"),
        ("2 3", "a sign is missing"),
        ("1/2x", "how far the / reaches"),
        ("e^2x", r"how far the \^ reaches"),
        ("√2x", "how far the √ reaches"),
        ("log(x)", "no agreed base"),
    ],
)
def test_hostile_or_unclear_text_is_refused_with_its_cause(text, cause):
    with pytest.raises(ExpressionError, match=cause):
        parse(text)


def test_an_error_gives_the_column():
    with pytest.raises(ExpressionError, match="at column 9"):
        parse_equation("x + 1 = $")


def test_a_huge_exponent_that_only_simplifying_shows_is_refused():
    with pytest.raises(ExpressionError, match="at most 100"):
        to_sympy(parse("9^(x - x + 9^9)"))


def test_a_known_name_is_not_split_into_letters():
    assert parse("mass speed", ["mass", "speed"]).variables == {"mass", "speed"}


PIECES = [*"xe019.+-*/^()|=√²⁻½_' ", "**", "sqrt(", "ln(", "exp(", "tan(", "1e99", "pi", "log", "\n"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text(max_size=12))
def test_any_text_is_read_or_refused(text):
    with contextlib.suppress(ExpressionError):
        assert isinstance(to_sympy(parse(text)), sympy.Expr)


def _joined(parts):
    """Each is a text, and its value by Python's arithmetic at x = 1.7."""
    return st.one_of(
        st.builds(lambda a, b: (f"{a[0]} + {b[0]}", a[1] + b[1]), parts, parts),
        st.builds(lambda a, b: (f"{a[0]} - ({b[0]})", a[1] - b[1]), parts, parts),
        st.builds(lambda a, b: (f"({a[0]})({b[0]})", a[1] * b[1]), parts, parts),
        st.builds(lambda a, b: (f"({a[0]})/(1 + ({b[0]})²)", a[1] / (1 + b[1] ** 2)), parts, parts),
        parts.map(lambda a: (f"-({a[0]})^2", -(a[1] ** 2))),
        parts.map(lambda a: (f"2sin({a[0]})", 2 * math.sin(a[1]))),
        parts.map(lambda a: (f"ln(1 + |{a[0]}|)", math.log(1 + abs(a[1])))),
    )


LEAVES = st.sampled_from([("x", 1.7), ("3x", 5.1), ("2", 2), ("0.25", 0.25), ("e", math.e), ("pi", math.pi)])


@settings(max_examples=60)
@given(st.recursive(LEAVES, _joined, max_leaves=5))
def test_values_agree_with_python_and_survive_being_written(formula):
    text, value = formula
    assume(abs(value) < 1e6)
    expression = to_sympy(parse(text))
    for read in (expression, to_sympy(parse(written(expression)))):
        assert float(read.subs(x, 1.7)) == pytest.approx(value, abs=1e-9)


def test_parsing_does_not_load_sympy():
    code = "import sys, tot_lang.user_code.expressions as e; e.parse('2x'); sys.exit('sympy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_no_source_uses_a_sympy_reader_that_calls_eval():
    readers = {"sympify", "parse_expr", "lambdify", "eval"}
    for path in (Path(tot_lang.__file__).parent / "worlds").rglob("*.py"):
        calls = [node.func for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Call)]
        assert not readers & {getattr(call, "attr", getattr(call, "id", "")) for call in calls}, path
