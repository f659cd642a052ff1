"""The command that serves trees."""

import argparse

from tot_lang.cli.flags import shared
from tot_lang.cli.flags.shared import Commands, command, positive


def add_commands(commands: Commands) -> None:
    _serving(
        command(
            commands,
            "serve",
            "serve:serve",
            "serve the explorer, and an API for live searches",
            shared.runs_flags,
        )
    )


def _serving(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trees", nargs="*", metavar="TREE", help="trees to offer (default: the shipped ones)")
    parser.add_argument("--host", default="127.0.0.1", help="where to listen (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, default=8024, metavar="N", help="0 is any free (default: 8024)")
    shared.engine_flags(parser)
    shared.strict_flags(parser)
    parser.add_argument(
        "--profile", action="append", default=[], metavar="NAME=MODEL", help="offer a model under this name"
    )
    for name, default, what in (
        ("expansions", 64, "for each search"),
        ("concurrent", 16, "searches at once"),
    ):
        summary = f"{what} (default: {default})"
        parser.add_argument(f"--max-{name}", type=positive, default=default, metavar="N", help=summary)
