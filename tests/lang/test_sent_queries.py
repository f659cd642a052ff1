"""Every query that a tree sends is one of its compiled queries, filled in with the run's own values.

A shipped tree needs a problem: in the world contract's SAMPLES if it has a world, and else in PROBLEMS.
"""

import asyncio
import contextlib
import inspect
import json
import re
import runpy
import sqlite3
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from outlines import types

from tests.scripted import write_tree
from tests.trees.test_world_contract import SAMPLES
from tot_lang import load
from tot_lang.cli.main import main
from tot_lang.engines.random import RandomEngine
from tot_lang.lang.program import ROOM_WHEN_CUT, SAMPLING_TEMPERATURE
from tot_lang.lang.prompts import View
from tot_lang.lang.source import shipped_trees
from tot_lang.lang.template import as_text
from tot_lang.lmql_source import lower
from tot_lang.query import Choice, Grammar, Json, Regex, Text, split_boundary, unanchored
from tot_lang.shapes.spans import SPAN

QUERIES = Path(__file__).parents[2] / "queries"
CLUES = "\n".join(f"Clue {n}" for n in range(10))
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
PROBLEMS = {name: [sample.inputs] for name, sample in SAMPLES.items()} | {
    "crossword": [SAMPLES["crossword"].inputs, {"puzzle": CLUES}],
    "debug": [SAMPLES["debug"].inputs | {"patches": "", "suspects": "cart.py"}],
    "extract": [{"text": "Ann lives in Oslo.", "schema": SCHEMA}],
    "function": [{"stub": 'def double(x):\n    """Twice x."""\n', "tests": "assert double(2) == 4"}],
    "math": [{"problem": "What is 2 and 3?"}],
    "open_question": [{"question": "Why is the sky blue?"}],
    "sql": [{"question": q, "database": "pets.db"} for q in ("How old is Rex?", "Count them.")],
}
# What no node's values hold is read from the sent prompt, with a pattern for its text.
ONE_LINE = "reason attempt_2 reason_2 objection first second item plan_action plan_criterion thinking_text"
READ_BACK = {
    **dict.fromkeys(ONE_LINE.split(), r"[^\n]*"),
    **dict.fromkeys(["result", "thought_so_far", "plan_so_far", "vote_candidates", "picked_examples"], ".*"),
    "problem_text": "[^<]*",
    "attempt": r"[^\n]*(?:\n(?:[ \t][^\n]*)?)*",  # A line, or a function's body.
}


class Recording(RandomEngine):
    """Random replies. The first is cut short, and a thought that has a tool calls it."""

    def __init__(self):
        self.queries = []

    async def weigh(self, query):
        self.queries.append(query)
        return await super().weigh(query)

    async def generate(self, query):
        is_first = all(isinstance(earlier.shape, Choice) for earlier in self.queries)
        self.queries.append(query)
        reply, shape = await super().generate(query), query.shape
        if isinstance(shape, Text) and shape.pauses and not shape.goes_on:
            reply = replace(reply, text="so {}1+1{}".format(*shape.pauses[0]))
        return replace(reply, finish="length") if is_first else reply


@pytest.fixture
def views(monkeypatch):
    """Each node that a prompt is written for, as the keyword arguments of a compiled query."""
    seen, scope = {}, View.scope

    def recorded(view, **more):
        values = scope(view) | {f"state_{name}": value for name, value in dict_of(view.state).items()}
        seen[id(view)] = view, {**{n: as_text(v) for n, v in values.items()}, "reasoning": view.reasoning}
        return scope(view, **more)

    def dict_of(state):
        return state if isinstance(state, dict) else {}

    monkeypatch.setattr(View, "scope", recorded)
    return seen


def functions_of(path, monkeypatch):
    """LMQL's queries are replaced by ones that return what they are given."""

    def query(function):
        async def given(prompt, **arguments):
            call = {"name": function.__name__, "prompt": prompt, **arguments}
            return [call] if "options" in arguments else call

        return given

    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "lmql", SimpleNamespace(query=query))
        names = runpy.run_path(str(path))
    parameters = {
        name: list(inspect.signature(one).parameters)
        for name, one in names.items()
        if inspect.isfunction(one)
    }
    return {
        name: names[name] for name, own in parameters.items() if own[:1] == ["model"] and "prompt" not in own
    }


def outlines_call(function, arguments):
    def model(prompt, output_type=None, stop=None, max_tokens=None, temperature=None):
        if not isinstance(prompt, str):
            prompt = "".join(f"<{turn['role']}>{turn['content']}" for turn in prompt.messages)
        if isinstance(output_type, types.Choice):
            return prompt, output_type.items
        kinds = {types.Regex: "pattern", types.JsonSchema: "schema", types.CFG: "definition"}
        said = getattr(output_type, kinds[type(output_type)]) if output_type is not None else stop
        return prompt, json.loads(said) if isinstance(output_type, types.JsonSchema) else said

    return function(model, **arguments)


def as_outlines(query):
    (text, lead), shape = split_boundary(query.prompt.text), query.shape
    if turns := "".join(f"<{turn.role}>{turn.content}" for turn in query.prompt.messages):
        text = turns + (text and f"<assistant>{text}")
    match shape:
        case Choice():
            return text, [lead + option for option in shape.options]
        case Regex():
            return text, f"{lead}(?:{unanchored(shape.pattern)})"
        case Json():
            return text, json.loads(shape.schema)
        case Grammar():
            return text, shape.lark
    return text, list(shape.stop)


def arguments_for(function, query, values):
    """A shape that is passed in is the sent one. All else has to be as it was compiled."""
    shape, arguments = query.shape, {}
    for name, parameter in inspect.signature(function).parameters.items():
        if name == "moves":
            arguments[name] = as_moves(shape)
        elif name == "options":
            arguments[name] = list(getattr(shape, "options", ["?"]))
        elif name == "shape":
            texts = [getattr(shape, key, None) for key in ("pattern", "schema", "lark")]
            arguments[name] = next(filter(None, texts), "{}")
        elif name in ("max_tokens", "temperature"):
            arguments[name] = getattr(query, name)
            # A cut reply gets more room, one voting conclusion is greedy, and a repeat is warmer.
            own = parameter.default
            allowed = (own, own * ROOM_WHEN_CUT) if name == "max_tokens" else (own, 0, SAMPLING_TEMPERATURE)
            if not isinstance(shape, Choice) and arguments[name] not in allowed:
                return None
        elif name in READ_BACK:
            arguments[name] = f"\0{name}\0"
        elif name in values or name.removesuffix("_") in values:
            arguments[name] = values.get(name, values.get(name.removesuffix("_")))
        elif name != "model":
            return None
    if "picked_examples" in arguments and query.prompt.messages:
        arguments["picked_examples"] = [{"role": "user", "content": arguments["picked_examples"]}]
    return arguments


def as_moves(shape):
    match shape:
        case Choice():
            return list(shape.options)
        case Regex():
            return re.compile(shape.pattern)
        case Json():
            return json.loads(shape.schema)
    return None


def filled_in(function, query, values):
    """The arguments that make the function send just this query, if there are any."""
    if (arguments := arguments_for(function, query, values)) is None:
        return None
    pieces = outlines_call(function, arguments)[0].split("\0")
    pattern = "".join(f"({READ_BACK[one]})" if n % 2 else re.escape(one) for n, one in enumerate(pieces))
    prompt, shape = as_outlines(query)
    if not (found := re.fullmatch(pattern, prompt + " " * (len(pieces) > 1 and not pieces[-1]), re.DOTALL)):
        return None
    arguments |= dict(zip(pieces[1::2], found.groups(), strict=True))
    if len(pieces) > 1 and not pieces[-1] and not query.prompt.text.endswith(" "):
        arguments[pieces[-2]] = arguments[pieces[-2]][:-1]
    if "picked_examples" in arguments and query.prompt.messages:
        turns = re.findall(r"<(\w+)>([^<]*)", f"<user>{arguments['picked_examples']}")
        arguments["picked_examples"] = [{"role": role, "content": content} for role, content in turns]
    # The step's own shape goes before one that is handed over as the world's.
    for tried in ([arguments | {"moves": None}] if "moves" in arguments else []) + [arguments]:
        if outlines_call(function, tried) == (prompt, shape):
            return tried
    return None


def assert_same_in_lmql(function, arguments, query):
    try:
        call = asyncio.run(function(None, **arguments))
    except NotImplementedError as refusal:
        assert isinstance(query.shape, Grammar | Json) and "LMQL" in str(refusal)
        return
    text, lead = split_boundary(query.prompt.text)
    if turns := "".join(f"<lmql:{turn.role}/>{turn.content}" for turn in query.prompt.messages):
        text = f"{turns}<lmql:assistant/>{text}"
    lowered = lower(query.shape, lead, query.max_tokens)
    expected = {"name": lowered.name, "prompt": text, "model": None, **lowered.arguments}
    if not isinstance(query.shape, Choice):
        expected["temperature"] = query.temperature
        for one in (call, expected):  # Brackets round the whole change nothing.
            one["pattern"] = re.sub(r"\A( ?)(?:\((?:\?:)?)*(.*?)\)*\Z", r"\1\2", one["pattern"], flags=re.S)
    assert call == expected


def titles_of(queries, folder, views, monkeypatch):
    """The compiled query that each sent one is."""
    for_outlines = functions_of(folder / "outlines_queries.py", monkeypatch)
    for_lmql = functions_of(folder / "lmql_queries.py", monkeypatch)
    nodes, titles = [values for _, values in views.values()], set()
    for query in {(one.prompt, one.shape, one.max_tokens, one.temperature): one for one in queries}.values():
        if isinstance(query.shape, Json) and query.shape.texts:  # Both targets refuse a span.
            query = replace(query, shape=Json(query.shape.schema.replace(SPAN, "x-not-held")))
        tries = (
            (title, filled_in(function, query, values))
            for title, function in for_outlines.items()
            for values in nodes
        )
        title, arguments = next((one for one in tries if one[1] is not None), (None, None))
        assert title, f"no compiled query is {query.shape!r:.200} after:\n{query.prompt.flat()[-600:]}"
        assert_same_in_lmql(for_lmql[title], arguments, query)
        titles.add(title)
    return titles


def sent(tree, inputs, **overrides):
    engine = Recording()
    with load(tree, model=engine, runs=None, allow_exec=True, explain=True, overrides=overrides) as solve:
        solve(**inputs)
    return engine.queries


@pytest.mark.parametrize("name", shipped_trees())
def test_a_shipped_tree_sends_only_its_compiled_queries(name, views, monkeypatch):
    with contextlib.closing(sqlite3.connect("pets.db")) as database:
        database.executescript("CREATE TABLE pet (name TEXT, age INT); INSERT INTO pet VALUES ('Rex', 3);")
    queries = [
        query for inputs in PROBLEMS[name] for query in sent(name, inputs, **{"reasoning.budget.nodes": 20})
    ]
    titles = titles_of(queries, QUERIES / name, views, monkeypatch)
    assert titles
    if name in ("debug", "crossword"):  # Their worlds pick the kind of shape.
        assert {Choice, Text if name == "debug" else Regex} <= {
            type(query.shape) for query in queries if query.role == "generate"
        }


CHECKS = """
    from tot_lang import Verdict

    def add(text): return 2
    def never(text): return Verdict(False, "no good")
    def note(arg): return {"note": ""}
"""
ROWS = "".join(json.dumps({"arg": f"fig {n}", "answer": "x"}) + "\n" for n in range(3))
SHARED = "The same long words stand in every problem of this tree. " * 3
TREES = {
    "values_in_shapes": (
        "{prepare: 'checks.py:note', prompt: \"About ${arg}\\n${note}\"}",
        "{steps: [{regex: '${arg}: [0-9]', after: ' '}, {choice: ['${thought}', none], prompt: '${arg}'}]}",
        'conclusion: {grammar: \'start: "${arg}" | "b"\'}',
        "step_1 step_2 conclusion explanation",
    ),
    "tools": (
        "",
        "steps: [{prompt: 'Work:', tools: {add: {between: ['<<', '='], call: 'checks.py:add'}}}]",
        "conclusion: {stop: [' ']}",
        "step_1 step_1_after_tool conclusion explanation",
    ),
    "each_and_a_sub_tree": (
        "",
        "steps: [{each: '${arg}', prompt: '${item} means '}, {call: 'checks.py:add'}, {tree: inner}]",
        "",
        "step_1 step_3_step_1 step_3_conclusion conclusion explanation",
    ),
    "thinking": (
        "",
        "steps: [{choice: [a, b], think: true}, {prompt: 'So:', regex: '[0-9]', think: {shared: true}}]",
        "conclusion: {think: {max_tokens: 9}}",
        "step_1_thinking step_1 step_2_thinking step_2 conclusion_thinking conclusion explanation",
    ),
    "voting_conclusions": (
        "",
        "{steps: [], search: {branches: 3}}",
        "{choose: agreement, refute: true, discriminator: true, tournament: true}",
        "conclusion objection refuted discriminator tournament explanation",
    ),
    "revisions": (
        "",
        "{steps: [{prompt: 'A:'}], revise: {max: 1}, search: {branches: 1}}",
        "{validation: {items: [{call: 'checks.py:never'}]}, revise: {max: 2},"
        " conclusion: {regex: '[a-z]{9}'}}",
        "step_1 conclusion revision revision_2",
    ),
    "plans_and_judges": (
        "",
        "{plan: {actions: 2, criteria: 1}, graded: {items: [{vote: 'Which?'}, 'It helps.']},"
        " search: {branches: 3, max_iterations: 2}}",
        "",
        "plan_actions plan_criteria planned_action planned_criterion thought graded_0 graded_1",
    ),
    "picked_examples": (
        f'{{examples: {{from: rows.jsonl, k: 2}}, prompt: "{SHARED}\\n\\nAbout ${{arg}}\\n"}}',
        "steps: []",
        "",
        "conclusion explanation",
    ),
}


@pytest.mark.parametrize("chat", [False, True])
@pytest.mark.parametrize("kind", TREES)
def test_each_kind_of_step_sends_only_compiled_queries(kind, chat, views, monkeypatch):
    *sections, expected = TREES[kind]
    tree = write_tree("mine", *sections, checks=CHECKS)
    write_tree(
        "mine/inner", "prompt: 'Inside: ${arg}'", "{steps: [{prompt: 'Think:'}], search: {branches: 1}}"
    )
    (tree / "rows.jsonl").write_text(ROWS, "utf-8")
    assert main(["compile", "mine", "-o", "out", "--set", f"initial.chat={str(chat).lower()}"]) == 0
    views.clear()
    queries = sent(tree, {"arg": "fig\npear" if "each" in kind else "fig"}, **{"initial.chat": chat})
    titles = titles_of(queries, Path("out/mine"), views, monkeypatch)
    assert titles | {title.removeprefix("first_") for title in titles} >= set(expected.split())


@pytest.mark.parametrize(
    "change", ["initial.prompt=Other ${arg}", "answer.conclusion.regex=a+", "answer.conclusion.max_tokens=9"]
)
def test_a_query_that_has_drifted_is_found(change, views, monkeypatch):
    tree = write_tree(reasoning="steps: []")
    assert main(["compile", "mine", "-o", "out", "--set", change]) == 0
    views.clear()
    with pytest.raises(AssertionError, match="no compiled query"):
        titles_of(sent(tree, {"arg": "fig"}), Path("out/mine"), views, monkeypatch)
