import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.scripted import Scripted, in_turn
from tot_lang import InputError, ModelError, TreeOfThoughts, load
from tot_lang.events import Finished, Started
from tot_lang.store import read_tree_of

PRIMES = {
    "initial": {"prefix": "List the primes below ", "suffix": ", one a line."},
    "reasoning": {"graded": {"items": ["The list is in order: "]}},
    "answer": {
        "callback_prompt": {"suffix": "\nTheir count is: "},
        "callback_fn": lambda text: text.strip(" ."),
        "validation": {
            "prefix": "About `",
            "suffix": "`: ",
            "items": [str.isdigit, ("Is it below $arg?", True)],
        },
    },
}


def test_the_dict_form(capsys):
    engine = Scripted(lambda prompt, seed: "8." if prompt.endswith("count is: ") else str(seed))
    tree = TreeOfThoughts(**PRIMES, max_iterations=10, model=engine)
    assert tree.reason("20", n_active_leaves=2, n_branches=4, verbose=True) == ["8"]
    assert len(engine.prompts("Rating")) == 4
    assert engine.prompts()[-1] == "About `8`: Is it below 20?\nYes or no:"
    assert "⇒ 8." in capsys.readouterr().err
    assert asyncio.run(tree.async_reason("30")) == ["8"]
    assert "20" not in engine.prompts()[-1]


@pytest.mark.model
def test_the_dict_form_on_the_real_model(small_model):
    with TreeOfThoughts(**PRIMES, max_iterations=3, model=small_model) as tree:
        answers = tree.reason("20", n_active_leaves=2, n_branches=3, verbose=True)
    assert isinstance(answers, list)
    assert all(answer.isdigit() for answer in answers)
    grown = read_tree_of(next(Path("runs").iterdir()))
    assert len({node.score for node in grown.root.children if node.score}) > 1


def test_the_blocking_call_works_twice_inside_a_running_loop():
    solve = load("game24", model="random", runs=None)

    async def notebook():
        return solve("1 1 4 6"), solve("3 3 8 8"), await solve.acall(numbers=[3, 3, 8, 8])

    first, second, third = asyncio.run(notebook())
    assert (first.status, second.answer) == ("verified", "8 / (3 - 8 / 3)")
    assert (second.path, second.usage.calls) == (third.path, third.usage.calls)
    assert not any(Path().iterdir())


def test_map_keeps_the_order_and_takes_each_form_of_problem():
    results = load("game24", model="random", runs=None).map(["4 6", ("2 5", 7), {"numbers": [1, 1]}])
    assert [result.answer for result in results] == ["4 * 6", "2 + 5", None]
    with pytest.raises(InputError, match="problem 1: the input 'numbers'"):
        load("game24", model="random").map(["4 6", "x"])


def test_calls_from_many_threads_keep_to_max_concurrent():
    running, most = set(), []

    def count(event):
        if isinstance(event, Started):
            running.add(asyncio.current_task())
            most.append(len(running))
        elif isinstance(event, Finished):
            running.remove(asyncio.current_task())

    engine = Scripted(lambda prompt, seed: prompt.split()[0], delay=lambda query: 0.05)
    solve = TreeOfThoughts({}, {"steps": []}, model=engine, runs=None, max_concurrent=3, on_event=count)
    with ThreadPoolExecutor(12) as threads:
        assert [result.answer for result in threads.map(solve, range(12))] == [str(n) for n in range(12)]
    assert max(most) == 3


def test_a_cancelled_call_gives_up_its_turn_and_its_run_resumes():
    engine = Scripted(in_turn("x"), delay=lambda query: 3600 if slow else 0)
    solve = TreeOfThoughts({}, {"steps": []}, model=engine, max_concurrent=1)

    async def cancel_two():
        tasks = [asyncio.create_task(solve.acall(n)) for n in range(2)]
        while not engine.queries:
            await asyncio.sleep(0)
        for task in tasks[::-1]:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    slow = True
    asyncio.run(cancel_two())
    slow = False
    assert solve.resume("last").answer == "x"


def test_the_model_is_loaded_only_when_a_query_needs_it():
    solve = load("game24", model="missing.gguf", runs=None)
    assert solve("4 6").status == "verified"
    for _ in range(2):
        with pytest.raises(ModelError, match=r"missing\.gguf"):
            solve("4 9 10 13")


def test_an_explanation_is_asked_for_once_and_changes_nothing():
    engine = Scripted(in_turn("Because."))
    result = load("game24", model=engine, explain=True)("4 6")
    assert (result.explanation, result.status) == ("Because.", "verified")
    assert [prompt.splitlines()[-1] for prompt in engine.prompts()] == [
        "The answer is 4 * 6. In one sentence, the reason is:"
    ]


def test_a_tree_that_executes_needs_consent():
    config = {"initial": {"executes": True}, "reasoning": {"steps": []}, "model": "random"}
    with pytest.raises(InputError, match="--allow-exec"):
        TreeOfThoughts(**config)("x")
    assert TreeOfThoughts(**config, allow_exec=True)("x").status == "unverified"


@pytest.mark.parametrize("options", [{"modle": "random"}, {"threads": 0}, {"seed": "1"}, {"runtime": "x"}])
def test_a_bad_option_is_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        load("game24", **options)


def test_checking_a_tree_imports_no_heavy_library():
    code = (
        "import sys; from tot_lang.cli.main import main; main(['check', 'letter_count']);"
        "print({'llama_cpp', 'outlines', 'numpy', 'huggingface_hub', 'rich', 'sympy'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.endswith("set()\n")


def test_map_names_a_problem_that_the_world_refuses_before_it_runs_any():
    engine = Scripted()
    with pytest.raises(InputError, match="problem 1: give from 1 to 12 numbers"):
        load("game24", model=engine, runs=None).map(["1 2 3 4", "1 " * 13])
    assert not engine.queries
