"""The files of a tree that has other trees as steps: all are hashed, and all can be sent."""

import json
import shutil
from pathlib import Path

import pytest

from tests.scripted import write_tree
from tot_lang import InputError, load
from tot_lang.analysis import cluster
from tot_lang.analysis.jobs import Recipe
from tot_lang.api import records
from tot_lang.api.tree_of_thoughts import from_source, program_of
from tot_lang.api.trust import require_consent
from tot_lang.lang.source import read_tree
from tot_lang.store import read_tree_of

PREPARE = "def derive(arg):\n    return {{'{}': arg}}\n"


@pytest.fixture
def run():
    Path("trees").mkdir()
    Path("rows.jsonl").write_text('{"arg": "a", "answer": "b"}\n')
    initial = "prepare: checks.py:derive\nexamples: {from: ../../rows.jsonl}"
    direct = "search: {branches: 1}\nsteps: "
    write_tree("trees/inner", initial, direct + "[]", checks=PREPARE.format("inner"))
    steps = "[{tree: ../inner}, {tree: letter_count, inputs: {word: aa, letter: a}}]"
    write_tree("trees/outer", "prepare: checks.py:derive", direct + steps, checks=PREPARE.format("outer"))
    with load("trees/outer", model="random") as tree:
        return tree("x").run


@pytest.mark.parametrize("file", ["rows.jsonl", "trees/inner/checks.py", "trees/inner/answer.yaml"])
def test_a_change_in_an_inner_tree_is_refused_on_resuming(run, file):
    started = read_tree_of(run).started
    with from_source(records.stored_source(run, started), model="random") as tree:
        assert tree.resume(run).run.name == run.name
    Path(file).write_text(Path(file).read_text() + "\n")
    with pytest.raises(InputError, match="inner or letter_count has changed"):
        records.stored_source(run, started)


def test_a_stored_run_cannot_choose_a_tree_of_its_own(run):
    shutil.copytree("trees/inner", run / "inner")
    reasoning = run / "config/reasoning.yaml"
    reasoning.write_text(
        reasoning.read_text().replace("../inner", json.dumps(str((run / "inner").resolve())))
    )
    source = records.copied_source(run / "config", "outer", str(Path("trees/outer").resolve()))
    with pytest.raises(InputError, match="which no tree outside that folder names"):
        require_consent(source, {}, run, allow_exec=False)


def test_a_circle_of_trees_is_refused_before_any_import():
    write_tree(reasoning="steps: [{tree: .}, {tree: .}]")
    with pytest.raises(InputError, match="nested more than"):
        records.code_names(read_tree("mine"))


def test_a_worker_with_another_disk_gets_the_same_tree(run):
    program = program_of(load("trees/outer"))
    options = {"model": "random"}
    recipe = Recipe("outer", run / "config", str(program.source.folder), records.code_hash(program), options)
    parcel = cluster._pack(recipe, program)
    assert "../../rows.jsonl" in parcel.code and not any("letter_count" in name for name in parcel.code)
    shutil.rmtree("trees")
    Path("rows.jsonl").unlink()
    bench, runs = cluster._bench(parcel)
    (inner, _) = program_of(bench.base).sub_trees
    assert inner.example_file.path.is_relative_to(runs.parent.resolve())
    assert records.code_hash(program_of(bench.base)) == recipe.code_hash
    bench.close()
