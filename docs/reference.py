"""Write reference.md from the language's models and the commands' parser: `make reference`."""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from tot_lang.cli.arguments import build_parser
from tot_lang.lang.spec import AnswerSpec, InitialSpec, ReasoningSpec
from tot_lang.lang.spec.base import CodeName, Section, Switch
from tot_lang.lang.spec.reasoning import BranchesSpec, ThoughtSpec, WritingSpec
from tot_lang.lang.spec.shared import CriterionSpec, ReviseSpec, WrapSpec

PAGE = Path(__file__).with_name("reference.md")
OPENING = """\
# Reference

Every key and flag, written by `make reference` from the code. Defaults are in brackets or in bold, and
`tot schema` gives types, ranges and the default prompts. [Code](language.md#code) is `file.py:object`.
A switch is `true`, or a mapping of its keys.
"""
# The other models are listed under the one key that takes them.
HEADINGS: dict[type[Section], str] = {
    InitialSpec: "initial",
    ReasoningSpec: "reasoning",
    AnswerSpec: "answer",
    WritingSpec: "Writing",
    ThoughtSpec: "Step",
    CriterionSpec: "Criterion",
    WrapSpec: "Wrapping",
    ReviseSpec: "Revising",
}
FEW = 3  # A flag of no more commands than this names them.


def parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from parts(argument)


def headed(models: tuple[type, ...]) -> type[Section] | None:
    return next((model for model in models if model in HEADINGS), None)


def link(model: type[Section]) -> str:
    return f"[{HEADINGS[model].lower()}](#{HEADINGS[model].lower()})"


def values(field: FieldInfo) -> list[str]:
    """What a key takes, where its description would not say, and its default."""
    if get_origin(field.annotation) is Literal:
        return [
            ", ".join(f"**{one}**" if one == field.default else one for one in get_args(field.annotation))
        ]
    if Switch in field.metadata:
        return ["switch"]
    default = field.get_default(call_default_factory=True)
    if isinstance(default, BranchesSpec):
        default = default.max
    if isinstance(default, bool | int | float):
        return [json.dumps(default).removesuffix(".0")]
    if isinstance(default, str) and default and " " not in default:
        return [f"`{json.dumps(default)[1:-1]}`"]
    is_code = get_args(CodeName)[1] in field.metadata
    return ["code"] if is_code else []


def keys(model: type[Section], base: type[Section] | None, indent: str = "") -> Iterator[str]:
    for name, field in model.model_fields.items():
        if field.exclude or (base and name in base.model_fields):
            continue
        kinds = [one for one in parts(field.annotation) if isinstance(one, type) and issubclass(one, Section)]
        inner = kinds[0] if kinds else None
        shared = headed(inner.__mro__) if inner else None
        notes = ", ".join([*values(field), *([link(shared)] if shared else [])])
        words = field.description or (inner and inner not in HEADINGS and inner.__doc__) or ""
        line = f"{indent}- `{field.alias or name}`{f' ({notes})' if notes else ''}"
        yield f"{line}: {' '.join(words.split())}" if words else line
        if inner:
            yield from keys(inner, shared, f"{indent}  ")


def language() -> Iterator[str]:
    for model, heading in HEADINGS.items():
        base = headed(model.__mro__[1:])
        words = f"{model.__doc__ or ''} It has the keys of {link(base)} too." if base else model.__doc__
        yield from (f"## {heading}", "", *([words, ""] if words else []), *keys(model, base), "")


def commands(parser: argparse.ArgumentParser) -> Iterator[argparse.ArgumentParser]:
    groups = [action for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
    if not groups:
        yield parser
    for group in groups:
        for command in group.choices.values():
            yield from commands(command)


def flag(action: argparse.Action) -> str:
    value = "|".join(action.choices) if action.choices else action.metavar
    return f"`{' '.join(filter(None, [action.option_strings[0], value]))}`: {action.help}"


def usage(command: argparse.ArgumentParser) -> str:
    forms = {None: "{}", "?": "[{}]", "+": "{}...", "*": "[{}...]"}
    named = [action for action in command._actions if not action.option_strings]
    return " ".join(
        [command.prog, *(forms[one.nargs].format(one.metavar or one.dest.upper()) for one in named)]
    )


def command_line() -> Iterator[str]:
    everything = list(commands(build_parser()))
    takers = defaultdict(list)
    for command in everything:
        for action in command._actions:
            if action.option_strings and action.dest != "help":
                takers[flag(action)].append(command.prog.removeprefix("tot "))
    yield from ("## Commands", "")
    for command in everything:
        yield f"- `{usage(command)}`: {command.description}"
        yield from (
            f"  - {one}" for one, names in takers.items() if names == [command.prog.removeprefix("tot ")]
        )
    groups = defaultdict(list)
    for one, names in takers.items():
        if len(names) > 1:
            groups[", ".join(names) if len(names) <= FEW else "many commands, as `--help` shows"].append(one)
    yield from ("", "## Shared flags", "")
    for names, flags in groups.items():
        yield from (f"- Of {names}", *(f"  - {one}" for one in flags))


def page() -> str:
    return "\n".join([OPENING, *language(), *command_line(), ""])


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
