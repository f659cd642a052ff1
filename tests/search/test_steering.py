"""What a user's edits do to a search, and what they leave alone."""

import math
from dataclasses import replace

import pytest

from tests.api.test_live import NEVER, Session
from tests.scripted import Scripted, write_tree
from tot_lang import Outcome, TreeOfThoughts, World, load
from tot_lang.engines.base import Capabilities
from tot_lang.events import Entered
from tot_lang.meaning.moves import meant_move
from tot_lang.query import Choice, Completion

MOVES = ["4 + 9", "10 - 4", "4 * 9", "9 / 4", "(1/2) * 8", "(-3) + 5", "Ra8#", "Bxc3", "bxc3", "Next:"]


@pytest.mark.parametrize(
    ("move", "spellings"),
    [
        ("4 + 9", ["9 + 4", "4+9", "9 plus 4 = 13", "4 + 9 = 13 (left: 10 13 13)", "(9 + 4)"]),
        ("10 - 4", ["10-4", "10 − 4", "10 minus 4."]),
        ("4 * 9", ["9x4", "4 × 9", "9 times 4"]),
        ("9 / 4", ["9 ÷ 4", "9/4 = 2.25"]),
        ("(1/2) * 8", ["8 * 1/2", "0.5*8"]),
        ("(-3) + 5", ["5 + -3"]),
        ("Ra8#", ["Ra8", "ra8+"]),
        ("bxc3", ["bxc3+"]),
        ("Next:", ["next"]),
        (None, ["4 - 10", "4 / 9", "9 + 4 = 14", "1 0 - 4", "BXC3", "?", "9 / 0 = 1"]),
    ],
)
def test_a_move_is_known_by_any_ordinary_spelling(move, spellings):
    assert [meant_move(text, MOVES) for text in spellings] == [move] * len(spellings)


def children(session, node="0"):
    return [(one.text, one.reason or one.stage) for one in session.nodes[node].children]


def test_a_listed_move_has_its_share_of_the_models_ranking():
    engine = Scripted(judge=lambda _: {"4 + 9": 1, "10 - 4": 3})
    session = Session(load("game24", model=engine), numbers="4 9 10 13")
    assert {"4 + 9", "13 / 4"} < set(session.do("moves", "0"))
    for text in ("9 + 4", "10-4", "9 + 4 = 14"):
        session.do("edit", "thought", text=text)
    assert children(session) == [
        ("4 + 9", "evaluated"),
        ("10 - 4", "evaluated"),
        ("9 + 4 = 14", "9 + 4 is 13, not 14"),
    ]
    assert [node.likelihood for node in session.nodes["0"].children] == [0.25, 0.75, None]
    assert "6 + 9" in session.do("moves", "0.2")
    assert len(engine.queries) == 1


@pytest.mark.parametrize(("ranks", "score"), [(True, math.exp(-3)), (False, None)])
def test_a_written_thought_is_as_likely_as_the_model_finds_it(ranks, score):
    class Doubting(Scripted):
        capabilities = replace(Capabilities(), ranking=ranks)

        async def generate(self, query):
            assert query.shape == Choice(("my own",))
            return Completion("my own", logprob=-3.0)

    reasoning = {"stopping": NEVER, "graded": {"items": [{"likelihood": True}]}}
    session = Session(TreeOfThoughts(reasoning=reasoning, model=Doubting()))
    session.do("edit", "thought", text="my own")
    assert session.nodes["0.1"].score == score


def test_a_world_that_trusts_its_moves_is_given_no_other():
    session = Session(load("decision", model="random"), question="Which?", options="tea, milk", facts="Late")
    for text in ("wine", "Tea"):
        session.do("edit", "thought", text=text)
    assert children(session) == [("wine", "it is not among the moves here: tea, milk"), ("tea", "evaluated")]


def test_code_that_raises_on_a_thought_rejects_it_and_a_strategy_still_reads_a_state():
    checks = """
        from tot_lang import World

        class Sums(World):
            def start(self, **inputs):
                return 0

            def step(self, state, move):
                return state + int(move)

        async def reading(search):
            while leaves := search.best_leaves():
                await search.expand(leaves)
                assert all(search.state(child) >= 0 for leaf in leaves for child in leaf.children)
    """
    reasoning = "{world: 'checks.py:Sums', search: {strategy: 'checks.py:reading', branches: 1}}"
    engine = Scripted(lambda prompt, seed: "1", lambda prompt: 0.1)
    session = Session(load(write_tree(reasoning=reasoning, checks=checks), model=engine, strict=True))
    session.do("edit", "thought", text="seven")
    result = session.do("run", iterations=2)
    assert "ValueError" in session.nodes["0.1"].reason
    assert (result.stopped_by, [one for one in result.notices if "Traceback" in one]) == ("paused", [])


def test_a_pruned_chess_move_is_no_longer_the_answer():
    session = Session(load("chess", model="random"), fen="6k1/5ppp/8/8/8/8/8/R3K3 w", plies=2)
    session.do("edit", "thought", text="a1a8")
    assert (session.do("run").answer.san, session.nodes["0.1"].text) == ("Ra8#", "Ra8#")
    session.do("edit", "prune", "0.1")
    assert session.do("run").status == "no_answer"


class Pick(World):
    """Each side picks once, and only the first pick counts."""

    def start(self, **inputs):
        return ""

    def moves(self, state):
        return ["9", "5", "1"]

    def step(self, state, move):
        return state + move

    def judge(self, state):
        score = int(state[:1] or 5) / 10
        return Outcome.complete(score=score) if len(state) == 2 else Outcome.open(score=score)


def test_a_game_is_answered_without_the_pruned_move():
    reasoning = {"world": Pick(), "thought": {"moves": True}, "search": {"strategy": "adversarial"}}
    session = Session(TreeOfThoughts(reasoning=reasoning, model="random"))
    assert session.do("run").answer["move"] == "9"
    session.do("edit", "prune", next(one.id for one in session.nodes["0"].children if one.text == "9"))
    assert session.do("run").answer["move"] == "5"


def test_only_a_new_leaf_or_a_withdrawn_answer_reopens_a_finished_search():
    session = Session(load("game24", model="random"), numbers="1 2 3 4")
    first = session.do("run")
    aside = next(one.id for one in session.nodes["0"].children if one.stage == "evaluated")
    for edit in (("note", "0", "Be quick."), ("thought", "0", "7 + 7"), ("prune", aside)):
        result = session.do("edit", *edit)
        assert (result.stopped_by, result.answer) == ("answer", first.answer)
    assert session.do("edit", "resample", "0").stopped_by == "paused"
    known = len(session.nodes)
    assert (session.do("run").status, len(session.nodes) > known) == ("verified", True)


@pytest.mark.parametrize("rollouts", [3, 6])
def test_a_search_that_has_spent_its_rollouts_repeats_no_iteration(rollouts):
    search = {"strategy": "mcts", "width": 4, "branches": 4, "rollouts": rollouts, "max_depth": 2}
    engine = Scripted(judge=lambda _: 0.1)
    session = Session(TreeOfThoughts(reasoning={"stopping": NEVER, "search": search}, model=engine))

    def selected():
        return [one.iteration for one in session.heard if isinstance(one, Entered) and one.phase == "select"]

    assert session.do("run").stopped_by == "rollouts"
    before, asked = selected(), len(engine.queries)
    session.do("edit", "note", text="Be brief.")
    assert (selected(), len(engine.queries)) == (before, asked)
    session.do("run")
    assert selected() == list(range(1, len(selected()) + 1)) != before
