"""The names, keys, flags and routes that the docs of release 0.1.0 show. Add to these lists; never remove."""

import dataclasses
import importlib
import inspect
import json
import re
from pathlib import Path

import httpx2
import pytest

import tot_lang
from tests.server.serving import PATIENCE, tot_serve
from tot_lang.cli.main import main

NAMES = {
    "tot_lang": "ConfigError Event InputError ModelError Outcome Result Search Stop TotError TreeOfThoughts "
    "Verdict World load",
    "tot_lang.events": "Started Resumed Planned Entered Called Proposed Judged Settled Answered Visited "
    "Edited Reviewed Noticed Finished",
    "tot_lang.errors": "ConfigError ContextOverflow InputError ModelError TotError",
    "tot_lang.query": "Choice Completion Grammar Json Message Prompt Query Regex Spent Text Weights",
    "tot_lang.engines.base": "Capabilities Engine EngineSettings",
    "tot_lang.engines.provider": "Provider Unreachable",
    "tot_lang.engines.registry": "open_engine",
    "tot_lang.worlds.algebra": "Algebra WrittenAlgebra",
    "tot_lang.worlds.crossword": "Crossword build_ipuz",
    "tot_lang.worlds.chess": "Chess",
    "tot_lang.worlds.physics": "Physics Rule Slot law procedure",
    "tot_lang.worlds.debug.world": "Debugging",
    "queries.letter_count.lmql_queries": "first_thought",
}
MEMBERS = {
    "TreeOfThoughts": "acall map resume aresume using close reason async_reason",
    "Result": "answer status evidence stopped_by path answers confidence explanation notices usage run",
    "Search": "root width expand ranked best_leaves has_untried state",
    "World": "start step moves judge answer view key pool partial exhaustive timeout",
    "Outcome": "open dead complete underdetermined",
}
EVENT_FIELDS = {
    "Started": "format tree inputs model seed limits prompt overrides recalled fork",
    "Resumed": "model limits",
    "Planned": "routes actions criteria",
    "Entered": "iteration phase nodes",
    "Called": "node role shared prompt text options probabilities requested evaluated generated",
    "Proposed": "node parent kind text state likelihood action revises",
    "Judged": "node label by passed reason verdict value",
    "Settled": "node stage score reason same_as",
    "Answered": "node answer status evidence score",
    "Visited": "node reward",
    "Edited": "iteration kind node text reason",
    "Reviewed": "node approved chance reason",
    "Noticed": "text",
    "Finished": "status answer evidence stopped_by confidence seconds",
}
TREES = (
    "algebra chess crossword debug decision evidence game24 letter_count open_question physics word_problem "
    "writing"
)
ENGINE = "--model --runtime --threads --context --gpu-layers"
SEARCH = f"{ENGINE} --allow-exec --set --runs --json -q"
TRIALS = (
    f"{SEARCH} --trials --temperatures --depths --per-problem --select --dead --node --limit --setting "
    "--answer --keep-runs --seed --concurrency --ray"
)
FLAGS = {
    "run": f"{SEARCH} --input --seed --inject --conditions --memory --explain",
    "resume": f"{SEARCH} --explain --ray",
    "show": "--runs --json --node",
    "check": "--set --json --model --runtime",
    "compile": "--input --set --target -o",
    "new": "--help",
    "list": "--json",
    "schema": "--help",
    "eval": f"{SEARCH} --limit --start --baselines --input --seed --inject --conditions --memory "
    "--concurrency --ray",
    "resample": f"{TRIALS} --threshold",
    "ablate": f"{TRIALS} --replace",
    "report": "--runs -o",
    "export": "--runs --format --verified -o",
    "view": f"{ENGINE} --runs -o --json --plain --beside",
    "serve": f"{ENGINE} --runs --host --port --profile --max-expansions --max-concurrent",
    "memory list": "--memory --tree --json",
    "memory clear": "--memory --tree",
    "memory accept": "--memory --runs",
}
SHAPE = "{regex,choice,json,type,grammar,stop,max_tokens,temperature}"
STEP = [SHAPE, "{moves,prompt,after,history,rank}"]
KEYS = [
    "initial.{description,prepare,preamble,prompt,prefix,suffix,chat,inject,conditions,executes}",
    "initial.inputs.{type,default,description,local}",
    "initial.examples.{inputs,thoughts,answer}",
    "initial.memory.{file,examples}",
    *(f"reasoning.{{thought,steps,actions}}.{keys}" for keys in STEP),
    "reasoning.actions.{name,when,concludes}",
    "reasoning.{world,novelty}",
    "reasoning.plan.{routes,actions,criteria,max_tokens}",
    "{reasoning,answer}.revise.{max,prompt}",
    "reasoning.{graded,vital,fatal,stopping}.{prefix,suffix}",
    "reasoning.{graded,vital,fatal,stopping}.items.{ask,call,timeout}",
    "reasoning.graded.items.{likelihood,vote,rounds,weight}",
    "reasoning.graded.along_path",
    "reasoning.search.{strategy,width,widen,temperature,max_iterations,max_depth,stop,rollouts,exploration}",
    "reasoning.search.branches.{min,max}",
    "reasoning.budget.{seconds,tokens,nodes}",
    "answer.{callback_fn,reward,choose}",
    "answer.{callback_prompt,validation}.{prefix,suffix}",
    f"answer.conclusion.{SHAPE}",
    "answer.validation.items.{ask,call,timeout,expect,proves,advisory}",
    "answer.explain.{prompt,max_tokens}",
    "answer.refute.{prompt,ask,max_tokens}",
    "answer.discriminator.ask",
    "answer.tournament.{max,ask}",
]
VALUES = {
    "reasoning.search.strategy": "best_first beam dfs mcts",
    "reasoning.search.stop": "first verified exhaust",
    "reasoning.search.branches": "1 3",
    "reasoning.graded.along_path": "last mean product",
    "reasoning.actions": "[next_step,remaining_steps,sub_question,rephrase,another_method,summary]",
    "answer.conclusion.type": "int float bool str list[int]",
    "answer.choose": "agreement",
    "answer.tournament": "true",
    "answer.refute": "true",
    "answer.discriminator": "true",
}


@pytest.mark.parametrize("module", NAMES)
def test_python_names(module):
    found = importlib.import_module(module)
    assert [name for name in NAMES[module].split() if not hasattr(found, name)] == []


def test_members_of_the_public_classes_and_fields_of_events():
    assert set(NAMES["tot_lang"].split()) <= set(tot_lang.__all__)
    for name, members in MEMBERS.items():
        kind = getattr(tot_lang, name)
        declared = {key for base in kind.__mro__ for key in inspect.get_annotations(base)}
        assigned = re.findall(r"self\.(\w+)(?:: .+)? = ", inspect.getsource(kind))
        assert set(members.split()) - {*dir(kind), *declared, *assigned} == set(), name
    for name, fields in EVENT_FIELDS.items():
        kind = getattr(importlib.import_module("tot_lang.events"), name)
        assert kind.type == name.lower()
        assert set(fields.split()) - {field.name for field in dataclasses.fields(kind)} == set(), name


def test_the_options_of_load():
    seen = []
    options = {"model": "random", "seed": 1, "runs": None, "overrides": {"reasoning.search.width": "2"}}
    options |= {"inject": {"hint": "Multiply."}, "conditions": {}, "memory": "memory.sqlite"}
    options |= {"max_concurrent": 2, "explain": True, "allow_exec": False, "on_event": seen.append}
    options |= dict.fromkeys(["runtime", "threads", "context", "gpu_layers"])
    with tot_lang.load("game24", **options) as solve:
        (result,) = solve.using(seed=2, on_event=seen.append, overrides={}, inject={}).map(["4 6"])
    assert (result.answer, result.status, seen[0].seed) == ("4 * 6", "verified", 2)
    counts = "calls tokens_requested tokens_evaluated tokens_generated cost seconds by_role by_phase by_model"
    assert all(hasattr(result.usage, name) for name in counts.split())


@pytest.mark.parametrize("command", FLAGS)
def test_flags(command, capsys):
    with pytest.raises(SystemExit, match=r"^0$"):
        main([*command.split(), "--help"])
    offered = re.findall(r"(?<![\w-])--?[a-z][a-z-]*", capsys.readouterr().out)
    assert set(FLAGS[command].split()) - set(offered) == set()


def test_shipped_trees_and_strategies(tot):
    listed = re.findall(r"\w+", tot("list"))
    assert {*TREES.split(), "adversarial", *VALUES["reasoning.search.strategy"].split()} <= set(listed)


def spelled_out(pattern):
    if match := re.search(r"\{(.*?)\}", pattern):
        rest = (pattern.replace(match[0], one, 1) for one in match[1].split(","))
        return [key for one in rest for key in spelled_out(one)]
    return [pattern]


def keys_in(schema, definitions, path=()):
    """Lists, mappings and alternatives are looked through."""
    if not isinstance(schema, dict) or len(path) > 5:
        return
    inner = [*schema.get("anyOf", ()), *schema.get("oneOf", ()), *schema.get("allOf", ())]
    inner += [schema.get("items"), schema.get("additionalProperties")]
    for one in [*inner, definitions.get(schema.get("$ref", "").rpartition("/")[2])]:
        yield from keys_in(one, definitions, path)
    for key, one in schema.get("properties", {}).items():
        yield ".".join((*path, key))
        yield from keys_in(one, definitions, (*path, key))


def test_yaml_keys(tot):
    schema = json.loads(tot("schema"))
    known = set(keys_in(schema, schema["$defs"]))
    assert [key for pattern in KEYS for key in spelled_out(pattern) if key not in known] == []


@pytest.mark.parametrize("key", VALUES)
def test_yaml_values(key):
    Path("tree.yaml").write_text("initial: {prefix: 'Question: '}\n")
    overrides = {"reasoning.search.max_iterations": 1}
    for value in VALUES[key].split():
        with tot_lang.load(
            "tree.yaml", model="random", runs=None, overrides=overrides | {key: value}
        ) as tree:
            assert tree("Why?").usage.calls > 0


def test_routes():
    token, sessions = "a-token-for-the-tests", "/api/tot/sessions"
    offer = ["game24", "open_question", "--profile", "none=random"]
    with (
        tot_serve(*offer, TOT_TOKEN=token) as (_, link),
        httpx2.Client(headers={"Authorization": f"Bearer {token}"}, trust_env=False) as api,
    ):
        api.base_url, api.timeout = link.partition("/#")[0], PATIENCE

        def ask(method, route, **body):
            reply = api.request(method, route, json=body or None)
            assert reply.is_success, f"{method} {route}: {reply.text}"
            return reply

        for route in ("/", "/docs", "/openapi.json", "/health", "/api/tot/trees", "/api/tot/profiles"):
            ask("GET", route)
        idle = {"profile": "none", "seed": 1, "max_expansions": 8, "run_on_create": False}
        ask("POST", sessions, problem_context={"problem_statement": "Why?"}, **idle)
        made = ask("POST", sessions, tree="game24", inputs={"numbers": "1 1 1 1"}, **idle)
        one = f"{sessions}/{made.json()['session_id']}"
        assert len(re.findall('"session_id"', ask("GET", sessions).text)) == 2
        ask("POST", f"{one}/nodes/0/note", text="Add first.")
        ask("POST", f"{one}/nodes/0/thought", text="1 + 1")
        assert ask("DELETE", f"{one}/nodes/0.1?reason=small&overrule=true").json()["deleted"]
        ask("POST", f"{one}/nodes/0/resample")
        ask("POST", f"{one}/step")
        ask("POST", f"{one}/pause")
        ask("POST", f"{one}/run", expansions=1)
        ask("POST", f"{one}/plain")
        assert ask("GET", one).json().keys() >= {"state", "nodes", "frontier", "candidates", "result"}
        assert "id: 2\n" in ask("GET", f"{one}/events?follow=false&after=1").text
        ask("DELETE", one)
        assert api.get(one).status_code == 404
