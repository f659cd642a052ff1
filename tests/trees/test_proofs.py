"""What the shipped trees call proved, against oracles that share no code with their worlds.

Others are in test_game24, test_letter_count, test_evidence, test_chess_search and test_debug_proofs.
"""

import math
import operator
import random
from itertools import product

import pytest

from tests.trees.test_algebra import GRID, drawn, holds
from tests.trees.test_chess_search import forces_mate, sparse_boards
from tot_lang import Verdict, load
from tot_lang.user_code.expressions import ExpressionError, parse, symbol, to_sympy
from tot_lang.worlds.algebra import Algebra, WrittenAlgebra

SIGNS = {"=": operator.eq, "<": operator.lt, "≤": operator.le, ">": operator.gt, "≥": operator.ge}


def admits(answer, x):
    """Whether an answer, read as a person would, has x among its solutions."""

    def value(text):
        number = x if text == "x" else text[:-1] if text.endswith("…") else to_sympy(parse(text))
        return round(float(number), 9)

    if answer.startswith("all real numbers"):
        return value("x") not in map(value, filter(None, answer.partition(" except ")[2].split(", ")))
    for stretch in [] if answer == "no solution" else answer.split(" or "):
        for sign in SIGNS:
            stretch = stretch.replace(f" {sign} ", f";{sign};")
        parts = stretch.split(";")
        if all(
            SIGNS[parts[at]](value(parts[at - 1]), value(parts[at + 1])) for at in range(1, len(parts), 2)
        ):
            return True
    return False


def test_an_algebra_answer_holds_exactly_where_plain_arithmetic_says():
    draw, world, answers = random.Random(1), Algebra(), []
    for _ in range(16):
        (one, left), (other, right) = drawn(draw, 1), drawn(draw, 0)
        state = world.start(f"{one} = {other}")
        for _ in range(15):
            if (outcome := world.judge(state)).kind != "open" or not world.moves(state):
                break
            state = world.step(state, draw.choice(world.moves(state)))
        if outcome.proved:
            answers.append(answer := world.answer(state))
            assert [admits(answer, x) for x in GRID] == [holds(left, right, x, 1e-12) for x in GRID], state
    assert len(answers) > 10 and "no solution" in answers


def test_a_written_line_is_proved_only_if_it_has_the_roots_that_the_equation_was_made_from():
    draw, world, verdicts = random.Random(0), WrittenAlgebra(), set()
    for _ in range(60):
        roots, pole = draw.choices(range(3), k=2), draw.randrange(4)
        claimed = set(draw.sample(range(3), draw.randint(0, 2)))
        state = world.start(f"(x - {roots[0]})(x - {roots[1]})/(x - {pole}) = 0")
        state = world.step(state, "guess: " + (" or ".join(f"x = {one}" for one in claimed) or "no solution"))
        is_proved = not isinstance(state, Verdict) and world.judge(state).proved
        assert is_proved == (claimed == set(roots) - {pole})
        verdicts.add(is_proved)
    assert verdicts == {True, False}


def as_people_write(draw, depth):
    """A sum with bars and with products that have no sign, and its value at x = -0.7."""
    terms = []
    for _ in range(draw.randint(1, 2)):
        count = draw.randint(2, 3)
        text, value = draw.choice([("", 1), (str(count), count)])
        factors = [("x", -0.7), ("e", math.e), ("", 1)]
        if depth:
            inner, worth = as_people_write(draw, depth - 1)
            factors += [(f"|{inner}|", abs(worth))] * 2 + [(f"({inner})", worth)]
        factor, worth = draw.choice(factors)
        terms.append((text + factor or "1", value * worth))
    sign = draw.choice(["+", "-", " + ", " - "])
    rest = sum(value for _, value in terms[1:])
    return sign.join(text for text, _ in terms), terms[0][1] + (rest if "+" in sign else -rest)


def test_an_equation_is_read_as_it_was_meant_or_refused():
    draw, world, read = random.Random(0), Algebra(), 0
    for _ in range(600):
        text, value = as_people_write(draw, 2)
        try:
            world.start(f"x = {text}")
        except ExpressionError as error:
            assert "unclear" in str(error)
            continue
        read += 1
        assert float(to_sympy(parse(text)).subs(symbol("x"), -0.7)) == pytest.approx(value), text
    assert 400 < read < 600


def test_evidence_agrees_with_counting_a_population():
    draw, statuses = random.Random(0), set()
    with load("evidence", runs=None) as weigh:
        for _ in range(40):
            patterns = list(product([True, False], repeat=draw.randint(1, 3)))
            ill, well = draw.choices(patterns, k=20), draw.choices(patterns, k=80)
            seen = draw.choice(ill + well)
            rates = [[sum(test) / len(group) for test in zip(*group, strict=True)] for group in (ill, well)]
            joint = {
                "joint_sensitivity": ill.count(seen) / 20,
                "joint_false_positive_rate": well.count(seen) / 80,
            }
            given = dict(draw.sample(sorted(joint.items()), draw.randint(0, 2)))
            result = weigh(0.2, *rates, results=["+" if one else "-" for one in seen], **given)
            truth = ill.count(seen) / (ill + well).count(seen)
            assert result.answer["low"] <= truth <= result.answer["high"]
            assert (result.status == "verified") == (result.answer["low"] == result.answer["high"])
            assert result.status == "verified" or len(given) < 2
            statuses.add(result.status)
    assert statuses == {"verified", "underdetermined"}


def test_a_verified_chess_move_mates_as_soon_as_it_says():
    statuses = set()
    with load("chess", runs=None, overrides={"reasoning.budget.seconds": None}) as solve:
        for board in sparse_boards(7, "KQRkp", 12):
            result = solve(board.fen(), plies=2)
            if result.status == "verified":
                assert forces_mate(board, board.parse_uci(result.answer.move), result.answer.mate), (
                    board.fen()
                )
            else:
                assert not any(forces_mate(board, move, 2) for move in board.legal_moves), board.fen()
            statuses.add(result.status)
    assert statuses >= {"verified", "unverified"}
