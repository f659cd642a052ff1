"""The commands that manage the memory."""

import argparse

from tot_lang.cli.flags import shared
from tot_lang.cli.flags.shared import Commands


def add_commands(commands: Commands) -> None:
    _memory_commands(commands.add_parser("memory", help="list, clear or add to the memory of earlier runs"))


def _memory_commands(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, handler, summary, groups in (
        ("list", "list_", "show what is kept", (_only_tree, shared.json_flags)),
        ("clear", "clear", "remove what is kept", (_only_tree,)),
        (
            "accept",
            "accept",
            "keep a run's answer, though no code has proved it, or an eval's right answers",
            (shared.run_flags, shared.runs_flags),
        ),
    ):
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.set_defaults(handler=f"memory:{handler}")
        sub.add_argument("--memory", metavar="FILE", help="the SQLite file (default: memory.sqlite)")
        for add in groups:
            add(sub)


def _only_tree(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tree", metavar="NAME", help="only this tree's entries")
