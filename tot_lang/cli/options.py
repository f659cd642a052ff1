"""From parsed flags to a tree's inputs and options."""

import json
import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tot_lang.cli.flags.shared import expanded, pair
from tot_lang.errors import ConfigError, InputError
from tot_lang.files import decode, read_text
from tot_lang.lang.inputs import MAX_INPUT_CHARACTERS, bind
from tot_lang.lang.program import Program
from tot_lang.narration import printable
from tot_lang.yaml_reader import as_json, read_yaml

if TYPE_CHECKING:
    from tot_lang.api.tree_of_thoughts import Options

CONCURRENCY = 8
_MOST_BYTES = 4 * MAX_INPUT_CHARACTERS


def overrides(flags: Namespace) -> dict[str, str]:
    return dict(pair(text, "--set") for text in flags.set)


def tree_options(flags: Namespace) -> "Options":
    from tot_lang.api.tree_of_thoughts import Options

    options = Options(
        model=flags.model,
        seed=getattr(flags, "seed", 0),
        runs=flags.runs,
        overrides=overrides(flags),
        inject=_notes(flags, "inject"),
        conditions=_notes(flags, "conditions"),
        memory=getattr(flags, "memory", None),
        explain=getattr(flags, "explain", False),
        allow_exec=flags.allow_exec,
        runtime=flags.runtime,
        threads=flags.threads,
        context=flags.context,
        gpu_layers=flags.gpu_layers,
    )
    if flags.strict:
        options["strict"] = True
    return options


def engine_options(flags: Namespace) -> dict[str, Any]:
    """Those that were given, to go over the ones that a stored run had."""
    from tot_lang.engines.registry import lasting_name

    given = {name: getattr(flags, name) for name in ("runtime", "threads", "context", "gpu_layers")}
    given["model"] = flags.model and lasting_name(flags.model)
    given["strict"] = getattr(flags, "strict", False) or None
    return {name: value for name, value in given.items() if value is not None}


def concurrency(flags: Namespace, *, is_timed: bool) -> int:
    """Problems that ran side by side would share the seconds that each was promised."""
    return int(flags.concurrency or (1 if is_timed else CONCURRENCY))


def _notes(flags: Namespace, name: str) -> Any:
    if (given := getattr(flags, name, None)) is None:
        return None
    advice = """Write an object of names and texts, as in '{"units": "Use metres."}'."""
    try:
        notes = json.loads(_text(given[1:]) if given.startswith("@") else given)
    except (ValueError, RecursionError) as error:
        raise InputError(f"--{name} is not valid JSON: {error}. {advice}") from None
    if not isinstance(notes, dict):
        raise InputError(f"--{name} is not a JSON object. {advice}")
    return notes


def warn(program: Program) -> None:
    for warning in program.warnings:
        print(printable(str(warning), "\n"), file=sys.stderr)


def inputs(flags: Namespace, program: Program) -> dict[str, object]:
    first = _text("-") if flags.first_input == "-" else flags.first_input
    return bind(program.inputs, () if first is None else (first,), named_inputs(flags, program))


def named_inputs(flags: Namespace, program: Program) -> dict[str, object]:
    named: dict[str, object] = {}
    structured = {one.name for one in program.inputs if one.type == "json"}
    # A list that is named again takes each value as one item.
    lists: dict[str, list[object]] = {one.name: [] for one in program.inputs if one.type.startswith("list[")}
    for text in flags.input:
        if text.startswith("@"):
            named |= {k: as_json(v) if k in structured else v for k, v in _mapping(text[1:]).items()}
            continue
        name, value = pair(text, "--input")
        named[name] = value_of(value)
        if name in lists:
            lists[name].append(named[name])
            if len(lists[name]) > 1:
                named[name] = lists[name]
    return named


def value_of(written: str) -> str:
    from_file = written.startswith("@") and not written.startswith("@@")
    return _text(written[1:]) if from_file else written.removeprefix("@")


def _text(file: str) -> str:
    if file == "-":
        if len(data := sys.stdin.buffer.read(_MOST_BYTES + 1)) > _MOST_BYTES:
            raise InputError(f"stdin is longer than {MAX_INPUT_CHARACTERS:,} characters")
        return decode(data, "stdin").replace("\r\n", "\n").rstrip("\n")
    path = Path(expanded(file))
    try:
        return read_text(path, _MOST_BYTES).rstrip("\n")
    except InputError as error:
        advice = "" if os.path.lexists(path) else ". For a value that starts with @, write @@."
        raise InputError(f"{error}{advice}") from None


def _mapping(file: str) -> dict[str, object]:
    document = read_yaml(_text(file), file)
    if document.mistakes:
        raise ConfigError(document.mistakes)
    if not isinstance(document.data, dict):
        raise InputError(
            f"{file} should map input names to values. For one input's text, write NAME=@{file}."
        )
    return document.data
