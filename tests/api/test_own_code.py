"""A tree's own Python: its helpers are its alone, and a change to any of it is seen before it runs."""

import asyncio
import contextlib
import importlib
import json
import re
import sys
from dataclasses import replace

import pytest

from tot_lang import InputError, load
from tot_lang.api import records, tree_files
from tot_lang.api.tree_of_thoughts import program_of
from tot_lang.cli.main import main
from tot_lang.lang.source import SHIPPED, read_tree, shipped_trees
from tot_lang.user_code.runner import CodeRunner

TREE = """
initial: {prompt: 'Price of ${arg}'}
reasoning: {steps: [], search: {branches: 1, max_iterations: 1}}
answer: {conclusion: {choice: ['10']}, callback_fn: 'checks.py:price'}
"""
HELPER = """
from dataclasses import dataclass

@dataclass
class Price:
    value: int

def priced(text):
    return Price(int(text) * %d)
"""
# How a check reaches its helper, and where the helper is.
WAYS = {
    "top": ("from helpers import priced\ndef price(x): return priced(x)", "helpers.py"),
    "lazy": ("def price(x):\n    import helpers\n    return helpers.priced(x)", "helpers.py"),
    "package": ("import shop\ndef price(x): return shop.price(x)", "shop/rates.py"),
    "namespace": ("import lib.rates\ndef price(x): return lib.rates.priced(x)", "lib/rates.py"),
    "on_the_path": (
        "import os, sys\nsys.path.append(os.path.dirname(__file__) + '/lib')\n"
        "from helpers import priced as price",
        "lib/helpers.py",
    ),
    "by_name": (
        "import importlib\ndef price(x): return importlib.import_module('help' + 'ers').priced(x)",
        "helpers.py",
    ),
}


@pytest.fixture(autouse=True)
def own_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


def write(folder, way="top", rate=2):
    checks, helper = WAYS[way]
    shop = "def price(x):\n    from .rates import priced\n    return priced(x)"
    files = {"tree.yaml": TREE, "checks.py": checks, "shop/__init__.py": shop, helper: HELPER % rate}
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / "tree.yaml"


def hash_of(tree, **options):
    return records.code_hash(program_of(load(tree, model="random", **options)))


@pytest.mark.parametrize("way", WAYS)
def test_two_trees_keep_their_own_helpers(tmp_path, way):
    trees = [load(write(tmp_path / str(rate), way, rate), model="random", runs=None) for rate in (2, 3)]
    assert [tree("a").answer.value for tree in trees] == [20, 30]
    assert [program_of(tree).callback.target("1").value for tree in trees] == [2, 3]
    assert not {"helpers", "shop", "lib"} & set(sys.modules)


@pytest.mark.parametrize("way", WAYS)
def test_an_edited_helper_is_loaded_anew_and_changes_the_hash(tmp_path, way):
    before = load(write(tmp_path, way, 2), model="random")
    after = load(write(tmp_path, way, 3), model="random")
    assert [program_of(tree).callback.target("1").value for tree in (before, after)] == [2, 3]
    assert records.code_hash(program_of(before)) != records.code_hash(program_of(after))


def test_the_hash_ignores_the_folders_place_and_files_that_are_not_imported(tmp_path):
    there = write(tmp_path / "b", "package")
    (there.parent / "shop" / "notes.py").write_text("# Nothing imports this.")
    assert hash_of(write(tmp_path / "a", "package")) == hash_of(there)


def test_two_files_of_one_tree_share_a_helper(tmp_path):
    tree = write(tmp_path)
    (tmp_path / "judge.py").write_text("import helpers\ndef ok(x): return x == helpers.Price(20)")
    proof = {"answer.validation.items": [{"call": "judge.py:ok", "proves": True}]}
    assert load(tree, model="random", runs=None, overrides=proof)("a").status == "verified"


def test_a_helper_that_the_program_has_imported_stays_the_programs(tmp_path, monkeypatch):
    tree = write(tmp_path)
    with monkeypatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        helpers = importlib.import_module("helpers")
    try:
        assert load(tree, model="random", runs=None)("a").answer == helpers.Price(20)
        assert load(write(tmp_path / "other", rate=3), model="random", runs=None)("a").answer.value == 30
    finally:
        del sys.modules["helpers"]


def test_a_file_or_folder_with_a_librarys_name_does_not_hide_it(tmp_path):
    tree = write(tmp_path)
    (tmp_path / "json").mkdir()
    (tmp_path / "json" / "loads.py").write_text("raise SystemExit")
    (tmp_path / "decimal.py").write_text("from json import loads\nimport decimal\nprice = decimal.Decimal")
    loaded = load(tree, model="random", overrides={"answer.callback_fn": "decimal.py:price"})
    assert program_of(loaded).callback.target("10") == 10


@pytest.mark.parametrize("edited", ["checks.py", "helpers.py"])
def test_resuming_refuses_changed_code_without_running_it(tmp_path, capsys, edited):
    tree = write(tmp_path)
    stop = {"reasoning.steps": [{}], "reasoning.search.max_iterations": 1}
    with load(tree, model="random", runs=tmp_path / "runs", overrides=stop) as loaded:
        loaded("a")
    with (tmp_path / edited).open("a") as file:
        file.write(f"\nopen({str(tmp_path / 'ran')!r}, 'w').close()\n")
    assert main(["resume", "last", "--runs", str(tmp_path / "runs")]) == 2
    assert "code has changed" in capsys.readouterr().err
    assert not (tmp_path / "ran").exists()


def test_every_shipped_tree_declares_its_version_and_none_counts_by_its_bytes():
    assert sorted(tree_files.SHIPPED_VERSIONS) == shipped_trees()
    for name in shipped_trees():
        named = tree_files.named_code(records._spec_of(read_tree(name)), SHIPPED / name)
        assert set(tree_files.listing(named).values()) <= {tree_files.SHIPPED_VERSIONS[name]}


def test_a_hash_of_the_first_release_over_our_code_and_the_users_still_checks_theirs(tmp_path):
    # What version 0.1.0 gave for this world and this file.
    stored = "cad11bb019061baa167267fb"
    world = {"world": "tot_lang.worlds.debug.world:Debugging"}
    (tmp_path / "tree.yaml").write_text(json.dumps({"reasoning": world, "answer": {"reward": "mine.py:one"}}))
    (tmp_path / "mine.py").write_bytes(b"def one(x): return 1\n")
    records.require_same_code(read_tree(tmp_path / "tree.yaml"), stored, tmp_path)
    (tmp_path / "mine.py").write_bytes(b"def one(x): return 0\n")
    with pytest.raises(InputError, match="code has changed"):
        records.require_same_code(read_tree(tmp_path / "tree.yaml"), stored, tmp_path)


@pytest.mark.parametrize("live", [False, True])
def test_an_exception_comes_with_the_users_frames_only(tmp_path, live):
    tree = write(tmp_path)
    (tmp_path / "helpers.py").write_text("import json\ndef priced(text): return json.loads(text)")
    code = program_of(load(tree, model="random")).callback
    code = replace(code, reference=None) if live else code
    with contextlib.closing(CodeRunner([code])) as runner:
        unknown = asyncio.run(runner.call(code, ("{",), {}, 60))
    frames = re.findall(r'File ".*?(\w+\.py)", line (\d+)', unknown.traceback)
    assert frames == [("checks.py", "2"), ("helpers.py", "2")]
    assert unknown.traceback.splitlines()[-1].startswith("JSONDecodeError: ")
