import inspect
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.scripted import write_tree
from tot_lang.cli.main import main
from tot_lang.lang.source import shipped_trees
from tot_lang.lang.targets import lmql, outlines
from tot_lang.lang.template import Placeholder
from tot_lang.query import Prompt, Query, Regex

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


@pytest.mark.parametrize("name", shipped_trees())
def test_every_shipped_outlines_query_can_be_called(name):
    functions = [
        value
        for key, value in outlines_module(name).items()
        if inspect.isfunction(value) and key != "opening"
    ]
    for function in functions:
        values = {name: ["m"] if name == "moves" else "x" for name in inspect.signature(function).parameters}
        assert function(**values | {"model": lambda *asked, **settings: settings["max_tokens"]}) > 0


@pytest.mark.model
def test_outlines_itself_runs_a_compiled_query(small_model):
    import llama_cpp
    from outlines import from_llamacpp

    model = from_llamacpp(llama_cpp.Llama(str(small_model), verbose=False), chat_mode=False)
    reply = outlines_module("letter_count")["first_thought"](model, word="ab", letter="a", state_next="a")
    assert reply in (" yes", " no")


def test_a_shape_that_only_a_run_knows_is_a_parameter():
    query = Query(Prompt("So:"), Regex(Placeholder.named("arg") + ": [0-9]+"))
    preview = SimpleNamespace(opening=Prompt(""), queries={"thought": query})
    Path("written.py").write_text(outlines.write("tree", preview), "utf-8")
    _, output_type = runpy.run_path("written.py")["thought"](lambda *asked, **_: asked, shape="a: [0-9]+")
    assert output_type.pattern == " (?:a: [0-9]+)"
    assert "pattern=f' ({shape})'" in lmql.write("tree", preview)
