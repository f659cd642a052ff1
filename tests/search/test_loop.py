import random

import pytest
from pydantic import BaseModel, Field

from tests.scripted import Scripted, in_turn, search, shape_of
from tot_lang import Outcome, Verdict, World
from tot_lang.errors import ContextOverflow, InputError
from tot_lang.events import Entered
from tot_lang.query import Completion, Weights

NEVER = {"items": [lambda thought: False]}
ABC = {"choice": ["a", "b", "c"]}


def test_the_four_phases_run_in_order():
    events = []
    result, _ = search(Scripted(), {"steps": [{}], "search": {"branches": 1}}, on_event=events.append)
    phases = [(event.iteration, event.phase) for event in events if isinstance(event, Entered)]
    assert phases == [(n, phase) for n in (1, 2) for phase in ("select", "review", "generate", "evaluate")]
    assert (result.status, result.stopped_by, len(result.path)) == ("unverified", "answer", 1)


def test_the_best_leaves_are_selected_not_the_newest():
    grades = {"a": 3, "b": 9, "c": 7}
    engine = Scripted(judge=lambda prompt: grades[prompt.split("\n")[-3]] if "Rating" in prompt else None)
    reasoning = {"thought": ABC, "graded": {"items": ["Good."]}, "stopping": NEVER}
    _, tree = search(engine, reasoning | {"search": {"width": 2, "max_iterations": 2}})
    children = {node.text: (node.stage, node.score) for node in tree.root.children}
    assert children == {"a": ("evaluated", 0.25), "b": ("expanded", 1.0), "c": ("expanded", 0.75)}


def test_a_score_is_the_weighted_mean_of_model_code_and_likelihood():
    engine = Scripted(judge=lambda prompt: {"1": 1, "9": 3} if "Rating" in prompt else {"a": 0.6, "b": 0.4})
    items = [{"ask": "Good.", "weight": 2}, lambda thought: 0.2, {"likelihood": True}]
    _, tree = search(engine, {"steps": [{"choice": ["a", "b"]}], "graded": {"items": items}})
    assert tree.nodes["0.1"].score == pytest.approx((2 * 0.75 + 0.2 + 0.6) / 4)


@pytest.mark.parametrize(("along", "score"), [("last", 0.2), ("mean", 0.5), ("product", 0.16)])
def test_scores_along_a_path(along, score):
    graded = {"items": [lambda thought, thoughts: (0.8, 0.2)[len(thoughts) - 1]], "along_path": along}
    _, tree = search(Scripted(), {"steps": [{}, {}], "graded": graded, "search": {"branches": 1}})
    assert tree.nodes["0.1.1"].score == pytest.approx(score)


@pytest.mark.parametrize("criteria", [{}, {"graded": {"items": ["Good."]}}, {"vital": {"items": ["Fine?"]}}])
def test_neutral_and_ungraded_thoughts_live(criteria):
    result, tree = search(Scripted(), {"steps": [{}], **criteria})
    assert result.status == "unverified"
    assert all(node.stage != "pruned" for node in tree.walk())


def test_code_goes_first_and_a_dead_thought_is_asked_nothing_more():
    engine = Scripted(judge=lambda prompt: 0.1 if "b\nQuestion: Fine?" in prompt else None)
    reasoning = {
        "steps": [ABC],
        "vital": {"items": ["Fine?"]},
        "fatal": {"items": ["Broken?", lambda thought: Verdict(thought == "a", "a is banned")]},
        "graded": {"items": ["Good."]},
    }
    _, tree = search(engine, reasoning)
    assert [len(engine.prompts(f"\n{text}\n")) for text in "abc"] == [0, 1, 4]
    reasons = {node.text: node.reason for node in tree.root.children}
    assert reasons == {"a": "a is banned", "b": 'the model said no (90%) to "Fine?"', "c": None}


def test_siblings_get_distinct_seeds_and_equal_ones_are_judged_once():
    engine = Scripted(in_turn("same", " same ", "other", "same"))
    reasoning = {"vital": {"items": ["Fine?"]}, "search": {"branches": 8, "max_iterations": 1}}
    _, tree = search(engine, reasoning)
    assert len({query.seed for query in engine.queries[:8]}) == 8
    assert len(engine.prompts("Fine?")) == 2
    assert [node.same_as for node in tree.root.children] == [None, "0.1", None, *["0.1"] * 5]


@pytest.mark.parametrize(("texts", "count"), [(("same",), 2), (tuple("abcdefgh"), 6)])
def test_dynamic_width_follows_the_agreement_of_samples(texts, count):
    _, tree = search(
        Scripted(in_turn(*texts)), {"search": {"branches": {"min": 2, "max": 6}, "max_iterations": 1}}
    )
    assert len(tree.root.children) == count


@pytest.mark.parametrize(
    ("weights", "count"), [({"a": 95, "b": 4, "c": 1}, 1), ({"a": 4, "b": 3, "c": 3}, 3)]
)
def test_dynamic_width_follows_the_doubt_in_a_ranking(weights, count):
    reasoning = {"thought": ABC, "search": {"branches": {"min": 1, "max": 3}, "max_iterations": 1}}
    _, tree = search(Scripted(judge=lambda prompt: weights), reasoning)
    assert [node.text for node in tree.root.children] == list("abc")[:count]


def test_a_ranking_is_sampled_in_proportion_at_temperature_one():
    reasoning = {"thought": ABC | {"temperature": 1}, "search": {"branches": 1, "max_iterations": 1}}
    engine = Scripted(judge=lambda prompt: {"a": 8, "b": 2})
    firsts = [search(engine, reasoning, seed=seed)[1].nodes["0.1"].text for seed in range(200)]
    assert 140 < firsts.count("a") < 180
    assert "c" not in firsts


def test_a_choice_can_come_from_an_input():
    initial = {"inputs": {"names": "list[str]"}}
    result, _ = search(
        Scripted(judge=lambda prompt: {"b c": 1}),
        {"steps": []},
        {"conclusion": {"choice": "${names}"}},
        initial,
        argument="a, b c",
    )
    assert result.answers == ["b c", "a"]


def test_a_failed_conclusion_sends_the_search_on():
    engine = Scripted(lambda prompt, seed: prompt.split("\n")[1], lambda prompt: {"a": 3, "b": 2, "c": 1})
    answer = {"validation": {"items": [{"call": lambda result: result == "c", "proves": True}]}}
    result, tree = search(engine, {"steps": [ABC], "search": {"width": 1, "branches": 2}}, answer)
    assert (result.answer, result.status, result.path) == ("c", "verified", ["c"])
    assert [node.children[0].stage for node in tree.root.children] == ["pruned", "pruned", "final"]


def test_exhaust_collects_every_answer_best_first():
    engine = Scripted(lambda prompt, seed: prompt.split("\n")[1])
    graded = {"items": [lambda thought: {"a": 0.1, "b": 0.9, "c": 0.5}[thought]]}
    result, _ = search(engine, {"steps": [ABC], "graded": graded, "search": {"width": 1, "stop": "exhaust"}})
    assert (result.answers, result.stopped_by) == (["b", "c", "a"], "exhausted")


def test_when_every_leaf_dies_the_root_is_sampled_again():
    reasoning = {
        "vital": {"items": [lambda thought: Verdict(False, "never good")]},
        "search": {"max_iterations": 3},
    }
    result, tree = search(Scripted(), reasoning)
    assert (result.status, result.stopped_by, result.answer) == ("no_answer", "iterations", None)
    assert "never good (9×)" in result.evidence
    assert len(tree.root.children) == 9


def test_a_checks_reason_is_in_view_for_the_revised_attempt():
    engine = Scripted(in_turn("thought", "5", "6", "7"))
    check = {"call": lambda n: Verdict(n == 7, f"{n} is too small"), "proves": True}
    answer = {"conclusion": {"type": int}, "validation": {"items": [check]}, "revise": {"max": 2}}
    result, _ = search(engine, {"steps": [{}], "search": {"branches": 1}}, answer)
    assert result.answer == 7
    assert engine.prompts()[-1] == (
        "problem\nthought\nAnswer: 5\nThat is wrong: 5 is too small\n"
        "Answer: 6\nThat is wrong: 6 is too small\nAnswer:"
    )


def test_revision_ends_at_its_limit():
    engine = Scripted(lambda prompt, seed: str(len(prompt)))
    answer = {"validation": {"items": [lambda result: False]}, "revise": {"max": 2}}
    search(engine, {"steps": [{"choice": ["a"]}]}, answer)
    assert len(engine.queries) == 3


def test_neither_a_judge_nor_a_check_of_form_verifies():
    answer = {"validation": {"items": ["Right?", str.isdigit]}}
    result, _ = search(Scripted(in_turn("4"), lambda prompt: 1.0), {"steps": []}, answer)
    assert (result.answer, result.status) == ("4", "unverified")


def test_a_judge_that_approves_all_cannot_save_what_code_rejects():
    answer = {"validation": {"items": ["Right?", {"call": lambda text: text == "5", "proves": True}]}}
    engine = Scripted(in_turn("4"), lambda prompt: 1.0)
    assert search(engine, {"steps": []}, answer)[0].status == "no_answer"
    assert not engine.prompts("Right?")


def test_an_advisory_check_lowers_the_score_and_says_why():
    doubt = {"call": lambda text: Verdict(text == "b", "it looks odd"), "advisory": True, "proves": True}
    result, tree = search(Scripted(in_turn("a", "b")), {"steps": []}, {"validation": {"items": [doubt]}})
    assert (result.answers, result.status) == (["b", "a"], "verified")
    assert (tree.nodes["0.1"].answered.status, tree.nodes["0.1"].score) == ("unverified", 0.25)
    assert "doubt: it looks odd" in tree.nodes["0.1"].answered.evidence


def test_a_typed_conclusion_is_the_callers_own_object():
    class Point(BaseModel):
        x: int = Field(gt=0)

    engine = Scripted(in_turn('{"x": 0}', '{"x": 2}'))
    result, tree = search(engine, {"steps": []}, {"conclusion": {"type": Point}})
    assert result.answer == Point(x=2)
    assert tree.finished.answer == {"x": 2}
    assert "x: Input should be greater than 0" in tree.nodes["0.1"].reason


def test_a_thought_that_misses_its_shape_is_never_used():
    engine = Scripted(in_turn(Completion("Sure! Here", "misfit"), Completion("12", "context"), "34"))
    result, tree = search(engine, {"steps": [{"regex": "[0-9]+"}]})
    assert result.path == ["34"]
    assert ["shape" in tree.nodes["0.1"].reason, "context" in tree.nodes["0.2"].reason] == [True, True]


def test_no_reply_from_a_judge_is_no_default_score():
    result, tree = search(
        Scripted(judge=lambda prompt: Weights(())), {"steps": [{}], "graded": {"items": ["Good."]}}
    )
    assert result.status == "no_answer"
    assert "no usable reply" in tree.nodes["0.1"].reason


def test_an_overflow_ends_its_branch_alone_but_refuses_a_root():
    def write(prompt, seed):
        if "\na\n" in prompt or "huge" in prompt:
            raise ContextOverflow(300, 256)
        return "fine"

    result, tree = search(Scripted(write), {"steps": [ABC, {}], "search": {"width": 3}})
    assert result.answer == "fine"
    assert ["300" in (node.reason or "") for node in tree.root.children if node.text == "a"] == [True]
    with pytest.raises(InputError, match=r"300 tokens.*256"):
        search(Scripted(write), argument="huge")


def test_the_order_of_replies_never_changes_the_tree():
    def grown(shuffle, seed=1):
        draw = random.Random(shuffle)
        engine = Scripted(
            lambda prompt, seed: f"t{seed % 5}",
            lambda prompt: (
                random.Random(prompt).randint(1, 9) if "Rating" in prompt else random.Random(prompt).random()
            ),
            lambda query: draw.random() / 500,
        )
        reasoning = {
            "graded": {"items": ["Good."]},
            "search": {
                "width": 3,
                "branches": {"min": 2, "max": 4},
                "stop": "exhaust",
                "max_iterations": None,
            },
            "budget": {"tokens": 1500},
        }
        result, tree = search(engine, reasoning, seed=seed)
        assert result.stopped_by == "tokens"
        return shape_of(tree), result.usage.tokens_requested

    assert grown(1) == grown(2) == grown(3)
    assert grown(1) != grown(1, seed=2)


class Sums(World):
    """Add 1, 2 or 3 until the total is the goal."""

    def __init__(self):
        self.judged = []

    def start(self, arg):
        return 0, int(arg)

    def moves(self, state):
        return ["1", "2", "3"]

    def step(self, state, move):
        return state[0] + int(move), state[1]

    def judge(self, state):
        self.judged.append(state[0])
        if state[0] > state[1]:
            return Outcome.dead("too much")
        return Outcome.complete("it adds up", proved=True) if state[0] == state[1] else Outcome.open()


def test_equal_states_are_judged_once_and_the_shallower_lives_on():
    world = Sums()
    engine = Scripted(judge=lambda prompt: {"1": 3, "2": 2, "3": 1})
    settings = {"strategy": "dfs", "branches": 1, "max_iterations": None, "stop": "exhaust"}
    _, tree = search(
        engine, {"world": world, "search": settings}, {"conclusion": {"temperature": 0}}, argument="4"
    )
    assert sorted(world.judged) == list(range(7))
    assert tree.nodes["0.2"].stage == "expanded"
    assert all(tree.nodes[node.same_as].depth <= node.depth for node in tree.walk() if node.same_as)


def test_a_worlds_proof_does_not_cover_what_the_model_then_writes():
    result, _ = search(Scripted(in_turn("nonsense")), {"world": Sums()}, argument="3")
    assert (result.answer, result.status) == ("nonsense", "unverified")


@pytest.mark.parametrize(
    ("more", "is_proof"),
    [
        ({}, True),
        ({"search": {"max_depth": 1}}, False),
        ({"vital": {"items": [lambda move: move != "2"]}}, False),
    ],
)
def test_no_solution_is_claimed_only_when_the_world_ruled_everything_out(more, is_proof):
    class Even(Sums):
        exhaustive = True

        def moves(self, state):
            return ["2", "4"]

    result, _ = search(Scripted(), {"world": Even(), **more}, argument="5")
    assert (result.status, result.stopped_by) == ("no_answer", "exhausted")
    assert ("no solution exists" in result.evidence) == is_proof


def test_a_pool_is_ranked_once_and_only_legal_moves_are_taken():
    class Pooled(Sums):
        def moves(self, state):
            return ["1"] if state[0] else ["2"]

        def pool(self, state):
            return ["1", "2", "3"]

        def answer(self, state):
            return state[0]

    engine = Scripted(judge=lambda prompt: {"1": 1, "2": 3, "3": 6})
    result, tree = search(engine, {"world": Pooled(), "thought": {"history": False}}, argument="3")
    assert (result.path, result.status, len(engine.queries)) == (["2", "1"], "verified", 1)
    assert [tree.nodes[id].likelihood for id in ("0.1", "0.1.1")] == [0.3, 0.1]
