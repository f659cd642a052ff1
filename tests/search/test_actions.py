"""Kinds of step, planning, novelty, revision, and what users inject."""

import itertools

import pytest

from tests.scripted import Scripted, in_turn, search
from tot_lang import ConfigError, InputError, Outcome, TreeOfThoughts, Verdict, World
from tot_lang.api.compiling import compiled
from tot_lang.events import NEXT_STAGES, Answered, Planned, Settled
from tot_lang.lang.actions import BUILT_IN
from tot_lang.lang.cost import most_calls
from tot_lang.lang.source import from_dicts
from tot_lang.query import Choice, Regex

NEVER = {"items": [lambda thought: False]}


def once(**settings):
    return {"max_iterations": 1, "width": 1} | settings


def test_branches_are_dealt_among_the_actions_that_apply():
    engine = Scripted()
    settings = {"branches": 5, "width": 1, "max_iterations": 2}
    _, tree = search(
        engine, {"actions": list(BUILT_IN)[:5], "stopping": NEVER, "search": settings | {"branches": 4}}
    )
    assert {node.action for node in tree.root.children} == {
        "next_step",
        "remaining_steps",
        "sub_question",
        "rephrase",
    }
    (asked,) = [q for q in engine.queries if q.prompt.text == "problem\nSub-question:"]
    assert isinstance(asked.shape, Regex)

    _, tree = search(
        Scripted(),
        {"actions": ["rephrase", "another_method", "summary"], "stopping": NEVER, "search": settings},
    )
    assert {node.action for node in tree.root.children} == {"rephrase"}
    assert sorted(node.action for node in tree.root.children[0].children)[1:4:2] == [
        "another_method",
        "summary",
    ]


def test_an_action_has_its_own_prompt_and_shape_and_can_end_the_reasoning():
    actions = [
        {"name": "pick", "prompt": "Pick: ", "choice": ["x", "y"], "concludes": True},
        {"name": "summary", "prompt": "In short:"},
    ]
    engine = Scripted(judge=lambda prompt: {"x": 1, "y": 3})
    result, _ = search(engine, {"actions": actions, "search": {"branches": 1}})
    assert result.path == ["y"]
    assert (engine.queries[0].prompt.text, engine.queries[0].shape) == ("problem\nPick: ", Choice(("x", "y")))
    assert engine.prompts()[1:] == ["problem\nPick: y\nAnswer:"]


@pytest.mark.parametrize(
    ("reasoning", "message"),
    [
        ({"actions": ["next_stp"]}, "Did you mean 'next_step'"),
        ({"actions": ["summary", "summary"]}, "names two actions"),
        ({"actions": ["summary"], "thought": {}}, "exclude each other"),
        ({"actions": [{"prompt": "So:"}]}, "lacks 'name'"),
        ({"steps": [{}], "plan": {"routes": 2}}, "no place in a world or a list of steps"),
    ],
)
def test_mistakes_in_actions_are_reported_once(reasoning, message):
    with pytest.raises(ConfigError, match=message) as caught:
        TreeOfThoughts(reasoning=reasoning)
    assert len(caught.value.diagnostics) == 1


def test_the_planning_model_gives_distinct_routes_actions_and_criteria():
    routes = in_turn("Draw a diagram.", "So, draw the diagram", "Work backwards.")

    def write(prompt, seed):
        if "different approaches" in prompt:
            return routes(prompt, seed)
        return (
            "Check ${units}."
            if "kinds of step" in prompt
            else "It is brief."
            if "good reasoning" in prompt
            else f"t{seed}"
        )

    engine, events = Scripted(write), []
    reasoning = {
        "plan": {"routes": 2, "actions": 1, "criteria": 1},
        "stopping": NEVER,
        "search": {"max_iterations": 2},
    }
    result, _ = search(engine, reasoning, on_event=events.append)
    assert Planned(["Draw a diagram.", "Work backwards."], ["Check ${units}."], ["It is brief."]) in events
    assert result.usage.by_role["plan"].calls == 5
    assert engine.prompts("1. Draw a diagram.\n2.")
    assert "problem\nApproach: Work backwards.\nCheck ${units}:" in engine.prompts()
    assert engine.prompts("Approach: Work backwards.\nRate from 1 (false) to 9 (true): It is brief.")


def test_a_planner_that_repeats_itself_is_reported():
    result, tree = search(Scripted(lambda prompt, seed: "Guess."), {"plan": {"routes": 3}, "search": once()})
    assert result.notices[0] == "the planning model gave 1 distinct routes, not 3"
    assert [node.text for node in tree.root.children] == ["Guess."]


def test_a_restatement_is_kept_and_marked_but_neither_judged_nor_expanded():
    texts = ["Add 3 + 5", "So we add 3+5.", "Add 3 + 4", "Then add 3 + 5", "Halve it", "Double it"]
    engine = Scripted(in_turn(*texts))
    reasoning = {"novelty": True, "graded": {"items": ["Good."]}, "stopping": NEVER}
    _, tree = search(engine, reasoning | {"search": {"width": 1, "max_iterations": 2}})
    stages = {node.text: (node.stage, node.same_as) for node in tree.walk()}
    assert stages["So we add 3+5."] == stages["Then add 3 + 5"] == ("soft_pruned", "0.1")
    assert stages["Add 3 + 4"] == ("evaluated", None)
    assert not engine.prompts("So we add") + engine.prompts("Then add")


def test_a_rejected_thought_is_revised_with_the_reason_in_view_up_to_the_limit():
    def short(thought):
        return Verdict(len(thought) < 4, f"{thought} is too long")

    def tree_with(limit):
        engine = Scripted(in_turn("longest", "longer", "ok"))
        reasoning = {"thought": {"prompt": "- "}, "vital": {"items": [short]}, "revise": {"max": limit}}
        return engine, search(engine, reasoning | {"search": once(branches=1)})[1]

    engine, tree = tree_with(2)
    assert engine.prompts()[2] == (
        "problem\n- longest\nThat is wrong: longest is too long\n"
        "- longer\nThat is wrong: longer is too long\n- "
    )
    assert [(node.stage, node.revises) for node in tree.root.children] == [
        ("pruned", None),
        ("pruned", "0.1"),
        ("expanded", "0.2"),
    ]
    assert [node.text for node in tree_with(1)[1].root.children] == ["longest", "longer"]


class Digits(World):
    def start(self):
        return ""

    def step(self, state, move):
        return state + move if move != "0" else Verdict(False, "no zeros")

    def judge(self, state):
        return (
            Outcome.dead("a nine")
            if "9" in state
            else Outcome.complete()
            if len(state) > 2
            else Outcome.open()
        )


def lives(events):
    stages = {}
    for event in events:
        if isinstance(event, Settled | Answered):
            stages.setdefault(event.node, ["proposed"]).append(getattr(event, "stage", "final"))
    return stages


def test_a_nodes_life_is_in_the_log():
    events = []
    engine = Scripted(in_turn("9", "123", "answer"), lambda prompt: 0.1)
    reasoning = {"world": Digits, "revise": {"max": 1}, "search": {"branches": 1}}
    search(engine, reasoning, {"refute": True}, on_event=events.append)
    assert lives(events) == {
        "0": ["proposed", "evaluated", "expanded"],
        "0.1": ["proposed", "calculated", "reflected", "pruned"],
        "0.2": ["proposed", "calculated", "evaluated", "expanded"],
        "0.2.1": ["proposed", "evaluated", "reflected", "final"],
    }


@pytest.mark.parametrize("strategy", ["best_first", "beam", "dfs", "mcts"])
@pytest.mark.parametrize("has_world", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_with_everything_on_stages_follow_the_machine_and_calls_stay_within_their_bound(
    strategy, has_world, seed
):
    reasoning = {
        "actions": ["next_step", "summary", {"name": "pick", "choice": ["1", "2", "9"]}],
        "plan": {"criteria": 1} if has_world else {"routes": 4, "actions": 1},
        "world": Digits if has_world else None,
        "novelty": True,
        "revise": {"max": 2},
        "vital": {"items": ["Fine?"]},
        "graded": {"items": [{"vote": "Best?"}, "Good."]},
        "search": {"strategy": strategy, "stop": "exhaust", "max_iterations": 12},
        "budget": {"nodes": 40 if seed % 2 else None},
    }
    answer = {
        "refute": True,
        "discriminator": True,
        "tournament": True,
        "revise": {"max": 1},
        "conclusion": {"temperature": 1},
    }
    turn = itertools.count(seed)

    def judge(prompt):
        return (0.2, 0.7, 0.8, 0.9)[next(turn) % 4] if prompt.endswith("Yes or no:") else None

    engine, events = Scripted(lambda prompt, seed: ("", "so ")[seed % 2] + str(seed % 7), judge), []
    search(engine, reasoning, answer, {"conditions": {"a": "b"}}, seed=seed, on_event=events.append)
    for stages in lives(events).values():
        assert all(later in NEXT_STAGES[stage] for stage, later in itertools.pairwise(stages))
    sections = {"initial": {"conditions": {"a": "b"}}, "reasoning": reasoning, "answer": answer}
    assert 20 < len(engine.queries) <= most_calls(compiled(from_dicts(sections)))


def test_injected_thoughts_guide_and_conditions_are_also_checked():
    engine = Scripted(
        in_turn("in feet", "in metres"), lambda prompt: 0.9 if "Answer: in metres" in prompt else 0.1
    )
    result, tree = search(
        engine,
        {"steps": [], "search": {"branches": 1}},
        {"revise": {"max": 1}},
        {"inject": {"a": "From YAML."}},
        inject={"b": "Costs ${arg}."},
        conditions={"units": "It is metric."},
    )
    assert engine.prompts()[0].startswith(
        "Keep in mind:\n- a: From YAML.\n- b: Costs ${arg}.\n\n"
        "The answer must meet:\n- units: It is metric.\n\nproblem"
    )
    assert (result.answer, tree.nodes["0.1"].reason) == (
        "in metres",
        'the model said no (90%) to "units: It is metric."',
    )
    assert not engine.prompts("condition? From YAML")


def test_an_answer_is_not_verified_while_only_the_model_has_checked_a_condition():
    answer = {"validation": {"items": [{"call": lambda result: True, "proves": True}]}}
    assert search(Scripted(), {"steps": []}, answer)[0].status == "verified"
    result, _ = search(Scripted(), {"steps": []}, answer, conditions={"kind": "It is polite."})
    assert result.status == "unverified"
    assert 'only the model has checked "kind: It is polite."' in result.evidence


@pytest.mark.parametrize("notes", [["a"], "a", {"a": 1}, {"a": " "}, {1: "a"}])
def test_notes_that_are_not_names_and_texts_are_refused(notes):
    with pytest.raises(InputError, match="inject"):
        TreeOfThoughts(inject=notes)
