import random

import pytest

from tests.scripted import Scripted, search, shape_of
from tests.search.random_trees import Known, full_tree
from tot_lang import TreeOfThoughts
from tot_lang.events import Entered, Visited


def graded_by_likeness_to(goal):
    """Only the leaves have values, so that nothing but rollouts can show the way."""
    return Known(
        *full_tree(lambda path: sum(map(str.__eq__, path, goal)) / len(goal), len(goal)), hints=False
    )


def run(world, engine=None, seed=0, events=None, **settings):
    settings = {"strategy": "mcts", "branches": 3, "max_iterations": None} | settings
    options = {} if events is None else {"on_event": events.append}
    return search(engine or Scripted(), {"world": world, "search": settings}, seed=seed, **options)


def test_it_converges_on_the_best_of_729_leaves_in_120_rollouts():
    goals = ["".join(random.Random(seed).choices("abc", k=6)) for seed in range(10)]

    def found(exploration):
        results = [
            run(graded_by_likeness_to(g), seed=n, rollouts=120, exploration=exploration)
            for n, g in enumerate(goals)
        ]
        assert {result.stopped_by for result, _ in results} == {"rollouts"}
        return sum(result.answer == goal for (result, _), goal in zip(results, goals, strict=True))

    assert found(0.3) >= 9
    assert found(100) <= 5  # With rewards drowned out, it is a blind search.


def test_visits_gather_on_the_best_branch():
    _, tree = run(graded_by_likeness_to("cabbac"), rollouts=100, exploration=0.3)
    assert max(tree.root.children, key=lambda node: node.visits).text == "c"


@pytest.mark.parametrize("width", [1, 3, 8])
def test_visits_and_rewards_add_up_whatever_the_order_of_replies(width):
    shapes = []
    for shuffle in (random.Random(1), random.Random(2)):
        engine, events = Scripted(delay=lambda query, shuffle=shuffle: shuffle.random() / 2000), []
        world = graded_by_likeness_to("abca")
        run(world, engine, events=events, rollouts=30, width=width)
        _, tree = run(world, engine, rollouts=30, width=width)
        ends = [event for event in events if isinstance(event, Visited)]
        assert tree.root.visits == len(ends) == 30
        for node in tree.walk():
            own = [end.reward for end in ends if end.node == node.id]
            assert node.visits == len(own) + sum(child.visits for child in node.children)
            assert node.rewards == pytest.approx(sum(own) + sum(child.rewards for child in node.children))
        assert all(end.reward == world.values[tuple(tree.nodes[end.node].text)] for end in ends)
        shapes.append(shape_of(tree))
    assert shapes[0] == shapes[1]


def test_a_wave_spreads_over_branches_and_steps_together():
    events = []
    run(graded_by_likeness_to("abcab"), events=events, rollouts=6, width=3)
    waves = [event.nodes for event in events if isinstance(event, Entered) and event.phase == "select"]
    assert any(len(wave) == 3 and len({id[:3] for id in wave}) == 3 for wave in waves)


def test_free_text_rolls_out_to_conclusions_that_a_function_rewards():
    def write(prompt, seed):
        return str(seed % 10) if not prompt.endswith("Answer:") else "".join(prompt.split("\n")[1:3])

    reasoning = {"steps": [{}, {}], "search": {"strategy": "mcts", "rollouts": 12, "max_iterations": None}}
    result, tree = search(Scripted(write), reasoning, {"reward": lambda answer: int(answer) / 99})
    answers = [node for node in tree.walk() if node.answered]
    assert len(answers) >= 6
    assert all(node.rewards == pytest.approx(int(node.text) / 99) for node in answers)
    assert result.answer == max(node.text for node in answers)


def test_a_rejected_conclusion_earns_nothing_and_a_proof_ends_the_search():
    def proves(answer):
        return answer == "thought right"

    written = iter(range(1000))
    engine = Scripted(lambda prompt, seed: "thought right" if next(written) > 12 else f"thought {seed}")
    reasoning = {"steps": [{}], "search": {"strategy": "mcts", "max_iterations": 50}}
    result, tree = search(engine, reasoning, {"validation": {"items": [{"call": proves, "proves": True}]}})
    assert (result.status, result.stopped_by) == ("verified", "answer")
    assert tree.root.visits > tree.root.rewards >= 1


def test_resuming_grants_the_rollouts_again_and_repeats_no_call():
    engine = Scripted()
    settings = {"strategy": "mcts", "rollouts": 5, "max_iterations": None}
    tree = TreeOfThoughts(
        reasoning={"world": graded_by_likeness_to("abcab"), "search": settings}, model=engine
    )
    first = tree("x")
    second = tree.resume(first.run)
    assert (len(first.answers) >= 5, len(second.answers) >= 10) == (True, True)
    assert len(engine.prompts()) == len(set(engine.prompts()))
