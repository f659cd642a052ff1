"""Past a limit, the command refuses by name, within a cap on memory and CPU time."""

import json
import sys
from pathlib import Path

import pytest

from tests.faults.confined import confined
from tot_lang import ConfigError, InputError, TreeOfThoughts, load
from tot_lang.lang.inputs import Input, bind
from tot_lang.store import LOG, MAX_LINE_BYTES, RunLog

RANDOM = ("--model", "random", "--quiet")
ALIASES = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
MERGES = "a0: &a0 {}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [{f'*a{n},' * 9}]}}\n" for n in range(12))
OPTIONAL = {f"p{n}": {"type": "string"} for n in range(400)}
CHAIN = "start: a0\n" + "".join(f"a{n}: a{n + 1}\n" for n in range(6000)) + 'a6000: "a"'
TREES = {
    "#" * 1_000_001: "larger than 1,000,000 bytes",
    "initial: " + "[" * 100_000: "more than 40 levels",
    ALIASES: "100,000 values",
    MERGES: "100,000 values",
    f"a: &a {'x' * 100_000}\nb: [{'*a,' * 200}]": "10,000,000 characters",
    f"reasoning: {{thought: {{regex: {'a' * 10_001}}}}}": "10,000 characters",
    "reasoning: {thought: {regex: 'a{1001}'}}": "over 1000 times",
    f"reasoning: {{thought: {{regex: '{'(' * 4000}{')' * 4000}'}}}}": "regex is invalid",
    f"reasoning: {{thought: {{grammar: 'start: \"{'a' * 100_000}\"'}}}}": "100,000 characters",
    f"reasoning: {{thought: {{json: {{const: {'a' * 100_000}}}}}}}": "100,000 characters",
    "reasoning: {thought: {regex: 'a{" + "9" * 5000 + "}'}}": "regex is invalid",
    "reasoning: {thought: {json: " + "{type: array, items: " * 30 + "{}" + "}" * 32: "100,000 parts",
    json.dumps({"reasoning": {"thought": {"json": {"properties": OPTIONAL}}}}): "100,000 parts",
    "reasoning: {thought: {json: {type: array, minItems: 1000000000}}}": "minItems is over",
    json.dumps({"reasoning": {"thought": {"grammar": CHAIN}}}): "1,000 rules",
    "reasoning: {search: {branches: 10001}}": "10000",
}


def sparse(name, size):
    Path(name).parent.mkdir(exist_ok=True)
    with Path(name).open("wb") as file:
        file.truncate(size)
    return name


def written(name, text):
    Path(name).write_text(text)
    return name


@pytest.mark.skipif(sys.platform == "win32", reason="it sets POSIX limits")
def test_each_limit_is_refused_by_name_under_a_cap():
    huge = sparse("huge", 4 * 10**9)
    echo = written("echo.yaml", f"initial: {{prompt: {'$arg ' * 5000}}}")
    nested = written("nested.yaml", "initial: {inputs: {data: json}, prompt: $data}")
    cases = {
        ("check", written(f"{n}.yaml", text)): cause for n, (text, cause) in enumerate(TREES.items())
    } | {
        ("check", huge): "larger than 1,000,000 bytes",
        ("run", "game24", "--input", f"numbers=@{huge}", *RANDOM): "4,000,000 bytes",
        ("run", "game24", "1 " * 500_001, *RANDOM): "1,000,000 characters",
        ("run", "game24", "1 " * 13, *RANDOM): "12",
        ("run", echo, "x" * 1_000_000, *RANDOM): "10,000,000 characters",
        ("run", nested, "[" * 600 + "]" * 600, *RANDOM): "40 levels",
        ("run", "algebra", "x = " + "1+" * 300 + "1", *RANDOM): "limit is 500",
        ("run", "algebra", "x = " + "(" * 30 + "1" + ")" * 30, *RANDOM): "20 deep",
        ("run", "algebra", "x = 9**9**9**9", *RANDOM): "at most 100",
        ("eval", "game24", huge, *RANDOM): "32 MiB",
        ("eval", "game24", written("long.csv", "Puzzles\n" * 500_002), *RANDOM): "500,000 lines",
        ("eval", "game24", written("wide.csv", "," * 10**6 + "a"), *RANDOM): "16,384 cells",
        ("eval", "game24", written("quotes.csv", "Puzzles\n" + 'x","\n' * 60_000), *RANDOM): "open a quote",
        ("show", sparse(f"run/{LOG}", 4 * 10**9)): "longer than 64,000,000 bytes",
    }
    for (command, cause), (status, output, errors) in zip(cases.items(), confined(*cases), strict=True):
        assert (status, cause in output + errors) == (2, True), f"{command!r:.100}: {errors:.300}"
        assert len(output + errors) < 2000
    assert not Path("runs").exists()


def test_values_are_counted_while_the_file_is_read(monkeypatch):
    monkeypatch.setattr("tot_lang.yaml_reader.MAX_VALUES", 100)
    with pytest.raises(ConfigError, match="more than 100 values"):
        load(written("many.yaml", f"initial: [{'1,' * 5000} 'never reached"))


def test_shared_lists_in_a_dict_are_counted_like_aliases():
    items = ["x"]
    for _ in range(7):
        items = [items] * 7
    with pytest.raises(InputError, match="300,000 values"):
        TreeOfThoughts({"examples": items})


@pytest.mark.parametrize("kind", ["list[str]", "json"])
def test_an_input_from_python_has_the_same_limit_as_text(kind):
    with pytest.raises(InputError, match="1,000,000 characters"):
        bind([Input("words", kind)], [["x" * 1000] * 1001], {})


def test_a_line_too_long_to_read_back_is_never_written():
    log = RunLog(Path())
    log.append(json.dumps("kept"))
    with pytest.raises(InputError, match="cannot be logged"):
        log.append("x" * MAX_LINE_BYTES)
    log.close()
    assert Path(LOG).read_text() == '"kept"\n'
