"""The parser of every command."""

import argparse
from typing import Any, NoReturn

from tot_lang.cli.flags import evals, memory, runs, serving, studies, trees, tune


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        from importlib.metadata import version

        print(f"tot {version('tot_lang')}")
        parser.exit()


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        from tot_lang.narration import printable

        super().error(printable(message))


def build_parser() -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = _Parser(
        prog="tot",
        description="Tree-of-thoughts search, declared in YAML and checked by code.",
        epilog="Exit status: 0 an answer, 1 no answer, 2 a bad tree or input, 3 the model failed.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for group in (runs, trees, evals, tune, studies, serving, memory):
        group.add_commands(commands)
    return parser
