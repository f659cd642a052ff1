"""The crossword tree's search, against an oracle that tries every letter in every cell."""

import itertools
import json
import math
import random
import re
import string
import zlib

import pytest

from tests.scripted import Scripted
from tot_lang import InputError, load
from tot_lang.query import Choice
from tot_lang.worlds.crossword import Crossword, build_ipuz, crossings, plan, world

SHAPES = [
    ["..", ".."],
    ["...", "..."],
    ["...", ".#.", "..."],
    ["..#", "...", "#.."],
    ["#.#", "...", "#.#"],
    ["a..", ".#.", "..b"],
    ["..#", "###", "..."],
]


def slots(shape):
    """Each entry's cells, by a clue that names its first cell and its direction."""
    white = {(r, c) for r, row in enumerate(shape) for c, cell in enumerate(row) if cell != "#"}
    found = {}
    for (r, c), (name, dr, dc) in itertools.product(sorted(white), [("Across", 0, 1), ("Down", 1, 0)]):
        if (r - dr, c - dc) not in white and (r + dr, c + dc) in white:
            line = ((r + dr * n, c + dc * n) for n in itertools.count())
            found[f"{name} {r} {c}"] = list(itertools.takewhile(white.__contains__, line))
    return found


def ipuz(shape):
    cells = [["#" if cell == "#" else {"value": cell.strip(".")} for cell in row] for row in shape]
    clues = {"Across": [], "Down": []}
    for clue, ((r, c), *_) in slots(shape).items():
        cells[r][c]["cell"] = 100 * r + c + 1
        clues[clue.split()[0]].append([100 * r + c + 1, clue])
    size = {"width": len(shape[0]), "height": len(shape)}
    return json.dumps({"dimensions": size, "puzzle": cells, "clues": clues})


def words_in(shape, answer):
    rows = answer.lower().split()
    return {clue: "".join(rows[r][c] for r, c in cells) for clue, cells in slots(shape).items()}


def oracle(shape, words):
    text, entries, width = "\n".join(shape), slots(shape).values(), len(shape[0]) + 1
    for grid in itertools.product(*("abc" if cell == "." else cell for cell in text)):
        used = {"".join(grid[r * width + c] for r, c in cells) for cells in entries}
        if len(used) == len(entries) and used <= words:
            yield "".join(grid).upper()


def small_case(seed):
    draw = random.Random(seed)
    every = ["".join(letters) for n in (2, 3) for letters in itertools.product("abc", repeat=n)]
    return SHAPES[seed % len(SHAPES)], set(draw.sample(every, draw.randint(6, 20)))


def liking(clue, word):
    return 2 ** (zlib.crc32(f"{clue}={word}".encode()) / 2**28)


def clue_of(prompt):
    return prompt.splitlines()[-2].removeprefix("Clue: ")


def judging(weight, write=None):
    engine = Scripted(write, lambda prompt: {w: weight(clue_of(prompt), w) for w in options()})

    def options():
        return engine.queries[-1].shape.options

    return engine


def solve(puzzle, words=None, model="random", **options):
    with load("crossword", model=model, runs=None, **options) as tree:
        return tree(puzzle, words=words and "\n".join(words))


@pytest.fixture
def unlisted(monkeypatch):
    """The fills are not listed, as with a long word list."""
    monkeypatch.setattr(crossings, "MOST_FILLS", 0)
    monkeypatch.setattr(plan, "_explore", plan._explore.__wrapped__)


def test_the_answer_is_the_oracles_likeliest_fill_and_a_grid_with_none_is_refused():
    counts = []
    for seed in range(70):
        shape, words = small_case(seed)
        fills = list(oracle(shape, words))
        counts.append(len(fills))
        if not fills:
            with pytest.raises(InputError, match="list"):
                solve(ipuz(shape), words)
            continue
        engine = judging(liking)
        result = solve(ipuz(shape), words, engine)
        best = max(
            fills, key=lambda fill: math.prod(itertools.starmap(liking, words_in(shape, fill).items()))
        )
        assert (result.answer, result.status) == (best, "unverified")
        assert ("the only fill" if len(fills) == 1 else f"the {len(fills)} fills") in result.evidence
        assert len(engine.queries) == len(set(engine.prompts())) <= len(slots(shape))
    assert counts.count(0) >= 5 and sum(count > 8 for count in counts) >= 20


def test_flawless_lines_reach_exactly_the_oracles_fills_when_they_are_not_listed(unlisted):
    rules = Crossword()

    def reach(state):
        if state.is_full:
            return [rules.answer(state)]
        children = (rules.step(state, move) for move in rules.moves(state))
        return [fill for child in children if child.flaws == (0, False) for fill in reach(child)]

    cases = [(case, fills) for case in map(small_case, range(42)) if (fills := sorted(oracle(*case)))]
    assert len(cases) >= 20
    for (shape, words), fills in cases:
        start = rules.start(ipuz(shape), "\n".join(words))
        assert start.fills is None
        assert sorted(reach(start)) == fills


def test_the_evidence_names_exactly_the_entries_that_left_the_list(unlisted):
    # Two letters of a ring must differ, which no single crossing reveals, so some lines end badly.
    shape, seen = ["....", ".##.", "....", ".##."], set()
    for seed in range(40):
        draw = random.Random(seed)
        words = {"".join(draw.choices("abcde", k=4)) for _ in range(12)}
        try:
            result = solve(ipuz(shape), words, seed=seed, overrides={"reasoning.search.width": 1})
        except InputError:
            continue
        used = list(words_in(shape, result.answer).values())
        strays = len(used) - len(set(used) & words)
        assert len(re.findall(r"\d+ (Across|Down)", result.evidence)) == strays
        assert "." not in result.answer
        seen.add(strays > 0)
    assert seen == {True, False}


@pytest.mark.parametrize("listed", [True, False])
def test_a_forced_word_that_suits_its_clue_badly_outweighs_a_tempting_first_word(listed, request):
    if not listed:
        request.getfixturevalue("unlisted")
    shape, words = ["a..", "##.", "##."], ["ant", "top", "ask", "kid"]
    weights = {"ask": 0.6, "ant": 0.3, "top": 0.9, "kid": 0.001}
    result = solve(ipuz(shape), words, judging(lambda clue, word: weights.get(word, 0.01)))
    assert result.answer == "ANT\n##O\n##P"


def test_a_spent_budget_gives_the_words_so_far_and_those_that_they_force():
    puzzle, words = ipuz(["a..", "##.", "##."]), ["ant", "top", "ask", "kid"]
    engine = judging(lambda clue, word: 1 if word == "ask" else 0.1)
    cut = solve(puzzle, words, engine, overrides={"reasoning.search.max_iterations": 1})
    assert (cut.answer, cut.path, cut.status) == ("ASK\n##I\n##D", ["ask"], "unverified")
    assert solve(puzzle, overrides={"reasoning.search.max_iterations": 1}).answer.endswith("##.\n##.")
    assert solve(puzzle, words, overrides={"reasoning.budget.tokens": 10}).status == "no_answer"


def test_neither_the_solution_nor_the_lists_order_changes_what_is_asked():
    entries = [("Purrs", "cat"), ("Taxi", "cab"), ("Wager", "bet")]
    words = ["cat", "cab", "bet", "bat", "cot", "cub", "tab", "tot"]
    honest = json.loads(build_ipuz(entries))
    lying = honest | {"solution": "nonsense", "saved": 7}
    lying["clues"] = {
        direction: [{"number": number, "clue": clue, "answer": "ZZZ"} for number, clue in listed]
        for direction, listed in honest["clues"].items()
    }
    first, second = Scripted(), Scripted()
    answer = solve(json.dumps(honest), words, first).answer
    assert solve(json.dumps(lying), words[::-1], second).answer == answer
    assert len(first.queries) == 3 and first.queries == second.queries


def test_with_no_list_the_model_writes_under_the_known_letters():
    shape, truth = ["...", ".#.", "..."], "CAT\nO#O\nWET"
    answers = words_in(shape, truth)
    engine = judging(liking, write=lambda prompt, seed: answers[clue_of(prompt)])
    result = solve(ipuz(shape), model=engine)
    assert (result.answer, result.status) == (truth, "unverified")
    patterns = dict.fromkeys(query.shape.pattern.replace("[a-z]", "_") for query in engine.queries)
    assert list(patterns) == ["___", "c__", "w__", "t_t"]


def test_with_no_list_and_no_model_a_mini_is_still_filled():
    result = solve("\n".join(f"Clue number {n}" for n in range(10)))
    assert re.fullmatch(r"([A-Z]{5}\n){5}", result.answer + "\n")
    assert result.status == "unverified" and "need not be words" in result.evidence


def test_a_long_list_and_forty_entries_need_only_bounded_rankings():
    draw = random.Random(0)
    words = sorted(
        {"".join(draw.choices(string.ascii_lowercase, k=draw.randint(5, 7))) for _ in range(50_000)}
    )
    puzzle = build_ipuz((f"Clue {n}", word) for n, word in enumerate(draw.sample(words, 40)))
    engine = Scripted(lambda prompt, seed: engine.queries[-1].shape.pattern.split("|")[seed % 100])
    result = solve(puzzle, words, engine, overrides={"reasoning.search.width": 2})
    shape = [re.sub("[A-Z]", ".", row) for row in result.answer.split()]
    used = set(words_in(shape, result.answer).values())
    assert len(used) == 40 and used <= set(words)
    sizes = [len(query.shape.options) for query in engine.queries if isinstance(query.shape, Choice)]
    assert 0 < len(sizes) < len(engine.queries)
    assert max(sizes) <= world.MOST_RANKED + len(world.RIVALS)


@pytest.mark.parametrize(
    ("move", "why"), [("ants", "does not fit A.."), ("tan", "does not fit A.."), ("art", "not among")]
)
def test_an_illegal_move_is_refused(move, why):
    rules = Crossword()
    verdict = rules.step(rules.start(ipuz(["a.."]), "ant tan"), move)
    assert not verdict.ok and why in verdict.reason


@pytest.mark.model
def test_a_real_model_tells_two_fills_apart_by_their_clues(small_model):
    words = ["water", "river", "tiger", "razor"]
    with load("crossword", model=str(small_model), runs=None) as tree:
        for pairs in (
            [("The liquid that we drink", "water"), ("A large stream, such as the Nile", "river")],
            [("A large striped cat", "tiger"), ("A blade for shaving", "razor")],
        ):
            puzzle = build_ipuz(pairs)
            solution = "\n".join(map("".join, json.loads(puzzle)["solution"]))
            result = tree(puzzle, words=" ".join(words))
            assert result.answer == solution and "one of the" in result.evidence
        assert re.fullmatch(r"[A-Z#\n]+", tree(puzzle).answer)
