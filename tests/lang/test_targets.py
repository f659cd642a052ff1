import runpy
import sys
from pathlib import Path

import pytest

from tests.scripted import write_tree
from tot_lang.cli.main import main
from tot_lang.lang.source import shipped_trees

QUERIES = Path(__file__).parents[2] / "queries"


@pytest.mark.parametrize("name", shipped_trees())
def test_committed_queries_are_what_the_tree_compiles_to(name):
    assert main(["compile", name, "--output", "fresh"]) == 0
    fresh = {path.name: path.read_text("utf-8") for path in Path("fresh", name).iterdir()}
    committed = {path.name: path.read_text("utf-8") for path in (QUERIES / name).iterdir() if path.is_file()}
    assert fresh == committed, "run: make queries"


def outlines_module(tree):
    assert main(["compile", str(tree), "--target", "outlines", "--output", "out"]) == 0
    return runpy.run_path(f"out/{Path(tree).name}/outlines_queries.py")


def test_a_trees_text_stays_text_in_the_outlines_source():
    tree = write_tree(
        initial="""prompt: "{x} $${arg} \\"\\"\\" \\\\ ' ${arg}" """,
        reasoning="""thought: {prompt: 'So: ', choice: ['a"b', '{c}']}""",
    )
    prompt, output_type = outlines_module(tree)["thought"](
        lambda *asked, **_: asked, arg="{7}", reasoning="r"
    )
    assert prompt == '{x} ${arg} """ \\ \' {7}\nr\nSo:'
    assert output_type.items == [' a"b', " {c}"]


@pytest.mark.model
def test_outlines_itself_runs_a_compiled_query(small_model):
    import llama_cpp
    from outlines import from_llamacpp

    model = from_llamacpp(llama_cpp.Llama(str(small_model), verbose=False), chat_mode=False)
    reply = outlines_module("letter_count")["first_thought"](model, word="ab", letter="a", state_next="a")
    assert reply in (" yes", " no")


def test_without_numba_a_constraint_is_refused_and_not_dropped(monkeypatch):
    def model(*asked, **settings):
        return "asked"

    first_thought = outlines_module("letter_count")["first_thought"]
    monkeypatch.setitem(sys.modules, "numba", None)
    monkeypatch.delitem(sys.modules, "outlines_core.kernels.numpy", raising=False)
    assert first_thought(model, word="ab", letter="a", state_next="a") == "asked"
    model.tensor_library_name = "numpy"  # As Outlines' llama.cpp wrapper has it.
    with pytest.raises(ImportError, match="pip install numba"):
        first_thought(model, word="ab", letter="a", state_next="a")


def test_the_reader_is_shown_the_shape_that_serves_where_a_world_gives_none(capsys):
    assert main(["compile", "debug"]) == 0
    assert "step_4: follows the world's moves, or with none writes up to 80 tokens" in capsys.readouterr().out


def test_a_name_that_the_source_uses_for_itself_stays_the_trees():
    initial = "{inputs: {lead: str, as_chat: str}, prompt: '$lead $as_chat', chat: true}"
    tree = write_tree(initial=initial, reasoning="steps: []")
    prompt, *_ = outlines_module(tree)["conclusion"](lambda *asked, **_: asked, lead_="A", as_chat_="B")
    assert prompt.messages[0]["content"] == "A B"


def test_a_span_is_refused_and_not_dropped():
    def call(function, **values):
        return function(lambda prompt, output_type, **_: output_type, **values)

    with pytest.raises(NotImplementedError, match="span"):
        call(outlines_module(write_tree(reasoning="steps: [{span: '${arg}'}]"))["step_1"], arg="a", shape="a")
    extract = outlines_module("extract")["conclusion"]
    assert "string" in call(extract, guide="", text="a", shape={"type": "string"}).schema
    with pytest.raises(NotImplementedError, match="span"):
        call(extract, guide="", text="a", shape={"type": "string", "x-span": "text"})
