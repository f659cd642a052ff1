"""tot view and the JSON form, without a browser."""

import json
import re
from pathlib import Path

import pytest

from tests.explorer.pages import tree_file
from tot_lang import load
from tot_lang.cli.main import main

ROOT = {"id": 0}


def run(tree, *inputs):
    with load(tree, model="random") as solve:
        return solve(*inputs)


def as_json(capsys, name):
    assert main(["view", str(name), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def refusal(capsys, *arguments):
    assert main(["view", *map(str, arguments)]) == 2
    assert not Path("tree.html").exists()
    return capsys.readouterr().err


@pytest.mark.parametrize(
    "problem", [("game24", "4 9 10 13"), ("game24", "1 1 1 1"), ("open_question", "Why?")]
)
def test_a_runs_json_form_reads_back_the_same(capsys, problem):
    result = run(*problem)
    form = as_json(capsys, "last")
    assert (form["result"]["status"], form["result"].get("answer")) == (result.status, result.answer)
    assert sum(len(node.get("calls", ())) for node in form["nodes"]) == result.usage.calls
    assert main(["view", "last", "--json", "-o", "form.json"]) == 0
    assert capsys.readouterr().out == "form.json\n"
    assert as_json(capsys, "form.json") == form


def test_the_manuals_example_is_a_tree(capsys):
    manual = (Path(__file__).parents[2] / "docs" / "explorer.md").read_text(encoding="utf-8")
    Path("mine.json").write_text(re.search(r"```json\n(.*?)```", manual, re.DOTALL)[1], encoding="utf-8")
    form = as_json(capsys, "mine.json")
    assert [node["stage"] for node in form["nodes"]] == ["expanded", "pruned", "final"]
    assert (form["result"]["answer"], form["result"]["status"]) == (391, "verified")


def test_a_result_takes_what_it_leaves_out_from_its_node(capsys):
    nodes = [ROOT, {"id": 1, "parent": 0, "text": "one"}, {"id": 2, "parent": 0, "answer": "two"}]
    assert as_json(capsys, tree_file(nodes))["result"]["answer"] == "two"
    assert as_json(capsys, tree_file(nodes, result={"node": 1}))["result"]["answer"] == "one"


@pytest.mark.parametrize(
    ("nodes", "more", "message"),
    [
        ([ROOT], {"format": 2}, "format: 2 is not known; this release reads format 1"),
        ([], {}, "nodes: List should have at least 1 item"),
        ([{"text": "a"}], {}, "nodes[0].id is missing"),
        (["a"], {}, "nodes[0]: it should be an object, but is 'a'"),
        ([{"id": None}], {}, "nodes[0].id: it should be a valid string, but is None"),
        ([{"id": 0, "score": "high"}], {}, "nodes[0].score: it should be a valid number, but is 'high'"),
        ([{"id": 0, "score": float("nan")}], {}, "nodes[0].score: it should be a finite number"),
        ([{"id": 0, "scor": 1}], {}, "nodes[0].scor: there is no such key. Did you mean 'score'?"),
        (
            [{"id": 0, "children": []}],
            {},
            "nodes[0].children: there is no such key. Choose from: id, parent",
        ),
        ([{"id": 0, "stage": "dead"}], {}, "nodes[0].stage: it should be 'proposed', "),
        ([{"id": 0, "judgements": [{"label": "a", "value": 7}]}], {}, "nodes[0].judgements[0].value: "),
        ([{"id": 0, "calls": [{"prompt": "", "probabilities": [1]}]}], {}, "nodes[0].calls[0]: it needs one"),
        ([ROOT, {"id": "0", "parent": 0}], {}, "nodes[1].id: '0' is also the id of nodes[0]"),
        ([ROOT, {"id": 1, "parent": 9}], {}, "nodes[1].parent: no node has the id '9'"),
        ([ROOT], {"result": {"node": "x"}}, "result.node: no node has the id 'x'"),
        ([ROOT, {"id": 1}], {}, "exactly one node, the root, should have no parent, but '0' and '1' both"),
        ([ROOT, {"id": 1, "parent": 1}], {}, "nodes[1].parent: the parents of '1' go in a circle"),
    ],
)
def test_a_mistake_in_a_tree_is_named_with_its_place(capsys, nodes, more, message):
    assert f"tree.json: {message}" in refusal(capsys, tree_file(nodes, **more))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"format": 1,\n]', "line 2 column 1"),
        (b"\xff\xff\xff", "neither a run nor valid JSON"),
        (b"[]", 'a tree is an object such as {"format": 1'),
        (b"[" * 100_000, "nested too deeply"),
    ],
    ids=["syntax", "binary", "list", "deep"],
)
def test_a_file_that_is_no_tree_is_refused(capsys, content, message):
    Path("tree.json").write_bytes(content)
    assert message in refusal(capsys, "tree.json")


def test_bad_arguments_are_refused(capsys):
    first, second = run("game24", "1 2 3 4").run, run("game24", "1 1 1 1").run
    assert "is not a run" in refusal(capsys, "missing")
    assert "missing.json: cannot read it" in refusal(capsys, "missing.json")
    assert "cannot write" in refusal(capsys, first, "-o", f"{first}/events.jsonl/page.html")
    assert "would destroy" in refusal(capsys, first, "-o", first / "events.jsonl")
    assert "would destroy" in refusal(capsys, tree_file([ROOT]), "-o", "tree.json")
    assert "its input 'numbers' differs" in refusal(capsys, first, "--beside", second)
    assert "add --plain" in refusal(capsys, first, "--model", "random")
    assert "--plain needs a run" in refusal(capsys, "tree.json", "--plain")
