from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tot_lang import Verdict
from tot_lang.tools.calculator import calculate

VALUES = {
    "0.1+0.2": "0.3",
    "10/3": "10/3",
    "1/3*3": "1",
    "1/8": "0.125",
    "2^-2": "0.25",
    "-3 − 4": "-7",
    "123456789012345678*1000": "123456789012345678000",
    "$1,200 x 3": "3600",
    "€1,250.50 + £1,000,000": "1001250.5",
    r"\$6 \div 4 × 2": "3",
    r"\frac{1}{2} \times 8": "4",
    "5 - 1 1/2": "3.5",
    "2½*2": "5",
    "20% of 80": "16",
    "80*(100% - 25%)": "60",
    "sqrt(16)": "4",
    "sqrt(2)": "1.41421356237",
}
REFUSED = {
    "9**9**9**9": "exponent",
    "2^((1e50+1e30)-1e50)": "digits",
    "1/0": "zero",
    "1/(0.1+0.2-0.3)": "zero",
    "sqrt(-1)": "no real value",
    "": "expected a number",
    "x+1": "'x' is no number",
    "2e": "letter",
    "3 million*2": "'million' is no number",
    "1,20+1": "','",
    "1 200": "a sign is missing",
    "10%3": "'%'",
    "80+25%": "percentage",
    r"3\frac{1}{2}": "unclear",
    "__import__('os')": "no number",
    "1+" * 10_000: "limit",
    "(" * 200 + "1" + ")" * 200: "nested",
}


@pytest.mark.parametrize("text", VALUES)
def test_it_reads_what_models_write(text):
    assert calculate(text) == VALUES[text]


@pytest.mark.parametrize("text", REFUSED, ids=lambda text: text[:24])
def test_it_refuses_with_the_cause(text):
    verdict = calculate(text)
    assert isinstance(verdict, Verdict) and not verdict and REFUSED[text] in verdict.reason


@settings(derandomize=True, deadline=None)
@given(*[st.integers(1, 10**9)] * 4)
def test_it_is_exact(a, b, c, d):
    assert Fraction(calculate(f"{a:,} - {b}.25 * {c} / {d}")) == a - (b + Fraction(1, 4)) * c / d


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*"0129+-*/^().,%$ x½|√e", "sqrt(", "ln(", "99", "1e90"])).map("".join))
def test_any_text_gets_a_number_or_a_reason(text):
    value = calculate(text)
    assert value.reason if isinstance(value, Verdict) else Fraction(value) is not None
