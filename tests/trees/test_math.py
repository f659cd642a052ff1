import re

import pytest

from tests.scripted import Scripted
from tot_lang import InputError, load
from tot_lang.api.tree_of_thoughts import program_of
from tot_lang.tools.calculator import calculate


def solve(*openings, problem="What is the total?"):
    """Each line opens with the next of these, and its conclusion is the calculator's last result."""
    waiting = list(openings)

    def write(prompt, seed):
        reply = prompt.rpartition("[assistant]\n")[2]
        if not reply:
            return waiting.pop(0) if waiting[1:] else waiting[0]
        return re.findall(r"=([^=]*)>>", reply)[-1] if reply.endswith("The answer is") else " in all."

    with load("math", model=Scripted(write), runs=None) as math:
        return math(problem)


def test_the_calculator_has_the_last_word_but_proves_nothing():
    result = solve("It is <<$1,234 x 56=7>>7")
    assert (result.answer, type(result.answer), result.status) == (69104, int, "unverified")


def test_the_commonest_number_wins_and_a_refused_line_has_no_vote():
    result = solve("<<1/0=", "<<3+4=", "<<9**9**9**9=", "<<5/2=", "<<1.25*2=", "<<2+1/2=")
    assert result.answer == 2.5 and 0.5 < result.confidence < 1


def test_an_empty_problem_is_refused():
    with pytest.raises(InputError, match="empty"):
        solve(problem=" \n")


def test_the_examples_are_worked_right():
    for example in program_of(load("math", model="random")).examples:
        sums = re.findall(r"<<(.*?)=(.*?)>>", example.thoughts[0])
        assert [calculate(expression) for expression, _ in sums] == [value for _, value in sums]
        assert sums[-1][1] == example.answer
