"""The tree's own functions: called once, and never failing in silence."""

import asyncio
from pathlib import Path

import pytest

from tests.scripted import Scripted, search, write_tree
from tests.search.random_trees import Known, full_tree
from tot_lang import CodeError, TreeOfThoughts, load
from tot_lang.api.live import LiveSearch
from tot_lang.store import read_events

BUGGY = "def check(answer):\n    return anwser == 4\n"


def test_a_functions_first_exception_is_a_notice_with_its_traceback_and_strict_raises_it():
    folder = write_tree(
        reasoning="steps: []", answer="validation: {items: [{call: checks.py:check}]}", checks=BUGGY
    )
    with load(folder, model="random") as solve:
        (notice,) = solve("x").notices
    assert 'checks.py", line 2' in notice and "NameError" in notice
    engine = Scripted()
    with load(folder, model=engine, strict=True) as solve, pytest.raises(CodeError, match="line 2"):
        solve("x")
    assert len(engine.queries) == 3


@pytest.mark.parametrize("method", ["moves", "step", "judge", "answer"])
def test_so_is_a_worlds(method):
    world = type("Broken", (Known,), {method: lambda *_: 1 / 0})(*full_tree(lambda path: 1, 1))
    (notice,) = search(Scripted(), {"world": world})[0].notices
    assert f"Broken.{method} raised ZeroDivisionError" in notice and "Traceback" in notice
    with pytest.raises(CodeError):
        search(Scripted(), {"world": world}, strict=True)


def counted(wrap):
    calls = []
    reasoning = {"steps": [{}], "search": {"width": 1, "stop": "exhaust", "max_iterations": 40}}
    answer = {"callback_fn": lambda text: calls.append(text) or wrap(text)}
    return TreeOfThoughts({}, reasoning, answer, model=Scripted()), calls


@pytest.mark.parametrize("wrap", [str.upper, Path])
def test_forty_live_steps_call_a_callback_as_often_as_one_run(wrap):
    async def step(tree):
        folder = (await LiveSearch.create(tree, {"arg": "x"})).folder
        for _ in range(40):
            result = await LiveSearch(tree, folder).run(iterations=1)
        return result

    (whole, expected), (stepped, calls) = counted(wrap), counted(wrap)
    assert whole("x").answers == asyncio.run(step(stepped)).answers
    assert calls == expected and len(calls) == 30


def test_resuming_takes_a_callbacks_plain_results_from_the_log():
    tree, calls = counted(lambda text: {"text": [text, 1.5, None]})
    first = tree("x")
    assert tree.resume(first.run).answers[:30] == first.answers
    assert len(calls) == 60


@pytest.mark.parametrize("runs", ["runs", None])
def test_every_event_names_its_run(runs):
    events = []
    results = load("game24", model="random", runs=runs, on_event=events.append).map(["1 2 3 4", "4 6"])
    names = {event.run for event in events}
    assert len(names) == 2 and None not in names
    for result in results if runs else ():
        assert [event for event in events if event.run == result.run.name] == read_events(result.run)
