"""What `tot compile --target lmql` writes, loaded by `lmql.query` and run."""

import ast
import asyncio
import inspect
import json
import re
import runpy
import sys
import tempfile
from pathlib import Path

import pytest

from tot_lang.cli.main import main
from tot_lang.errors import ContextOverflow
from tot_lang.lang.preview import MOVES, Preview
from tot_lang.lang.targets import lmql as target
from tot_lang.lang.template import Placeholder
from tot_lang.lmql_source import unsupported
from tot_lang.query import Choice, Grammar, Json, Message, Prompt, Query, Regex, Text

AWKWARD = "[X] {y} ''' \"\"\" \\ \\n ]] {:user}"
OPENING = Prompt(f"About {AWKWARD} and {Placeholder.named('arg')}:\n")
SHAPES = {
    "line": Text(),
    "stopped": Text((AWKWARD, "e")),
    "matching": Regex(re.escape(AWKWARD) + "[0-9]"),
    "digits": Regex("[0-9][0-9]"),
    "flag": Json('{"type": "boolean"}'),
    "picked": Choice((AWKWARD, "no")),
    "moved": MOVES,
}
PREVIEW = Preview(
    OPENING,
    {name: Query(Prompt(OPENING.text + "So:"), shape, 60) for name, shape in SHAPES.items()}
    | {"chat": Query(Prompt("So:", (Message("user", OPENING.text),)), Text(), 3, 0.7)},
)


@pytest.fixture
def loaded(tmp_path, monkeypatch):
    # `lmql.query` compiles into the temporary folder, and adds that to the path.
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def load(source):
        path = tmp_path / target.FILE
        path.write_text(source, encoding="utf-8")
        return runpy.run_path(str(path))

    return load


def test_no_text_of_the_tree_is_in_lmql_source():
    def sources(preview):
        functions = ast.parse(target.write("tree", preview)).body
        return [ast.get_docstring(one) for one in functions if getattr(one, "decorator_list", None)]

    plain = [Text(), Text(("a", "b")), Regex("a"), Choice(("a",))]
    other = Preview(Prompt(""), {f"q{n}": Query(Prompt(""), shape) for n, shape in enumerate(plain)})
    assert len(sources(PREVIEW)) == 4
    assert sources(PREVIEW) == sources(other)


def test_every_query_runs_and_gets_its_text_unchanged(tiny, loaded):
    queries = loaded(target.write("tree", PREVIEW))

    def ask(name, *more):
        return asyncio.run(queries[name](tiny.backend().llm, AWKWARD, *more))

    assert re.fullmatch(r" [^\n]+", ask("line"))
    assert re.fullmatch("[^e]+", ask("stopped"))
    assert ask("matching")[:-1] == " " + AWKWARD
    assert json.loads(ask("flag")) in (True, False)
    assert ask("chat").strip()
    scores = ask("picked")
    assert scores.prompt == f"About {AWKWARD} and {AWKWARD}:\nSo:"
    assert scores.continuations == [" " + AWKWARD, " no"]
    assert scores.probs().sum() == pytest.approx(1)
    assert ask("moved", ["the", AWKWARD]).argmax() == " the"


def test_a_compiled_query_that_is_too_long_overflows(tiny, loaded):
    queries = loaded(target.write("tree", PREVIEW))
    with pytest.raises(ContextOverflow):
        asyncio.run(queries["picked"](tiny.backend().llm, "x" * 5000))


def test_another_models_regex_stays_lmqls_own(tiny, loaded, monkeypatch, capsys):
    monkeypatch.setattr("tot_lang.engines.lmql.regex_constraint.GgufTokenizer", type("Other", (), {}))
    queries = loaded(target.write("tree", PREVIEW))
    assert re.fullmatch(" [0-9][0-9]", asyncio.run(queries["digits"](tiny.backend().llm, "x")))
    assert "-->" in capsys.readouterr().out  # Only LMQL's own prints its steps.


def test_the_source_needs_only_lmqls_own_constraints(tiny, loaded, monkeypatch):
    from lmql.ops.ops import lmql_operation_registry

    monkeypatch.setitem(lmql_operation_registry, "REGEX", "RegexOp")
    queries = loaded(target.write("tree", PREVIEW))
    assert re.fullmatch(" [0-9][0-9]", asyncio.run(queries["digits"](tiny.backend().llm, "x")))
    assert re.fullmatch(r" [^\n]+", asyncio.run(queries["line"](tiny.backend().llm, "x")))


@pytest.mark.parametrize("tree", ["game24", "letter_count", "word_problem"])
def test_the_command_writes_queries_that_run(tiny, loaded, tree, capsys):
    assert main(["compile", tree, "--target", "lmql"]) == 0
    functions = loaded(capsys.readouterr().out)
    queries = [functions[name] for name in functions if re.fullmatch(r"\w*thought|conclusion", name)]
    assert queries
    for query in queries:
        _, *names = inspect.getfullargspec(query).args
        reply = asyncio.run(query(tiny.backend().llm, *(["a", "b"] if n == "moves" else "x" for n in names)))
        assert (reply if isinstance(reply, str) else reply.argmax()).strip()


@pytest.mark.parametrize(
    ("schema", "reason"),
    [
        ({"type": "number", "minimum": 0}, "cannot say 'minimum'"),
        ({"type": "integer", "minimum": 0}, "unless they leave 1 to 1,000 values"),
        ({"type": "integer", "minimum": 0, "maximum": 1000}, "unless they leave 1 to 1,000 values"),
        ({"type": "integer", "minimum": 3, "maximum": 2}, "unless they leave 1 to 1,000 values"),
        ({"type": "array", "items": {"type": "string", "pattern": "a"}}, "cannot say 'pattern'"),
        ({"type": "array", "uniqueItems": True}, "cannot say 'uniqueItems'"),
        ({"type": "object", "required": ["a"]}, "the required key 'a'"),
        (
            {"$ref": "#/$defs/A", "$defs": {"A": {"type": "array", "items": {"$ref": "#/$defs/A"}}}},
            "recursive",
        ),
        ({"$ref": "#/$defs/A"}, "cannot be written as a regex"),
        ({"anyOf": [{"type": "null"}] * 500}, "over 500 parts"),
        ([], "cannot be written as a regex"),
    ],
)
def test_a_schema_that_no_regex_holds_is_explained(schema, reason):
    assert reason in unsupported(Json(json.dumps(schema)))


def test_keywords_are_told_from_keys_and_remarks():
    inner = {"type": ["integer", "null"], "minimum": 1, "maximum": 1000, "description": "pattern"}
    schema = {"title": "minimum", "type": "object", "properties": {"pattern": inner, "title": inner}}
    assert [unsupported(shape) for shape in (Json(json.dumps(schema)), *SHAPES.values())] == [None] * 8


def test_a_grammar_is_refused_by_name(loaded):
    grammar = Grammar('start: "a"')
    assert "context-free grammar" in unsupported(grammar)
    queries = loaded(target.write("tree", Preview(OPENING, {"thought": Query(OPENING, grammar)})))
    with pytest.raises(NotImplementedError, match="context-free grammar"):
        asyncio.run(queries["thought"](None, "x"))


@pytest.mark.parametrize(
    "command", ["check --runtime lmql", "compile --target lmql", "run x --runtime lmql --model absent.gguf"]
)
def test_each_shape_that_lmql_cannot_express_has_its_place_before_any_model_loads(command, capsys):
    Path("tree.yaml").write_text(
        "initial: {prompt: 'About ${arg}:'}\n"
        "reasoning:\n"
        "  steps:\n"
        "    - {regex: '[a-z]+'}\n"
        "    - {grammar: 'start: \"a\"'}\n"
        "answer:\n"
        "  conclusion: {json: {type: number, minimum: 0}}\n"
    )
    verb, *flags = command.split()
    assert main([verb, "tree.yaml", *flags]) == 2
    first, second = re.findall(r"tree.yaml:(\d+):\d+: error: (.*)", capsys.readouterr().err)
    assert first == ("5", "reasoning.steps[1]: LMQL has no constraint for a context-free grammar")
    assert second[0] == "7"
    assert second[1].endswith("cannot say 'minimum'")
