"""Flags that several commands take."""

import argparse
import os
from collections.abc import Callable
from typing import TypeAlias

from tot_lang.errors import InputError

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def command(
    commands: Commands,
    name: str,
    handler: str,
    summary: str,
    *groups: Callable[[argparse.ArgumentParser], None],
) -> argparse.ArgumentParser:
    """`handler` is `module:function` under tot_lang.cli."""
    parser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
    parser.set_defaults(handler=handler)
    for add in groups:
        add(parser)
    return parser


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number of at least 1, not '{text}'")
    return int(text)


def expanded(path: str) -> str:
    """Windows leaves ~ to the program, and so does any shell after an equals sign."""
    return os.path.expanduser(path)  # noqa: PTH111 (Path's raises on an unknown user)


def pair(text: str, flag: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name.strip():
        raise InputError(f"{flag} takes NAME=VALUE, not '{text}'")
    return name.strip(), value


def concurrency_flags(parser: argparse.ArgumentParser) -> None:
    summary = "problems at once (default: 8, or 1 with a seconds budget)"
    parser.add_argument("--concurrency", type=positive, metavar="N", help=summary)


def ray_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--ray", metavar="ADDRESS", help="spread the problems over this Ray cluster")


def steering_flags(parser: argparse.ArgumentParser) -> None:
    form = 'as {"name": "text"} or @FILE'
    parser.add_argument("--inject", metavar="JSON", help=f"thoughts that guide the model, {form}")
    parser.add_argument("--conditions", metavar="JSON", help=f"conditions, also put to each answer, {form}")
    parser.add_argument("--memory", metavar="FILE", help="recall examples from this file, and add to it")


def tree_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tree", metavar="TREE", help="a shipped tree's name, a folder, or one YAML file")


def run_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=expanded, metavar="RUN", help="a run's folder or name, or 'last'")


def inputs_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "first_input", nargs="?", metavar="INPUT", help="the tree's first input; - reads stdin"
    )
    named_inputs_flags(parser)


def named_inputs_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--input",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an input, or one item each time for a list; NAME=@FILE reads a file's text, "
        "and @FILE alone a JSON or YAML mapping of inputs",
    )


def model_flags(parser: argparse.ArgumentParser) -> None:
    engine_flags(parser)
    parser.add_argument("--allow-exec", action="store_true", help="let a tree run commands; it is no sandbox")
    strict_flags(parser)


def strict_flags(parser: argparse.ArgumentParser) -> None:
    summary = "stop with the traceback when one of the tree's functions raises"
    parser.add_argument("--strict", action="store_true", help=summary)


def engine_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model", metavar="M", help="a GGUF path, hf:owner/repo[:Q4_K_M], provider:name or random"
    )
    runtime_flags(parser)
    settings_flags(parser)


def settings_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threads", type=positive, metavar="N", help="CPU threads for the model")
    parser.add_argument("--context", type=positive, metavar="N", help="tokens that the model's cache holds")
    parser.add_argument("--gpu-layers", type=int, metavar="N", help="layers to put on the GPU; -1 is all")


def runtime_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--runtime", choices=["outlines", "lmql"], help="what runs the queries on a GGUF")


def explain_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--explain", action="store_true", help="ask the model to explain the answer briefly")


def seed_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="fixes every sample (default: 0)")


def set_flags(parser: argparse.ArgumentParser) -> None:
    example = "change a key, as in reasoning.search.width=8"
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help=example)


def runs_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--runs", type=expanded, default="runs", metavar="DIR", help="where runs are kept (default: runs)"
    )


def json_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def quiet_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress")


RUNNING = (model_flags, set_flags, runs_flags, json_flags, quiet_flags)
