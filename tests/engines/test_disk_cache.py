"""A tree's fixed opening is kept on disk, and spares a new engine its tokens."""

import asyncio
from contextlib import closing

import pytest

from tests.engines.random_models import write_model
from tests.scripted import Scripted, search
from tot_lang import load
from tot_lang.engines.base import EngineSettings
from tot_lang.engines.llamacpp import disk_cache
from tot_lang.engines.llamacpp.engine import LlamaCppEngine
from tot_lang.query import Choice, FixedOpening, Prompt, Query

FIXED = "the cat is one two " * 30


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TOT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "openings"


@pytest.fixture
def tiny(tmp_path):
    return write_model(tmp_path / "tiny.gguf")


def on_new_engine(model, fixed=FIXED, *, storable=True):
    query = Query(
        Prompt(f"{fixed}no cat"), Choice(("yes", "no")), fixed_opening=FixedOpening(Prompt(fixed), storable)
    )
    with closing(LlamaCppEngine(model, EngineSettings(threads=1, context=1024))) as engine:
        return asyncio.run(engine.weigh(query))


def test_a_new_engine_gives_the_same_reply_without_evaluating_the_opening(tiny, folder):
    cold, warm = on_new_engine(tiny), on_new_engine(tiny)
    assert warm.probabilities == cold.probabilities
    assert warm.spent.evaluated < 15 and cold.spent.evaluated > 150


def test_nothing_is_stored_unless_allowed(tiny, folder):
    on_new_engine(tiny, storable=False)
    assert not folder.exists()


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: data[:-1] + b"\x55", lambda data: b""]
)
def test_a_damaged_file_is_evaluated_again_and_replaced(tiny, folder, damage):
    cold = on_new_engine(tiny)
    (path,) = folder.iterdir()
    whole = path.read_bytes()
    path.write_bytes(damage(whole))
    assert on_new_engine(tiny) == cold
    assert path.read_bytes() == whole


def test_cells_that_llama_cpp_refuses_are_evaluated_again(tiny, folder):
    cold = on_new_engine(tiny)
    (path,) = folder.iterdir()
    cells = path.read_bytes()[disk_cache.CHECKSUM_BYTES : -500]
    path.write_bytes(disk_cache._checksum(cells) + cells)
    assert on_new_engine(tiny) == cold


def test_a_changed_model_does_not_use_the_old_cells(tiny, folder):
    cold = on_new_engine(tiny)
    write_model(tiny)
    assert on_new_engine(tiny).spent == cold.spent


def test_a_folder_that_cannot_be_made_costs_only_time(tiny, folder):
    folder.parent.write_text("a file in the way")
    assert on_new_engine(tiny) == on_new_engine(tiny)


def test_the_least_recently_used_make_room(tiny, folder, monkeypatch):
    on_new_engine(tiny)
    (first,) = folder.iterdir()
    monkeypatch.setattr(disk_cache, "FOLDER_BYTES", first.stat().st_size * 3 // 2)
    on_new_engine(tiny, f"yes {FIXED}")
    (second,) = folder.iterdir()
    assert second != first


@pytest.mark.parametrize("chat", [False, True])
def test_the_opening_holds_the_examples_and_no_input(chat):
    engine = Scripted()
    initial = {"examples": ["An example."], "prompt": "Solve ${arg} now.", "chat": chat}
    search(engine, {"steps": []}, initial=initial, argument="private")
    opening = engine.queries[0].fixed_opening
    assert "An example." in opening.prompt.flat() and "Solve" in opening.prompt.flat()
    assert "private" not in opening.prompt.flat() and not opening.storable


@pytest.mark.model
def test_a_second_process_grows_the_same_tree_from_fewer_tokens(small_model, folder):
    def run():
        with load(
            "word_problem", model=small_model, overrides={"reasoning.search.max_iterations": 2}
        ) as solve:
            return solve("Ann has 7 pens and buys 5 more. How many pens has she now?")

    cold, warm = run(), run()
    assert (warm.answer, warm.path) == (cold.answer, cold.path)
    assert warm.usage.tokens_evaluated < cold.usage.tokens_evaluated - 400
