import asyncio
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.scripted import Scripted, in_turn, search
from tot_lang import Stop, TreeOfThoughts
from tot_lang.api.tree_of_thoughts import program_of
from tot_lang.events import Answered
from tot_lang.lang.cost import most_calls

ENDLESS = {"stopping": {"items": [lambda thought: False]}, "graded": {"items": ["Good."]}}
WIDE = {"width": 4, "branches": 8, "max_iterations": None}


@pytest.mark.parametrize("nodes", [1, 5, 8, 21])
def test_the_node_budget_holds_in_mid_phase_and_wastes_no_call(nodes):
    engine = Scripted()
    result, tree = search(engine, ENDLESS | {"search": WIDE, "budget": {"nodes": nodes}})
    assert (result.stopped_by, len(tree.nodes) - 1, len(engine.queries)) == ("nodes", nodes, 2 * nodes)
    assert result.path


@pytest.mark.parametrize("tokens", [1, 70, 200, 1000])
def test_the_token_budget_holds_in_mid_phase(tokens):
    result, _ = search(Scripted(), ENDLESS | {"search": WIDE, "budget": {"tokens": tokens}})
    assert result.stopped_by == "tokens"
    assert tokens - 100 < result.usage.tokens_requested <= tokens


def test_the_time_budget_cancels_calls_that_never_return():
    engine = Scripted(delay=lambda query: 3600 if "Rating" in query.prompt.text else 0)
    result, _ = search(engine, ENDLESS | {"search": WIDE, "budget": {"seconds": 0.3}})
    assert (result.status, result.stopped_by, result.usage.calls) == ("no_answer", "seconds", 8)


def test_the_time_budget_holds_when_nothing_ever_waits():
    reasoning = {"thought": {"choice": ["a", "b"]}, "stopping": {"items": ["Done?"]}, "search": WIDE}
    result, _ = search(
        Scripted(judge=lambda p: 0.0 if "Done" in p else None), reasoning | {"budget": {"seconds": 0.1}}
    )
    assert result.stopped_by == "seconds"


def test_a_budget_returns_the_best_so_far():
    result, _ = search(
        Scripted(), {"steps": [], "search": WIDE | {"stop": "exhaust"}, "budget": {"nodes": 11}}
    )
    assert (result.status, result.stopped_by, len(result.answers)) == ("unverified", "nodes", 11)


@pytest.mark.parametrize("is_async", [False, True])
def test_a_callback_can_stop_the_run(is_async):
    def stop(event):
        if isinstance(event, Answered):
            raise Stop

    async def stop_later(event):
        await asyncio.sleep(0)
        stop(event)

    reasoning = {"steps": [], "search": WIDE | {"stop": "exhaust"}}
    result, _ = search(Scripted(), reasoning, on_event=stop_later if is_async else stop)
    assert (result.status, result.stopped_by, result.usage.calls) == ("unverified", "callback", 8)


questions = st.lists(st.sampled_from(["A?", "B?", "C?"]), max_size=2, unique=True).map(
    lambda items: {"items": items}
)
steps = st.sampled_from([{}, {"choice": ["a", "b", "c"]}])


@settings(max_examples=150)
@given(
    st.fixed_dictionaries({"thought": steps}) | st.fixed_dictionaries({"steps": st.lists(steps, max_size=2)}),
    st.fixed_dictionaries({"vital": questions, "graded": questions, "stopping": questions}),
    st.fixed_dictionaries(
        {
            "strategy": st.sampled_from(["best_first", "beam", "dfs"]),
            "width": st.integers(1, 3),
            "branches": st.integers(1, 3),
            "max_iterations": st.integers(1, 6),
            "stop": st.just("exhaust"),
        }
    ),
    st.fixed_dictionaries(
        {"validation": questions, "revise": st.fixed_dictionaries({"max": st.integers(0, 2)})}
    ),
    st.none() | st.integers(1, 12),
)
def test_the_printed_bound_on_calls_is_never_passed(thought, criteria, search_settings, answer, nodes):
    engine = Scripted(
        judge=lambda prompt: random.Random(prompt).random() if "Yes or" in prompt[-12:] else None
    )
    reasoning = thought | criteria | {"search": search_settings, "budget": {"nodes": nodes}}
    solve = TreeOfThoughts({}, reasoning, answer, model=engine, runs=None)
    assert solve("problem").usage.calls == len(engine.queries) <= most_calls(program_of(solve))


class Tokenizing(Scripted):
    def tokens(self, query, reply=""):
        prompt = [sum(word.encode()) for word in query.prompt.flat().split()]
        return [prompt, prompt + [sum(word.encode()) for word in reply.split()]]


def test_a_runs_own_tokens_count_each_distinct_prefix_once():
    engine = Tokenizing(in_turn("a b", "a c", "yes", "no"))
    reasoning = {"steps": [{}], "search": {"branches": 2, "max_iterations": 2}}
    result, _ = search(engine, reasoning, argument="one two three")
    assert result.usage.tokens_own == len(
        ["one", "two", "three", "a", "b", "c", "Answer:", "yes", "Answer:", "no"]
    )


@pytest.mark.parametrize("engine", [Tokenizing, Scripted])
@pytest.mark.parametrize("limit", [10, 40, 100])
def test_the_budget_of_evaluated_tokens_holds_and_is_granted_again(engine, limit):
    reasoning = {
        "thought": {"max_tokens": 4},
        "stopping": {"items": [lambda thought: False]},
        "search": {"max_iterations": None},
        "budget": {"evaluated": limit},
    }
    tree = TreeOfThoughts({}, reasoning, model=engine())
    result = tree("problem")
    assert result.stopped_by == "evaluated"
    assert limit - 10 < result.usage.tokens_own <= limit
    assert 2 * limit - 10 < tree.resume(result.run).usage.tokens_own <= 2 * limit
